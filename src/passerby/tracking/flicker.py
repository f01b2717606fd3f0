"""What changes from one picture to the next, measured on a few hundred pixels."""

from typing import Annotated

import numpy as np

from passerby.compiling import Plane, compiled, inlined
from passerby.geometry.boxes import Array
from passerby.scene.picture import Picture
from passerby.tracking.stabilisation import CAPTION_SHARE

COLUMNS, ROWS = 40, 30
JOLT_FACTOR, JOLT_LEVELS = 1.6, 0.5  # a jolt changes the mean pixel by this much more than is usual
USUAL_RATE = 0.2  # per picture
DRIFT_LEVELS = 2  # by which most pixels have changed, once the light or the view has
_MEDIAN_PER_DEVIATION = 0.954  # of the absolute difference between two normal draws
_MARGIN = int(ROWS * CAPTION_SHARE)

_Levels = Annotated[Array, np.int16, 1]


class Flicker:
    """Attributes:
    jolted: Whether the last picture changed far more than is usual, as after a nudge or a cut.
    share: How many of the pixels changed at all.
    noise: The standard deviation of noise, in grey levels.
    """

    def __init__(self) -> None:
        self.jolted, self.share, self.noise = False, 0.0, 0.0
        self._pixels = self._marked = np.empty(0, np.int16)
        self._usual = 0.0

    def update(self, picture: Picture) -> None:
        luma = picture.planes[0]
        self._pixels, before = _sample(luma, 0), self._pixels
        if not len(before):
            self.noise, self._marked = self._roughness(luma), self._pixels
            return
        change, self.share, median, _ = _compare(self._pixels, before)
        self.jolted = change > JOLT_FACTOR * self._usual + JOLT_LEVELS
        self.noise = median / _MEDIAN_PER_DEVIATION
        if self.jolted:
            self.noise = min(self.noise, self._roughness(luma))
        self._usual += USUAL_RATE * (change - self._usual)

    def mark(self) -> None:
        self._marked = self._pixels

    def has_drifted(self, gain: float) -> bool:
        """Whether most of the picture, which needs that `gain`, has changed since the `mark`."""
        _, _, median, brighter = _compare(self._pixels, self._marked)
        return max(median - self.noise, abs(brighter)) * max(gain, 1) >= DRIFT_LEVELS

    def _roughness(self, luma: Array) -> float:
        """The noise by neighbouring pixels, for a picture that is like none before it. Texture adds to it."""
        return _compare(self._pixels, _sample(luma, 1))[2] / _MEDIAN_PER_DEVIATION


@compiled
def _sample(luma: Plane, step: int) -> Array:
    """A grid of pixels, moved right by `step`, without the rows in which a clock may tick."""
    pixels, (height, width) = np.empty((ROWS - 2 * _MARGIN) * COLUMNS, np.int16), luma.shape
    for index in range(len(pixels)):
        row, column = _MARGIN + index // COLUMNS, index % COLUMNS
        pixels[index] = luma[row * height // ROWS, min(column * width // COLUMNS + step, width - 1)]
    return pixels


@compiled
def _compare(now: _Levels, before: _Levels) -> tuple[float, float, int, int]:
    """The mean size of the changes, the share that changed, their median size, and their median."""
    sizes, changes, total = np.zeros(256, np.int32), np.zeros(511, np.int32), 0
    for index in range(len(now)):
        change = np.int64(now[index]) - before[index]
        sizes[abs(change)] += 1
        changes[change + 255] += 1
        total += abs(change)
    count = len(now)
    return total / count, 1 - sizes[0] / count, _median(sizes, count), _median(changes, count) - 255


@inlined
def _median(histogram: Array, count: int) -> int:
    level, below = 0, histogram[0]
    while below <= count // 2:
        level += 1
        below += histogram[level]
    return level
