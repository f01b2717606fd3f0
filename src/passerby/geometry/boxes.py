"""Oriented boxes: arrays of shape (n, 6) holding centre x, centre y, width, height, up x, up y.

`up` is the unit vector from feet to head. The picture's top left corner is (0, 0).

The `inlined` functions take one box in compiled code, and in NumPy any number with the six values first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from passerby.compiling import Numbers, inlined

Array = NDArray[Any]

CENTRE, WIDTH, HEIGHT, UP = slice(0, 2), 2, 3, slice(4, 6)
SIZE = slice(2, 4)
NO_BOXES = np.empty((0, 6))
TYPICAL_ASPECT = 0.37  # a walker's width over their height

_QUARTER_TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])
CORNER_STEPS = np.array([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]])


def right_of(up: Array) -> Array:
    """The unit vectors that point right on the screen once `up` has been turned to point up."""
    return up @ _QUARTER_TURN


@inlined
def point_in(box: Array, right: Numbers, up: Numbers) -> tuple[Numbers, Numbers]:
    """The point that lies so many box widths right, and box heights up, of the centre."""
    across, along = right * box[WIDTH], up * box[HEIGHT]
    return box[0] - across * box[5] + along * box[4], box[1] + across * box[4] + along * box[5]


@inlined
def half_extent(box: Array) -> tuple[Numbers, Numbers]:
    """Half the sides of the upright box round the ellipse inside, which fits a leaning person tightly."""
    width, height, sine, cosine = box[WIDTH] ** 2, box[HEIGHT] ** 2, box[4] ** 2, box[5] ** 2
    return np.sqrt(sine * height + cosine * width) / 2, np.sqrt(cosine * height + sine * width) / 2


@inlined
def offset(a: Array, b: Array) -> tuple[Numbers, Numbers]:
    """How far the centre of `b` lies to the right of, and above, that of `a`."""
    dx, dy = b[0] - a[0], b[1] - a[1]
    return dy * a[4] - dx * a[5], dx * a[4] + dy * a[5]


@inlined
def area(box: Array) -> Numbers:
    return box[WIDTH] * box[HEIGHT]


@inlined
def intersection(a: Array, b: Array) -> Numbers:
    """The shared area. Boxes near enough to overlap lean alike, so they are taken as parallel."""
    right, up = offset(a, b)
    return _shared_length(a[WIDTH], b[WIDTH], right) * _shared_length(a[HEIGHT], b[HEIGHT], up)


@inlined
def _shared_length(one: Numbers, other: Numbers, apart: Numbers) -> Numbers:
    return np.maximum(np.minimum((one + other) / 2 - np.abs(apart), np.minimum(one, other)), 0.0)


@inlined
def overlap(a: Array, b: Array) -> Numbers:
    """Intersection over union."""
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared)


@inlined
def is_nearer(b: Array, a: Array) -> Numbers:
    """Whether `b` is nearer to the camera than `a`: its feet are lower."""
    return offset(a, b)[1] - b[HEIGHT] / 2 < -a[HEIGHT] / 2 - 1e-6


def each_with_each(a: Array, b: Array) -> tuple[Array, Array]:
    """n and m boxes, shaped so that the functions above give (n, m) arrays."""
    return a.T[:, :, None], b.T


def feet(boxes: Array) -> Array:
    return np.column_stack(point_in(boxes.T, 0, -0.5))


def corners(boxes: Array) -> Array:
    """(n, 4, 2): clockwise from the left of the head, so the last two are at the feet."""
    return points_in(boxes, CORNER_STEPS)


def from_corners(points: Array) -> Array:
    """The inverse of `corners`. A box that stretching has skewed keeps its head, its feet and its area."""
    across, up = points[:, 1] - points[:, 0], points[:, 0] - points[:, 3]
    heights = np.hypot(*up.T)
    up /= np.maximum(heights, 1e-12)[:, None]
    widths = (across * right_of(up)).sum(1)
    return np.column_stack([(points[:, 0] + points[:, 2]) / 2, widths, heights, up])


def points_in(boxes: Array, steps: Array) -> Array:
    """(n, k, 2): the points `steps` (k, 2) from each centre, in box widths right and box heights up."""
    return np.stack(point_in(boxes.T[:, :, None], steps[:, 0], steps[:, 1]), -1)


def xyxy(boxes: Array) -> Array:
    """The tight upright boxes."""
    half = np.column_stack(half_extent(boxes.T))
    return np.concatenate([boxes[:, CENTRE] - half, boxes[:, CENTRE] + half], axis=1)


def offsets(a: Array, b: Array) -> tuple[Array, Array]:
    return offset(*each_with_each(a, b))


def intersections(a: Array, b: Array) -> Array:
    return intersection(*each_with_each(a, b))


def areas(boxes: Array) -> Array:
    return area(boxes.T)


def iou(a: Array, b: Array) -> Array:
    return overlap(*each_with_each(a, b))
