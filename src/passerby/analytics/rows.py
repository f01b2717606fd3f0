"""Tracks from the formats with a row per person and frame: CSV and MOTChallenge."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from passerby import boxes, tables
from passerby.analytics.records import LATEST_TIME, Record, Sighting
from passerby.boxes import Array
from passerby.ellipses import oriented
from passerby.errors import InputError
from passerby.people import FRAME_COLUMNS, PERSON_COLUMNS
from passerby.scene import Scene

LONGEST_QUIET = 50_000_000  # frames without a row: three weeks at 25 a second

_BLOCK, _FEW = 5000, 8  # rows parsed at once, and one by one


def csv_records(path: Path) -> Iterator[Record]:
    return _with_quiet_frames(path, _csv_frames(path))


def mot_records(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    return _with_quiet_frames(path, _mot_frames(path, fps, scene))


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
    while block := list(islice(lines, _BLOCK)):
        values = _csv_values(block, header)
        _check_ids(values[:, 3], [number for number, _ in block], header)
        for start, end in _runs(values[:, :2]):
            frame, time, gap = values[start, :3].tolist()
            if record is None or (frame, time) != (record.frame, record.time):
                if record and frame <= record.frame:
                    raise _row(block[start], header).error("the rows are out of order. Sort them by frame.")
                if not (0 <= time <= LATEST_TIME and 0 <= gap <= LATEST_TIME):
                    raise _row(block[start], header).error("time and gap should be seconds of the video.")
                if record:
                    yield record
                record = Record(int(frame), time, [], _clock(block[start], clock_column, header), gap)
            record.people += _sightings(values[start:end, 3:])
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
        if (np.abs(values) < tables.LARGEST_NUMBER).all():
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


def _mot_frames(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    for rows in _whole_frames(path):
        _check_ids(rows[:, 1], rows[:, -1], tables.Row(str(path), 0, []))
        by_id = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
        if (twice := (by_id[1:, :2] == by_id[:-1, :2]).all(axis=1)).any():
            frame, person, *_, line = by_id[twice.argmax() + 1].astype(int).tolist()
            raise InputError(f"{path}, line {line}: frame {frame} has id {person} twice.")
        table = np.empty((len(rows), len(PERSON_COLUMNS)))
        table[:, 0], table[:, -1] = rows[:, 1], rows[:, 6]
        table[:, 1:3] = rows[:, 2:4] - 1
        table[:, 3:5] = table[:, 1:3] + rows[:, 4:6]
        centres = (table[:, 1:3] + table[:, 3:5]) / 2
        up = scene.geometry.up_at(centres) if scene else np.tile((0.0, -1.0), (len(rows), 1))
        people = oriented(table[:, 1:5], up)
        table[:, 5:13], table[:, 13:15] = boxes.corners(people).reshape(-1, 8), boxes.feet(people)
        frames = (rows[:, 0] - 1).astype(int).tolist()
        for start, end in _runs(rows[:, :1]):
            yield Record(frames[start], frames[start] / fps, _sightings(table[start:end]))


def _whole_frames(path: Path) -> Iterator[Array]:
    """Blocks of rows in frame order, with no frame split between two."""
    held = np.empty((0, 10))
    for block in tables.mot_rows(path) if _is_in_order(path) else _sorted_blocks(path):
        rows = np.concatenate([held, block])
        cut = np.searchsorted(rows[:, 0], rows[-1, 0])
        if cut:
            yield rows[:cut]
        held = rows[cut:]
    if len(held):
        yield held


def _is_in_order(path: Path) -> bool:
    last = 0.0
    for block in tables.mot_rows(path):
        if (np.diff(block[:, 0], prepend=last) < 0).any():
            return False
        last = block[-1, 0]
    return True


def _sorted_blocks(path: Path) -> list[Array]:
    """Label files often go by id. Only these are held in memory."""
    rows = np.concatenate(list(tables.mot_rows(path)))
    return np.array_split(rows[np.argsort(rows[:, 0], kind="stable")], len(rows) // _BLOCK + 1)


def _runs(keys: Array) -> Iterator[tuple[int, int]]:
    """The start and end of each run of equal rows."""
    return pairwise([0, *(np.flatnonzero((keys[1:] != keys[:-1]).any(axis=1)) + 1).tolist(), len(keys)])


def _check_ids(ids: Array, lines: ArrayLike, place: tables.Row) -> None:
    if (wrong := (ids < 0) | (ids % 1 > 0)).any():
        raise place._replace(line=int(np.take(lines, wrong.argmax()))).error(
            f"{ids[wrong][0]:g} is not a track's id. Detections without ids cannot be counted."
        )


def _sightings(table: Array) -> list[Sighting]:
    """From rows of the `PERSON_COLUMNS`. A whole block's at once would keep the garbage collector busy."""
    return [
        Sighting(int(id), (left, top, right, bottom), ((x1, y1), (x2, y2), (x3, y3), (x4, y4)), (x, y), score)
        for id, left, top, right, bottom, x1, y1, x2, y2, x3, y3, x4, y4, x, y, score in table.tolist()
        if id >= 0
    ]


def _with_quiet_frames(path: Path, records: Iterable[Record]) -> Iterator[Record]:
    """Puts back the frames that have no row because nobody was in them, evenly spaced."""
    last = None
    for record in records:
        if last and (steps := record.frame - last.frame) > 1:
            if steps > LONGEST_QUIET:
                raise InputError(
                    f"{path} jumps by more than {LONGEST_QUIET:,} frames after frame {last.frame}."
                )
            step = max(record.time - record.gap - last.time, 0) / steps
            for number in range(1, steps):
                clock = last.clock and last.clock + timedelta(seconds=number * step)
                yield Record(last.frame + number, last.time + number * step, [], clock)
        yield record
        last = record
