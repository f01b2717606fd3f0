"""Hides people, with room for a tracker's errors in both space and time."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from passerby.boxes import Array
from passerby.people import People

# People are in view before the tracker is sure of them and after it loses them, so they are hidden from this
# long before a sighting to this long after it, over all the ground they could have covered on foot.
REACH_SECONDS = 1.0
WALKING_SPEED = 0.8  # person-heights a second
MARGIN = 0.2  # person-heights round the box, for arms, bags and a box that lags or falls short
DETAIL = 0.25  # person-heights; nothing smaller survives, and a head is about half of it

_IGNORED_CELLS = 4  # across an ignored area, where people's size is not known


def hide_people(picture: Array, time: float, around: Iterable[People]) -> None:
    """Blurs everyone who is `around` within `REACH_SECONDS` of `time`, at their nearest sighting."""
    hidden: set[int] = set()
    for people in sorted(around, key=lambda people: abs(people.time - time)):
        if (seconds := abs(people.time - time)) > REACH_SECONDS:
            break
        for index, person in enumerate(people.ids.tolist()):
            if person not in hidden:
                hidden.add(person)
                corners = people.corners[index]
                height = float(np.hypot(*(corners[3] - corners[0])))
                _smear(picture, corners, (MARGIN + WALKING_SPEED * seconds) * height, DETAIL * height)


def hide_areas(picture: Array, polygons: Sequence[Array]) -> None:
    """Blurs ignored areas whole: whoever is in them is never reported, and would be left in plain view."""
    for polygon in polygons:
        within = polygon.clip(0, picture.shape[1::-1])
        _smear(picture, polygon, 0, np.ptp(within, axis=0).max() / _IGNORED_CELLS)


def _smear(picture: Array, polygon: Array, margin: float, cell: float) -> None:
    """Within `margin` of `polygon`, keeps only the mean colours of squares of side `cell`."""
    limits = picture.shape[1::-1]
    left, top = (polygon.min(axis=0) - margin - 1).clip(0, limits).astype(int)
    right, bottom = (polygon.max(axis=0) + margin + 2).clip(0, limits).astype(int)
    patch = picture[top:bottom, left:right]
    if not patch.size:
        return
    size = patch.shape[1::-1]
    cells = [max(int(side / max(cell, 4)), 1) for side in size]
    smeared = cv2.resize(cv2.resize(patch, cells, interpolation=cv2.INTER_AREA), size)
    outline = [(polygon - (left, top)).clip(-1e5, 1e5).astype(np.int32)]
    mask = cv2.fillPoly(np.zeros(patch.shape[:2], np.uint8), outline, 1)
    cv2.polylines(mask, outline, True, 1, min(int(2 * margin) + 2, 32767))
    cv2.copyTo(smeared, mask, patch)
