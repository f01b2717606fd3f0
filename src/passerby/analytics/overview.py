"""A manager's questions about one or more cameras: how many came, when, and was that more than before?"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from statistics import fmean
from typing import NamedTuple

from passerby.analytics.coverage import Coverage, Period, State, usual_video
from passerby.analytics.history import History
from passerby.analytics.lengths import DAY, HOUR, bounds, to_datetime
from passerby.analytics.selection import Selection, days_before
from passerby.analytics.tally import Tally
from passerby.errors import InputError

Days = tuple[date, date]  # the first and last
Measure = Callable[[Tally], float | None]

_LONGEST_DAY = DAY + HOUR


class Figure(NamedTuple):
    """Of the period that starts at this time on the wall. Without video there is no value."""

    start: float
    value: float | None
    state: State


class Change(NamedTuple):
    """Visitors on an average day of `now`, and on the same weekdays of `before`. Only whole days count."""

    now: Days
    before: Days
    mean_now: float
    mean_before: float
    days: int


class Overview:
    """Visitors are those who go in over an entrance or, if no camera has a line, who appear in view.

    Args:
        histories: By camera, each with intervals. Those before the selection serve to compare it with.
        entrances: Lines, each as NAME or CAMERA/NAME. Without any, every line is one.

    Attributes:
        cameras: Each one's part of the selection.
        entrances: By camera.
        days: The first and last, if the tracks have a clock.
        several_days: Whether there is more than a day's worth.
        grain: The shortest period that can be asked for.
    """

    def __init__(
        self, histories: Mapping[str, History], selection: Selection, entrances: Collection[str] = ()
    ) -> None:
        if len(clocks := {each.by_clock: name for name, each in histories.items()}) > 1:
            raise InputError(
                f"{clocks[True]} has a clock and {clocks[False]} has none, so they cannot be added."
            )
        self.selection, self.by_clock = selection, True in clocks
        self.entrances = choose_entrances({name: each.lines for name, each in histories.items()}, entrances)
        self.grain = max(each.every or 0 for each in histories.values())
        self._histories = {name: each.per(self.grain) for name, each in histories.items()}
        self._usual = {
            name: {} if selection.hours or selection.motion_clips else usual_video(each)
            for name, each in self._histories.items()
        }
        chosen = [each.during(selection) for each in self._histories.values()]
        self.start, self.end = min(sum(each.first) for each in chosen), max(sum(each.last) for each in chosen)
        self.days = min(each.days[0] for each in chosen), max(each.days[1] for each in chosen)
        self.several_days = self.by_clock and self.end - self.start > _LONGEST_DAY
        self.cameras = self._covered(chosen, self.days if self.several_days else None)
        self._starts: dict[float, list[float]] = {}
        self._earlier: dict[str, Coverage] = {}
        if selection.first and min(each.days[0] for each in histories.values()) < selection.first:
            first, last = before = days_before(*self.days)
            earlier = replace(selection, first=first, last=last)
            self._earlier = self._covered([each.during(earlier) for each in self._histories.values()], before)

    def starts(self, every: float) -> list[float]:
        """Of each period, with none left out between."""
        if every in self._starts:
            return self._starts[every]
        known = {start for camera in self.cameras.values() for start in camera.per(every)}
        starts, last = self._starts.setdefault(every, [min(known)]), max(known)
        while starts[-1] < last - every / 2:
            after = bounds(starts[-1], 0, every, self.by_clock)[1]
            starts.append(bounds(after, 0, every, self.by_clock)[0])
        return starts

    def figures(self, camera: str, measure: Measure, every: float) -> list[Figure]:
        return _add_up([(self.cameras[camera].per(every), measure)], self.starts(every))

    def visitors(self, every: float) -> list[Figure]:
        return _add_up(self._sources(self.cameras, every), self.starts(every))

    def week(self) -> dict[tuple[int, int], float]:
        """By weekday and hour, the mean visitors in those that were filmed whole."""
        hours = defaultdict(list)
        for start, value, state in self.visitors(HOUR) if self.grain <= HOUR else ():
            if state == "whole":
                at = to_datetime(start)
                hours[at.weekday(), at.hour].append(value or 0)
        return {slot: fmean(values) for slot, values in hours.items()}

    def whole_days(self) -> dict[date, float]:
        """The visitors on each day that was filmed whole, also before the selection."""
        days = {}
        for cameras in (self._earlier, self.cameras) if self.by_clock else ():
            sources = self._sources(cameras, DAY)
            for start, value, state in _add_up(
                sources, {start for periods, _ in sources for start in periods}
            ):
                if state == "whole":
                    days[to_datetime(start).date()] = value or 0
        return days

    def change(self) -> Change | None:
        """Against the period before or, if that was not filmed, the last week against the one before it."""
        whole, (first, last) = self.whole_days(), self.days
        choices = [(self.days, days_before(first, last))] if self._earlier else []
        if (last - first).days >= 7:
            week = timedelta(weeks=1)
            start = last - timedelta(days=6)
            choices.append(((start, last), (start - week, last - week)))
        for now, before in choices:
            then = defaultdict(list)
            for day, value in whole.items():
                if before[0] <= day <= before[1]:
                    then[day.weekday()].append(value)
            if days := [day for day in whole if now[0] <= day <= now[1] and day.weekday() in then]:
                means = fmean(whole[day] for day in days), fmean(fmean(then[day.weekday()]) for day in days)
                return Change(now, before, *means, len(days))
        return None

    def outside_hours(self) -> float:
        """The visitors who are left out because they came while it was closed."""
        if not self.selection.hours:
            return 0
        always = replace(self.selection, hours=None)
        return sum(
            (measure(self._histories[name].during(always).total()) or 0)
            - (measure(self.cameras[name].history.total()) or 0)
            for name, measure in self.measures().items()
        )

    def measures(self) -> dict[str, Measure]:
        """How each camera that counts visitors does so."""

        def going_in(lines: list[str]) -> Measure:
            return lambda tally: sum(tally.crossings[line, "in"] for line in lines)

        if not self.entrances:
            return dict.fromkeys(self.cameras, lambda tally: tally.view.visits)
        return {name: going_in(lines) for name, lines in self.entrances.items()}

    def _covered(self, chosen: Iterable[History], days: Days | None) -> dict[str, Coverage]:
        """With `days`, a camera lacks whatever of them it did not film."""
        whole = Selection(*days, self.selection.hours) if days else Selection()
        return {
            name: Coverage(each.during(whole), self._usual[name])
            for name, each in zip(self._histories, chosen, strict=True)
        }

    def _sources(
        self, cameras: Mapping[str, Coverage], every: float
    ) -> list[tuple[Mapping[float, Period], Measure]]:
        return [(cameras[name].per(every), measure) for name, measure in self.measures().items() if cameras]


def choose_entrances(lines: Mapping[str, Collection[str]], wanted: Collection[str]) -> dict[str, list[str]]:
    """By camera, those of its `lines` that are `wanted`, or all of them."""
    names = {(camera, line): {line, f"{camera}/{line}"} for camera in lines for line in lines[camera]}
    if unknown := set(wanted).difference(*names.values()):
        known = ", ".join(dict.fromkeys(line for _, line in names)) or "none"
        raise InputError(f"The entrance {min(unknown)!r} is not a line. The lines are: {known}.")
    chosen = defaultdict(list)
    for (camera, line), either in names.items():
        if not wanted or either.intersection(wanted):
            chosen[camera].append(line)
    return dict(chosen)


def _add_up(sources: list[tuple[Mapping[float, Period], Measure]], starts: Iterable[float]) -> list[Figure]:
    figures = []
    for start in starts:
        found = [(periods.get(start), measure) for periods, measure in sources]
        states = {period.state if period else "missing" for period, _ in found}
        seen = [measure(period.tally) for period, measure in found if period and period.tally.seen]
        known = [value for value in seen if value is not None]
        state: State = "whole" if states <= {"whole", "closed"} else "partial"
        if not seen:
            state = "missing" if "missing" in states else "closed"
        figures.append(Figure(start, sum(known) if known else None, state))
    return figures
