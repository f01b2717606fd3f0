"""Tracks from the formats with a row per person and frame: CSV and MOTChallenge."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from passerby import boxes, tables
from passerby.analytics.records import Record, Sighting
from passerby.boxes import Array
from passerby.errors import InputError
from passerby.scene import Scene
from passerby.scene.geometry import TYPICAL_ASPECT

LONGEST_QUIET = 50_000_000  # frames without a row: three weeks at 25 a second

_PERSON = ("id", "left", "top", "right", "bottom", *(f"{axis}{n}" for n in "1234" for axis in "xy"))
_PERSON += ("feet_x", "feet_y", "score")


def csv_records(path: Path) -> Iterator[Record]:
    return _with_quiet_frames(path, _csv_frames(path))


def _csv_frames(path):
    rows = tables.rows(path)
    header = next(rows, None)
    if header is None:
        return
    at = {name.lower(): i for i, name in enumerate(header.cells)}
    for _, group in groupby(rows, key=lambda row: row.cells[at["frame"]]):
        frame = list(group)
        first = frame[0]
        people = np.array(
            [[row.number(at[n], n) for n in _PERSON] for row in frame if len(row.cells) > at["id"]]
        )
        clock = first.cells[at["clock"]]
        yield Record(
            int(first.number(at["frame"], "frame")),
            first.number(at["time"], "time"),
            _sightings(people),
            datetime.fromisoformat(clock) if clock else None,
            first.number(at["gap"], "gap"),
        )


def mot_records(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    return _with_quiet_frames(path, _mot_frames(path, fps, scene))


def _mot_frames(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    for rows in _whole_frames(tables.mot_rows(path)):
        table = np.empty((len(rows), len(_PERSON)))
        table[:, 0], table[:, -1] = rows[:, 1], rows[:, 6]
        table[:, 1:3] = rows[:, 2:4] - 1
        table[:, 3:5] = table[:, 1:3] + rows[:, 4:6]
        people = _oriented(table[:, 1:5], scene)
        table[:, 5:13], table[:, 13:15] = boxes.corners(people).reshape(-1, 8), boxes.feet(people)
        sightings = _sightings(table)
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(rows[:, 0])) + 1).tolist(), len(rows)]):
            frame = int(rows[start, 0]) - 1
            yield Record(frame, frame / fps, sightings[start:end])


def _whole_frames(blocks: Iterable[Array]) -> Iterator[Array]:
    rows = np.concatenate([np.empty((0, 10)), *blocks])
    if len(rows):
        yield rows[np.argsort(rows[:, 0], kind="stable")]


def _oriented(xyxy: Array, scene: Scene | None) -> Array:
    """The inverse of `boxes.xyxy`, given which way is up."""
    centres, sizes = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
    up = scene.geometry.up_at(centres) if scene else np.tile((0.0, -1.0), (len(xyxy), 1))
    squares = sizes**2
    total, lean = squares.sum(axis=1), up[:, 1] ** 2 - up[:, 0] ** 2
    # Height² - width² shows in the box in proportion to `lean`. At 45° it does not, and a typical build stands in.
    typical, doubt = total * (1 - TYPICAL_ASPECT**2) / (1 + TYPICAL_ASPECT**2), 0.3 * (1 - lean**2)
    excess = ((squares[:, 1] - squares[:, 0]) * lean + typical * doubt) / (lean**2 + doubt)
    sides = np.sqrt(np.maximum(np.column_stack([total - excess, total + excess]) / 2, 0))
    return np.column_stack([centres, sides, up])


def _sightings(table: Array) -> list[Sighting]:
    """From rows of the `_PERSON` columns."""
    return [
        Sighting(int(id), (left, top, right, bottom), ((x1, y1), (x2, y2), (x3, y3), (x4, y4)), (x, y), score)
        for id, left, top, right, bottom, x1, y1, x2, y2, x3, y3, x4, y4, x, y, score in table.tolist()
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
