"""CSV: a row for each person and frame."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np

from passerby.analytics.records import LATEST_TIME, Record
from passerby.formats import tables
from passerby.formats.appending import Moment
from passerby.formats.rows import BLOCK, check_ids, equal_runs, sightings, with_quiet_frames
from passerby.formats.text import TextWriter, clock_text, parse_clock, person_values, rounded
from passerby.geometry.boxes import Array
from passerby.people import FRAME_COLUMNS, PERSON_COLUMNS, People

_FEW = 8  # rows that are parsed one by one


class CsvWriter(TextWriter):
    """One row per person and frame, numbered as in JSON Lines. A gap gets a row even with nobody there."""

    HEADER = ",".join(FRAME_COLUMNS + PERSON_COLUMNS).encode() + b"\n"
    ID = re.compile(rb"\n\d+,[^,]*,[^,]*,[^,]*,(\d+),")

    def lines(self, people: People) -> str:
        if not (len(people) or people.gap):
            return ""
        when = f"{people.frame},{rounded(people.time)},{clock_text(people)},{rounded(people.gap)}"
        if not len(people):
            return when + "," * 16 + "\n"
        return f"{when},%d,{'%.2f,' * 14}%.3f\n" * len(people) % person_values(people)

    @staticmethod
    def moment(line: str) -> Moment:
        frame, time, clock, *_ = line.split(",")
        return Moment(int(frame), float(time), parse_clock(clock))


def read_records(path: Path) -> Iterator[Record]:
    return with_quiet_frames(path, _csv_frames(path))


def _csv_frames(path: Path) -> Iterator[Record]:
    delimiter, lines = tables.table(path)
    top = next(lines, None)
    if top is None:
        return
    header = tables.Row(str(path), top[0], tables.split(top[1].lower(), delimiter), delimiter)
    if missing := [name for name in (*FRAME_COLUMNS, *PERSON_COLUMNS) if name not in header.cells]:
        raise header.error(
            f"there is no column named {missing[0]!r}. This should be a .csv that `track` wrote; "
            "name MOTChallenge rows .txt."
        )
    record, clock_column = None, header.cells.index("clock")
    while block := list(islice(lines, BLOCK)):
        values = _csv_values(block, header)
        check_ids(values[:, 3], [number for number, _ in block], header)
        for start, end in equal_runs(values[:, :2]):
            frame, time, gap = values[start, :3].tolist()
            if record is None or (frame, time) != (record.frame, record.time):
                if record and frame <= record.frame:
                    raise _row(block[start], header).error("the rows are out of order. Sort them by frame.")
                if not (0 <= time <= LATEST_TIME and 0 <= gap <= LATEST_TIME):
                    raise _row(block[start], header).error("time and gap should be seconds of the video.")
                if record:
                    yield record
                record = Record(int(frame), time, [], _clock(block[start], clock_column, header), gap)
            record.people += sightings(values[start:end, 3:])
            if len({each.id for each in record.people}) < len(record.people):
                raise _row(block[start], header).error(f"frame {record.frame} has an id twice.")
    if record:
        yield record


def _csv_values(block: list[tuple[int, str]], header: tables.Row) -> Array:
    """(n, 19): frame, time, gap and the `PERSON_COLUMNS`, with a NaN id in a row that only marks a gap."""
    names = ("frame", "time", "gap", *PERSON_COLUMNS)
    columns = [header.cells.index(name) for name in names]
    texts = [text for _, text in block]
    with suppress(ValueError):
        values = np.loadtxt(texts, delimiter=header.delimiter, usecols=columns, comments=None, ndmin=2)
        if (np.abs(values) < tables.MAX_NUMBER).all():
            return values
    if len(block) > _FEW:  # halving keeps one odd row from slowing thousands
        half = len(block) // 2
        return np.concatenate([_csv_values(block[:half], header), _csv_values(block[half:], header)])
    values = np.full((len(block), len(names)), np.nan)
    for index, line in enumerate(block):
        row = _row(line, header)
        filled = len(names) if any(map("".join, (row.cells[at : at + 1] for at in columns[3:]))) else 3
        values[index, :filled] = [*map(row.number, columns[:filled], names)]
    return values


def _row(line: tuple[int, str], header: tables.Row) -> tables.Row:
    return header._replace(line=line[0], cells=tables.split(line[1], header.delimiter))


def _clock(line: tuple[int, str], column: int, header: tables.Row) -> datetime | None:
    cells = line[1].split(header.delimiter) if '"' not in line[1] else _row(line, header).cells
    text = "".join(cells[column : column + 1]).strip()
    try:
        return datetime.fromisoformat(text) if text else None
    except ValueError:
        raise _row(line, header).error(
            f"clock should look like 2026-03-14T09:30:00+01:00, not {text[:40]!r}."
        ) from None


def is_tracks_table(path: str | PathLike[str]) -> bool:
    header = next(tables.rows(path), None)
    return header is not None and "right" in map(str.lower, header.cells)
