"""Hides people, with room for a tracker's errors in both space and time."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from passerby.geometry import boxes
from passerby.geometry.boxes import Array
from passerby.people import People
from passerby.scene.geometry import Geometry

# People are in view before the tracker is sure of them and after it loses them, so they are hidden from this
# long before a sighting to this long after it, over all the ground they could have covered on foot.
REACH_SECONDS = 1.0
WALKING_SPEED = 0.8  # person-heights a second
MARGIN = 0.2  # person-heights round the box, for arms, bags and a box that lags or falls short
DETAIL = 0.25  # person-heights; nothing smaller survives, and a head is about half of it

_MIN_CELL = 4  # pixels
_PEOPLE_PER_EDGE = 8
_THICKEST_LINE = 32767  # that OpenCV draws


def hide_people(picture: Array, time: float, around: Iterable[People]) -> None:
    """Blurs everyone who is `around` within `REACH_SECONDS` of `time`, at their nearest sighting.

    Near a frame that could not be tracked, anyone may be anywhere and of any size: all of it is blurred.
    """
    hidden: set[int] = set()
    for people in sorted(around, key=lambda people: abs(people.time - time)):
        if (seconds := abs(people.time - time)) > REACH_SECONDS:
            break
        if people.blind:
            height, width = picture.shape[:2]
            _smear(
                picture, [np.array([(0, 0), (width, 0), (width, height), (0, height)])], 0, DETAIL * height
            )
            return
        for index, person in enumerate(people.ids.tolist()):
            if person not in hidden:
                hidden.add(person)
                corners = people.corners[index]
                height = float(np.hypot(*(corners[3] - corners[0])))
                _smear(picture, [corners], (MARGIN + WALKING_SPEED * seconds) * height, DETAIL * height)


class IgnoredArea:
    """Whoever stands in an ignored area is never reported, so all the room they could take up is blurred."""

    def __init__(self, polygon: Array, geometry: Geometry, size: tuple[int, int]) -> None:
        zoom = np.divide(size, geometry.size)
        edges = np.linspace(polygon, np.roll(polygon, 1, axis=0), _PEOPLE_PER_EDGE, axis=1)
        standing = geometry.standing_at(edges.reshape(-1, 2) / zoom)
        bodies = (boxes.corners(standing) * zoom).reshape(len(polygon), -1, 2).astype(np.float32)
        self._outlines = [polygon, *(cv2.convexHull(edge)[:, 0] for edge in bodies)]
        self._height = standing[:, boxes.HEIGHT].max() * zoom.max()

    def hide(self, picture: Array, shift: tuple[float, float] = (0, 0)) -> None:
        _smear(
            picture, [each + shift for each in self._outlines], MARGIN * self._height, DETAIL * self._height
        )


def _smear(picture: Array, outlines: Sequence[Array], margin: float, cell: float) -> None:
    """Within `margin` of the polygons `outlines`, keeps only the mean colours of squares of side `cell`."""
    points, limits = np.concatenate(outlines), picture.shape[1::-1]
    left, top = (points.min(axis=0) - margin - 1).clip(0, limits).astype(int)
    right, bottom = (points.max(axis=0) + margin + 2).clip(0, limits).astype(int)
    patch = picture[top:bottom, left:right]
    if not patch.size:
        return
    size = patch.shape[1::-1]
    cells = [max(int(side / max(cell, _MIN_CELL)), 1) for side in size]
    smeared = cv2.resize(cv2.resize(patch, cells, interpolation=cv2.INTER_AREA), size)
    mask = np.zeros(patch.shape[:2], np.uint8)
    for outline in outlines:  # one by one, as OpenCV would leave their overlaps unfilled
        corners = [(outline - (left, top)).astype(np.int32)]
        cv2.fillPoly(mask, corners, 1)
        cv2.polylines(mask, corners, True, 1, min(int(2 * margin) + 2, _THICKEST_LINE))
    cv2.copyTo(smeared, mask, patch)
