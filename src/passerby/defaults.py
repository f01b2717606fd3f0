"""Defaults that the library and the command share. This module imports nothing, so `--help` stays quick."""

DEFAULT_TEACHER = "facebook/detr-resnet-50"
DEFAULT_INTERVAL = 0.16  # seconds between detections, in which a walker moves less than half their width
