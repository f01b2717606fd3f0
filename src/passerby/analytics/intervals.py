"""Time cut into intervals: by the clock on the wall when it is known, and from the first frame otherwise."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from passerby.analytics.tally import Tally
from passerby.errors import InputError

MINUTE, HOUR, DAY = 60, 3600, 86400
MAX_INTERVALS = 200_000  # nearly two years at five minutes

# With `every="auto"` the intervals grow through these lengths, each a multiple of the last, to stay few.
_AUTO_LENGTHS = (1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY, 364 * DAY)
_AUTO_INTERVALS = 100
_UNITS = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": MINUTE,
    "h|hrs?|hours?": HOUR,
    "d|days?": DAY,
    "w|weeks?": 7 * DAY,
}
_FIRST_MONDAY = 4 * DAY  # of 1970, so that weeks start on Mondays


def parse_every(every: str | float) -> float:
    """The seconds in "30s", "15min", "1h", "1d" or "1w". A number, but not one in a string, is seconds."""
    seconds = 0.0 if isinstance(every, str) else every
    for unit, length in _UNITS.items():
        if match := re.fullmatch(rf"\s*(\d+(?:\.\d+)?)\s*(?:{unit})\s*", str(every), re.IGNORECASE):
            seconds = float(match[1]) * length
    if not 1 <= seconds <= 366 * DAY:
        raise InputError(
            f"Cannot count every {every!r}. Give a second to a year, as in 30s, 15min, 1h or 1d."
        )
    return seconds


@dataclass(slots=True)
class Interval:
    """In seconds since 1970 or since the video's start. Each end has its own offset from UTC."""

    start: float
    start_offset: float
    end: float
    end_offset: float
    tally: Tally = field(default_factory=Tally)


class Intervals:
    """Intervals that follow each other without a break, through gaps too. Without `every` there is one."""

    def __init__(self, every: str | float | None) -> None:
        self._auto = every == "auto"
        self.every = None if every is None else _AUTO_LENGTHS[0] if self._auto else parse_every(every)
        self.all: list[Interval] = []
        self.by_clock = False
        self.first = self.last = (0.0, 0.0)  # the earliest and latest frame's moment and offset
        self._now = self._offset = 0.0
        self._at = 0

    def begin(self, clock: datetime | None, time: float) -> None:
        self.by_clock = clock is not None
        now, offset = _read(clock) if clock else (time, 0.0)
        self._now, self._offset = self.first = self.last = (now, offset)
        end = self._boundary_after(now, offset)
        self.all.append(Interval(end - self.every if self.every else now, offset, end, offset))

    def advance(self, clock: datetime | None, seconds: float, gap: float) -> Tally:
        """Moves on to the next frame, after `seconds` of video and then a `gap`. Returns its tally.

        The clock overrules both: if it ran on further, as between two files, that time is missing too.
        """
        if clock is not None and self.by_clock:
            now, offset = _read(clock)
        else:  # rounded, or sums of frame lengths would fall just short of an interval's start
            now, offset = round(self._now + seconds + gap, 6), self._offset
        interval = self.all[self._at]
        step = now - self._now
        if offset == self._offset and now < interval.end and not gap and 0 <= step < seconds + 1:
            interval.tally.seconds += step
        else:
            self._reach(now, offset)
            video = step if not gap and step < seconds + 1 else min(seconds, step)
            self._spread(self._now, self._now + video, now)
            self._at = self._index(now)
        self._now, self._offset = now, offset
        if now >= self.last[0]:
            self.last = (now, offset)
        return self.tally

    @property
    def tally(self) -> Tally:
        """That of the latest frame's interval."""
        return self.all[self._at].tally

    def label(self, moment: float, offset: float) -> str | float:
        """A moment as ISO 8601, or as seconds from the first frame."""
        if not self.by_clock:
            return round(moment, 3)
        zone = timezone(timedelta(seconds=offset))
        return datetime.fromtimestamp(moment, zone).isoformat(timespec="seconds")

    def _boundary_after(self, moment: float, offset: float) -> float:
        if self.every is None:
            return math.inf
        origin = _FIRST_MONDAY - offset if self.by_clock else 0.0
        return origin + (math.floor((moment - origin) / self.every + 1e-9) + 1) * self.every

    def _reach(self, now: float, offset: float) -> None:
        """Adds intervals until one holds `now`."""
        if self.every is None:
            return
        length = now - self.first[0]
        while self._auto and self.every < _AUTO_LENGTHS[-1] and length > self.every * _AUTO_INTERVALS:
            self._lengthen(_AUTO_LENGTHS[_AUTO_LENGTHS.index(int(self.every)) + 1])
        if length > self.every * MAX_INTERVALS:
            raise InputError(
                f"From {self.label(*self.first)} to {self.label(now, offset)} is more than "
                f"{MAX_INTERVALS:,} intervals. Choose longer ones."
            )
        last = self.all[-1]
        if offset != last.end_offset and now >= self.last[0]:
            # The clocks changed. A day still ends at midnight, but an hour is still an hour long.
            moved = last.end + last.end_offset - offset
            if self.every > HOUR and moved > self.last[0]:
                last.end = moved
            last.end_offset = offset
        while now >= last.end:
            last = Interval(last.end, offset, self._boundary_after(last.end, offset), offset)
            self.all.append(last)

    def _lengthen(self, every: int) -> None:
        self.every = every
        merged: list[Interval] = []
        for short in self.all:
            end = self._boundary_after(short.start, short.start_offset)
            if not merged:
                merged.append(Interval(end - every, short.start_offset, end, short.start_offset))
            elif short.start >= merged[-1].end:
                merged.append(Interval(short.start, short.start_offset, end, short.start_offset))
            if short.end_offset != merged[-1].end_offset:
                merged[-1].end = self._boundary_after(short.end - 1, short.end_offset)
                merged[-1].end_offset = short.end_offset
            merged[-1].tally.add(short.tally)
        self.all = merged

    def _index(self, moment: float) -> int:
        return max(bisect_right(self.all, moment, key=lambda interval: interval.start) - 1, 0)

    def _spread(self, start: float, cut: float, end: float) -> None:
        """Notes video from `start` to `cut`, and none from there to `end`."""
        for interval in self.all[self._index(start) : self._index(end) + 1]:
            interval.tally.seconds += max(min(cut, interval.end) - max(start, interval.start), 0)
            interval.tally.missing += max(min(end, interval.end) - max(cut, self.last[0], interval.start), 0)


def _read(clock: datetime) -> tuple[float, float]:
    """Seconds since 1970 and the offset from UTC. A clock without one shows this computer's local time."""
    offset = clock.utcoffset()
    return _read(clock.astimezone()) if offset is None else (clock.timestamp(), offset.total_seconds())
