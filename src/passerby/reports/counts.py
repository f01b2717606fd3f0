"""`report.html`, from each camera's counts over time. Where those come from is up to the caller."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from passerby.analytics.history import History
from passerby.analytics.lengths import DAY, HOUR, MINUTE, MONTH, WEEK, auto_length, parse_every, to_datetime
from passerby.analytics.overview import Figure, Measure, Overview
from passerby.analytics.selection import Selection
from passerby.analytics.summary import WAYS, dwell_histogram
from passerby.analytics.tally import Presence, Tally
from passerby.reports import headline
from passerby.reports.charts import WIDTHS, Axis, Chart, Tick, bar_chart
from passerby.reports.maps import Map
from passerby.reports.movement import flow_table, in_metres
from passerby.reports.plan import Plan
from passerby.reports.rendering import render, span
from passerby.reports.tables import tables
from passerby.reports.time_axis import length_name, time_axis

_MAX_BARS = 400
_MAX_DAYS, _MAX_WEEKS = 92, 105  # as bars; longer reports go by the week, and then by the month
_HOURLY_FROM = 5 * HOUR


class Camera(NamedTuple):
    """Its history has intervals, which for the weekly grid are an hour at most."""

    history: History
    map: Map | None = None
    plan: Plan | None = None


def page(
    cameras: Mapping[str, Camera],
    selection: Selection | None = None,
    *,
    title: str = "",
    every: str | float | None = None,
    entrances: Collection[str] = (),
    notes: Sequence[str] = (),
    with_tables: bool = True,
    render: Callable[..., str] = render,
) -> str:
    """The whole page. Takes the arguments of `Overview`, and `every` for its bars and a table.

    `notes` are shown above the charts. Another `render` may set the report in a larger page.
    """
    histories = {name: each.history for name, each in cameras.items() if each.history.intervals}
    common: dict[str, Any] = {"title": title, "empty": [name for name in cameras if name not in histories]}
    common["notes"] = notes
    if not histories:
        return render("report.html", **common, overview=None, maps=[each.map for each in cameras.values()])
    overview = Overview(histories, selection or Selection(), entrances)
    length = None if every in (None, "auto") else parse_every(every or 0)
    charts = _Charts(overview, _bar_length(overview, length))
    noun = "visitors" if overview.entrances else "appearances"
    lengths = [DAY, length or DAY] if overview.several_days else [length or charts.every]
    return render(
        "report.html",
        **common,
        overview=overview,
        noun=noun,
        per=length_name(charts.every),
        period=headline.period(overview),
        cards=headline.cards(overview, charts.every, noun),
        missing=headline.missing_video(overview),
        quiet_days=headline.days_without_clips(overview),
        grid=headline.week_grid(overview),
        visitors=charts.visitors(noun),
        cameras={name: charts.camera(name) for name in histories},
        maps=[cameras[name].map for name in histories],
        plans={name: cameras[name].plan for name in histories},
        tables=[
            tables(overview, each, noun)
            for each in sorted(set(lengths), reverse=True)
            if with_tables and each >= overview.grain
        ],
    )


def _bar_length(overview: Overview, asked: float | None) -> float:
    seconds = overview.end - overview.start
    if asked and seconds <= _MAX_BARS * asked and (asked >= DAY or not overview.several_days):
        return asked
    if overview.several_days:
        length = DAY if seconds <= _MAX_DAYS * DAY + HOUR else WEEK if seconds <= _MAX_WEEKS * WEEK else MONTH
    else:
        length = HOUR if _HOURLY_FROM < seconds < 2 * DAY else auto_length(2 * seconds)  # 50 bars at most
    return (
        length
        if length % overview.grain == 0 or length == MONTH
        else overview.grain * max(length // overview.grain, 1)
    )


class _Charts:
    """All on one axis of time, without the closed time at its ends."""

    def __init__(self, overview: Overview, every: float) -> None:
        self._overview, self.every = overview, every
        starts = overview.starts(every)
        shown = [
            number
            for name in overview.cameras
            for number, each in enumerate(overview.figures(name, lambda _: 0, every))
            if each.state != "closed" or every >= DAY
        ]
        self._shown = slice(min(shown, default=0), max(shown, default=len(starts)) + 1)
        self._axis = time_axis(starts[self._shown], every, overview.by_clock)

    def visitors(self, noun: str) -> Chart:
        figures, marks = self._overview.visitors(self.every), []
        if self.every == DAY and (change := self._overview.change()):
            back, whole = change.now[0] - change.before[0], self._overview.whole_days()
            days = [to_datetime(each.start).date() for each in figures]
            if not back % timedelta(weeks=1):  # or they would be other weekdays
                marks = [whole.get(day - back) if day >= change.now[0] else None for day in days]
        return self._chart({noun: figures}, marks=marks)

    def camera(self, name: str) -> dict[str, Any]:
        history = self._overview.cameras[name].history
        total = Tally.of(each.tally for each in self._overview.cameras[name].per(self.every).values())
        return {
            "total": total,
            "metres": in_metres(history, total),
            "flows": flow_table(total),
            "in_view": None if self._overview.several_days else self._occupancy(name, None),
            "lines": {
                line: {way: total.crossings[line, way] for way in WAYS}
                | {"chart": self._crossings(name, line)}
                for line in history.lines
            },
            "zones": {
                zone: {
                    "total": total.zones[zone],
                    "stays": self._stays(name, zone) if self._overview.several_days else None,
                    "inside": None if self._overview.several_days else self._occupancy(name, zone),
                    "spread": _spread(total.zones[zone]),
                }
                for zone in history.zones
            },
        }

    def _crossings(self, camera: str, line: str) -> Chart:
        ways = {
            "in": self._figures(camera, lambda tally: tally.crossings[line, "in"]),
            "out": self._figures(camera, lambda tally: tally.crossings[line, "out"]),
        }
        return self._chart(ways, below="out")

    def _occupancy(self, camera: str, zone: str | None) -> Chart:
        most = self._figures(camera, lambda tally: (tally.zones[zone] if zone else tally.view).peak)
        mean = self._figures(
            camera,
            lambda tally: (tally.zones[zone] if zone else tally.view).person_seconds / (tally.weight or 1),
        )
        return self._chart({"most": most, "average": mean}, text=lambda value: f"{round(value, 1):g}")

    def _stays(self, camera: str, zone: str) -> Chart:
        long = self._figures(camera, lambda tally: tally.zones[zone].dwell_quantile(0.9))
        typical = self._figures(camera, lambda tally: tally.zones[zone].dwell_quantile(0.5))
        longest = max(each.value or 0 for each in long)
        unit = (HOUR, " h") if longest > 3 * HOUR else (MINUTE, " min") if longest > 2 * MINUTE else (1, " s")
        return self._chart({"long": long, "typical": typical}, unit=unit, text=span)

    def _figures(self, camera: str, measure: Measure) -> list[Figure]:
        return self._overview.figures(camera, measure, self.every)

    def _chart(self, series: Mapping[str, Sequence[Figure]], **options: Any) -> Chart:
        values = {name: [each.value for each in figures[self._shown]] for name, figures in series.items()}
        states = [each.state for each in next(iter(series.values()))[self._shown]]
        return bar_chart(self._axis, values, states, **options)


def _spread(zone: Presence) -> Chart:
    histogram = dwell_histogram(zone)
    used = [number for number, each in enumerate(histogram) if each["visits"]] or [0]
    first = min(used[0], len(histogram) - 4)
    bins = histogram[first : max(used[-1] + 1, first + 4)]
    limits = ["0", *(span(each["under"]) for each in histogram)][first:]
    names = [
        f"{limits[n]} to {limits[n + 1]}" if each["under"] else f"over {limits[n]}"
        for n, each in enumerate(bins)
    ]
    ticks = [Tick(100 * n / len(bins), limits[n].split()) for n in range(len(bins) + bool(bins[-1]["under"]))]
    visits = {"visits": [each["visits"] for each in bins]}
    return bar_chart(Axis(names, [ticks] * len(WIDTHS)), visits)
