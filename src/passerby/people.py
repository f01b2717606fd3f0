"""The result type, and its conversions for other libraries."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from passerby.boxes import Array
from passerby.errors import MissingExtraError

if TYPE_CHECKING:
    import pandas
    import supervision

JSON_LINES_VERSION = 1
FRAME_COLUMNS = ("frame", "time", "clock", "gap")
_CORNER_COLUMNS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
PERSON_COLUMNS = ("id", "left", "top", "right", "bottom", *_CORNER_COLUMNS, "feet_x", "feet_y", "score")


@dataclass(frozen=True, slots=True, eq=False)
class People:
    """Everyone in one frame, as parallel read-only arrays. Pixels count from 0.

    Attributes:
        frame: The frame's number, from 0.
        time: Seconds from the start.
        ids: (n,) integers from 1. An id is never given twice in one run.
        xyxy: (n, 4) left, top, right and bottom of the tight upright box. It may reach outside the picture.
        corners: (n, 4, 2) the oriented box, clockwise from the left of the head.
        feet: (n, 2) where each person stands.
        scores: (n,) confidence from 0 to 1.
        clock: The time of day, when known.
        gap: Seconds of video lost just before this frame.
    """

    frame: int
    time: float
    ids: Array
    xyxy: Array
    corners: Array
    feet: Array
    scores: Array
    clock: datetime | None = None
    gap: float = 0.0

    def __post_init__(self) -> None:
        for array in (self.ids, self.xyxy, self.corners, self.feet, self.scores):
            array.setflags(write=False)

    def __len__(self) -> int:
        return len(self.ids)

    def columns(self) -> Array:
        """(n, 16): one row per person, holding `PERSON_COLUMNS`."""
        table = np.empty((len(self), len(PERSON_COLUMNS)))
        table[:, 0], table[:, 1:5], table[:, 5:13] = self.ids, self.xyxy, self.corners.reshape(-1, 8)
        table[:, 13:15], table[:, 15] = self.feet, self.scores
        return table

    def to_supervision(self) -> "supervision.Detections":
        """Needs `supervision`. The oriented boxes are under `data["xyxyxyxy"]`, and the feet under "feet"."""
        return _optional("supervision").Detections(
            xyxy=self.xyxy.astype(np.float32),
            confidence=self.scores.astype(np.float32),
            class_id=np.zeros(len(self), int),
            tracker_id=self.ids.astype(int),
            data={
                "xyxyxyxy": self.corners.astype(np.float32),
                "feet": self.feet.astype(np.float32),
                "class_name": np.full(len(self), "person"),
            },
        )


def to_pandas(tracks: Iterable[People]) -> "pandas.DataFrame":
    """Needs `pandas`. One row per person and frame, with the columns of the CSV output; `clock` is in UTC."""
    pandas = _optional("pandas")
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


def _optional(library: str) -> ModuleType:
    if find_spec(library) is None:
        raise MissingExtraError(f"This needs {library}. Run: pip install {library}")
    return import_module(library)
