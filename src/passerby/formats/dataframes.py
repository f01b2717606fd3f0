"""Tracks as a pandas table."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from passerby.errors import optional_library
from passerby.files import PathName
from passerby.formats.track_files import read_tracks
from passerby.people import FRAME_COLUMNS, PERSON_COLUMNS, People

if TYPE_CHECKING:
    import pandas


def to_pandas(tracks: PathName | Iterable[People], fps: float | None = None) -> "pandas.DataFrame":
    """Needs `pandas`. One row per person and frame, with the columns of the CSV output; `clock` is in UTC.

    Args:
        tracks: What `track` or `read_tracks` yields, or a path for `read_tracks`.
        fps: The frame rate of a file of MOTChallenge rows.
    """
    pandas = optional_library("pandas")
    if isinstance(tracks, str | PathLike):
        tracks = read_tracks(tracks, fps)
    moments, counts, values = [], [], bytearray()
    for people in filter(len, tracks):
        moments.append((people.frame, people.time, people.clock, people.gap))
        counts.append(len(people))
        values += people.columns().data
    when = pandas.DataFrame(moments, columns=FRAME_COLUMNS).astype(
        {"frame": int, "time": float, "gap": float}
    )
    when["clock"] = pandas.to_datetime(when["clock"], utc=True)
    who = pandas.DataFrame(np.frombuffer(values).reshape(-1, len(PERSON_COLUMNS)), columns=PERSON_COLUMNS)
    return when.loc[when.index.repeat(counts)].reset_index(drop=True).join(who.astype({"id": int}))
