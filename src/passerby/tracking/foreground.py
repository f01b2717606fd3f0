"""Foreground segmentation ([VB] 3.1) on a grid just fine enough for the smallest person."""

import cv2
import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import Array
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture

CELLS_PER_SMALLEST_PERSON = 4
MAX_CELLS = 60_000
MEMORY_SECONDS = 30.0  # Zivkovic's model takes a tenth of this to accept something that has stopped
FLOOD_SHARE = 0.4  # more foreground than this is a change of light, and is learned ten times faster


def grid_size(geometry: Geometry) -> tuple[int, int]:
    width, height = geometry.size
    cell = max(geometry.height_range[0] / CELLS_PER_SMALLEST_PERSON, (width * height / MAX_CELLS) ** 0.5, 1)
    return max(round(width / cell), 8), max(round(height / cell), 8)


def fill_boxes(mask: Array, boxes: Array, size: tuple[int, int], value: int, grow: float = 1.0) -> Array:
    """Paints oriented boxes, `grow` times their size, into a `mask` that spans a picture of `size`."""
    if len(boxes):
        corners = oriented.corners(boxes * (1, 1, grow, grow, 1, 1))
        for polygon in (corners * (mask.shape[1] / size[0], mask.shape[0] / size[1])).astype(np.int32):
            cv2.fillConvexPoly(mask, polygon, value)
    return mask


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
