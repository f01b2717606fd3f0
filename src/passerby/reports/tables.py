"""The report's figures as tables that are narrow enough for paper."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from passerby.analytics.lengths import DAY
from passerby.analytics.overview import Figure, Measure, Overview
from passerby.reports.charts import whole_number
from passerby.reports.rendering import span
from passerby.reports.time_axis import length_name, period_name

MAX_CELLS = 50_000  # a browser takes seconds over more
_MAX_COLUMNS = 8
_NOTES = {"whole": "", "partial": "partly filmed", "missing": "no video", "closed": "closed"}


class Column(NamedTuple):
    head: str
    figures: list[Figure]
    text: Callable[[float], str] = whole_number


class Group(NamedTuple):
    """The columns of one line or zone."""

    head: str
    columns: list[Column]


def tables(overview: Overview, every: float, noun: str) -> dict[str, Any]:
    """A row for each period. Closed ones are left out, unless they are days."""
    starts = overview.starts(every)
    shapes = sum(
        2 * len(each.history.lines) + 3 * len(each.history.zones) for each in overview.cameras.values()
    )
    visitors = overview.visitors(every)
    rows = sum(each.state != "closed" for each in visitors)
    about = {"per": length_name(every), "rows": rows, "parts": []}
    if rows * (shapes + 2) > MAX_CELLS:
        return about
    groups = [Group("", [Column(noun.capitalize(), visitors)])]
    if len(overview.cameras) == 1:
        sections = [("", groups + _groups(overview, next(iter(overview.cameras)), every))]
    else:
        if len(measures := overview.measures()) > 1:
            groups += [
                Group("", [Column(n, overview.figures(n, each, every))]) for n, each in measures.items()
            ]
        sections = [("", groups), *((name, _groups(overview, name, every)) for name in overview.cameras)]
    parts = [(camera, part) for camera, section in sections for part in _parts(section)]
    names = [period_name(start, every, overview.by_clock) for start in starts]
    return about | {
        "parts": [
            {"camera": camera, "groups": part, "rows": list(_rows(names, part, every))}
            for camera, part in parts
        ]
    }


def _groups(overview: Overview, camera: str, every: float) -> list[Group]:
    def column(head: str, measure: Measure, text: Callable[[float], str] = whole_number) -> Column:
        return Column(head, overview.figures(camera, measure, every), text)

    def line(name: str) -> Group:
        inward = column("In", lambda tally: tally.crossings[name, "in"])
        return Group(name, [inward, column("Out", lambda tally: tally.crossings[name, "out"])])

    def zone(name: str) -> Group:
        visits = column("Visits", lambda tally: tally.zones[name].visits)
        typical = column("Typical stay", lambda tally: tally.zones[name].dwell_quantile(0.5), span)
        longest = column("Longest", lambda tally: tally.zones[name].dwell_max or None, span)
        return Group(name, [visits, typical, longest])

    history = overview.cameras[camera].history
    return [*map(line, history.lines), *map(zone, history.zones)]


def _parts(groups: list[Group]) -> list[list[Group]]:
    parts: list[list[Group]] = []
    for group in groups:
        if not parts or sum(len(each.columns) for each in (*parts[-1], group)) > _MAX_COLUMNS:
            parts.append([])
        parts[-1].append(group)
    return parts


def _rows(names: list[str], groups: list[Group], every: float) -> Iterator[tuple[str, str, list[list[str]]]]:
    """Each with its name, a note on its video, and each group's cells."""

    def cell(column: Column, row: int) -> str:
        return "\N{EN DASH}" if (value := column.figures[row].value) is None else column.text(value)

    for row, name in enumerate(names):
        if (state := groups[0].columns[0].figures[row].state) != "closed" or every >= DAY:
            yield name, _NOTES[state], [[cell(column, row) for column in group.columns] for group in groups]
