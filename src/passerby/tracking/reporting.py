"""From boxes in the scene to the `People` of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, Array
from passerby.geometry.polygons import Polygons, inside
from passerby.people import People
from passerby.scene.geometry import Geometry


@dataclass(slots=True)
class Moment:
    """All that is kept of a frame; the picture is not.

    Attributes:
        step: Seconds since the frame before.
        shift: As for `Picture`, in the scene's pixels.
    """

    number: int
    time: float
    clock: datetime | None
    gap: float
    step: float
    size: tuple[int, int]
    shift: Array
    blind: str | None


class Reporter:
    """Attributes:
    ignored: The areas in which nobody is reported, in the scene's pixels.
    """

    def __init__(self, geometry: Geometry, video_size: tuple[int, int], ignore: Polygons) -> None:
        self._geometry, self._zoom = geometry, np.divide(video_size, geometry.size)
        self.ignored = ignore.fitted(video_size).fitted(geometry.size)

    def people(
        self, moments: Sequence[Moment], numbers: Array, ids: Array, boxes: Array, scores: Array
    ) -> list[People]:
        """One `People` for each of `moments`. Each row belongs to the one that its rising `numbers` names."""
        feet = self._geometry.feet_of(boxes)
        if self.ignored or any(moment.blind for moment in moments):
            shown = np.array([not moment.blind for moment in moments])[numbers]
            for polygon in self.ignored:  # predicted and smoothed boxes stray where no detection may lie
                shown &= ~inside(polygon, feet)
            numbers, ids, boxes, feet, scores = (each[shown] for each in (numbers, ids, boxes, feet, scores))
        shifts = np.array([moment.shift for moment in moments])
        feet = (feet + shifts[numbers]) * self._zoom
        arrays = ids, *_in_video(boxes, shifts[numbers], self._zoom), feet, scores
        ends = np.searchsorted(numbers, np.arange(len(moments) + 1)).tolist()
        return [
            _people(moment, [array[first:last] for array in arrays], (x, y))
            for moment, (x, y), first, last in zip(
                moments, (shifts * self._zoom).tolist(), ends, ends[1:], strict=False
            )
        ]


def _people(moment: Moment, arrays: list[Array], shift: tuple[float, float]) -> People:
    ids, xyxy, corners, feet, scores = arrays
    gap = max(moment.gap, moment.step) if moment.blind else moment.gap
    view = moment.size, shift, moment.blind
    return People(moment.number, moment.time, ids, xyxy, corners, feet, scores, moment.clock, gap, *view)


def _in_video(boxes: Array, shifts: Array, zoom: Array) -> tuple[Array, Array]:
    """The upright boxes and corners, in the video's pixels, of oriented boxes in the scene's."""
    if not len(boxes):
        return np.empty((0, 4)), np.empty((0, 4, 2))
    boxes = np.column_stack([boxes[:, CENTRE] + shifts, boxes[:, 2:]])
    corners = oriented.corners(boxes) * zoom
    xyxy = (oriented.xyxy(boxes).reshape(-1, 2, 2) * zoom).reshape(-1, 4)
    return xyxy, corners
