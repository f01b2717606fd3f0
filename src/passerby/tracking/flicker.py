"""What changes from one picture to the next, measured on a few hundred pixels."""

import cv2
import numpy as np

from passerby.geometry.boxes import Array
from passerby.scene.picture import Picture
from passerby.tracking.stabilisation import middle

GRID = 40, 30
JOLT_FACTOR, JOLT_LEVELS = 1.6, 0.5  # a jolt changes the mean pixel by this much more than is usual
USUAL_RATE = 0.2  # per picture
_MEDIAN_PER_DEVIATION = 0.954  # of the absolute difference between two normal draws


class Flicker:
    """Attributes:
    jolted: Whether the last picture changed far more than is usual, as after a nudge or a cut.
    share: How many of the pixels changed at all.
    noise: The standard deviation of noise, in grey levels.
    """

    def __init__(self) -> None:
        self.jolted, self.share, self.noise = False, 0.0, 0.0
        self._pixels: Array | None = None
        self._usual = 0.0

    def update(self, picture: Picture) -> None:
        luma = picture.planes[0]
        pixels, before = _sample(luma), self._pixels
        self._pixels = pixels
        if before is None:
            self.noise = _roughness(luma)
            return
        difference = cv2.absdiff(pixels, before)
        change = cv2.mean(difference)[0]
        self.jolted = change > JOLT_FACTOR * self._usual + JOLT_LEVELS
        self.share = cv2.countNonZero(difference) / difference.size
        self.noise = _deviation(difference) if self.share >= 0.5 else 0.0
        if self.jolted:
            self.noise = min(self.noise, _roughness(luma))
        self._usual += USUAL_RATE * (change - self._usual)


def _sample(luma: Array) -> Array:
    return middle(cv2.resize(luma, GRID, interpolation=cv2.INTER_NEAREST))


def _roughness(luma: Array) -> float:
    """The noise by neighbouring pixels, for a picture that is like none before it. Texture adds to it."""
    return _deviation(cv2.absdiff(_sample(luma[:, 1:]), _sample(luma[:, :-1]))) if luma.shape[1] > 1 else 0.0


def _deviation(difference: Array) -> float:
    return int(np.sort(difference, None, kind="stable")[difference.size // 2]) / _MEDIAN_PER_DEVIATION
