"""Foreground segmentation ([VB] 3.1) on a grid just fine enough for the smallest person."""

import cv2

from passerby.compiling import Canvas, Matrix, Size, compiled, inlined
from passerby.geometry.boxes import HEIGHT, WIDTH, Array
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture

CELLS_PER_SMALLEST_PERSON = 3.2
MAX_CELLS = 60_000
MEMORY_SECONDS = 30.0  # Zivkovic's model takes a tenth of this to accept something that has stopped
FLOOD_SHARE = 0.4  # more foreground than this is a change of light, and is learned ten times faster


def grid_size(geometry: Geometry) -> tuple[int, int]:
    width, height = geometry.size
    cell = max(geometry.height_range[0] / CELLS_PER_SMALLEST_PERSON, (width * height / MAX_CELLS) ** 0.5, 1)
    return max(round(width / cell), 8), max(round(height / cell), 8)


def fill_boxes(mask: Array, boxes: Array, size: tuple[int, int], value: int, grow: float = 1.0) -> Array:
    """Paints oriented boxes, `grow` times their size, into a `mask` that spans a picture of `size`."""
    _fill_boxes(mask, boxes, size, value, grow)
    return mask


@compiled
def _fill_boxes(mask: Canvas, boxes: Matrix, size: Size, value: int, grow: float) -> None:
    """Paints, row by row, the cells that a box touches."""
    rows, columns = mask.shape
    cell_x, cell_y = size[0] / columns, size[1] / rows
    for box in boxes:
        x, y, up_x, up_y = box[0], box[1], box[4], box[5]
        across, along = (grow * box[WIDTH] + cell_x) / 2, (grow * box[HEIGHT] + cell_y) / 2
        reach = abs(up_x) * across + abs(up_y) * along
        for row in range(*_cells(y - reach, y + reach, cell_y, rows)):
            dy = (row + 0.5) * cell_y - y
            sides, ends = _between(dy * up_x, -up_y, across), _between(dy * up_y, up_x, along)
            first, last = _cells(x + max(sides[0], ends[0]), x + min(sides[1], ends[1]), cell_x, columns)
            mask[row, first:last] = value


@inlined
def _between(start: float, slope: float, limit: float) -> tuple[float, float]:
    """The range of x in which start + slope x lies within ±limit."""
    slope = slope if abs(slope) > 1e-6 else 1e-6
    return -start / slope - limit / abs(slope), -start / slope + limit / abs(slope)


@inlined
def _cells(low: float, high: float, cell: float, count: int) -> tuple[int, int]:
    """The range of the cells whose centres lie between two positions."""
    return min(max(int(low / cell + 0.5), 0), count), min(max(int(high / cell + 0.5), 0), count)


class MixtureModel:
    """Zivkovic's mixture of Gaussians. It starts from the empty view, so whoever is there at first shows."""

    def __init__(self, background: Picture, grid: tuple[int, int]) -> None:
        self._grid = grid
        self._model = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
        self._model.setNMixtures(3)
        self._model.apply(background.resampled(0, grid, rough=True), learningRate=1)
        self._flooded = False
        self._time: float | None = None

    def foreground(self, picture: Picture, time: float) -> Array:
        """(rows, columns) uint8, non-zero where the picture is not as usual."""
        elapsed, self._time = 0 if self._time is None else time - self._time, time
        rate = elapsed / MEMORY_SECONDS * (10 if self._flooded else 1)
        luma = picture.resampled(0, self._grid, rough=True)
        mask = self._model.apply(luma, learningRate=min(max(rate, 1e-4), 0.08))
        self._flooded = cv2.countNonZero(mask) > FLOOD_SHARE * mask.size
        return mask
