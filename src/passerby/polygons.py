"""Polygons: (k, 2) arrays of corners, in order. They may be concave."""

import numpy as np

from passerby.boxes import Array


def inside(polygon: Array, points: Array) -> Array:
    """(n,) whether each of `points` (n, 2) is in the polygon, by the even-odd rule.

    Left and top edges belong to it and the others do not, so polygons that share an edge share no point.
    """
    (x1, y1), (x2, y2) = polygon.T, np.roll(polygon, 1, axis=0).T
    x, y = points[:, :1], points[:, 1:]
    passes = ((y1 > y) != (y2 > y)) & (((x1 - x) * (y2 - y) - (x2 - x) * (y1 - y)) * (y2 - y1) > 0)
    return np.logical_xor.reduce(passes, axis=1)
