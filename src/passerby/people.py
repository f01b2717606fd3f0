"""The result type, which passes between all the stages."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from passerby.errors import optional_library
from passerby.geometry.boxes import Array

if TYPE_CHECKING:
    import supervision

    from passerby.scene.floor import Floor

FRAME_COLUMNS = ("frame", "time", "clock", "gap")
_CORNER_COLUMNS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
PERSON_COLUMNS = ("id", "left", "top", "right", "bottom", *_CORNER_COLUMNS, "feet_x", "feet_y", "score")
SHIFT_COLUMNS = ("shift_x", "shift_y")
POSITION_COLUMNS = ("position_x", "position_y")
BLIND_CAUSES = {
    "dark": "The picture is too dark.",
    "blank": "The camera is covered, or has no signal.",
    "frozen": "The picture is frozen.",
    "moved": "The camera shows another view than its scene's.",
}
MIN_WALKING_SPEED = 0.5  # metres a second; anyone slower stands or shuffles
_MAX_IDS_SHOWN = 8


@dataclass(frozen=True, slots=True, eq=False, repr=False)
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
        size: The picture's width and height. None for saved tracks that do not say.
        shift: How far the view has moved from the scene's, in pixels. Boxes stay in the video's own pixels,
            so a shape that was drawn on the scene lies at shape + shift.
        blind: Why the frame shows nothing usable: "dark", "blank" (covered, or a "no signal" card), "frozen"
            or "moved" (another view). Nobody is in it, and its `gap` is the time since the frame before.
        positions: (n, 2) where each person stands on the floor, in metres; NaN for anyone near the horizon.
            None if metres are not known.
        floor: The map that gave those. Of saved tracks, only JSON Lines keep it.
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
    size: tuple[int, int] | None = None
    shift: tuple[float, float] = (0.0, 0.0)
    blind: str | None = None
    positions: Array | None = None
    floor: "Floor | None" = None

    def __post_init__(self) -> None:
        for array in (self.ids, self.xyxy, self.corners, self.feet, self.scores):
            array.setflags(write=False)
        if self.positions is not None:
            self.positions.setflags(write=False)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        ids = ", ".join(map(str, self.ids[:_MAX_IDS_SHOWN])) + ", ..." * (len(self) > _MAX_IDS_SHOWN)
        return f"<People: {len(self)} in frame {self.frame} at {self.time:.2f} s, ids [{ids}]>"

    def columns(self, *, positions: bool = False) -> Array:
        """One row per person, holding the 16 `PERSON_COLUMNS` and, if asked, the `POSITION_COLUMNS`."""
        table = np.empty((len(self), len(PERSON_COLUMNS) + positions * len(POSITION_COLUMNS)))
        if positions:
            table[:, 16:] = np.nan if self.positions is None else self.positions
        table[:, 0], table[:, 1:5], table[:, 5:13] = self.ids, self.xyxy, self.corners.reshape(-1, 8)
        table[:, 13:15], table[:, 15] = self.feet, self.scores
        return table

    def to_supervision(self) -> "supervision.Detections":
        """Needs `supervision`. The oriented boxes are under `data["xyxyxyxy"]`, and the feet under "feet"."""
        return optional_library("supervision").Detections(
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
