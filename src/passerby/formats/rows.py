"""What the formats with a row for each person and frame share: CSV and MOTChallenge."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from passerby.analytics.records import Record, Sighting
from passerby.errors import InputError
from passerby.geometry.boxes import Array

MAX_QUIET_FRAMES = 50_000_000  # frames without a row: three weeks at 25 a second
BLOCK = 10_000  # rows parsed at once


def equal_runs(keys: Array) -> Iterator[tuple[int, int]]:
    """The start and end of each run of equal rows."""
    return pairwise([0, *(np.flatnonzero((keys[1:] != keys[:-1]).any(axis=1)) + 1).tolist(), len(keys)])


def check_ids(ids: Array, lines: ArrayLike, name: str) -> None:
    if (wrong := (ids < 0) | (ids % 1 > 0)).any():
        problem = f"{ids[wrong][0]:g} is not a track's id. Detections without ids cannot be counted."
        raise InputError(f"{name}, line {np.take(lines, wrong.argmax()):.0f}: {problem}")


def sightings(table: Array) -> list[Sighting]:
    """From rows of the `PERSON_COLUMNS`. A whole block's at once would keep the garbage collector busy."""
    return [
        Sighting(int(id), (left, top, right, bottom), ((x1, y1), (x2, y2), (x3, y3), (x4, y4)), (x, y), score)
        for id, left, top, right, bottom, x1, y1, x2, y2, x3, y3, x4, y4, x, y, score in table.tolist()
        if id >= 0
    ]


def with_quiet_frames(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """Puts back the frames that have no row because nobody was in them, evenly spaced."""
    last = None
    for record in records:
        if last and (steps := record.frame - last.frame) > 1:
            if steps > MAX_QUIET_FRAMES:
                raise InputError(f"{name} jumps over {MAX_QUIET_FRAMES:,} frames after frame {last.frame}.")
            blind = last.blind and record.blind  # a data frame keeps only the ends of such a stretch
            step = max(record.time - record.gap - last.time, 0) / (steps - bool(blind))
            gap = step if blind else 0.0
            for number in range(1, steps):
                clock = last.clock and last.clock + timedelta(seconds=number * step)
                yield Record(last.frame + number, last.time + number * step, [], clock, gap, blind=blind)
        yield record
        last = record
