"""Reads a camera's `counts.sqlite` as the `History` that summaries and reports are made from."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

from passerby.analytics import Summary
from passerby.analytics.history import History
from passerby.analytics.intervals import MAX_INTERVALS, Interval, lengthened
from passerby.analytics.lengths import DAY, HOUR, bounds, in_months, midnight, to_datetime
from passerby.analytics.outages import LOST, Moment, Outage, within
from passerby.analytics.tally import Tally
from passerby.errors import InputError
from passerby.formats.changes import Change, changes_in, shapes_in
from passerby.formats.database import FILE, QUARTER, Database, moment
from passerby.formats.stored_tally import UNKNOWN

Days = tuple[date | None, date | None]  # the first and last; None is as far as the counts go
Span = tuple[Moment, Moment]

_TRAILING_SECONDS = 60.0  # the newest video is not yet saved, which does not make it missing
_ROUNDING = 0.05  # seconds
_LATER = 1e-3


class Stored(NamedTuple):
    """Attributes:
    changes: Those within the history, whose totals therefore mix two definitions.
    left_out: The last day whose counts are not in it, as version 1 kept them only by the day.
    """

    history: History
    changes: list[Change]
    left_out: date | None = None

    def notes(self) -> list[str]:
        """What a reader of its totals must be told."""
        notes = [f"{each} Counts before and after may not compare." for each in self.changes]
        if day := self.left_out:
            notes.append(f"Counts that version 0.1 made, up to {day}, are in figures by the day alone.")
        return notes

    def annotate(self, summary: Summary) -> Summary:
        return summary | {"changes": [each.plain() for each in self.changes]}


def notes_on(cameras: Mapping[str, Stored]) -> list[str]:
    """For a report on them all."""
    return [
        f"{name}: " * (len(cameras) > 1) + note for name, each in cameras.items() for note in each.notes()
    ]


def folder_of(path: Path) -> Path | None:
    """The camera's folder, if `path` is one with stored counts, or their file."""
    folder = path.parent if path.name == FILE else path
    return folder if (folder / FILE).is_file() else None


def can_give(every: float) -> bool:
    return in_months(every) or every % QUARTER == 0


class Extent(NamedTuple):
    """The times of which there are counts.

    Attributes:
        timed: From the first frame to the last.
        inherited: The days that were taken over from version 1, with no time of day.
    """

    timed: Span | None
    inherited: Span | None

    @property
    def whole(self) -> Span | None:
        ends = [each for span in self if span for each in span]
        return (min(ends), max(ends)) if ends else None

    def inherits(self, days: Days) -> bool:
        return bool(self.inherited and _cut(self.inherited, days))


def extent_of(folder: Path) -> Extent:
    with Database(folder) as database:
        return _extent(database)


def read_counts(
    folder: Path, every: float, days: Days = (None, None), *, now: float | None = None, rough: bool = False
) -> Stored:
    """Memory follows the intervals that are asked for, not those that are stored.

    Args:
        now: If `watch` is running, so that the time since the camera's last frame is missing.
        rough: Whole days may come from the daily rows. That is 24 times as quick, with medians within 6%.
    """
    if not can_give(every):
        raise InputError(f"{folder / FILE} holds quarters of an hour. Choose 15min, or a multiple of it.")
    with Database(folder) as database, database.transaction():
        extent, shapes = _extent(database), shapes_in(database).points
        inherits = extent.inherits(days)
        daily = (in_months(every) or every % DAY == 0) and (rough or inherits)
        length = DAY if daily else HOUR if in_months(every) or every % HOUR == 0 else QUARTER
        left_out = None
        if inherits and extent.inherited and not daily:
            left_out = to_datetime(sum(extent.inherited[1]) - _LATER).date()
        span, away = extent.whole if daily else extent.timed, []
        if span and now and now - span[1][0] > _TRAILING_SECONDS:
            away = [Outage(LOST, span[1], moment(now), now - span[1][0])]
            span = span[0], moment(now)
        if not (span := span and _cut(span, days)):
            nothing = History(list(shapes["lines"]), list(shapes["zones"]), [], every, True, (0, 0), (0, 0))
            return Stored(nothing, [], left_out)
        first, last = span
        if last[0] - first[0] > length * MAX_INTERVALS:
            raise InputError(f"{folder / FILE} spans over {MAX_INTERVALS:,} intervals. Choose fewer dates.")
        # Not up to `last`: in the hour that comes twice, the wall has shown later times than that.
        end = midnight(days[1]) + DAY if days[1] else math.inf
        rows = database.intervals(length, sum(first) // length * length, end)
        unbroken = _with_lost_time(_unbroken(rows, span, length), span)
        intervals = list(unbroken) if every == length else lengthened(unbroken, every, by_clock=True)
        outages = within([*database.outages(first[0], last[0]), *away], [span])
        changes = [each for each in changes_in(database) if first[0] < each.time < last[0]]
    lines = dict.fromkeys(
        [*shapes["lines"], *(name for each in intervals for name, _ in each.tally.crossings)]
    )
    zones = dict.fromkeys([*shapes["zones"], *(name for each in intervals for name in each.tally.zones)])
    history = History(list(lines), list(zones), intervals, every, True, first, last, outages)
    return Stored(history, [each for each in changes if each.change != "confirmed"], left_out)


def _extent(database: Database) -> Extent:
    return Extent(*(database.note(name, Span) for name in Extent._fields))


def _cut(span: Span, days: Days) -> Span | None:
    (first, last), (first_day, last_day) = span, days
    if first_day and midnight(first_day) > sum(first):
        first = _on_the_wall(midnight(first_day), span)
    if last_day and midnight(last_day) + DAY < sum(last):
        last = _on_the_wall(midnight(last_day) + DAY, span)
    return (first, last) if first[0] < last[0] else None


def _on_the_wall(wall: float, span: Span) -> Moment:
    """By this computer's time zone if the counts were made in it, and else by their own last offset."""
    ahead = span[1][1]
    if all(moment(each[0]) == tuple(each) for each in span):
        ahead = moment(wall - moment(wall - ahead)[1])[1]
    return wall - ahead, ahead


def _unbroken(rows: Iterable[Interval], span: Span, length: int) -> Iterator[Interval]:
    """`rows`, with empty intervals where nothing was stored."""
    (first, ahead), (last, _) = span
    start, end = bounds(first, ahead, length, by_clock=True)
    held = Interval(start, ahead, end, ahead)  # it stays back, as the next row may add to it or move its end
    for row in rows:
        while held.end < row.start - length / 2:
            yield held
            held = _after(held, length)
        if held.end < row.start + length / 2:
            held.end, held.end_offset = row.start, row.start_offset
            yield held
        elif held.tally != Tally():  # they overlap, as the time zone was changed
            held.tally.add(row.tally)
            continue
        held = row
    while held.end < last:
        yield held
        held = _after(held, length)
    yield held


def _after(interval: Interval, length: int) -> Interval:
    return Interval(interval.end, interval.end_offset, interval.end + length, interval.end_offset)


def _with_lost_time(intervals: Iterable[Interval], span: Span) -> Iterator[Interval]:
    """Lost time is never stored. It is whatever is not accounted for, and so no crash can hide any."""
    for each in intervals:
        tally = each.tally
        lost = min(each.end, span[1][0]) - max(each.start, span[0][0]) - tally.seconds - tally.unseen
        if lost > _ROUNDING:
            tally.missing[LOST] += lost
        if tally.missing.pop(UNKNOWN, None) is not None:
            tally.weight = tally.weight or math.ulp(1.0)  # it has counts, whatever was seen of it
        yield each
