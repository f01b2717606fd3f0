"""One frame, addressed in the scene's coordinates."""

import math
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from passerby.compiling import Plane, compiled
from passerby.geometry.boxes import HEIGHT, Array
from passerby.scene import sampling
from passerby.scene.sampling import BLACK
from passerby.scene.tiles import TileShape
from passerby.video.pixels import PLAIN, planes_of_bgr

# Interpolation skips pixels once it shrinks by 2, so a halved copy is read from a little before that.
MAX_SHRINK = 1.8
MAX_LEVEL = 7
GAIN_RANGE = 0.6, 6.0  # beyond this there is only glare or noise to be had
GAIN_DEAD_BAND = 0.06  # passers-by move the estimate by less
EXPOSURE_GRID = 40, 30
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Picture:
    """Samples the decoder's Y, U and V planes directly, so cost follows what is looked at.

    Args:
        mix: The (3, 4) matrix that turns the planes' colours into video-range BT.601.

    Attributes:
        size: The scene's width and height. The planes span it at any resolution.
        shift: How far the camera's view has moved: scene point p is seen at p + shift.
        gain: What brightness is multiplied by, to undo a change of exposure.
    """

    def __init__(self, planes: Sequence[Array], size: tuple[int, int], mix: Array = PLAIN) -> None:
        self.size, self.shift, self.gain = size, (0.0, 0.0), 1.0
        self._mix = mix
        self._levels = [(planes[0], planes[1], planes[2])]

    @classmethod
    def from_bgr(cls, bgr: Array, size: tuple[int, int]) -> "Picture":
        return cls(planes_of_bgr(bgr), size)

    def shifted(self, shift: Array) -> "Picture":
        """The same pixels, from a camera whose view has moved by `shift`."""
        return self.adjusted(shift, self.gain)

    def adjusted(self, shift: Array, gain: float) -> "Picture":
        """The same pixels, with both the view's shift and its exposure undone."""
        return self._seen(tuple(shift.tolist()), gain)

    @property
    def planes(self) -> sampling.Planes:
        return self._levels[0]

    def cut(self, tiles: Array, shape: TileShape, out: Array | None = None, first: int = 0) -> Array:
        """(n, 3, height, width) YUV: each tile turned upright and scaled.

        Args:
            out: Takes them, from its plane `first` on.
        """
        if out is None:
            out = np.empty((len(tiles), 3, shape.height, shape.width), np.uint8)
        shrink = self.planes[0].shape[1] / self.size[0] / shape.person
        by_level = defaultdict(list)
        for index, height in enumerate(tiles[:, HEIGHT].tolist()):
            by_level[_level_for(height * shrink)].append(index)
        for level, chosen in by_level.items():
            sampling.warp(*self._source(level), tiles, np.array(chosen), shape.person, out, first)
        return out

    def colours_in(self, boxes: Array, steps: Array) -> Array:
        """(n, 3, k) YUV at the points `steps` (k, 2) from each centre, in box widths right and heights up."""
        return sampling.colours_in(*self._source(0), boxes, steps)

    def resampled(self, number: int, size: tuple[int, int], rough: bool = False) -> Array:
        """One plane of the whole scene at `size`. A `rough` one reads no more pixels than it must."""
        if self._mix is PLAIN:
            plane = self._resized(number, size, rough)
        else:
            colours = cv2.merge([self._resized(each, size, rough) for each in range(3)])
            plane = cv2.transform(colours, self._mix[number, None])
        if any(self.shift):
            x, y = np.multiply(self.shift, size) / self.size
            matrix = np.array([[1, 0, x], [0, 1, y]])
            plane = cv2.warpAffine(plane, matrix, size, flags=_WARP, borderMode=cv2.BORDER_REPLICATE)
        if number == 0 and self.gain != 1:
            plane = cv2.addWeighted(plane, self.gain, plane, 0, BLACK * (1 - self.gain))
        return plane

    def exposed_like(
        self, reference: Array, previous_gain: float = 1.0, max_gain: float = GAIN_RANGE[1]
    ) -> "Picture":
        """The same pixels, with the gain that makes most as bright as `reference`, a small luma plane."""
        picture = self._seen(self.shift, 1.0)
        ratios = _brightness_ratios(reference, picture.resampled(0, reference.shape[::-1], rough=True))
        ratios.partition(len(ratios) // 2)
        gain = min(max(float(ratios[len(ratios) // 2]), GAIN_RANGE[0]), max_gain)
        picture.gain = previous_gain if abs(gain / previous_gain - 1) < GAIN_DEAD_BAND else gain
        return picture

    def _seen(self, shift: tuple[float, float], gain: float) -> "Picture":
        picture = Picture(self.planes, self.size, self._mix)
        picture.shift, picture.gain, picture._levels = shift, gain, self._levels
        return picture

    def _resized(self, number: int, size: tuple[int, int], rough: bool) -> Array:
        plane = self.planes[number]
        plane = plane if rough else self._level(_level_for(plane.shape[1] / size[0]))[number]
        return plane if plane.shape[::-1] == size else cv2.resize(plane, size)

    def _source(self, level: int) -> tuple[sampling.Planes, sampling.Placement, sampling.Colouring]:
        planes, (rows, columns) = self._level(level), self.planes[0].shape
        # Halving drops odd rows and columns, so a level may span a little less than the scene.
        across, down = columns / 2**level / planes[0].shape[1], rows / 2**level / planes[0].shape[0]
        return planes, (*self.shift, across / self.size[0], down / self.size[1]), (self._mix, self.gain)

    def _level(self, level: int) -> sampling.Planes:
        while len(self._levels) <= level:
            y, u, v = self._levels[-1]
            self._levels.append((halve(y), halve(u), halve(v)))
        return self._levels[level]


def halve(plane: Array) -> Array:
    """Drops an odd last row or column: OpenCV is fast only at a factor of exactly two."""
    rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
    if not rows or not columns:
        return plane
    return cv2.resize(plane[: rows * 2, : columns * 2], (columns, rows), interpolation=cv2.INTER_AREA)


def _level_for(shrink: float) -> int:
    return 0 if shrink <= MAX_SHRINK else min(math.ceil(math.log2(shrink / MAX_SHRINK)), MAX_LEVEL)


@compiled
def _brightness_ratios(reference: Plane, luma: Plane) -> Array:
    """Of the pixels that are lit in `reference`; a single 1 if none is."""
    ratios, count = np.ones(reference.size), 0
    for row in range(len(luma)):
        for column in range(luma.shape[1]):
            wanted, level = np.float64(reference[row, column]) - BLACK, np.float64(luma[row, column]) - BLACK
            if wanted > 8:
                ratios[count] = wanted / np.maximum(level, 1.0)
                count += 1
    return ratios[: max(count, 1)]
