"""Upright tiles at one scale ([VB] 3.4). A tile is given by the oriented box of the person it is cut for."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby.geometry.boxes import HEIGHT, Array, offsets

# A tile answers for people whose centre is within this many person-heights of its own, either way.
REACH = 0.5
SCALE_REACH = 1.25  # and who are at most this many times taller or shorter than expected


class TileShape(NamedTuple):
    """In tile pixels: the tile's size, and the height that the expected person is scaled to."""

    width: int
    height: int
    person: int


def tile_transforms(tiles: Array, shape: TileShape) -> Array:
    """(n, 3, 3) matrices from tile coordinates to scene coordinates."""
    matrices: list[float] = []
    for x, y, _, height, up_x, up_y in tiles.tolist():  # for so few tiles, plain floats beat arrays
        cosine, sine = -up_y * height / shape.person, up_x * height / shape.person
        left = x - (cosine * shape.width - sine * shape.height) / 2
        top = y - (sine * shape.width + cosine * shape.height) / 2
        matrices += cosine, -sine, left, sine, cosine, top, 0.0, 0.0, 1.0
    return np.array(matrices).reshape(-1, 3, 3)


def covers(tiles: Array, people: Array, reach: float) -> Array:
    """(n, m): whether each tile shows each person near enough to its centre and scale."""
    right, up = offsets(tiles, people)
    heights = tiles[:, HEIGHT, None]
    ratios = people[:, HEIGHT] / heights
    near = np.maximum(np.abs(right), np.abs(up)) <= reach * heights
    return near & (ratios < SCALE_REACH) & (ratios > 1 / SCALE_REACH)


def fewest_tiles(people: Array, reach: float, most: int | None = None) -> list[int]:
    """Which of `people` get a tile, so that all are covered. The earlier ones are served first."""
    covered_by = covers(people, people, reach)
    covered = np.zeros(len(people), bool)
    chosen: list[int] = []
    for index in range(len(people)):
        if not covered[index] and len(chosen) != most:
            chosen.append(index)
            covered |= covered_by[index]
    return chosen


def to_bgr(pixels: Array) -> Array:
    """Turns (3, height, width) video-range YUV into (height, width, 3) BGR."""
    return cv2.transform(cv2.merge(list(pixels[:3])), _BT601_TO_BGR)


_BT601_TO_BGR = np.array(
    [[1.164, 2.017, 0.0, -276.8], [1.164, -0.392, -0.813, 135.6], [1.164, 0.0, 1.596, -222.9]]
)
