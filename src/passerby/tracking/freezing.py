"""Tells a frozen picture from a still room.

Stillness alone proves nothing: a clean encoder repeats an empty view exactly. It takes something that cannot
keep so still, which is people, or the noise of a sensor.
"""

import math
from typing import NamedTuple

import cv2

from passerby.geometry.boxes import Array
from passerby.scene.picture import Picture
from passerby.tracking.flicker import Flicker
from passerby.tracking.stabilisation import CAPTION_SHARE, middle, small_luma
from passerby.tracking.track_state import Track

WALKING = 0.3  # person-heights a second
# How long the picture must keep still after a walker has stopped dead. Noise could hide someone's swaying.
STOPPED_SECONDS, NOISY_STOPPED_SECONDS = 2.0, 6.0
STANDING_SECONDS = 30.0  # the same where nobody was walking, divided by the number of people
NOISY_GROUP = 3  # fewer people than this may all keep stiller than the noise
SAME_LEVELS, SAME_DEVIATIONS = 5.0, 2.0  # what a codec, and noise, may change a patch by
THAW = 2.0  # times that, for a frozen picture to count as moving again
PATCH = 24, 24
GRAINY_SHARE = 0.25  # of the pixels change from picture to picture where the sensor's noise gets through
GRAINY_SECONDS, GRAINLESS_SECONDS = 10.0, 20.0
GRAIN_PAUSE = 3.0  # seconds; with some encoders only key frames have new noise


class _Pose(NamedTuple):
    """Where in the luma plane someone was, and how fast they went."""

    speed: float
    window: tuple[slice, slice]
    track: Track


class Freezing:
    """Attributes:
    frozen: Whether the picture is.
    since: When it last changed.
    """

    def __init__(self, flicker: Flicker) -> None:
        self.frozen, self.since = False, 0.0
        self._flicker = flicker
        self._still: Picture | None = None  # the picture at `since`
        self._poses: list[_Pose] = []
        self._people = 0
        self._grainy_from = self._grainy_until = -math.inf

    def update(self, picture: Picture, time: float, people: list[Track], gain: float) -> None:
        """Takes in the next picture, whose brightness has to be multiplied by `gain`."""
        still, grainy = self._still, self._flicker.share >= GRAINY_SHARE
        tolerance = SAME_LEVELS / max(gain, 1) + SAME_DEVIATIONS * self._flicker.noise
        if still is None or still.planes[0].shape != picture.planes[0].shape:
            moving = True
        elif self.frozen:
            moving = (grainy and not self._poses) or self._differs(still, picture, THAW * tolerance)
        elif not (moving := self._stirs(still, picture, people, tolerance)):
            if self._is_unbelievable(still, tolerance, time) if self._poses else self._has_lost_grain(time):
                moving = self._differs(still, picture, tolerance)
                self.frozen = not moving
            else:  # what kept still for so long proves nothing, and must not hide a later freeze
                moving = time - self.since > STANDING_SECONDS
        if moving:
            self.frozen, self.since, self._still = False, time, picture
            poses = filter(None, (_pose(track, picture, time) for track in people))
            self._poses, self._people = sorted(poses, key=lambda pose: -pose.speed), len(people)
        if people or (grainy and time - self._grainy_until > GRAIN_PAUSE):
            self._grainy_from = time
        if grainy:
            self._grainy_until = time

    def _stirs(self, still: Picture, picture: Picture, people: list[Track], tolerance: float) -> bool:
        """A quick test, which looks at one person only. Nearly every live picture passes it."""
        if not self._poses:
            return bool(people) or self._flicker.share > 0
        fastest = self._poses[0]
        set_off = fastest.speed <= WALKING and any(_speed(track) > WALKING for track in people)
        return (
            set_off or len(people) > self._people or _change(*_patches(still, picture, fastest)) > tolerance
        )

    def _is_unbelievable(self, still: Picture, tolerance: float, time: float) -> bool:
        """Whether those who were in the picture, and still are, cannot have kept still for so long."""
        seconds = time - self.since
        if seconds < STOPPED_SECONDS:
            return False
        found = (pose for pose in self._poses if pose.track.seen > time - seconds / 2)
        distinct = [pose for pose in found if cv2.meanStdDev(still.planes[0][pose.window])[1] > tolerance]
        if any(pose.speed > WALKING for pose in distinct):
            return not self._flicker.noise or seconds >= NOISY_STOPPED_SECONDS
        noisy = self._grainy_until > self.since + STOPPED_SECONDS / 2  # if only in key frames
        return len(distinct) >= (NOISY_GROUP if noisy else 1) and seconds * len(distinct) >= STANDING_SECONDS

    def _has_lost_grain(self, time: float) -> bool:
        """Whether an empty view was steadily noisy, and then all at once stopped changing."""
        steady = self._grainy_until - self._grainy_from >= GRAINY_SECONDS
        sudden = self.since - self._grainy_until <= GRAIN_PAUSE
        return steady and sudden and time - self.since >= GRAINLESS_SECONDS

    def _differs(self, still: Picture, picture: Picture, tolerance: float) -> bool:
        pairs = [_patches(still, picture, pose) for pose in self._poses]
        pairs.append((middle(small_luma(still)), middle(small_luma(picture))))
        return any(_change(*pair) > tolerance for pair in pairs)


def _speed(track: Track) -> float:
    return math.hypot(track.filter.vx, track.filter.vy) / track.shape[1]


def _pose(track: Track, picture: Picture, time: float) -> _Pose | None:
    """None for someone who is wholly where a clock may tick."""
    x, y, width, height, up_x, up_y = track.box_at(time)
    rows, columns = picture.planes[0].shape
    across, down = (abs(up_x) * height + abs(up_y) * width) / 2, (abs(up_y) * height + abs(up_x) * width) / 2
    (shift_x, shift_y), size = picture.shift.tolist(), picture.size
    left, right = (int(min(max((x + shift_x + dx) / size[0], 0), 1) * columns) for dx in (-across, across))
    top, bottom = (
        int(min(max((y + shift_y + dy) / size[1], CAPTION_SHARE), 1 - CAPTION_SHARE) * rows)
        for dy in (-down, down)
    )
    if min(right - left, bottom - top) < 4:
        return None
    return _Pose(_speed(track), (slice(top, bottom), slice(left, right)), track)


def _patches(one: Picture, other: Picture, pose: _Pose) -> tuple[Array, Array]:
    return cv2.resize(one.planes[0][pose.window], PATCH), cv2.resize(other.planes[0][pose.window], PATCH)


def _change(one: Array, other: Array) -> float:
    """The largest difference in grey levels, over three pixels by three."""
    return cv2.norm(cv2.blur(cv2.subtract(one, other, dtype=cv2.CV_32F), (3, 3)), cv2.NORM_INF)
