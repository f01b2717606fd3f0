"""From boxes in the scene to the `People` of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from passerby.compiling import Indices, Matrix, Size, Vector, compiled
from passerby.geometry.boxes import CORNER_STEPS, Array, half_extent, point_in
from passerby.geometry.polygons import Polygons, inside
from passerby.people import People
from passerby.scene import Scene
from passerby.scene.floor import MIN_NEARNESS, Floor, on_floor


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

    def __init__(self, scene: Scene, video_size: tuple[int, int], ignore: Polygons) -> None:
        self._geometry, self._zoom = scene.geometry, np.divide(video_size, scene.size)
        self.ignored = ignore.fitted(video_size).fitted(scene.size)
        self._floor = floor = scene.floor
        self._to_floor = floor and (np.array(floor.homography, float), float(floor.distortion), floor.size)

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
        arrays = [ids, *_in_video(boxes, feet, numbers, shifts, self._zoom), scores]
        if self._to_floor:
            arrays.append(_positions(feet, *self._to_floor))
        ends = numbers.searchsorted(np.arange(len(moments) + 1)).tolist()
        return [
            _people(moment, [array[first:last] for array in arrays], (x, y), self._floor)
            for moment, (x, y), first, last in zip(
                moments, (shifts * self._zoom).tolist(), ends, ends[1:], strict=False
            )
        ]


def _people(moment: Moment, arrays: list[Array], shift: tuple[float, float], floor: Floor | None) -> People:
    ids, xyxy, corners, feet, scores = arrays[:5]
    gap = max(moment.gap, moment.step) if moment.blind else moment.gap
    view = moment.size, shift, moment.blind, arrays[5] if floor else None, floor
    return People(moment.number, moment.time, ids, xyxy, corners, feet, scores, moment.clock, gap, *view)


@compiled
def _positions(feet: Matrix, homography: Matrix, distortion: float, size: Size) -> Array:
    """As `Floor.to_metres`, which for a few people takes ten times as long."""
    positions = np.full((len(feet), 2), np.nan)
    for index in range(len(feet)):
        x, y, nearness = on_floor(homography, distortion, feet[index, 0], feet[index, 1], size)
        if nearness > MIN_NEARNESS:
            positions[index, 0], positions[index, 1] = x / nearness, y / nearness
    return positions


@compiled
def _in_video(
    boxes: Matrix, feet: Matrix, numbers: Indices, shifts: Matrix, zoom: Vector
) -> tuple[Array, Array, Array]:
    """The upright boxes, corners and feet, in the video's pixels, of people in the scene's."""
    xyxy, corners, moved = np.empty((len(boxes), 4)), np.empty((len(boxes), 4, 2)), np.empty((len(boxes), 2))
    for index, box in enumerate(boxes):
        for axis in range(2):
            shift, half = shifts[numbers[index], axis], half_extent(box)[axis]
            moved[index, axis] = (feet[index, axis] + shift) * zoom[axis]
            xyxy[index, axis] = (box[axis] + shift - half) * zoom[axis]
            xyxy[index, axis + 2] = (box[axis] + shift + half) * zoom[axis]
            for corner in range(4):
                point = point_in(box, CORNER_STEPS[corner, 0], CORNER_STEPS[corner, 1])
                corners[index, corner, axis] = (point[axis] + shift) * zoom[axis]
    return xyxy, corners, moved
