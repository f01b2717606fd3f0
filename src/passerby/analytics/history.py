"""One camera's counts over time, however they were got: what summaries and reports are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from passerby.analytics.intervals import MAX_INTERVALS, NO_CLOCK, Interval, lengthened
from passerby.analytics.lengths import DAY, auto_length, in_months, midnight, parse_every, to_datetime
from passerby.analytics.outages import LOST, Moment, Outage, within
from passerby.analytics.selection import Selection
from passerby.analytics.tally import Tally
from passerby.errors import InputError


@dataclass(frozen=True)
class History:
    """Intervals of length `every` that follow each other without a break, or with None, one for all the time.

    Attributes:
        lines, zones: Their names.
        first, last: The time that is accounted for, as video, missing or closed.
        areas: Of the zones, in square metres, as far as they are known. None if there are no metres.
    """

    lines: Sequence[str]
    zones: Sequence[str]
    intervals: Sequence[Interval]
    every: float | None
    by_clock: bool
    first: Moment
    last: Moment
    outages: Sequence[Outage] = ()
    areas: Mapping[str, float | None] | None = None

    @property
    def days(self) -> tuple[date, date]:
        """The first and last."""
        first, last = sorted((sum(self.first), sum(self.last)))  # the clock may have been set back
        return to_datetime(first).date(), to_datetime(max(last - 1e-3, first)).date()

    def total(self) -> Tally:
        return Tally.of(each.tally for each in self.intervals)

    def per(self, every: str | float | None) -> "History":
        """In longer intervals, which its own must divide."""
        if every is None or self.every is None:
            whole = [Interval(*self.first, *self.last, self.total())] if self.intervals else []
            return replace(self, intervals=whole, every=None)
        if every == "auto":
            every = max(auto_length(self.last[0] - self.first[0]), self.every)
        if (length := parse_every(every)) == self.every:
            return self
        if in_months(length) and self.intervals and not self.by_clock:
            raise InputError(f"Calendar months {NO_CLOCK}")
        return replace(self, intervals=lengthened(self.intervals, length, self.by_clock), every=length)

    def during(self, selection: Selection) -> "History":
        """All the selected time, and no other. The intervals must divide the selection's `grain`."""
        if not self.intervals:
            return self
        if selection.by_clock and not self.by_clock:
            raise InputError(f"Dates and opening hours {NO_CLOCK}")
        history = self._over(selection.first, selection.last) if selection.first or selection.last else self
        if selection.motion_clips:
            # Days before the first clip or after the last are no evidence of a recorder that was running.
            history = history._quiet(midnight(self.days[0]), midnight(self.days[1]) + DAY)
        if hours := selection.hours:
            intervals = [
                each if hours.is_open(each.on_the_wall) else _closed(each) for each in history.intervals
            ]
            opened = [each for each in intervals if not each.tally.closed]
            history = replace(history, intervals=intervals, outages=within(history.outages, spans(opened)))
        return history

    def _over(self, first_day: date | None, last_day: date | None) -> "History":
        """Cut to these days, and filled out to them with missing time."""
        assert self.every
        every, head, tail = self.every, self.intervals[0], self.intervals[-1]
        start = midnight(first_day) if first_day else min(head.on_the_wall, midnight(last_day or date.max))
        end = midnight(last_day) + DAY if last_day else max(tail.end + tail.end_offset, start + every)
        if end - start > every * MAX_INTERVALS:
            raise InputError(f"These dates are more than {MAX_INTERVALS:,} intervals. Choose longer ones.")
        intervals, outages = list(self.intervals), list(self.outages)
        if first_day or start < head.on_the_wall:
            offset = head.start_offset
            intervals[0] = _with_missing(head, self.first[0] - head.start)
            intervals[:0] = _unrecorded(start - offset, min(head.start, end - offset), offset, every)
            outages.insert(0, Outage(LOST, (start - offset, offset), self.first, sum(self.first) - start))
        if last_day or end > tail.end + tail.end_offset:
            offset = tail.end_offset
            intervals[-1] = _with_missing(intervals[-1], tail.end - self.last[0])
            intervals += _unrecorded(max(tail.end, start - offset), end - offset, offset, every)
            outages.append(Outage(LOST, self.last, (end - offset, offset), end - sum(self.last)))
        kept = [each for each in intervals if start - every < each.on_the_wall < end]
        first, last = (kept[0].start, kept[0].start_offset), (kept[-1].end, kept[-1].end_offset)
        return replace(
            self,
            intervals=kept,
            first=self.first if kept[0] is head else first,
            last=last if last_day or end > tail.end + tail.end_offset else self.last,
            outages=within(outages, spans(kept)),
        )

    def _quiet(self, start: float, end: float) -> "History":
        """Between these times on the wall, what was not recorded was seen to be empty."""
        intervals, unknown = [], []
        for each in self.intervals:
            if self.by_clock and (each.end + each.end_offset <= start or each.on_the_wall >= end):
                unknown.append(each)
            elif LOST in each.tally.missing:
                each = replace(each, tally=Tally.of([each.tally]))
                quiet = each.tally.missing.pop(LOST)
                each.tally.add(Tally(seconds=quiet, weight=quiet))
            intervals.append(each)
        outages = [each for each in self.outages if each.cause != LOST]
        outages += within((each for each in self.outages if each.cause == LOST), spans(unknown))
        return replace(self, intervals=intervals, outages=sorted(outages, key=lambda each: each.start))


def spans(intervals: Sequence[Interval]) -> list[tuple[Moment, Moment]]:
    return [((each.start, each.start_offset), (each.end, each.end_offset)) for each in intervals]


def _closed(interval: Interval) -> Interval:
    seconds = interval.tally.seconds + interval.tally.unseen + interval.tally.closed
    return replace(interval, tally=Tally(closed=max(seconds, 1e-6)))  # a lone frame has no length


def _with_missing(interval: Interval, seconds: float) -> Interval:
    added = [Tally(missing={LOST: seconds})] if seconds > 0 else []
    return replace(interval, tally=Tally.of([interval.tally, *added]))


def _unrecorded(start: float, end: float, offset: float, every: float) -> list[Interval]:
    starts = (start + number * every for number in range(round((end - start) / every)))
    return [Interval(at, offset, at + every, offset, Tally(missing={LOST: every})) for at in starts]
