"""The places where someone could be, and those among them that would explain the foreground ([VB] 3.3)."""

from typing import Annotated

import numpy as np

from passerby.compiling import Indices, Matrix, Plane, compiled, inlined
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, TYPICAL_ASPECT, Array
from passerby.scene.geometry import Geometry
from passerby.scene.regions import look_up
from passerby.tracking.foreground import grid_size

POINT_SPACING = 0.3  # person-heights between search points: about a body's width
SCALE_STEP = 1.4
MAX_SQUARE_HEIGHTS = 9000  # in one picture, which bounds memory: people of 30 pixels at 4K, and 15 at 1080p
MIN_BLOB_CELLS = 2
MIN_AREA_SHARE = 0.15  # of a person's expected area, as in [VB]
MIN_FILL = 0.3
SURROUND_WEIGHT = 0.6

_BODY = np.array([(x, y) for x in (-0.22, 0.22) for y in (-0.38, -0.19, 0, 0.19, 0.38)])
_SURROUND = np.array([(0, 0.68), (0, -0.68), (-1.0, 0.2), (1.0, 0.2)])

Cells = Annotated[Array, np.int32, 2]


def places(geometry: Geometry, spacing: float) -> Array:
    """Boxes of everyone who could be in view, `spacing` person-heights apart.

    Each scale has its own grid of centres, of which those remain whose feet fit that scale. So a high camera
    gets one scale at each place, and a low one gets several.
    """
    low, high = geometry.height_range
    low = max(low, (np.prod(geometry.size) / MAX_SQUARE_HEIGHTS) ** 0.5)
    high = max(high, low)
    found = []
    for height in np.geomspace(low, high, int(np.log(high / low) / np.log(SCALE_STEP)) + 2):
        xs, ys = (np.linspace(0, side, int(side / (spacing * height)) + 2) for side in geometry.size)
        centres = np.stack(np.meshgrid((xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2), -1).reshape(-1, 2)
        up = geometry.up_at(centres) * height
        ends = [
            np.maximum(geometry.height_at(centres - up * (0.5 + step)), low)
            for step in (-spacing / 2, spacing / 2)
        ]
        heights = np.clip(height, np.minimum(*ends), np.maximum(*ends))
        fits = np.abs(np.log(heights / height)) <= np.log(SCALE_STEP) / 2
        found.append(geometry.boxes_at(centres[fits], heights[fits]))
    return np.concatenate(found)


class SearchPoints:
    """Turns a foreground mask into the places where a person would explain it."""

    def __init__(self, geometry: Geometry) -> None:
        self.grid = columns, rows = grid_size(geometry)
        self.boxes = places(geometry, POINT_SPACING)
        cells = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
        self._centres = look_up(cells, self.boxes[:, CENTRE], geometry.size).astype(np.intp)
        self._probes = look_up(cells, oriented.points_in(self.boxes, np.r_[_BODY, _SURROUND]), geometry.size)
        self._cell = geometry.size[0] / columns, geometry.size[1] / rows
        middles = (np.indices(self.grid).T.reshape(-1, 2) + 0.5) * self._cell
        # A body is about the ellipse inside its box.
        expected = geometry.height_at(middles) ** 2 * TYPICAL_ASPECT * np.pi / 4 / np.prod(self._cell)
        self._least_area = np.maximum(MIN_AREA_SHARE * expected, MIN_BLOB_CELLS).reshape(rows, columns)

    def blobs(self, mask: Array) -> Array:
        """Numbers from 1 the connected components that are large enough to be someone; 0 elsewhere."""
        return _blobs(mask, self._least_area)

    def find(self, mask: Array) -> tuple[Array, Array]:
        """The numbers of the search points in or beside blobs, and how well a person there fits the mask."""
        return _find(mask, self.blobs(mask), self._centres, self._probes)


@compiled
def _blobs(mask: Plane, least_area: Matrix) -> Array:
    rows, columns = mask.shape
    labels, visited = np.zeros(mask.shape, np.int32), np.zeros(mask.shape, np.bool_)
    cells, count = np.empty((mask.size, 2), np.int32), 0
    for row in range(rows):
        for column in range(columns):
            if not mask[row, column] or visited[row, column]:
                continue
            visited[row, column], cells[0, 0], cells[0, 1] = True, row, column
            area, done, bottom, left, right = 1, 0, row, column, column
            while done < area:
                y, x = cells[done, 0], cells[done, 1]
                done, bottom, left, right = done + 1, max(bottom, y), min(left, x), max(right, x)
                for near_y in _beside(y, rows):
                    for near_x in _beside(x, columns):
                        if mask[near_y, near_x] and not visited[near_y, near_x]:
                            visited[near_y, near_x], cells[area, 0], cells[area, 1] = True, near_y, near_x
                            area += 1
            if area >= least_area[(row + bottom + 1) // 2, (left + right + 1) // 2]:
                count += 1
                for cell in range(area):
                    labels[cells[cell, 0], cells[cell, 1]] = count
    return labels


@compiled
def _find(mask: Plane, blobs: Cells, centres: Indices, probes: Cells) -> tuple[Array, Array]:
    rows, columns = mask.shape
    grown, filled = np.zeros(mask.size, np.bool_), mask.ravel()
    for row in range(rows):
        for column in range(columns):
            if blobs[row, column]:
                for y in _beside(row, rows):
                    for x in _beside(column, columns):
                        grown[y * columns + x] = True
    points, fits, count = np.empty(len(centres), np.intp), np.empty(len(centres)), 0
    for point, centre in enumerate(centres):
        fill = _share(filled, probes[point, : len(_BODY)]) if grown[centre] else 0.0
        if fill >= MIN_FILL:
            surround = _share(filled, probes[point, len(_BODY) :])
            points[count], fits[count], count = point, fill - SURROUND_WEIGHT * surround, count + 1
    return points[:count], fits[:count]


@inlined
def _beside(cell: int, count: int) -> range:
    return range(max(cell - 1, 0), min(cell + 2, count))


@inlined
def _share(filled: Array, cells: Array) -> float:
    count = 0
    for cell in cells:
        count += filled[cell] > 0
    return count / len(cells)
