"""Where people spend their time, and a fair sample of their paths."""

import math
import random
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from passerby.analytics.counter import HIDDEN
from passerby.geometry.boxes import Array

STEP = 0.25  # seconds between looks; a walker covers a fifth of their height
MAX_PATHS = 250  # more only hide each other
_MAX_POINTS = 200
_CELL = 2  # pixels
_MAP_SIDE = 384
_BLUR = 0.014  # of the picture's longer side


@dataclass(slots=True)
class _Path:
    points: list[complex]
    seen: float
    spacing: float = 2.0 * _CELL

    def extend(self, at: complex) -> None:
        if abs(at - self.points[-1]) >= self.spacing:
            self.points.append(at)
            if len(self.points) > _MAX_POINTS:
                del self.points[1::2]
                self.spacing *= 2


def heat_of(places: Array, seconds: Array, size: tuple[int, int]) -> Array:
    """Seconds spent at each place, blurred, on a grid that spans a picture of `size`."""
    shape = [max(round(side * _MAP_SIDE / max(size)), 1) for side in size]
    x, y = places.clip(0, size).T  # feet below the picture's edge belong on it
    grid = np.histogram2d(y, x, shape[::-1], [(0, size[1]), (0, size[0])], weights=seconds)[0]
    return cv2.GaussianBlur(grid.astype(np.float32), (0, 0), _BLUR * _MAP_SIDE)


class HeatMap:
    def __init__(self) -> None:
        self._seconds: dict[tuple[float, float], float] = defaultdict(float)
        self._walking: dict[Hashable, _Path] = {}
        self._kept: list[_Path] = []
        self._paths_seen = 0
        self._chance = random.Random(0)
        self._elapsed = 0.0

    def add(self, feet: Mapping[Hashable, complex], seconds: float) -> None:
        """Notes that these people stood there for so long."""
        self._elapsed += seconds
        for person, at in feet.items():
            self._seconds[at.real // _CELL, at.imag // _CELL] += seconds
            if path := self._walking.get(person):
                path.extend(at)
                path.seen = self._elapsed
            else:
                self._walking[person] = path = _Path([at], self._elapsed)
                self._keep_by_lot(path)
        if len(self._walking) > len(feet):
            self._walking = {
                who: path for who, path in self._walking.items() if self._elapsed - path.seen <= HIDDEN
            }

    def extent(self) -> tuple[int, int]:
        """A picture size that would hold all the feet, for tracks that do not give one."""
        right, bottom = np.array([(0, 0), *self._seconds]).max(axis=0) * _CELL * 1.05
        return math.ceil(max(right, bottom / 2, 64)), math.ceil(max(bottom, right / 3, 48))

    def cells(self) -> tuple[Array, Array]:
        """(n, 2) the places where anyone stood, and (n,) the seconds spent at each."""
        places = (np.array(list(self._seconds)).reshape(-1, 2) + 0.5) * _CELL
        return places, np.array(list(self._seconds.values()))

    def heat(self, size: tuple[int, int]) -> Array:
        return heat_of(*self.cells(), size)

    def paths(self) -> list[list[complex]]:
        return [path.points for path in self._kept if len(path.points) > 2]

    @property
    def sampled(self) -> bool:
        """Whether there were more paths than are kept."""
        return self._paths_seen > MAX_PATHS

    def _keep_by_lot(self, path: _Path) -> None:
        """Reservoir sampling: the evening's paths are as likely to be shown as the morning's."""
        self._paths_seen += 1
        if len(self._kept) < MAX_PATHS:
            self._kept.append(path)
        elif (place := self._chance.randrange(self._paths_seen)) < MAX_PATHS:
            self._kept[place] = path
