"""Past counts, for any dates and cameras: as the report, as CSV and as JSON."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from time import time
from typing import Any, NamedTuple

from flask import Blueprint, Response, request

from passerby.analytics import Summary
from passerby.analytics.history import History
from passerby.analytics.intervals import Interval
from passerby.analytics.lengths import DAY, HOUR, midnight, parse_every, to_datetime
from passerby.analytics.selection import Selection, days_before
from passerby.analytics.summary import VERSION, summarise
from passerby.errors import InputError
from passerby.formats.counts import counts_csv
from passerby.formats.database import QUARTER
from passerby.formats.stored_counts import can_give, extent_of, folder_of, notes_on, read_counts
from passerby.live.site import Camera
from passerby.live.web import camera_or_404, supervisor
from passerby.live.web.pages import page
from passerby.reports import counts
from passerby.reports.rendering import render

routes = Blueprint("history", __name__)

# Intervals of all cameras together. A page is to take under a second, and a download little memory.
PAGE_INTERVALS, REPORT_INTERVALS, MAX_INTERVALS = 4000, 20_000, 40_000
_TABLE_COST = 5  # a camera's day in a table takes as long as so many intervals
_CSV_DAYS = 31  # at a time
_MARK = "\N{BYTE ORDER MARK}"


class _Query(NamedTuple):
    """`first` and `last` are cut to the days of which there can be counts."""

    cameras: list[Camera]
    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1


@routes.get("/history")
def history() -> str:
    query, today = _query(usual_days=7), date.today()
    month = today.replace(day=1)
    ranges = {
        "Today": (today, today),
        "7 days": (today - timedelta(6), today),
        "This month": (month, today),
        "Last month": ((month - timedelta(1)).replace(day=1), month - timedelta(1)),
        "This year": (month.replace(month=1), today),
    }
    chosen = request.args.getlist("camera")
    return _report(
        query, PAGE_INTERVALS, partial(_within_the_site, query=query, chosen=chosen, ranges=ranges)
    )


@routes.get("/history/report.html")
def report() -> Response:
    query = _query()
    return _download(_report(query, REPORT_INTERVALS, render), query, "html", "text/html")


@routes.get("/history/counts.csv")
def table() -> Response:
    query, every, now = _query(), _every() or HOUR, time()
    step = _CSV_DAYS if DAY % every == 0 and every < DAY else query.days
    starts = [query.first + timedelta(days) for days in range(0, query.days, step)]
    parts = [query._replace(first=day, last=min(day + timedelta(step - 1), query.last)) for day in starts]
    _check_size(step * DAY / every)

    def rows() -> Iterator[str]:
        yield _MARK + counts_csv({})
        for camera in query.cameras:
            for part in parts:
                if summary := _summary(camera, part, every, now):
                    yield counts_csv({camera.name: summary}).partition("\n")[2]

    return _download(rows(), query, "csv", "text/csv")


@routes.get("/api/v1/counts")
def figures() -> dict[str, Any]:
    query, every, now = _query(), _every(), time()
    _check_size(len(query.cameras) * query.days * DAY / min(every or DAY, DAY))
    return {
        "version": VERSION,
        "cameras": {each.name: _summary(each, query, every, now) for each in query.cameras},
    }


def _query(usual_days: int = 1) -> _Query:
    names, today = dict.fromkeys(request.args.getlist("camera")), date.today()
    cameras = list(map(camera_or_404, names) if names else supervisor().site.cameras)
    cameras = [each for each in cameras if folder_of(each.folder)]
    asked = Selection.parse(request.args.get("from") or None, request.args.get("to") or None, None, False)
    last = asked.last or max(today, asked.first or today)
    first = asked.first or last - timedelta(usual_days - 1)
    spans = filter(None, (extent_of(each.folder).whole for each in cameras))
    earliest = min((to_datetime(sum(span[0])).date() for span in spans), default=today)
    if first <= today and earliest <= last:
        first, last = max(first, min(earliest, today)), min(last, today)
    return _Query(cameras, first, last)


def _every() -> float | None:
    every = parse_every(given) if (given := request.args.get("every")) else None
    if every and not can_give(every):
        raise InputError("Counts are kept by the quarter of an hour. Choose 15min, or a multiple of it.")
    return every


def _check_size(intervals: float) -> None:
    if intervals > MAX_INTERVALS:
        raise InputError(
            f"That is over {MAX_INTERVALS:,} intervals. Choose fewer dates or cameras, or the CSV."
        )


def _summary(camera: Camera, query: _Query, every: float | None, now: float) -> Summary | None:
    """None if the camera had not yet begun: zeros would say that nobody came."""
    stored = read_counts(camera.folder, every or DAY, (query.first, query.last), now=now, rough=True)
    return stored.annotate(summarise(stored.history.per(every))) if stored.history.intervals else None


def _report(query: _Query, budget: int, renderer: Callable[..., str]) -> str:
    """By the hour, with the period before and with tables, as far as a `budget` of intervals allows."""
    cameras, now = len(query.cameras), time()
    _check_size(cameras * query.days)
    before = days_before(query.first, query.last)[0] if query.days > 1 else query.first
    with_before = cameras * ((query.last - before).days + 1)
    days = before if with_before <= budget else query.first, query.last
    hourly = query.days == 1 or 24 * with_before <= budget
    hourly &= not any(extent_of(each.folder).inherits((query.first, query.last)) for each in query.cameras)
    every = DAY if not hourly else QUARTER if query.days == cameras == 1 else HOUR
    stored = {each.name: read_counts(each.folder, every, days, now=now, rough=True) for each in query.cameras}
    doors = {door for each in supervisor().site.buildings for door, way in each.doors.items() if way == "in"}
    lines = {
        (name, line) for name, each in stored.items() if each.history.intervals for line in each.history.lines
    }
    return counts.page(
        {name: counts.Camera(_to_midnight(each.history, now)) for name, each in stored.items()},
        Selection(query.first, query.last),
        title=", ".join(stored) if cameras <= 3 else f"{cameras} cameras",
        entrances=["/".join(door) for door in doors & lines],
        notes=notes_on(stored),
        with_tables=_TABLE_COST * cameras * query.days <= budget,
        render=renderer,
    )


def _to_midnight(history: History, now: float) -> History:
    """The rest of today gets intervals that hold nothing. Left out, it would be taken for missing."""
    if not history.intervals or history.days[1] != date.fromtimestamp(now):
        return history
    intervals, end = list(history.intervals), midnight(history.days[1]) + DAY
    while (last := intervals[-1]).end + last.end_offset < end:
        intervals.append(
            Interval(last.end, last.end_offset, last.end + (history.every or DAY), last.end_offset)
        )
    return replace(history, intervals=intervals, last=(last.end, last.end_offset))


def _within_the_site(_template: str, **values: Any) -> str:
    return page("history.html", site=supervisor().site, **values)


def _download(content: str | Iterator[str], query: _Query, ending: str, kind: str) -> Response:
    disposition = f"attachment; filename=counts-{query.first}-to-{query.last}.{ending}"
    return Response(content, mimetype=kind, headers={"Content-Disposition": disposition})
