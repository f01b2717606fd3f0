"""The regions and empty areas of [Ch] 4, as maps that are looked up at a person's feet."""

from dataclasses import dataclass

import numpy as np

from passerby.geometry.boxes import Array

MAX_REGIONS = 4


def look_up(grid: Array, points: Array, size: tuple[int, int]) -> Array:
    """The values of `grid`, which spans a picture of `size`, at `points`; outside it, the nearest ones."""
    rows, columns = grid.shape[:2]
    cells = (points * (columns / size[0], rows / size[1])).astype(np.intp)
    cells = np.minimum(np.maximum(cells, 0), (columns - 1, rows - 1))
    return grid[cells[..., 1], cells[..., 0]]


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
