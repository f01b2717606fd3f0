"""Polygons: (k, 2) arrays of corners, in order. They may be concave."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from passerby.geometry.boxes import Array

# Points are moved by this much, which float32 can still tell in a picture of 16,000 pixels, so that left and
# top edges belong to a polygon and the others do not. Then polygons that share an edge share no point.
_NUDGE_X, _NUDGE_Y = 0.00414, 0.001


def depth(polygon: Array, x: float, y: float) -> float:
    """How far inside a float32 `polygon` the point is, by the even-odd rule. It is negative outside."""
    return cv2.pointPolygonTest(polygon, (x + _NUDGE_X, y + _NUDGE_Y), True)


def inside(polygon: Array, points: Array) -> Array:
    """(n,) whether each of `points` (n, 2) is in the polygon."""
    polygon = polygon.astype(np.float32)
    return np.array([depth(polygon, x, y) > 0 for x, y in points.tolist()], bool)


class Polygons(list[Array]):
    """A list of polygons that knows the `size` of the picture they were drawn on, if that was given."""

    def __init__(self, polygons: Iterable[ArrayLike] = (), size: tuple[int, int] | None = None) -> None:
        super().__init__(np.asarray(polygon, float) for polygon in polygons)
        self.size = size

    def fitted(self, size: tuple[int, int]) -> "Polygons":
        """The same places in a picture of `size`."""
        return Polygons((polygon * np.divide(size, self.size or size) for polygon in self), size)
