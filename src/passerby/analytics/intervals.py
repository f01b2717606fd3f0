"""Time cut into intervals: by the clock on the wall when it is known, and from the first frame otherwise."""

import math
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo

from passerby.analytics.outages import LOST, Outages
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
_ROUNDING = 1e-5  # seconds
# A clock that goes back by less than so many seconds, or this share of an interval, was only corrected.
_SLIP_SECONDS, _SLIP_SHARE = 2.0, 0.1


def parse_every(every: str | float) -> float:
    """The seconds in "30s", "15min", "1h", "1d" or "1w". A number, but not one in a string, is seconds."""
    if re.fullmatch(r"[\d.\s]+M\s*", str(every)):
        raise InputError(
            f"Cannot count every {every!r}: M may mean minutes or months. Write minutes as in 15min. "
            "There are no calendar months; count every 1d and add them up."
        )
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
    set_back: float = 0.0  # the seconds by which the clock went back just before it


class Intervals:
    """Intervals that follow each other without a break, through gaps too. Without `every` there is one.

    When the clock is set back they begin again from the new time, so some times of day come twice.
    """

    def __init__(self, every: str | float | None) -> None:
        self._auto = every == "auto"
        self.every = None if every is None else _AUTO_LENGTHS[0] if self._auto else parse_every(every)
        self.all: list[Interval] = []
        self.by_clock = False
        self.first = self.last = (0.0, 0.0)  # the earliest and latest frame's moment and offset
        self._now = self._offset = 0.0
        self._at = self._since = 0  # the latest frame's interval, and the first since the clock was set back
        self._origin = 0.0  # the first frame's moment, by the clock as it is set now
        self.outages = Outages()

    def begin(self, clock: datetime | None, time: float) -> None:
        self.by_clock = clock is not None
        self.first = _read(clock) if clock else (time, 0.0)
        self._origin = self.first[0]
        self._start_at(*self.first)

    def advance(self, clock: datetime | None, seconds: float, gap: float, cause: str = LOST) -> Tally:
        """Moves on to the next frame, after `seconds` of video and then a `gap`. Returns its tally.

        The clock overrules both: if it ran on further, that time is missing too.
        """
        if clock is not None and self.by_clock:
            now, offset = _read(clock)
        else:  # rounded, or sums of frame lengths would fall just short of an interval's start
            now, offset = round(self._now + seconds + gap, 6), self._offset
        interval = self.all[self._at]
        step = now - self._now
        if offset == self._offset and now < interval.end and not gap and 0 <= step < seconds + 1:
            interval.tally.seconds += step
        elif step < 0:
            interval.tally.seconds += seconds
            if gap:
                self.outages.add(cause, (now - gap, offset), (now, offset))
                interval.tally.missing[cause] += gap
            if (back := self.last[0] - now) > self._tolerance():
                self._origin -= back
                self._start_at(now, offset, back)
            self._at = self._index(now)
        else:
            if offset != self._offset:
                self._reach(self._before_change(now, offset, clock), self._offset)
            self._reach(now, offset)
            video = step if not gap and step < seconds + 1 else min(seconds, step)
            self._spread(self._now + video, now, offset, cause)
            self._at = self._index(now)
        if now >= self.last[0]:
            self.last = (now, offset)
        self._now, self._offset = now, offset
        return self.all[self._at].tally

    @property
    def tally(self) -> Tally:
        """That of the latest frame's interval."""
        return self.all[self._at].tally

    def tally_before(self, seconds: float) -> Tally:
        """That of the interval so long before the latest frame, unless the clock has jumped over that one."""
        first = self._index(self._now - seconds + _ROUNDING) if seconds else self._at
        return next((each.tally for each in self.all[first : self._at] if each.tally.seen), self.tally)

    def label(self, moment: float, offset: float) -> str | float:
        """A moment as ISO 8601, or as seconds from the first frame."""
        if not self.by_clock:
            return round(moment, 3)
        zone = timezone(timedelta(seconds=offset))
        return datetime.fromtimestamp(moment, zone).isoformat(timespec="seconds")

    def _start_at(self, now: float, offset: float, set_back: float = 0.0) -> None:
        self._now, self._offset = self.last = (now, offset)
        if self.every or not self.all:
            end, self._since = self._boundary_after(now, offset), len(self.all)
            start = end - self.every if self.every else now
            self.all.append(Interval(start, offset, end, offset, set_back=set_back))

    def _tolerance(self) -> float:
        return max(_SLIP_SECONDS, _SLIP_SHARE * (self.every or 0))

    def _before_change(self, now: float, offset: float, clock: datetime | None) -> float:
        """The last moment with the old offset. Saved clocks have no zone; the local one may fit."""

        def offset_in(zone: tzinfo | None, moment: float) -> float:
            return _read(datetime.fromtimestamp(moment, zone))[1]

        for zone in (clock.tzinfo if clock else None, None):
            if (offset_in(zone, self._now), offset_in(zone, now)) == (self._offset, offset):
                moments = range(math.floor(self._now), math.ceil(now) + 1)
                return moments[bisect_left(moments, True, key=lambda at: offset_in(zone, at) == offset) - 1]
        return max(self._now, now - abs(offset - self._offset))

    def _boundary_after(self, moment: float, offset: float) -> float:
        if self.every is None:
            return math.inf
        origin = _FIRST_MONDAY - offset if self.by_clock else 0.0
        return origin + (math.floor((moment - origin) / self.every + 1e-9) + 1) * self.every

    def _reach(self, now: float, offset: float) -> None:
        """Adds intervals until one holds `now`."""
        if self.every is None:
            return
        length = now - self._origin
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
            if not merged or short.set_back > self._tolerance():
                self._since, offset = len(merged), short.start_offset
                merged.append(Interval(end - every, offset, end, offset, set_back=short.set_back))
            elif short.start >= merged[-1].end:
                merged.append(Interval(short.start, short.start_offset, end, short.start_offset))
            if short.end_offset != merged[-1].end_offset:
                merged[-1].end = self._boundary_after(short.end - 1, short.end_offset)
                merged[-1].end_offset = short.end_offset
            merged[-1].tally.add(short.tally)
        self.all = merged

    def _index(self, moment: float) -> int:
        return bisect_right(self.all, moment, self._since + 1, key=lambda interval: interval.start) - 1

    def _spread(self, cut: float, end: float, offset: float, cause: str) -> None:
        """Notes video from the last frame to `cut`, and none from there to `end`."""
        first = self._index(self._now)
        for number, interval in enumerate(self.all[first : self._index(end) + 1]):
            start = interval.start if number else self._now
            interval.tally.seconds += max(min(cut, interval.end) - start, 0)
            if (lost := min(end, interval.end) - max(cut, start)) > _ROUNDING:
                interval.tally.missing[cause] += lost
        if end - cut > _ROUNDING:
            self.outages.add(cause, (cut, self._offset), (end, offset))


def _read(clock: datetime) -> tuple[float, float]:
    """Seconds since 1970 and the offset from UTC. A clock without one shows this computer's local time."""
    offset = clock.utcoffset()
    return _read(clock.astimezone()) if offset is None else (clock.timestamp(), offset.total_seconds())
