"""True times from a file's timestamps, which may be absent, false, out of order, or jump."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import SupportsFloat

RATES = (0.001, 250.0)
"""Believable frames a second. Headers that claim 600, 1,000 or 90,000 give their clock's rate."""

ASSUMED_RATE = 25.0

_MIN_HOLE = 0.5  # Seconds. A shorter pause in undamaged video is taken for a variable frame rate,
_STEADY = 20  # unless this many frames before it came evenly.
_DAMAGE_REACH = 1.0  # Seconds. A decoder may notice damage some frames before the hole that it made.
_ROUNDING = 1e-4  # Seconds within which two timestamps are the same.
_MILLISECOND_STAMPS = 1e-3  # Matroska and FLV round to this, which must not change the tracks.
_CLOCK_JUMP = 10.0  # Seconds, as in FFmpeg.
_MAX_PAUSE = 31 * 86400.0  # A longer one is a recorder's clock being set for the first time.


def believable(rate: SupportsFloat | None) -> float | None:
    return float(rate) if rate and RATES[0] <= float(rate) <= RATES[1] else None


def measure_rate(stamps: Sequence[float | None]) -> float | None:
    """Frames a second from the timestamps of consecutive pictures, where they have one; None if no use."""
    known = [(number, stamp) for number, stamp in enumerate(stamps) if stamp is not None]
    steps = [
        (late - early) / (last - first) for (first, early), (last, late) in pairwise(known) if late >= early
    ]
    if not steps or not (usual := median(steps)):
        return None
    even = [step for step in steps if abs(step - usual) < 0.1 * usual]
    if len(even) < 0.7 * len(steps):  # A variable rate, or frames stamped as they came over a network.
        even = [step for step in steps if step <= max(_MIN_HOLE, 3 * usual)]
    return believable(1 / fmean(even))


class Timer:
    """Gives each picture of one file a time that is later than the last.

    Args:
        interval: The usual seconds between frames.
        jumpy: Whether the format's timestamps come from a clock that may be set while it records.
        origin: The time of the first picture.
    """

    def __init__(self, interval: float, jumpy: bool = False, origin: float = 0.0) -> None:
        self._interval = self._step = interval
        self._jumpy = jumpy
        self._time = origin - interval
        self._offset: float | None = None
        self._damaged_until = self._steady_until = float("-inf")
        self._even_steps = 0

    def place(
        self,
        stamp: float | None,
        following: float | None,
        lost: int = 0,
        damaged: bool = False,
        key: bool = True,
    ) -> tuple[float, float]:
        """Returns the next picture's time, and the seconds of video lost before it.

        Args:
            stamp: Its timestamp in seconds, if it has one.
            following: That of the picture after it, which tells one stray timestamp from a lasting jump.
            lost: How many pictures just before it could not be decoded.
            damaged: Whether it, or the data around it, is damaged.
            key: Whether it is a key frame.
        """
        last, interval = self._time, self._interval
        if lost or damaged:
            self._damaged_until = last + _DAMAGE_REACH
        time = expected = last + (lost + 1) * interval
        next_step = 0.0
        if stamp is not None:
            if self._offset is None:
                self._offset = expected - stamp
            time = stamp + self._offset
            if following is not None:
                next_step = following - stamp
            earliest = last + _ROUNDING
            if earliest < time + next_step and not (earliest < time and next_step >= 0):  # A stray one.
                time, next_step = min(expected, (last + time + next_step) / 2), 0.0
            elif time <= earliest or self._is_clock_jump(time - last, next_step, key):
                time, self._offset = expected, expected - stamp
        on_beat = round(time / interval) * interval
        if abs(on_beat - time) < _MILLISECOND_STAMPS and time - last > interval / 2:
            time = on_beat
        step, step_before = time - last, self._step
        self._time, self._step = time, step
        if step < 1.5 * interval:
            self._even_steps += 1
            return time, 0.0
        if self._even_steps >= _STEADY:
            self._steady_until = last + _DAMAGE_REACH
        self._even_steps = 0
        shortest = 2.5 * interval if last < self._steady_until else max(_MIN_HOLE, 3 * step_before)
        hole = self.near_damage or step > max(shortest, 2.5 * next_step)
        return time, step - interval if hole else 0.0

    @property
    def near_damage(self) -> bool:
        """Whether damage was noticed shortly before the picture placed last."""
        return self._time - self._step <= self._damaged_until

    def _is_clock_jump(self, step: float, next_step: float, key: bool) -> bool:
        """A recorder that paused starts again with a key frame. If pictures just go on, none is missing."""
        if step <= _CLOCK_JUMP:
            return False
        sudden = step > 3 * max(self._step, next_step)
        return step > _MAX_PAUSE or (self._jumpy and sudden and not key and self._time > self._damaged_until)
