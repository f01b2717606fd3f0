"""Files of tracks, labels and counts. Each format's reader lies beside its writer."""
