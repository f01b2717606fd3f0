"""Oriented boxes: arrays of shape (n, 6) holding centre x, centre y, width, height, up x, up y.

`up` is the unit vector from feet to head. The picture's top left corner is (0, 0).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CENTRE, WIDTH, HEIGHT, UP = slice(0, 2), 2, 3, slice(4, 6)
SIZE = slice(2, 4)
NO_BOXES = np.empty((0, 6))
TYPICAL_ASPECT = 0.37  # a walker's width over their height

_QUARTER_TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])
_CORNER_STEPS = np.array([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]])


def right_of(up: Array) -> Array:
    """The unit vectors that point right on the screen once `up` has been turned to point up."""
    return up @ _QUARTER_TURN


def feet(boxes: Array) -> Array:
    return boxes[:, CENTRE] - boxes[:, UP] * boxes[:, HEIGHT, None] / 2


def corners(boxes: Array) -> Array:
    """(n, 4, 2): clockwise from the left of the head, so the last two are at the feet."""
    return points_in(boxes, _CORNER_STEPS)


def from_corners(points: Array) -> Array:
    """The inverse of `corners`. A box that stretching has skewed keeps its head, its feet and its area."""
    across, up = points[:, 1] - points[:, 0], points[:, 0] - points[:, 3]
    heights = np.hypot(*up.T)
    up /= np.maximum(heights, 1e-12)[:, None]
    widths = (across * right_of(up)).sum(1)
    return np.column_stack([(points[:, 0] + points[:, 2]) / 2, widths, heights, up])


def points_in(boxes: Array, steps: Array) -> Array:
    """(n, k, 2): the points `steps` (k, 2) from each centre, in box widths right and box heights up."""
    axes = np.empty((len(boxes), 2, 2))
    axes[:, 0] = right_of(boxes[:, UP]) * boxes[:, WIDTH, None]
    axes[:, 1] = boxes[:, UP] * boxes[:, HEIGHT, None]
    return boxes[:, None, CENTRE] + steps @ axes


def xyxy(boxes: Array) -> Array:
    """The upright box round the ellipse inside each box, which fits a leaning person tightly."""
    up = boxes[:, UP]
    half = np.hypot(up * boxes[:, HEIGHT, None], up[:, ::-1] * boxes[:, WIDTH, None]) / 2
    return np.concatenate([boxes[:, CENTRE] - half, boxes[:, CENTRE] + half], axis=1)


def offsets(a: Array, b: Array) -> tuple[Array, Array]:
    """How far each centre of `b` lies to the right of, and above, each centre of `a`: two (n, m) arrays."""
    dx, dy = b[:, 0] - a[:, 0, None], b[:, 1] - a[:, 1, None]
    up_x, up_y = a[:, 4, None], a[:, 5, None]
    return dy * up_x - dx * up_y, dx * up_x + dy * up_y


def intersections(a: Array, b: Array) -> Array:
    """(n, m) shared areas. Boxes near enough to overlap lean alike, so they are taken as parallel."""
    shared = np.ones((len(a), len(b)))
    for offset, side in zip(offsets(a, b), (WIDTH, HEIGHT), strict=True):
        ours, theirs = a[:, side, None], b[:, side]
        shared *= np.maximum(np.minimum((ours + theirs) / 2 - np.abs(offset), np.minimum(ours, theirs)), 0)
    return shared


def areas(boxes: Array) -> Array:
    return boxes[:, WIDTH] * boxes[:, HEIGHT]


def iou(a: Array, b: Array) -> Array:
    shared = intersections(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared)
