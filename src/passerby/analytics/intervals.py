"""Time cut into intervals: by the clock on the wall when it is known, and from the first frame otherwise."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo

from passerby.analytics.lengths import AUTO_INTERVALS, AUTO_LENGTHS, HOUR, bounds, in_months, parse_every
from passerby.analytics.outages import LOST, Outages
from passerby.analytics.tally import Tally
from passerby.errors import InputError

MAX_INTERVALS = 200_000  # nearly two years at five minutes
NO_CLOCK = "need tracks with a clock. Give `track` the video's --start."

_AUTO_HOURS = 20_000  # "auto" keeps this many, so that a report can tell the hours of each day apart
_ROUNDING = 1e-5  # seconds
# A clock that goes back by less than so many seconds, or this share of an interval, was only corrected.
_SLIP_SECONDS, _SLIP_SHARE = 2.0, 0.1


@dataclass(slots=True)
class Interval:
    """In seconds since 1970 or since the video's start. Each end has its own offset from UTC."""

    start: float
    start_offset: float
    end: float
    end_offset: float
    tally: Tally = field(default_factory=Tally)
    set_back: float = 0.0  # the seconds by which the clock went back just before it

    @property
    def on_the_wall(self) -> float:
        """Its start as the local clock showed it, in seconds since that clock showed 1970."""
        return self.start + self.start_offset


def lengthened(intervals: Iterable[Interval], every: float, by_clock: bool) -> list[Interval]:
    """Intervals of `every`, from shorter ones that divide it."""
    merged: list[Interval] = []
    for short in intervals:
        offset = short.start_offset
        if not merged or short.set_back > _tolerance(every):
            start, end = bounds(short.start, offset, every, by_clock)
            merged.append(Interval(start, offset, end, offset, set_back=short.set_back))
        elif short.start >= merged[-1].end - _ROUNDING:
            end = bounds(short.start, offset, every, by_clock)[1]
            merged.append(Interval(short.start, offset, end, offset))
        if short.end_offset != merged[-1].end_offset:
            merged[-1].end = bounds(short.end - 1, short.end_offset, every, by_clock)[1]
            merged[-1].end_offset = short.end_offset
        merged[-1].tally.add(short.tally)
    return merged


def label(moment: float, offset: float, by_clock: bool) -> str | float:
    """A moment as ISO 8601, or as seconds from the first frame."""
    if not by_clock:
        return round(moment, 3)
    return datetime.fromtimestamp(moment, timezone(timedelta(seconds=offset))).isoformat(timespec="seconds")


class Intervals:
    """Intervals that follow each other without a break, through gaps too. Without `every` there is one.

    When the clock is set back they begin again from the new time, so some times of day come twice.
    """

    def __init__(self, every: str | float | None) -> None:
        self._auto = every == "auto"
        self.every = None if every is None else AUTO_LENGTHS[0] if self._auto else parse_every(every)
        self.all: list[Interval] = []
        self.by_clock = False
        self.first = self.last = (0.0, 0.0)  # the earliest and latest frame's moment and offset
        self._now = self._offset = 0.0
        self._at = self._since = 0  # the latest frame's interval, and the first since the clock was set back
        self._origin = 0.0  # the first frame's moment, by the clock as it is set now
        self.outages = Outages()

    def begin(self, clock: datetime | None, time: float) -> None:
        self.by_clock = clock is not None
        if self.every and in_months(self.every) and not self.by_clock:
            raise InputError(f"Calendar months {NO_CLOCK}")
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
            if (back := self.last[0] - now) > _tolerance(self.every):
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

    def _start_at(self, now: float, offset: float, set_back: float = 0.0) -> None:
        self._now, self._offset = self.last = (now, offset)
        if self.every or not self.all:
            start, end = bounds(now, offset, self.every, self.by_clock) if self.every else (now, math.inf)
            self._since = len(self.all)
            self.all.append(Interval(start, offset, end, offset, set_back=set_back))

    def _before_change(self, now: float, offset: float, clock: datetime | None) -> float:
        """The last moment with the old offset. Saved clocks have no zone; the local one may fit."""

        def offset_in(zone: tzinfo | None, moment: float) -> float:
            return _read(datetime.fromtimestamp(moment, zone))[1]

        for zone in (clock.tzinfo if clock else None, None):
            if (offset_in(zone, self._now), offset_in(zone, now)) == (self._offset, offset):
                moments = range(math.floor(self._now), math.ceil(now) + 1)
                return moments[bisect_left(moments, True, key=lambda at: offset_in(zone, at) == offset) - 1]
        return max(self._now, now - abs(offset - self._offset))

    def _reach(self, now: float, offset: float) -> None:
        """Adds intervals until one holds `now`."""
        if self.every is None:
            return
        length = now - self._origin
        while self._auto and self.every < AUTO_LENGTHS[-1]:
            if length <= self.every * (AUTO_INTERVALS if self.every < HOUR else _AUTO_HOURS):
                break
            self._lengthen(AUTO_LENGTHS[AUTO_LENGTHS.index(int(self.every)) + 1])
        if length > self.every * MAX_INTERVALS:
            raise InputError(
                f"From {label(*self.first, self.by_clock)} to {label(now, offset, self.by_clock)} is more "
                f"than {MAX_INTERVALS:,} intervals. Choose longer ones."
            )
        last = self.all[-1]
        if offset != last.end_offset and now >= self.last[0]:
            # The clocks changed. A day still ends at midnight, but an hour is still an hour long.
            moved = last.end + last.end_offset - offset
            if self.every > HOUR and moved > self.last[0]:
                last.end = moved
            last.end_offset = offset
        while now >= last.end:
            last = Interval(last.end, offset, bounds(last.end, offset, self.every, self.by_clock)[1], offset)
            self.all.append(last)

    def _lengthen(self, every: int) -> None:
        self.every, self.all = every, lengthened(self.all, every, self.by_clock)
        self._since = max((number for number, each in enumerate(self.all) if each.set_back), default=0)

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


def _tolerance(every: float | None) -> float:
    return max(_SLIP_SECONDS, _SLIP_SHARE * (every or 0))


def _read(clock: datetime) -> tuple[float, float]:
    """Seconds since 1970 and the offset from UTC. A clock without one shows this computer's local time."""
    offset = clock.utcoffset()
    return _read(clock.astimezone()) if offset is None else (clock.timestamp(), offset.total_seconds())
