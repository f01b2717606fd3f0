"""Polygons: (k, 2) arrays of corners, in order. They may be concave."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from passerby.geometry.boxes import Array


def inside(polygon: Array, points: Array) -> Array:
    """(n,) whether each of `points` (n, 2) is in the polygon, by the even-odd rule.

    Left and top edges belong to it and the others do not, so polygons that share an edge share no point.
    """
    (x1, y1), (x2, y2) = polygon.T, np.roll(polygon, 1, axis=0).T
    x, y = points[:, :1], points[:, 1:]
    passes = ((y1 > y) != (y2 > y)) & (((x1 - x) * (y2 - y) - (x2 - x) * (y1 - y)) * (y2 - y1) > 0)
    return np.logical_xor.reduce(passes, axis=1)


class Polygons(list[Array]):
    """A list of polygons that knows the `size` of the picture they were drawn on, if that was given."""

    def __init__(self, polygons: Iterable[ArrayLike] = (), size: tuple[int, int] | None = None) -> None:
        super().__init__(np.asarray(polygon, float) for polygon in polygons)
        self.size = size

    def fitted(self, size: tuple[int, int]) -> "Polygons":
        """The same places in a picture of `size`."""
        return Polygons((polygon * np.divide(size, self.size or size) for polygon in self), size)
