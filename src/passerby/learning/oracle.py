"""The oracle of [Ch] 3: a detector's boxes, merged with background subtraction by minimising an energy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from passerby.detectors.base import Teacher
from passerby.detectors.search import Detections, map_back
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, WIDTH, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Shot
from passerby.learning.silhouettes import Tightener, alone, cut_by_edge
from passerby.learning.windows import Window
from passerby.scene.geometry import Geometry
from passerby.scene.regions import look_up
from passerby.settings import Progress
from passerby.tracking.clothing import likeness

ALPHA = 1.0  # the weight of agreement with the foreground, as in [Ch]
EXCLUSION_IOU, ROUND_EXCLUSION_IOU = 0.62, 0.25  # from above, people hardly overlap
OBJECT_THRESHOLD, WEAKEST = 0.6, 0.3  # times the teacher's threshold for a person
MAX_ASPECT, MAX_CUT_ASPECT = 0.9, 1.35  # of someone who is seen from the side, whole or cut by the edge
HEIGHT_RATIOS = 0.6, 2.2  # between their height and the usual one
MAX_ROUND_RATIO = 1.55  # between the sides, or the area, of someone who is seen from above and the usual
SURE_GAIN = 0.4  # what a box must lower the energy by to be taught as a person
MIN_FOREGROUND = 0.12  # a box with less is scenery, whatever the detector says
MIN_MOTION = 0.03  # and one with less of this may be furniture in other light
SCENERY_LIKENESS = 0.45
MIN_PERSON_HEIGHT = 16  # pixels; enlarged from fewer, any blot passes for someone
TILE_MARGIN = 3  # tile pixels; a box that comes nearer to the edge may have been cut
BATCH = 64

_SAMPLES = np.stack(np.meshgrid(np.linspace(-0.42, 0.42, 6), np.linspace(-0.47, 0.47, 14)), -1).reshape(-1, 2)


class Judgement(NamedTuple):
    """What is in one window. `doubtful` boxes are taught neither as people nor as background."""

    people: Array
    scores: Array
    doubtful: Array
    seen: Detections
    objects: Array  # which of `seen` surely are something that moves, whatever it is


@dataclass
class Annotation:
    """What is known about one shot. Away from the `examined` windows, foreground may be anyone."""

    people: Array
    scores: Array
    doubtful: Array
    examined: Array

    @classmethod
    def blank(cls) -> "Annotation":
        return cls(NO_BOXES, np.empty(0), NO_BOXES, NO_BOXES)

    def vouched(self, geometry: Geometry) -> Array:
        """The windows in which the teacher's silence counts. From above it misses too many for that."""
        return self.examined[~geometry.from_above(self.examined[:, CENTRE])]

    def add(self, people: Array, scores: Array, doubtful: Array, examined: Array) -> None:
        new = oriented.iou(people, self.people).max(1, initial=0) < 0.5
        self.people = np.concatenate([self.people, people[new]])
        self.scores = np.concatenate([self.scores, scores[new]])
        doubtful = np.concatenate([self.doubtful, doubtful])
        # A second box on a known person, or on a part of them, is no reason for doubt.
        shared = oriented.intersections(doubtful, self.people).max(1, initial=0) / oriented.areas(doubtful)
        repeats = oriented.iou(doubtful, self.people).max(1, initial=0) > 0.5
        self.doubtful = doubtful[~repeats & (shared < 0.85)]
        self.examined = np.concatenate([self.examined, examined])


def foreground_shares(boxes: Array, mask: Array, size: tuple[int, int]) -> Array:
    return look_up(mask, oriented.points_in(boxes, _SAMPLES), size).mean(1)


def may_be_alive(boxes: Array, shot: Shot, subtraction: Subtraction) -> Array:
    """False for scenery: what is background, or is still and has the background's pattern in other light."""
    if not len(boxes):
        return np.zeros(0, bool)
    pictures, size = (shot.picture, subtraction.background(shot)), shot.picture.size
    seen, empty = (picture.colours_in(boxes, _SAMPLES)[:, 0] for picture in pictures)
    still = foreground_shares(boxes, subtraction.motion(shot), size) < 3 * MIN_MOTION
    relit = still & (np.array(list(map(likeness, seen, empty))) > SCENERY_LIKENESS)
    return ~relit & (foreground_shares(boxes, subtraction.mask(shot), size) >= MIN_FOREGROUND)


def minimise_energy(found: Detections, mask: Array, size: tuple[int, int], overlap: float = 0.5) -> Array:
    """Greedily minimises -s'x + x'Wx + alpha |foreground - boxes(x)|, equation 1 of [Ch].

    Pixels are counted as shares of a box. Returns what each box lowered the energy by: 0 if not chosen.
    """
    boxes, count = found.boxes, len(found.boxes)
    points = oriented.points_in(boxes, _SAMPLES)
    agreement = look_up(mask, points, size) * 2.0 - 1
    excludes = oriented.iou(boxes, boxes) > overlap
    gains, free = np.zeros(count), np.ones(count, bool)
    while free.any():
        gain = np.where(free, found.scores + ALPHA * agreement.mean(1), -np.inf)
        # Best score first: by gain, a box round a torso would beat one round the whole person.
        best = np.where(gain > 0, found.scores, -np.inf).argmax()
        if gain[best] <= 0:
            break
        gains[best] = gain[best]
        free &= ~excludes[best]
        right, up = oriented.offsets(boxes[best, None], points.reshape(-1, 2))
        modelled = (np.abs(right) < boxes[best, 2] / 2) & (np.abs(up) < boxes[best, HEIGHT] / 2)
        agreement[modelled.reshape(agreement.shape)] = 0
    return gains


class Oracle:
    """Labels windows, with few mistakes and many abstentions."""

    def __init__(self, detector: Teacher, subtraction: Subtraction, progress: Progress) -> None:
        self.detector, self.subtraction, self._progress = detector, subtraction, progress
        self._tighten = Tightener()

    def examine(
        self, windows: Sequence[Window], stage: str, geometry: Geometry | None = None
    ) -> Iterator[Judgement]:
        """A judgement on each window. With `geometry`, odd heights are doubted."""
        for first in range(0, len(windows), BATCH):
            self._progress(stage, first, len(windows))
            batch = windows[first : first + BATCH]
            pixels = [shot.picture.cut(tile[None], shape)[0] for shot, tile, shape in batch]
            rows = self.detector.find_objects(pixels)
            for index, window in enumerate(batch):
                yield self._judge(rows[rows[:, 0] == index] * (0, 1, 1, 1, 1, 1, 1), window, geometry)

    def annotate(
        self, notes: dict[Shot, Annotation], windows: list[Window], stage: str, geometry: Geometry
    ) -> None:
        for judgement, window in zip(self.examine(windows, stage, geometry), windows, strict=True):
            notes[window.shot].add(judgement.people, judgement.scores, judgement.doubtful, window.box)

    def _judge(self, rows: Array, window: Window, geometry: Geometry | None) -> Judgement:
        shot, tile, shape = window
        size, threshold = shot.picture.size, self.detector.threshold
        boxes, as_person = map_back(rows, tile[None], shape)
        as_object = rows[:, 6]
        middle = np.array(shape[:2]) / 2
        plausible = (middle - np.abs(rows[:, 1:3] - middle) - rows[:, 3:5] / 2 > TILE_MARGIN).all(1)
        plausible &= boxes[:, HEIGHT] >= MIN_PERSON_HEIGHT
        alive = may_be_alive(boxes, shot, self.subtraction)
        plausible &= alive & (foreground_shares(boxes, self.subtraction.motion(shot), size) >= MIN_MOTION)
        objects = plausible & (as_object >= OBJECT_THRESHOLD * threshold)

        # From above, a detector still boxes people, but takes most for vases, cats or teddy bears.
        steep = geometry.from_above(boxes[:, CENTRE]) if geometry else np.zeros(len(boxes), bool)
        scores = np.where(steep, (as_object + as_person) / 2, as_person)
        sure = np.where(steep, objects, plausible & (as_person >= threshold)) & is_shaped(
            boxes, size, geometry
        )
        mask, overlap = self.subtraction.mask(shot), ROUND_EXCLUSION_IOU if steep.any() else EXCLUSION_IOU
        sure[sure] = minimise_energy(Detections(boxes, scores).where(sure), mask, size, overlap) >= SURE_GAIN
        lone = alone(boxes[sure], boxes[sure | (alive & (as_person >= threshold))], size)
        people = self._tighten(boxes[sure], lone, shot, self.subtraction)
        # A box round the whole window is no person, and must not excuse the shadows in it.
        small = oriented.areas(boxes) < oriented.areas(window.box) / 2
        doubtful = alive & ~sure & (steep & small | (as_person > WEAKEST * threshold))
        return Judgement(people, scores[sure], boxes[doubtful], Detections(boxes, as_person), objects)


def is_shaped(boxes: Array, size: tuple[int, int], geometry: Geometry | None) -> Array:
    """Whether each box could be one person. From above, nothing else tells them from a bag or a pair."""
    cut, aspects = cut_by_edge(boxes, size), boxes[:, WIDTH] / boxes[:, HEIGHT]
    upright = aspects < np.where(cut, MAX_CUT_ASPECT, MAX_ASPECT)
    if not geometry:
        return upright
    heights = boxes[:, HEIGHT] / geometry.height_at(oriented.feet(boxes))
    widths = aspects * heights / geometry.aspect_at(boxes[:, CENTRE])
    return np.where(
        geometry.from_above(boxes[:, CENTRE]),
        (np.abs(np.log([heights, widths])) < np.log(MAX_ROUND_RATIO)).all(0)
        & (heights * widths < MAX_ROUND_RATIO),
        upright & (cut | (heights > HEIGHT_RATIOS[0]) & (heights < HEIGHT_RATIOS[1])),
    )
