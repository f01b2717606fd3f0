"""The annotated picture: overlay, blur, MP4 and preview."""
