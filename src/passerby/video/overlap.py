"""Finds the pictures that a motion clip shares with the one before it. Their names tell only the second."""

from collections.abc import Iterable

import av
import cv2

from passerby.geometry.boxes import Array

MAX_LEAD_IN = 10.0  # seconds that a recorder puts before whatever set it off
NAME_ERROR = 1.0  # seconds, since names are cut to whole ones
SEAM = 2.0  # seconds by which a file may seem to start early or late
_SAME_LEVELS = 16  # by which one picture differs anywhere from itself, once encoded again


def may_be_lead_in(overlap: float) -> bool:
    """Whether files whose clocks overlap by so many seconds may hold the same pictures."""
    return NAME_ERROR <= overlap <= MAX_LEAD_IN + NAME_ERROR


def time_of(
    last: av.VideoFrame, pictures: Iterable[tuple[av.VideoFrame, float]], near: float
) -> float | None:
    """When `pictures` show `last` again, which by the clocks is `near` that time. None if they do not."""
    wanted, tried = _thumbnail(last), []
    for picture, time in pictures:
        if time > near + NAME_ERROR:
            break
        if time >= near - NAME_ERROR:
            seen = _thumbnail(picture)
            if cv2.norm(seen, wanted, cv2.NORM_INF) <= _SAME_LEVELS:
                tried.append((cv2.norm(seen, wanted), abs(time - near), time))
    return min(tried)[2] if tried else None


def _thumbnail(picture: av.VideoFrame) -> Array:
    return picture.reformat(48, 36, "gray", interpolation="AREA", threads=1).to_ndarray()
