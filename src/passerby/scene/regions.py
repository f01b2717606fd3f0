"""The regions and empty areas of [Ch] 4, as maps that are looked up at a person's feet."""

from dataclasses import dataclass

import numpy as np

from passerby.compiling import Numbers, Size, inlined
from passerby.geometry.boxes import Array

MAX_REGIONS = 4


@inlined
def value_at(grid: Array, x: Numbers, y: Numbers, size: Size) -> Numbers:
    """The value of `grid`, which spans a picture of `size`, at a point; outside it, the nearest one."""
    return grid[_cell(y, grid.shape[0], size[1]), _cell(x, grid.shape[1], size[0])]


@inlined
def _cell(position: Numbers, cells: int, length: int) -> Numbers:
    return np.minimum(np.maximum(np.intp(position * (cells / length)), 0), cells - 1)


def look_up(grid: Array, points: Array, size: Size) -> Array:
    return value_at(grid, points[..., 0], points[..., 1], size)


@dataclass(frozen=True, eq=False)
class Regions:
    """Both maps span the whole picture, at a lower resolution.

    Attributes:
        labels: (rows, columns) uint8, the region of each place, below `MAX_REGIONS`.
        empty: (rows, columns) bool, true where nobody stood while learning.
        thresholds: Per region, the score from which a detection may start a track.
        specialised: Per region, whether it has a classifier of its own rather than the shared one.
    """

    labels: Array
    empty: Array
    thresholds: tuple[float, ...]
    specialised: tuple[bool, ...]
