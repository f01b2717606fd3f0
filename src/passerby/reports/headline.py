"""The top of the report: the answers in a few figures, the week as a grid, and what video is missing."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean
from typing import Any, NamedTuple

from passerby.analytics.lengths import DAY, HOUR, MINUTE, to_datetime
from passerby.analytics.outages import LOST, MAX_OUTAGES
from passerby.analytics.overview import Change, Figure, Overview
from passerby.analytics.selection import WEEKDAYS
from passerby.reports.charts import whole_number
from passerby.reports.time_axis import day_name, days_name, length_name, period_name, time_of_day

CAUSES = {
    LOST: "not recorded",
    "dark": "too dark",
    "blank": "covered or without signal",
    "frozen": "frozen",
    "moved": "facing elsewhere",
}

_SHADES = 6
_TOLD = 3  # outages that the notice names; a table has more
_TRIFLE = 60  # seconds; in a report of days, a shorter outage is not listed
_SCRAPS = 20  # unrecorded stretches a day, at which the recorder probably saves only on motion


class Card(NamedTuple):
    title: str
    figure: str
    note: str
    trend: str = ""  # "up" or "down"


def period(overview: Overview) -> str | None:
    """All the time that the report is about."""
    if not overview.by_clock:
        return None
    first, last = (f"{day:%A} {day.day} {day:%B %Y}" for day in overview.days)
    if overview.several_days:
        return f"{first.removesuffix(last[-5:])} to {last}"
    if overview.end - overview.start == DAY and first == last:
        return first
    step = 1 if overview.end - overview.start < 600 else HOUR
    start, end = (time_of_day(to_datetime(each), step) for each in (overview.start, overview.end))
    return f"{first}, {start} to {end}" if first == last else f"{first}, {start} to {last}, {end}"


def cards(overview: Overview, every: float, noun: str) -> list[Card]:
    """`every` is the length of the main chart's bars, and `noun` what is counted."""
    days = overview.visitors(DAY if overview.several_days else every)
    total, whole = (
        sum(each.value or 0 for each in days),
        [each.value or 0 for each in days if each.state == "whole"],
    )
    note = f"{whole_number(fmean(whole))} on an average day" if whole and overview.several_days else ""
    found = [Card(noun.capitalize(), whole_number(total), note)]
    if change := overview.change():
        found.append(_change_card(change, whole_period=change.now == overview.days))
    if not overview.several_days and len(overview.cameras) == 1:
        view = next(iter(overview.cameras.values())).history.total().view
        seen = f"of {_counted(view.visits, 'appearances')}" * bool(overview.entrances)
        found.append(Card("Most in view at once", whole_number(view.peak), seen))
    if not total:
        return found
    if overview.several_days:
        start, value, _ = _busiest(days)
        found.append(Card("Busiest day", day_name(to_datetime(start)), _counted(value, noun)))
        every = HOUR
    if every >= max(overview.grain, MINUTE) and len(figures := overview.visitors(every)) > 1:
        start, value, _ = _busiest(figures)
        at, name = to_datetime(start), period_name(start, every, overview.by_clock)
        if overview.by_clock:
            name = time_of_day(at, every) + f"\N{EN DASH}{to_datetime(start + every):%H:%M}"
        on = f" on {day_name(at)}" * (overview.days[0] != overview.days[1] and overview.by_clock)
        found.append(Card(f"Busiest {length_name(every)}", name, _counted(value, noun) + on))
    return found


def week_grid(overview: Overview) -> dict[str, Any] | None:
    """Rows of weekdays, over the hours in which anyone comes as a rule."""
    week = overview.week() if overview.several_days else {}
    if not (most := max(week.values(), default=0)):
        return None
    used = [hour for (_, hour), mean in week.items() if mean >= min(most, max(most / 100, 0.5))]
    hours = range(min(used), max(used) + 1)
    day, hour = max(week, key=week.__getitem__)

    def cell(mean: float | None) -> dict[str, Any] | None:
        return None if mean is None else {"text": whole_number(mean), "shade": round(_SHADES * mean / most)}

    return {
        "hours": hours,
        "rows": {
            name: [cell(week.get((number, hour))) for hour in hours] for number, name in enumerate(WEEKDAYS)
        },
        "peak": f"{WEEKDAYS[day]}s from {hour:02}:00 to {hour + 1:02}:00",
    }


def missing_video(overview: Overview) -> dict[str, Any] | None:
    """The outages that are not routine."""
    cameras, least = overview.cameras, _TRIFLE if overview.several_days else 0.05
    if (lost := sum(each.lost for each in cameras.values())) < least:
        return None
    outages = [(name, outage) for name, camera in cameras.items() for outage in camera.outages]
    rows: list[dict[str, Any]] = [
        {
            "camera": name,
            "when": _when(sum(outage.start), sum(outage.end), overview.by_clock),
            "seconds": outage.seconds,
            "cause": CAUSES.get(outage.cause, outage.cause),
        }
        for name, outage in sorted(outages, key=lambda each: each[1].start)
        if outage.seconds >= least
    ]
    longest = sorted(range(len(rows)), key=lambda number: -rows[number]["seconds"])
    unrecorded = Counter(name for name, outage in outages if outage.cause == LOST)
    days = (overview.days[1] - overview.days[0]).days + 1
    return {
        "seconds": lost,
        "longest": [rows[number] for number in sorted(longest[:_TOLD])],
        "all": rows if len(rows) > _TOLD else [],
        "capped": any(len(each.history.outages) >= MAX_OUTAGES for each in cameras.values()),
        "scraps": max(unrecorded.values(), default=0) >= min(_SCRAPS * days, MAX_OUTAGES / 2),
    }


def days_without_clips(overview: Overview) -> list[str]:
    """Where no clip means that nobody came, a whole day of nobody may be a recorder that was off."""
    if not (overview.selection.motion_clips and overview.several_days):
        return []
    return [
        day_name(to_datetime(start)) + f" ({name})" * (len(overview.cameras) > 1)
        for name, camera in overview.cameras.items()
        for start, day in camera.per(DAY).items()
        if day.state == "whole" and not day.tally.view.peak
    ]


def _change_card(change: Change, *, whole_period: bool) -> Card:
    title = "Change" if whole_period else "Last 7 days"
    now, before = whole_number(change.mean_now), whole_number(change.mean_before)
    note = f"{now} a day, from {before} on {days_name(*change.before)}"
    if change.days <= (change.now[1] - change.now[0]).days:
        note += f" ({change.days} {'day' if change.days == 1 else 'days'} compared)"
    if not change.mean_before:
        return Card(title, "\N{EN DASH}", note)
    if not (percent := round(100 * (change.mean_now / change.mean_before - 1))):
        return Card(title, "0%", note)
    return Card(title, f"{percent:+}%".replace("-", "\N{MINUS SIGN}"), note, "up" if percent > 0 else "down")


def _busiest(figures: Sequence[Figure]) -> Figure:
    return max(figures, key=lambda each: each.value or 0)


def _counted(value: float | None, noun: str) -> str:
    return f"{whole_number(value or 0)} {noun.removesuffix('s') if value == 1 else noun}"


def _when(start: float, end: float, by_clock: bool) -> str:
    if not by_clock:
        return " to ".join(period_name(each, 1, by_clock) for each in (start, end))
    step = 1 if end - start < 600 else HOUR
    first, last = (to_datetime(round(each / min(step, 60)) * min(step, 60)) for each in (start, end))
    midnight = last.time() == datetime.min.time()
    last_day = to_datetime(end - 60).date() if midnight else last.date()
    until = "24:00" if midnight else time_of_day(last, step)
    if first.date() < last_day:
        until = f"{day_name(last_day)}, {until}"
    return f"{day_name(first)}, {time_of_day(first, step)} to {until}"
