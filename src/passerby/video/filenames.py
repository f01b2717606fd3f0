"""What a file's name says: its kind, and its place in a series."""

import re

VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"),
    *(".mts", ".mxf", ".ogv", ".ps", ".ts", ".vob", ".webm", ".wmv"),
    *(".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"),
)
IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
ANNOTATED_ENDING = ".tracked.mp4"  # of the video that `track` writes by default


def natural_key(name: str) -> list[str | int]:
    """Sorts `frame9` before `frame10`."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]
