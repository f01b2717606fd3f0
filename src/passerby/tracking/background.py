"""The empty view as it looks now, which the learned detector sees beside each tile."""

from typing import Annotated

import cv2
import numpy as np

from passerby.compiling import Plane, compiled
from passerby.geometry.boxes import Array
from passerby.scene import Scene
from passerby.scene.picture import EXPOSURE_GRID, GAIN_RANGE, Picture
from passerby.tracking.foreground import fill_boxes
from passerby.tracking.track_state import boxes_at

UPDATE_SECONDS = 1.0
LEVELS_PER_UPDATE = 2  # slow, so that someone whom the detector misses at first stays visible for a while
FAINT_LEVELS, CHANGED_LEVELS = 10, 20
USUAL_CHANGED_SHARE = 0.04
HURRY_LEVELS = 150  # added per update if the whole view has changed, and in proportion if a part has

_Pixels = Annotated[Array, np.uint8, 2, "contiguous"]
_Target = Annotated[Array, np.uint8, 2, "contiguous", "read-only"]


class Background:
    """A running median of each pixel that starts from the scene's picture and never learns under people."""

    def __init__(self, scene: Scene) -> None:
        self._learned = Picture.from_bgr(scene.background, scene.size)
        self.picture = self._as_learned()
        self._exposure = self.picture.resampled(0, EXPOSURE_GRID, rough=True)
        self.gain = 1.0
        self._due = -np.inf

    def meter(self, picture: Picture, max_gain: float = GAIN_RANGE[1]) -> None:
        """Sets the `gain` that gives `picture` the scene's exposure."""
        self.gain = picture.exposed_like(self._exposure, self.gain, max_gain).gain

    def resume(self, picture: Picture) -> None:
        """Goes back to the scene's picture if that is nearer, as it is after a view has slowly faded out."""
        now, followed = (each.resampled(0, EXPOSURE_GRID, rough=True) for each in (picture, self.picture))
        if cv2.norm(now, self._exposure, cv2.NORM_L1) < cv2.norm(now, followed, cv2.NORM_L1):
            self.picture = self._as_learned()

    def changes(self, picture: Picture, grid: tuple[int, int]) -> Array:
        """A mask on `grid` of where `picture` differs. Anywhere else a detection would be scenery."""
        now, usual = (each.resampled(0, grid, rough=True) for each in (picture, self.picture))
        return cv2.compare(cv2.absdiff(now, usual), FAINT_LEVELS, cv2.CMP_GT)

    def _as_learned(self) -> Picture:
        return Picture([plane.copy() for plane in self._learned.planes], self._learned.size)

    def update(self, picture: Picture, tracks: Array, time: float) -> None:
        if time < self._due:
            return
        people = boxes_at(tracks, time)
        size, planes = self.picture.size, self.picture.planes
        luma_free, chroma_free = (
            fill_boxes(np.ones_like(plane), people, size, 0, grow=1.3) for plane in planes[:2]
        )
        now = [picture.resampled(number, plane.shape[::-1]) for number, plane in enumerate(planes)]
        hurry = max(_changed_share(now[0], planes[0], luma_free) - USUAL_CHANGED_SHARE, 0)
        step = LEVELS_PER_UPDATE + round(hurry * HURRY_LEVELS)
        for plane, target, free in zip(planes, now, (luma_free, chroma_free, chroma_free), strict=True):
            _approach(plane, np.ascontiguousarray(target), free, step)
        self.picture = Picture(planes, size)
        self._due = time + UPDATE_SECONDS / (3 if hurry > 0.1 else 1)


@compiled
def _changed_share(now: Plane, usual: Plane, free: Plane) -> float:
    changed = count = 0
    for row in range(0, len(now), 4):
        for column in range(0, now.shape[1], 4):
            difference = abs(np.int64(now[row, column]) - np.int64(usual[row, column]))
            changed += bool(free[row, column] and difference > CHANGED_LEVELS)
            count += 1
    return changed / count


@compiled
def _approach(plane: _Pixels, target: _Target, free: _Target, step: int) -> None:
    """Moves the `free` pixels, which are 1, by at most `step` towards the `target`."""
    levels, wanted, allowed = plane.ravel(), target.ravel(), free.ravel()
    for pixel in range(len(levels)):
        level, most = np.int16(levels[pixel]), np.int16(step * allowed[pixel])
        levels[pixel] = np.minimum(np.maximum(np.int16(wanted[pixel]), level - most), level + most)
