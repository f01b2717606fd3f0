"""Tells a frozen picture from a still room.

Stillness alone proves nothing: a clean encoder repeats an empty view exactly. It takes something that cannot
keep so still, which is people, or the noise of a sensor.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from passerby.compiling import Matrix, Size, compiled, inlined
from passerby.geometry.boxes import HEIGHT, Array, half_extent
from passerby.scene.picture import Picture
from passerby.tracking.flicker import Flicker
from passerby.tracking.stabilisation import CAPTION_SHARE, middle, small_luma
from passerby.tracking.track_state import Track, TrackTable, boxes_at

WALKING = 0.3  # person-heights a second
# How long the picture must keep still after a walker has stopped dead. Noise could hide someone's swaying.
STOPPED_SECONDS, NOISY_STOPPED_SECONDS = 2.0, 6.0
STANDING_SECONDS = 30.0  # the same where nobody was walking, divided by the number of people
NOISY_GROUP = 3  # fewer people than this may all keep stiller than the noise
SAME_LEVELS, SAME_DEVIATIONS = 5.0, 2.0  # what a codec, and noise, may change a patch by
THAW = 2.0  # times that, for a frozen picture to count as moving again
PATCH = 24, 24
GLANCE_SECONDS = 0.25  # between tests, while people move
GRAINY_SHARE = 0.25  # of the pixels change from picture to picture where the sensor's noise gets through
GRAINY_SECONDS, GRAINLESS_SECONDS = 10.0, 20.0
GRAIN_PAUSE = 3.0  # seconds; with some encoders only key frames have new noise


class _Poses(NamedTuple):
    """Those who were in a picture, the fastest first: (n, 4) where in its luma plane, how fast, and who."""

    windows: Array
    speeds: Array
    ids: Array


class Freezing:
    """Attributes:
    frozen: Whether the picture is.
    since: When it last changed.
    """

    def __init__(self, flicker: Flicker) -> None:
        self.frozen, self.since = False, 0.0
        self._flicker = flicker
        self._still: Picture | None = None  # the picture at `since`
        self._poses = _Poses(np.empty((0, 4), np.intp), np.empty(0), np.empty(0, np.int64))
        self._seen: dict[int, float] = {}  # when each of them was last detected, since then
        self._people = 0
        self._grainy_from = self._grainy_until = -math.inf

    def update(self, picture: Picture, time: float, people: Array, gain: float) -> None:
        """Takes in the next picture, whose brightness has to be multiplied by `gain`."""
        still, grainy = self._still, self._flicker.share >= GRAINY_SHARE
        tolerance = SAME_LEVELS / max(gain, 1) + SAME_DEVIATIONS * self._flicker.noise
        posed = len(self._poses.ids) > 0
        if still is None or still.planes[0].shape != picture.planes[0].shape:
            moving = True
        elif not self.frozen and posed and time - self.since < GLANCE_SECONDS:
            moving = False  # too soon to ask again
        elif self.frozen:
            moving = (grainy and not posed) or self._differs(still, picture, THAW * tolerance)
        elif not (moving := self._stirs(still, picture, people, tolerance)):
            self._seen.update(zip(people["id"].tolist(), people["seen"].tolist(), strict=True))
            if self._is_unbelievable(still, tolerance, time) if posed else self._has_lost_grain(time):
                moving = self._differs(still, picture, tolerance)
                self.frozen = not moving
            else:  # what kept still for so long proves nothing, and must not hide a later freeze
                moving = time - self.since > STANDING_SECONDS
        if moving:
            self.frozen, self.since, self._still = False, time, picture
            view = picture.shift, picture.size, picture.planes[0].shape
            self._poses = _Poses(*_poses(people, boxes_at(people, time), *view))
            self._people, self._seen = len(people), {}
        if len(people) or (grainy and time - self._grainy_until > GRAIN_PAUSE):
            self._grainy_from = time
        if grainy:
            self._grainy_until = time

    def _stirs(self, still: Picture, picture: Picture, people: Array, tolerance: float) -> bool:
        """A quick test, which looks at one person only. Nearly every live picture passes it."""
        windows, speeds, _ = self._poses
        if not len(speeds):
            return len(people) > 0 or self._flicker.share > 0
        set_off = speeds[0] <= WALKING and _fastest(people) > WALKING
        return (
            set_off
            or len(people) > self._people
            or _change(*_patches(still, picture, windows[0])) > tolerance
        )

    def _is_unbelievable(self, still: Picture, tolerance: float, time: float) -> bool:
        """Whether those who were in the picture, and still are, cannot have kept still for so long."""
        seconds = time - self.since
        if seconds < STOPPED_SECONDS:
            return False
        distinct = [
            speed
            for window, speed, identity in zip(*self._poses, strict=True)
            if self._seen.get(identity, -math.inf) > time - seconds / 2
            and cv2.meanStdDev(_patch(still, window))[1] > tolerance
        ]
        if any(speed > WALKING for speed in distinct):
            return not self._flicker.noise or seconds >= NOISY_STOPPED_SECONDS
        noisy = self._grainy_until > self.since + STOPPED_SECONDS / 2  # if only in key frames
        return len(distinct) >= (NOISY_GROUP if noisy else 1) and seconds * len(distinct) >= STANDING_SECONDS

    def _has_lost_grain(self, time: float) -> bool:
        """Whether an empty view was steadily noisy, and then all at once stopped changing."""
        steady = self._grainy_until - self._grainy_from >= GRAINY_SECONDS
        sudden = self.since - self._grainy_until <= GRAIN_PAUSE
        return steady and sudden and time - self.since >= GRAINLESS_SECONDS

    def _differs(self, still: Picture, picture: Picture, tolerance: float) -> bool:
        pairs = [_patches(still, picture, window) for window in self._poses.windows]
        pairs.append((middle(small_luma(still)), middle(small_luma(picture))))
        return any(_change(*pair) > tolerance for pair in pairs)


@inlined
def _speed(track: Track) -> float:
    return math.hypot(track.vx, track.vy) / track.box[HEIGHT]


@compiled
def _fastest(people: TrackTable) -> float:
    speed = 0.0
    for track in people:
        speed = max(speed, _speed(track))
    return speed


@compiled
def _poses(
    people: TrackTable, boxes: Matrix, shift: tuple[float, float], size: Size, shape: Size
) -> tuple[Array, Array, Array]:
    """As `_Poses`, with only the first in its place. Whoever is wholly where a clock may tick is left out."""
    windows, speeds = np.empty((len(people), 4), np.intp), np.empty(len(people))
    ids, count = np.empty(len(people), np.int64), 0
    for index, box in enumerate(boxes):
        x, y, (across, down) = box[0] + shift[0], box[1] + shift[1], half_extent(box)
        left, right = _span(x, across, size[0], 0.0, shape[1])
        top, bottom = _span(y, down, size[1], CAPTION_SHARE, shape[0])
        if min(right - left, bottom - top) >= 4:
            speed, place = _speed(people[index]), count
            if count and speed > speeds[0]:
                speeds[count], ids[count], place = speeds[0], ids[0], 0
                for side in range(4):
                    windows[count, side] = windows[0, side]
            speeds[place], ids[place], count = speed, people[index].id, count + 1
            windows[place, 0], windows[place, 1], windows[place, 2], windows[place, 3] = (
                left,
                top,
                right,
                bottom,
            )
    return windows[:count], speeds[:count], ids[:count]


@inlined
def _span(centre: float, half: float, length: int, margin: float, pixels: int) -> tuple[int, int]:
    low, high = (centre - half) / length, (centre + half) / length
    return int(min(max(low, margin), 1 - margin) * pixels), int(min(max(high, margin), 1 - margin) * pixels)


def _patch(picture: Picture, window: Array) -> Array:
    left, top, right, bottom = window.tolist()
    return picture.planes[0][top:bottom, left:right]


def _patches(one: Picture, other: Picture, window: Array) -> tuple[Array, Array]:
    return cv2.resize(_patch(one, window), PATCH), cv2.resize(_patch(other, window), PATCH)


def _change(one: Array, other: Array) -> float:
    """The largest difference in grey levels, over three pixels by three."""
    return cv2.norm(cv2.blur(cv2.subtract(one, other, dtype=cv2.CV_32F), (3, 3)), cv2.NORM_INF)
