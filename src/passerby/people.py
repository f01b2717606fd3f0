"""The result type."""

from dataclasses import dataclass
from datetime import datetime

from passerby.boxes import Array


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
