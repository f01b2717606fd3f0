"""Upright tiles at one scale ([VB] 3.4). A tile is given by the oriented box of the person it is cut for."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby.compiling import Matrix, Numbers, compiled, inlined
from passerby.geometry.boxes import HEIGHT, Array, offset

# A tile answers for people whose centre is within this many person-heights of its own, either way.
REACH = 0.5
SCALE_REACH = 1.25  # and who are at most this many times taller or shorter than expected


class TileShape(NamedTuple):
    """In tile pixels: the tile's size, and the height that the expected person is scaled to."""

    width: int
    height: int
    person: int


@inlined
def to_scene(tile: Array, x: float, y: float, shape: tuple[int, int, int]) -> tuple[float, float]:
    """Where a point of a tile lies in the scene."""
    width, height, person = shape
    right, up = (x - width / 2) * tile[HEIGHT] / person, (height / 2 - y) * tile[HEIGHT] / person
    return tile[0] - right * tile[5] + up * tile[4], tile[1] + right * tile[4] + up * tile[5]


@inlined
def covers(tile: Array, person: Array, reach: float) -> Numbers:
    """Whether a tile shows someone near enough to its centre and scale."""
    right, up = offset(tile, person)
    ratio = person[HEIGHT] / tile[HEIGHT]
    near = np.maximum(np.abs(right), np.abs(up)) <= reach * tile[HEIGHT]
    return near & (ratio < SCALE_REACH) & (ratio > 1 / SCALE_REACH)


@compiled
def fewest_tiles(people: Matrix, reach: float, most: int) -> Array:
    """Which of `people` get a tile, so that all are covered. The earlier ones are served first."""
    chosen, count = np.empty(len(people), np.intp), 0
    for index, person in enumerate(people):
        covered = count == most
        for tile in chosen[:count]:
            covered = covered or covers(people[tile], person, reach)
        if not covered:
            chosen[count] = index
            count += 1
    return chosen[:count]


def to_bgr(pixels: Array) -> Array:
    """Turns (3, height, width) video-range YUV into (height, width, 3) BGR."""
    return cv2.transform(cv2.merge(list(pixels[:3])), _BT601_TO_BGR)


_BT601_TO_BGR = np.array(
    [[1.164, 2.017, 0.0, -276.8], [1.164, -0.392, -0.813, 135.6], [1.164, 0.0, 1.596, -222.9]]
)
