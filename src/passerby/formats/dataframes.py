"""Tracks as a pandas table."""

from typing import TYPE_CHECKING

import msgspec
import numpy as np

from passerby.errors import optional_library
from passerby.formats.csv import Gap
from passerby.formats.text import clock_text
from passerby.formats.track_files import AnyTracks, read_tracks
from passerby.people import FRAME_COLUMNS, PERSON_COLUMNS, POSITION_COLUMNS, SHIFT_COLUMNS

if TYPE_CHECKING:
    import pandas


def to_pandas(tracks: AnyTracks, fps: float | None = None) -> "pandas.DataFrame":
    """Needs `pandas`. One row per person and frame, with the CSV's columns but `blind`; `clock` is in UTC.

    Takes what `read_tracks` does. What has no row is kept in the table's `attrs`, for `count`: the picture's
    "size", the "floor" if there are metres, and the "gaps" after which nobody was in view.
    """
    pandas = optional_library("pandas")
    moments, counts, values, size = [], [], bytearray(), None
    floor, placed = None, False
    gaps: list[Gap] = []
    for people in read_tracks(tracks, fps):
        size, floor, placed = people.size, people.floor, placed or people.positions is not None
        if len(people):
            moments.append((people.frame, people.time, people.clock, people.gap, *people.shift))
            counts.append(len(people))
            values += people.columns(positions=True).data
        elif people.gap:
            _note(gaps, Gap(people.frame, people.time, clock_text(people), people.gap, people.blind))
    when = pandas.DataFrame(moments, columns=FRAME_COLUMNS + SHIFT_COLUMNS)
    when["clock"] = pandas.to_datetime(when["clock"], utc=True)
    names = PERSON_COLUMNS + POSITION_COLUMNS
    who = pandas.DataFrame(np.frombuffer(values).reshape(-1, len(names)), columns=names)
    table = when.loc[when.index.repeat(counts)].reset_index(drop=True).join(who)
    table = table[[*FRAME_COLUMNS, *PERSON_COLUMNS, *SHIFT_COLUMNS, *POSITION_COLUMNS * placed]]
    table.attrs = {"size": size, "gaps": list(map(tuple, gaps))}
    if floor:
        table.attrs["floor"] = msgspec.to_builtins(floor)
    return table.astype({"frame": int, "id": int} | dict.fromkeys(("time", "gap", *SHIFT_COLUMNS), float))


def _note(gaps: list[Gap], gap: Gap) -> None:
    """Keeps only the ends of a blind stretch: pandas copies `attrs` in every operation."""
    if (
        gap.blind
        and [each.blind for each in gaps[-2:]] == [gap.blind] * 2
        and gaps[-1].frame == gap.frame - 1
    ):
        gaps.pop()
    gaps.append(gap)
