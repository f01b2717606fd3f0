"""Periods in words, and the labels under a chart of them. Times are on the wall, as in `lengths`."""

import math
from collections.abc import Sequence
from datetime import date, datetime

from passerby.analytics.lengths import DAY, HOUR, MINUTE, MONTH, WEEK, in_months, to_datetime
from passerby.reports.charts import WIDTHS, Axis, Tick
from passerby.reports.rendering import span

_STEPS = (1, 2, 5, 10, 15, 30, *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)))
_STEPS += (*(n * HOUR for n in (1, 2, 3, 4, 6, 12)), DAY)
_NAMES: dict[float, str] = {
    1: "second",
    MINUTE: "minute",
    HOUR: "hour",
    DAY: "day",
    WEEK: "week",
    MONTH: "month",
    12 * MONTH: "year",
}
# Pixels that a label needs: "28" under "M", "Mon", "14:00" and "Mon 16" or "14:00:30".
_TINY, _SHORT, _TIME, _LONG = 15, 28, 42, 58


def length_name(every: float) -> str:
    """To follow "per"."""
    return _NAMES.get(every) or (f"{round(every / MONTH)} months" if in_months(every) else span(every))


def day_name(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b}"


def days_name(first: date, last: date) -> str:
    if first == last:
        return day_name(first)
    start = (
        str(first.day) if (first.year, first.month) == (last.year, last.month) else f"{first.day} {first:%b}"
    )
    return f"{start} to {last.day} {last:%b}"


def period_name(start: float, every: float, by_clock: bool) -> str:
    if not by_clock:
        return _elapsed(start)
    at = to_datetime(start)
    if in_months(every):
        return f"{at:%B %Y}"
    if every % DAY == 0:
        return day_name(at) if every == DAY else f"From {day_name(at)}"
    return f"{day_name(at)}, {time_of_day(at, every)}"


def time_of_day(at: datetime, step: float) -> str:
    return at.strftime("%H:%M:%S" if step % MINUTE else "%H:%M")


def time_axis(starts: Sequence[float], every: float, by_clock: bool) -> Axis:
    """Days and longer periods are labelled under their middles, and times where they begin."""
    names = [period_name(start, every, by_clock) for start in starts]
    if by_clock and every >= DAY:
        return Axis(names, [_dates(list(map(to_datetime, starts)), every, width) for width in WIDTHS])
    return Axis(names, [_times(starts, every, by_clock, width) for width in WIDTHS])


def _dates(days: list[datetime], every: float, width: int) -> list[Tick]:
    room, months = width / len(days), in_months(every)
    marks = list(range(len(days)))
    if every == DAY and room < _TINY:
        marks = [number for number in marks if days[number].weekday() == 0]
        marks = marks[:: math.ceil(_TIME / (7 * room))]
    elif every > DAY:
        marks = marks[:: math.ceil(_SHORT / room)]
    ticks, before = [], None
    for number in marks:
        day = days[number]
        weekday = [f"{day:%a}"[: 1 if _TINY <= room < _SHORT else 3]] if every == DAY else []
        own, within = ([f"{day:%b}"], f"{day:%Y}") if months else ([*weekday, str(day.day)], f"{day:%b}")
        ticks.append(Tick(100 * (number + 0.5) / len(days), own + [within] * (within != before)))
        before = within
    return ticks


def _times(starts: Sequence[float], every: float, by_clock: bool, width: int) -> list[Tick]:
    room = width / len(starts)

    def fits(step: float) -> bool:
        return room * step / every >= (_TIME if by_clock and step % MINUTE == 0 else _LONG)

    step = next((each for each in _STEPS if each % every == 0 and fits(each)), 0)
    marks = [number for number, start in enumerate(starts) if step and start % step == 0]
    marks = marks or list(range(0, len(starts), math.ceil(_LONG / room)))
    ticks, before = [], None
    for number in marks:
        at = to_datetime(starts[number])
        lines = [time_of_day(at, step or every) if by_clock else _elapsed(starts[number])]
        if by_clock and at.date() != before:
            lines.append(f"{at:%a} {at.day}")
        ticks.append(Tick(100 * number / len(starts), lines))
        before = at.date()
    return ticks


def _elapsed(seconds: float) -> str:
    minutes, seconds = divmod(round(max(seconds, 0)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
