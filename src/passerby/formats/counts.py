"""`counts.json`, `counts.csv`, and the list of crossings and visits behind them."""

import codecs
import csv
import io
import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import BinaryIO

from passerby.analytics import Event, Summary
from passerby.analytics.lengths import DAY
from passerby.analytics.selection import WEEKDAYS, Selection
from passerby.analytics.summary import VERSION

_CSV_COLUMNS = (
    *("camera", "date", "weekday", "hour", "time", "kind", "name", "in", "out", "visits", "tracks"),
    *("mean_occupancy", "peak_occupancy", "mean_dwell", "median_dwell", "max_dwell"),
    *("start", "end", "seconds", "missing"),
    *("median_speed", "area", "mean_density", "peak_density"),
)
_EVENT_COLUMNS = ("camera", "kind", "name", "id", "time", "clock", "direction", "dwell")


def counts_json(summaries: Mapping[str, Summary]) -> str:
    """One camera's summary as it is, and several under their names."""
    document = (
        {"version": VERSION, "cameras": summaries} if len(summaries) > 1 else next(iter(summaries.values()))
    )
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def counts_csv(summaries: Mapping[str, Summary]) -> str:
    """A row for each camera, interval and shape. No row is a sum of others, so columns can be added up."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for camera, summary in summaries.items():
        for period in summary.get("intervals", [summary]):
            common = {
                **period,
                "camera": _as_text(camera),
                **_calendar(period["start"], summary.get("every")),
            }
            view = period["view"]  # its count has a column of its own, or it would add to the zones' visits
            writer.writerow({**common, "kind": "view", **view, "tracks": view["visits"], "visits": None})
            for kind in ("line", "zone"):
                for name, figures in period[f"{kind}s"].items():
                    writer.writerow({**common, "kind": kind, "name": _as_text(name), **figures})
        for change in summary.get("changes", ()):
            what = _as_text(f"{change['name'] or 'view'} {change['change']}")
            when = {"start": change["time"], **_calendar(change["time"], 1)}
            writer.writerow({"camera": _as_text(camera), "kind": "change", "name": what, **when})
    # Without the mark, Excel takes a file to be in the computer's old code page.
    return "\N{BYTE ORDER MARK}" * (not text.getvalue().isascii()) + text.getvalue()


def _calendar(start: str | float | None, every: float | None) -> dict[str, object]:
    if not (every and isinstance(start, str)):
        return {}
    at = datetime.fromisoformat(start)
    columns: dict[str, object] = {"date": at.date()}
    if every <= DAY:
        columns["weekday"] = WEEKDAYS[at.weekday()]
    if every < DAY:
        columns |= {"hour": at.hour, "time": at.time()}
    return columns


class EventsCsv:
    """A row for each crossing and visit in the selected time. A visit has the time at which it began."""

    def __init__(self, file: BinaryIO, selection: Selection) -> None:
        self._selection = selection
        self._writer = csv.writer(codecs.getwriter("utf-8")(file), lineterminator="\n")
        self._writer.writerow(_EVENT_COLUMNS)
        self._entered: dict[tuple[str, int], tuple[float, datetime | None]] = {}

    def write(self, camera: str, events: Iterable[Event]) -> None:
        for event in events:
            kind, (time, clock) = "crossing", (event.time, event.clock)
            if event.kind == "enter":
                self._entered[event.name, event.id] = time, clock
                continue
            if event.kind == "leave":
                kind, (time, clock) = "visit", self._entered.pop((event.name, event.id))
            if self._selection.covers(clock):
                what = _as_text(camera), kind, _as_text(event.name), event.id
                when = round(time, 3), clock and clock.isoformat(timespec="milliseconds")
                self._writer.writerow((*what, *when, event.direction, event.dwell))


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
