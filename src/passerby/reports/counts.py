"""`report.html`: headline counts, charts, a heat map and paths."""

import math
from datetime import datetime
from typing import Any

import cv2
import numpy as np

from passerby.analytics import Counter, Summary
from passerby.analytics.heat_map import MAX_PATHS, STEP, HeatMap
from passerby.analytics.outages import LOST, MAX_OUTAGES
from passerby.analytics.records import Record
from passerby.analytics.summary import WAYS
from passerby.files import PartialFile, PathName
from passerby.geometry.boxes import Array
from passerby.geometry.polylines import Points
from passerby.people import People
from passerby.reports.charts import Axis, Chart, bar_chart, time_axis
from passerby.reports.rendering import moment, overlay_uri, photo_uri, render, span
from passerby.scene import Scene

_MAX_TABLE_ROWS = 1000
_NOTABLE_LOSS = 0.05  # of an interval; with more, its bars are marked as incomplete
_HEAT_CEILING = 99.5  # percentile of the visited places; one receptionist must not outshine every path
_CAUSES = {
    LOST: "not recorded",
    "dark": "too dark",
    "blank": "covered or without signal",
    "frozen": "frozen",
    "moved": "facing elsewhere",
}


class Report:
    """Takes frames as they come, in flat memory, and makes the page at any time.

    Args:
        counter: One that counts per interval, and sees each frame before this does.
        scene: Gives the maps their background.
    """

    def __init__(self, counter: Counter, scene: Scene | None = None, *, title: str = "") -> None:
        self._counter, self._scene, self._title = counter, scene, title
        self._heat_map = HeatMap()
        self._looked = -math.inf

    def write(self, people: People | Record) -> None:
        if not 0 <= (since := people.time - self._looked) < STEP:
            seconds = since - people.gap if people.gap < since < math.inf else STEP
            self._heat_map.add(self._counter.in_view(), seconds)
            self._looked = people.time

    def html(self) -> str:
        summary, zones = self._counter.summary(), self._counter.zones
        size = self._counter.size or zones.size or (self._scene.size if self._scene else self._extent())
        heat = self._heat_map.heat(size)
        return render(
            "report.html",
            title=self._title,
            period=_period(summary),
            summary=summary,
            **_charts(summary),
            outages=[each | {"start": moment(each["start"])} for each in summary["outages"]],
            max_outages=MAX_OUTAGES,
            causes=_CAUSES,
            max_rows=_MAX_TABLE_ROWS,
            size=size,
            background=photo_uri(self._scene.background) if self._scene else None,
            heat=overlay_uri(_coloured(heat)) if heat.any() else None,
            paths=[_path(points) for points in self._heat_map.paths()],
            sampled=MAX_PATHS if self._heat_map.sampled else None,
            lines=[_line(name, points, size) for name, points in zones.lines.items()],
            zones=[_area(name, points, size) for name, points in zones.zones.items()],
            ignored=[_area(name, points, size) for name, points in zones.ignore.items()],
        )

    def _extent(self) -> tuple[int, int]:
        zones = self._counter.zones
        corners = [point for points in (*zones.lines.values(), *zones.zones.values()) for point in points]
        width, height = np.max([self._heat_map.extent(), *corners], axis=0)
        return math.ceil(width), math.ceil(height)


class ReportWriter(Report):
    """A report that is written to `path` when it is closed."""

    def __init__(self, path: PathName, counter: Counter, scene: Scene | None, *, title: str) -> None:
        super().__init__(counter, scene, title=title)
        self._output = PartialFile(path)

    def close(self, *, complete: bool) -> None:
        with self._output.closing(complete) as file:
            if complete:
                file.write(self.html().encode(errors="replace"))


def _period(summary: Summary) -> str | None:
    if not isinstance(summary["start"], str):
        return None
    start, end = (datetime.fromisoformat(summary[key]) for key in ("start", "end"))
    first, last = (f"{moment:%A} {moment.day} {moment:%B %Y}, " for moment in (start, end))
    clock = "%H:%M:%S" if (end - start).total_seconds() < 600 else "%H:%M"
    return f"{first}{start:{clock}} to {last if last != first else ''}{end:{clock}}"


def _charts(summary: Summary) -> dict[str, Any]:
    if not (intervals := summary["intervals"]):
        return {"axis": None}
    missing = [each["missing"] > _NOTABLE_LOSS * summary["every"] for each in intervals]
    axis = time_axis([each["start"] for each in intervals], summary["every"], missing)

    def occupancy(periods: list[Summary]) -> Chart:
        keys = {"most": "peak_occupancy", "average": "mean_occupancy"}
        return bar_chart(axis, {name: [each[key] for each in periods] for name, key in keys.items()})

    def crossings(name: str) -> Chart:
        ways = {way: [each["lines"][name][way] for each in intervals] for way in WAYS}
        return bar_chart(axis, ways, below="out")

    busiest = max(range(len(intervals)), key=lambda n: intervals[n]["view"]["mean_occupancy"] or 0)
    return {
        "axis": axis,
        "busiest": axis.names[busiest],
        "in_view": occupancy([each["view"] for each in intervals]),
        "crossings": {name: crossings(name) for name in summary["lines"]},
        "occupancy": {
            name: occupancy([each["zones"][name] for each in intervals]) for name in summary["zones"]
        },
        "dwells": {name: _dwell_chart(zone["dwell_histogram"]) for name, zone in summary["zones"].items()},
    }


def _dwell_chart(histogram: list[Summary]) -> Chart:
    used = max((number for number, each in enumerate(histogram, 1) if each["visits"]), default=0)
    bins = histogram[: max(used, 4)]
    limits = [span(each["under"]) for each in bins]
    names = [f"{low} to {high}" for low, high in zip(["0", *limits], limits, strict=False)]
    if bins[-1]["under"] is None:
        names[-1] = f"over {limits[-2]}"
    stride = math.ceil(len(bins) / 6)
    ticks = [(100 * (n + 1) / len(bins), limits[n]) for n in range(0, len(bins), stride) if bins[n]["under"]]
    return bar_chart(Axis(names, ticks), {"visits": [each["visits"] for each in bins]})


def _coloured(heat: Array) -> Array:
    level = np.minimum(heat / np.percentile(heat[heat > heat.max() / 1000], _HEAT_CEILING), 1) ** 0.6
    colours = cv2.applyColorMap((60 + 190 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return np.dstack([colours, (210 * np.clip(level * 4 - 0.1, 0, 1)).astype(np.uint8)])


def _path(points: list[complex]) -> dict[str, str]:
    # Feet swing with every stride; a short average shows the way that was walked.
    smooth = [points[0], *np.convolve(points, np.ones(3) / 3, "valid"), points[-1]]
    way = points[-1] - points[0]
    sideways, upways = "right" if way.real > 0 else "left", "down" if way.imag > 0 else "up"
    heading = sideways if abs(way.real) > abs(way.imag) else upways
    return {"points": " ".join(f"{at.real:.1f},{at.imag:.1f}" for at in smooth), "heading": heading}


def _area(name: str, points: Points, size: tuple[int, int]) -> dict[str, Any]:
    return {
        "name": name,
        "points": " ".join(f"{x:g},{y:g}" for x, y in points),
        "label": _percent(min(points, key=lambda point: point[1]), size),
    }


def _line(name: str, points: Points, size: tuple[int, int]) -> dict[str, Any]:
    start, end = np.array(points[(len(points) - 1) // 2 :][:2])
    dx, dy = end - start
    inward = round(math.degrees(math.atan2(dx, -dy)))
    return _area(name, points, size) | {"arrow": _percent((start + end) / 2, size), "inward": inward}


def _percent(point: Any, size: tuple[int, int]) -> list[float]:
    return (100 * np.divide(point, size)).clip(0, 100).round(2).tolist()
