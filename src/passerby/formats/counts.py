"""`counts.json`, `counts.csv`, and the list of crossings and visits behind them."""

import codecs
import csv
import io
import json
from collections.abc import Iterable
from datetime import datetime
from typing import BinaryIO

from passerby.analytics import Event, Summary

_CSV_COLUMNS = (
    *("period", "start", "end", "seconds", "missing", "kind", "name", "in", "out", "visits"),
    *("mean_occupancy", "peak_occupancy", "mean_dwell", "median_dwell", "max_dwell"),
)
_EVENT_COLUMNS = ("kind", "name", "id", "time", "clock", "direction", "dwell")


def counts_json(summary: Summary) -> str:
    return json.dumps(summary, indent=2, ensure_ascii=False) + "\n"


def counts_csv(summary: Summary) -> str:
    """One row for the view, each line and each zone: for each interval, and then for the total."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for period in (*summary.get("intervals", ()), summary):
        common = {**period, "period": "total" if period is summary else "interval"}
        writer.writerow({**common, "kind": "view", **period["view"]})
        for kind in ("line", "zone"):
            for name, figures in period[f"{kind}s"].items():
                writer.writerow({**common, "kind": kind, "name": _as_text(name), **figures})
    return text.getvalue()


class EventsCsv:
    """A row for each crossing, and for each visit with the time at which it began."""

    def __init__(self, file: BinaryIO) -> None:
        self._writer = csv.writer(codecs.getwriter("utf-8")(file), lineterminator="\n")
        self._writer.writerow(_EVENT_COLUMNS)
        self._entered: dict[tuple[str, int], tuple[float, datetime | None]] = {}

    def write(self, events: Iterable[Event]) -> None:
        for event in events:
            kind, (time, clock) = "crossing", (event.time, event.clock)
            if event.kind == "enter":
                self._entered[event.name, event.id] = time, clock
                continue
            if event.kind == "leave":
                kind, (time, clock) = "visit", self._entered.pop((event.name, event.id))
            when = round(time, 3), clock and clock.isoformat(timespec="milliseconds")
            self._writer.writerow((kind, _as_text(event.name), event.id, *when, event.direction, event.dwell))


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
