"""Reads Y, U and V planes between their pixels, in compiled code."""

from typing import Annotated

import numpy as np

from passerby.compiling import Indices, Matrix, Numbers, Plane, compiled, inlined
from passerby.geometry.boxes import Array, point_in
from passerby.scene.tiles import to_scene

BLACK = 16
OUTSIDE = 128  # mid-grey in all three planes
_BITS = 16  # places are counted in so small a fraction of a pixel
_ONE = 1 << _BITS

Planes = tuple[Plane, Plane, Plane]
Steps = tuple[int, int, int, int, int, int]
Tiles = Annotated[Array, np.uint8, 4, "contiguous"]
# Where the scene's origin lies in the picture, and the part of the planes' width and height per scene pixel.
Placement = tuple[float, float, float, float]
# The (3, 4) matrix that gives video-range BT.601, and the gain of brightness after it.
Colouring = tuple[Matrix, float]
Weights = tuple[tuple[Numbers, ...], ...]  # both as one matrix


@compiled
def warp(
    planes: Planes,
    placement: Placement,
    colouring: Colouring,
    tiles: Matrix,
    chosen: Indices,
    person: int,
    out: Tiles,
    first: int,
) -> None:
    """Cuts the `chosen` of `tiles` into `out`, from its plane `first` on. Four pixels share a colour."""
    height, width = out.shape[2:]
    shape, chroma = (width, height, person), np.empty((2, (height + 1) // 2, (width + 1) // 2), np.uint8)
    weights = _weights(colouring)
    for index in chosen:
        tile, pixels = tiles[index], out[index, first : first + 3]
        for number in range(3):
            target, pitch = (chroma[number - 1], 2) if number else (pixels[0], 1)
            _warp_plane(planes[number], _steps(planes[number], placement, tile, shape, pitch), target)
            for row in range(height if number else 0):
                wide, narrow = pixels[number, row], target[row >> 1]
                for column in range(width >> 1):
                    wide[2 * column] = wide[2 * column + 1] = narrow[column]
                wide[width - 1] = narrow[(width - 1) >> 1]
        if colouring[1] != 1 or colouring[0][0, 3] != 0:
            y, u, v = pixels[0].ravel(), pixels[1].ravel(), pixels[2].ravel()
            for pixel in range(len(y)):
                y[pixel], u[pixel], v[pixel] = _recolour(y[pixel], u[pixel], v[pixel], weights)


@compiled
def colours_in(
    planes: Planes, placement: Placement, colouring: Colouring, boxes: Matrix, steps: Matrix
) -> Array:
    """(n, 3, k) YUV at the points `steps` of each box. Beyond the picture's edge it is as at the edge."""
    luma, blue, red = planes
    colours, weights = np.empty((len(boxes), 3, len(steps))), _weights(colouring)
    for index, box in enumerate(boxes):
        for step in range(len(steps)):
            point = point_in(box, steps[step, 0], steps[step, 1])
            (x, y), (u, v) = _place(luma, placement, point), _place(blue, placement, point)
            seen = _sample(luma, x, y, -1), _sample(blue, u, v, -1), _sample(red, u, v, -1)
            for number, level in enumerate(_recolour(seen[0], seen[1], seen[2], weights)):
                colours[index, number, step] = level
    return colours


@inlined
def _place(plane: Array, placement: Placement, point: tuple[float, float]) -> tuple[int, int]:
    """A point of the scene, from the centre of the plane's first pixel."""
    shift_x, shift_y, scale_x, scale_y = placement
    x, y = (point[0] + shift_x) * scale_x * plane.shape[1], (point[1] + shift_y) * scale_y * plane.shape[0]
    return _fixed(x - 0.5), _fixed(y - 0.5)


@inlined
def _fixed(pixels: float) -> int:
    """Bounded, so that no sum of steps can overflow into the picture."""
    return min(max(int(pixels * _ONE), -(1 << 40)), 1 << 40)


@inlined
def _steps(plane: Array, placement: Placement, tile: Array, shape: tuple[int, int, int], pitch: int) -> Steps:
    """The place of the first square of `pitch` tile pixels, and the steps to those beside and below it."""
    x, y = _place(plane, placement, to_scene(tile, 0.5 * pitch, 0.5 * pitch, shape))
    beside = _place(plane, placement, to_scene(tile, 1.5 * pitch, 0.5 * pitch, shape))
    below = _place(plane, placement, to_scene(tile, 0.5 * pitch, 1.5 * pitch, shape))
    return x, y, beside[0] - x, beside[1] - y, below[0] - x, below[1] - y


@inlined
def _warp_plane(plane: Array, steps: Steps, out: Array) -> None:
    left, top, across_x, across_y, down_x, down_y = steps
    rows, columns = out.shape
    for row in range(rows):
        x, y = left + row * down_x, top + row * down_y
        if _is_inside(plane, x, y) and _is_inside(plane, x + columns * across_x, y + columns * across_y):
            for column in range(columns):
                out[row, column] = _bilinear(plane, x + column * across_x, y + column * across_y)
        else:
            for column in range(columns):
                out[row, column] = _sample(plane, x + column * across_x, y + column * across_y, OUTSIDE)


@inlined
def _is_inside(plane: Array, x: int, y: int) -> bool:
    return 0 <= x < (plane.shape[1] - 1) << _BITS and 0 <= y < (plane.shape[0] - 1) << _BITS


@inlined
def _sample(plane: Array, x: int, y: int, outside: int) -> Numbers:
    """Beyond the edge it gives `outside`, or if that is negative the nearest pixel."""
    if _is_inside(plane, x, y):
        return _bilinear(plane, x, y)
    row, column = (y + _ONE // 2) >> _BITS, (x + _ONE // 2) >> _BITS
    nearest = min(max(row, 0), plane.shape[0] - 1), min(max(column, 0), plane.shape[1] - 1)
    return outside if outside >= 0 and nearest != (row, column) else np.int64(plane[nearest])


@inlined
def _bilinear(plane: Array, x: int, y: int) -> Numbers:
    # Unsigned indices spare the test for negative ones, and two rows share each 64-bit multiplication.
    left, top, one = np.uintp(x >> _BITS), np.uintp(y >> _BITS), np.uintp(1)
    first = np.int64(plane[top, left]) | np.int64(plane[top + one, left]) << 32
    second = np.int64(plane[top, left + one]) | np.int64(plane[top + one, left + one]) << 32
    across, down = x >> _BITS - 8 & 255, y >> _BITS - 8 & 255
    rows = (first << 8) + (second - first) * across
    return ((rows & 0xFFFFFFFF) * (256 - down) + (rows >> 32) * down + (1 << 15)) >> 16


@inlined
def _weights(colouring: Colouring) -> Weights:
    """As plain numbers, which no write to a pixel can change, so that many pixels are done at once."""
    mix, gain = colouring
    black, single = BLACK + gain * (mix[0, 3] - BLACK), np.float32
    return (
        (single(gain * mix[0, 0]), single(gain * mix[0, 1]), single(gain * mix[0, 2]), single(black)),
        (single(0), single(mix[1, 1]), single(mix[1, 2]), single(mix[1, 3])),
        (single(0), single(mix[2, 1]), single(mix[2, 2]), single(mix[2, 3])),
    )


@inlined
def _recolour(y: Numbers, u: Numbers, v: Numbers, weights: Weights) -> tuple[Numbers, Numbers, Numbers]:
    return _mixed(y, u, v, weights[0]), _mixed(y, u, v, weights[1]), _mixed(y, u, v, weights[2])


@inlined
def _mixed(y: Numbers, u: Numbers, v: Numbers, by: tuple[Numbers, ...]) -> Numbers:
    level = by[0] * np.float32(y) + by[1] * np.float32(u) + by[2] * np.float32(v) + by[3] + np.float32(0.5)
    return np.uint8(min(max(np.int32(level), np.int32(0)), np.int32(255)))
