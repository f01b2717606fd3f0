"""Places a label at each line and zone, so that none covers another or seems to belong to another shape."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from passerby.geometry.boxes import Array
from passerby.geometry.polylines import Points

Box = tuple[float, float, float, float]  # left, top, width, height

_CELLS = 240  # along the picture's longer side
# What a place costs, in cells of distance from the label's own shape.
_ON_ANOTHER = 40.0  # for lying on another shape's outline; a leader is clearer than that
_IN_ANOTHER = 3.0  # for lying within another zone
_ON_ITS_OWN = 3.0  # for hiding some of its own outline
_FROM_THE_TOP = 0.04  # for each cell from its shape's highest point, where fewest people are hidden


class Shape(NamedTuple):
    points: Points
    closed: bool
    label: tuple[float, float]  # its width and height


class Place(NamedTuple):
    """`leader` runs from the label to its shape, if they do not touch."""

    box: Box
    leader: Array | None


def place_labels(
    shapes: Sequence[Shape], size: tuple[int, int], taken: Sequence[Box] = ()
) -> list[Place | None]:
    """In pixels of a picture of `size`. None for a shape that is off the picture, or finds no room."""
    cell = max(size) / _CELLS
    grid = max(int(size[1] / cell), 1), max(int(size[0] / cell), 1)
    outlines, bodies = (
        [_drawn(shape, cell, grid, filled=filled) for shape in shapes] for filled in (False, True)
    )
    all_outlines, all_bodies = (sum(masks, np.zeros(grid, np.uint8)) for masks in (outlines, bodies))
    used, (rows, columns) = np.zeros(grid, np.uint8), np.indices(grid)
    for left, top, width, height in np.ceil(np.divide(taken, cell)).astype(int).reshape(-1, 4):
        used[max(top - 1, 0) : top + height, max(left - 1, 0) : left + width] = 1
    places: list[Place | None] = [None] * len(shapes)
    # A small shape has few good places, so it chooses first.
    for number in sorted(range(len(shapes)), key=lambda each: int(bodies[each].sum())):
        outline, body, label = outlines[number], bodies[number], shapes[number].label
        if not body.any():
            continue
        wide, high = (int(np.ceil(side / cell)) for side in label)
        window = np.ones((high, wide), np.uint8)
        top_row, top_column = np.argwhere(body)[0]
        distance = cv2.erode(cv2.distanceTransform(1 - body, cv2.DIST_L2, 3), window, anchor=(0, 0))
        cost = distance + _FROM_THE_TOP * np.hypot(rows + high - top_row, columns + wide / 2 - top_column)
        cost += _ON_ANOTHER * _under(all_outlines - outline, window, margin=1)
        cost += _IN_ANOTHER * _under(all_bodies - body, window) + _ON_ITS_OWN * _under(outline, window)
        cost[_under(used, window, margin=1) | (rows + high > grid[0]) | (columns + wide > grid[1])] = np.inf
        row, column = np.unravel_index(cost.argmin(), grid)
        if cost[row, column] < np.inf:
            used[row : row + high, column : column + wide] = 1
            box, leader = (float(column * cell), float(row * cell), *label), None
            if distance[row, column] > 0:
                leader = _leader(box, (np.argwhere(body)[:, ::-1] + 0.5) * cell)
            places[number] = Place(box, leader)
    return places


def _drawn(shape: Shape, cell: float, grid: tuple[int, int], *, filled: bool) -> Array:
    mask, points = np.zeros(grid, np.uint8), [np.floor(np.divide(shape.points, cell)).astype(np.int32)]
    if filled and shape.closed:
        cv2.fillPoly(mask, points, 1)
    return cv2.polylines(mask, points, shape.closed, 1)


def _under(mask: Array, window: Array, margin: int = 0) -> Array:
    """For each place of the window's top left corner, whether any of `mask` is under it or its margin."""
    return cv2.dilate(mask, np.pad(window, margin, constant_values=1), anchor=(margin, margin)) > 0


def _leader(box: Box, body: Array) -> Array:
    nearest = body.clip(box[:2], np.add(box[:2], box[2:]))
    shortest = np.hypot(*(body - nearest).T).argmin()
    return np.array([nearest[shortest], body[shortest]])
