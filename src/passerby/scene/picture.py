"""One frame, addressed in the scene's coordinates."""

import math
from collections.abc import Sequence
from copy import copy
from functools import lru_cache

import cv2
import numpy as np

from passerby.geometry.boxes import HEIGHT, Array
from passerby.scene.tiles import TileShape, tile_transforms
from passerby.video.pixels import planes_of_bgr

# Interpolation skips pixels once it shrinks by 2, so a halved copy is read from a little before that.
MAX_SHRINK = 1.8
MAX_LEVEL = 7
BLACK = 16
GAIN_RANGE = 0.6, 6.0  # beyond this there is only glare or noise to be had
GAIN_DEAD_BAND = 0.06  # passers-by move the estimate by less
EXPOSURE_GRID = 40, 30
OUTSIDE = 128  # mid-grey in all three planes
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Picture:
    """Samples the decoder's Y, U and V planes directly, so cost follows what is looked at.

    Attributes:
        size: The scene's width and height. The planes span it at any resolution.
        shift: How far the camera's view has moved: scene point p is seen at p + shift.
        gain: What brightness is multiplied by, to undo a change of exposure.
    """

    def __init__(self, planes: Sequence[Array], size: tuple[int, int]) -> None:
        self.size = size
        self.shift = np.zeros(2)
        self.gain = 1.0
        self._levels = [list(planes)]

    @classmethod
    def from_bgr(cls, bgr: Array, size: tuple[int, int]) -> "Picture":
        return cls(planes_of_bgr(bgr), size)

    def shifted(self, shift: Array) -> "Picture":
        """The same pixels, from a camera whose view has moved by `shift`."""
        picture = copy(self)
        picture.shift = shift
        return picture

    @property
    def planes(self) -> list[Array]:
        return self._levels[0]

    def cut(self, tiles: Array, shape: TileShape, out: Array | None = None) -> Array:
        """(n, 3, height, width) YUV: each tile turned upright and scaled."""
        if out is None:
            out = np.empty((len(tiles), 3, shape.height, shape.width), np.uint8)
        shrink = self.planes[0].shape[1] / self.size[0] / shape.person
        levels = [_level_for(height * shrink) for height in tiles[:, HEIGHT].tolist()]
        to_planes = self._to_planes()
        matrices = to_planes[levels] @ (tile_transforms(tiles, shape) @ _FROM_PIXEL)[:, None]
        size = shape.width, shape.height
        for level, (luma, chroma), pixels in zip(levels, matrices, out, strict=True):
            y, u, v = self._level(level)
            cv2.warpAffine(y, luma, size, pixels[0], _WARP, cv2.BORDER_CONSTANT, OUTSIDE)
            cv2.warpAffine(u, chroma, size, pixels[1], _WARP, cv2.BORDER_CONSTANT, OUTSIDE)
            cv2.warpAffine(v, chroma, size, pixels[2], _WARP, cv2.BORDER_CONSTANT, OUTSIDE)
        if self.gain != 1:
            out[:, 0] = self._exposed(out[:, 0].reshape(-1, shape.width)).reshape(out[:, 0].shape)
        return out

    def resampled(self, number: int, size: tuple[int, int], rough: bool = False) -> Array:
        """One plane of the whole scene at `size`. A `rough` one reads no more pixels than it must."""
        plane = self.planes[number]
        shrink = plane.shape[1] / size[0]
        plane = plane if rough else self._level(_level_for(shrink))[number]
        if plane.shape[::-1] != size:
            plane = cv2.resize(plane, size)
        if self.shift.any():
            x, y = self.shift * size / self.size
            matrix = np.array([[1, 0, x], [0, 1, y]])
            plane = cv2.warpAffine(plane, matrix, size, flags=_WARP, borderMode=cv2.BORDER_REPLICATE)
        return self._exposed(plane) if number == 0 else plane

    def colours_at(self, points: Array) -> Array:
        """(3, n, k) YUV at `points` (n, k, 2)."""
        points = points.astype(np.float32)
        luma, chroma = (cv2.transform(points, matrix) for matrix in self._to_planes()[0])
        y, u, v = (
            cv2.remap(plane, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for plane, at in zip(self.planes, (luma, chroma, chroma), strict=True)
        )
        return np.array([self._exposed(y), u, v], np.float32)

    def exposed_like(
        self, reference: Array, previous_gain: float = 1.0, max_gain: float = GAIN_RANGE[1]
    ) -> "Picture":
        """The same pixels, with the gain that makes most as bright as `reference`, a small luma plane."""
        picture = copy(self)
        picture.gain = 1.0
        ours = picture.resampled(0, reference.shape[::-1], rough=True)
        lit = reference > BLACK + 8
        ratios = (reference[lit] - np.float32(BLACK)) / np.maximum(ours[lit] - np.float32(BLACK), 1)
        gain = np.partition(ratios, len(ratios) // 2)[len(ratios) // 2] if len(ratios) else 1.0
        gain = min(max(float(gain), GAIN_RANGE[0]), max_gain)
        picture.gain = previous_gain if abs(gain / previous_gain - 1) < GAIN_DEAD_BAND else gain
        return picture

    def _exposed(self, luma: Array) -> Array:
        if self.gain == 1 or not luma.size:
            return luma
        return cv2.addWeighted(luma, self.gain, luma, 0, BLACK * (1 - self.gain))

    def _to_planes(self) -> Array:
        luma, chroma, _ = self.planes
        return _plane_transforms(luma.shape, chroma.shape, self.size, tuple(self.shift.tolist()))

    def _level(self, level: int) -> list[Array]:
        while len(self._levels) <= level:
            self._levels.append([halve(plane) for plane in self._levels[-1]])
        return self._levels[level]


@lru_cache(maxsize=64)
def _plane_transforms(
    luma: tuple[int, int], chroma: tuple[int, int], size: tuple[int, int], shift: tuple[float, float]
) -> Array:
    """(levels, 2, 2, 3) matrices from the scene to the pixels of each level's luma and chroma planes."""
    scales = np.array([luma[::-1], chroma[::-1]]) / size / 2.0 ** np.arange(MAX_LEVEL + 1)[:, None, None]
    matrices = scales[..., None] * np.column_stack([np.eye(2), shift])
    matrices[..., 2] -= 0.5
    return matrices


def halve(plane: Array) -> Array:
    """Drops an odd last row or column: OpenCV is fast only at a factor of exactly two."""
    rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
    if not rows or not columns:
        return plane
    return cv2.resize(plane[: rows * 2, : columns * 2], (columns, rows), interpolation=cv2.INTER_AREA)


def _level_for(shrink: float) -> int:
    return 0 if shrink <= MAX_SHRINK else min(math.ceil(math.log2(shrink / MAX_SHRINK)), MAX_LEVEL)


# OpenCV counts from the centre of the first pixel, and Passerby from its corner.
_FROM_PIXEL = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
