"""The oracle of [Ch] 3: a detector's boxes, merged with background subtraction by minimising an energy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from passerby.detectors.base import Detector
from passerby.detectors.search import Detections, map_back, warp
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import shared_out
from passerby.learning.footage import Footage, Shot, spread
from passerby.learning.silhouettes import Tightener, alone, cut_by_edge
from passerby.scene.geometry import Geometry
from passerby.scene.regions import look_up
from passerby.scene.tiles import REACH, covers, fewest_tiles
from passerby.settings import Progress
from passerby.tracking.clothing import likeness
from passerby.tracking.proposals import SearchPoints

ALPHA = 1.0  # the weight of agreement with the foreground, as in [Ch]
EXCLUSION_IOU = 0.5
SURE_GAIN = 0.4  # what a box must lower the energy by to be taught as a person
MIN_FOREGROUND = 0.12  # a box with less is scenery, whatever the detector says
MIN_MOTION = 0.03  # and one with less of this may be furniture in other light
SCENERY_LIKENESS = 0.45
MIN_PERSON_HEIGHT = 16  # pixels; enlarged from fewer, any blot passes for someone
MAX_ZOOM_OUT = 1.4
TILE_MARGIN = 3  # tile pixels; a box that comes nearer to the edge may have been cut
BATCH = 24
PROPOSAL_SHOTS = 400

_SAMPLES = np.stack(np.meshgrid(np.linspace(-0.42, 0.42, 6), np.linspace(-0.47, 0.47, 14)), -1).reshape(-1, 2)


class Verdict(NamedTuple):
    """What is in one tile. `doubtful` boxes are taught neither as people nor as background."""

    people: Array
    scores: Array
    doubtful: Array
    seen: Detections


@dataclass
class Annotation:
    """What is known about one shot. Away from the `examined` tiles, foreground may be anyone."""

    people: Array
    scores: Array
    doubtful: Array
    examined: Array

    @classmethod
    def blank(cls) -> "Annotation":
        return cls(NO_BOXES, np.empty(0), NO_BOXES, NO_BOXES)

    def add(self, people: Array, scores: Array, doubtful: Array, examined: Array) -> None:
        new = oriented.iou(people, self.people).max(1, initial=0) < 0.4
        self.people = np.concatenate([self.people, people[new]])
        self.scores = np.concatenate([self.scores, scores[new]])
        doubtful = np.concatenate([self.doubtful, doubtful])
        # A second box on a known person, or on a part of them, is no reason for doubt.
        shared = oriented.intersections(doubtful, self.people).max(1, initial=0) / oriented.areas(doubtful)
        repeats = oriented.iou(doubtful, self.people).max(1, initial=0) > EXCLUSION_IOU
        self.doubtful = doubtful[~repeats & (shared < 0.85)]
        self.examined = np.concatenate([self.examined, examined])


def foreground_shares(boxes: Array, mask: Array, size: tuple[int, int]) -> Array:
    return look_up(mask, oriented.points_in(boxes, _SAMPLES), size).mean(1)


def may_be_alive(boxes: Array, shot: Shot, subtraction: Subtraction) -> Array:
    """False for scenery: what is background, or is still and has the background's pattern in other light."""
    if not len(boxes):
        return np.zeros(0, bool)
    points, size = oriented.points_in(boxes, _SAMPLES), shot.picture.size
    seen, empty = (picture.colours_at(points)[0] for picture in (shot.picture, subtraction.background(shot)))
    still = foreground_shares(boxes, subtraction.motion(shot), size) < 3 * MIN_MOTION
    relit = still & (likeness(seen, empty) > SCENERY_LIKENESS)
    return ~relit & (foreground_shares(boxes, subtraction.mask(shot), size) >= MIN_FOREGROUND)


def minimise_energy(found: Detections, mask: Array, size: tuple[int, int]) -> Array:
    """Greedily minimises -s'x + x'Wx + alpha |foreground - boxes(x)|, equation 1 of [Ch].

    Pixels are counted as shares of a box. Returns what each box lowered the energy by: 0 if not chosen.
    """
    boxes, count = found.boxes, len(found.boxes)
    points = oriented.points_in(boxes, _SAMPLES)
    agreement = look_up(mask, points, size) * 2.0 - 1
    excludes = oriented.iou(boxes, boxes) > EXCLUSION_IOU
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
    """Labels tiles, with few mistakes and many abstentions."""

    def __init__(self, detector: Detector, subtraction: Subtraction, progress: Progress) -> None:
        self.detector, self.subtraction, self._progress = detector, subtraction, progress
        self._tighten = Tightener()

    def examine(
        self, shots: Sequence[Shot], tiles: Array, stage: str, geometry: Geometry | None = None
    ) -> Iterator[Verdict]:
        """A verdict on each tile of the shot beside it. With `geometry`, odd heights are doubted."""
        for first in range(0, len(tiles), BATCH):
            batch = list(zip(shots[first : first + BATCH], tiles[first : first + BATCH, None], strict=True))
            pixels = [
                warp(self.detector, shot.picture, self.subtraction.background(shot), tile)
                for shot, tile in batch
            ]
            rows = self.detector.detect(np.concatenate(pixels), np.zeros(len(batch), np.intp))
            for index, (shot, _) in enumerate(batch):
                yield self._verdict(rows[rows[:, 0] == index], tiles[first:], shot, geometry)
            self._progress(stage, first + len(batch), len(tiles))

    def annotate(
        self, notes: dict[Shot, Annotation], chosen: list[tuple[Shot, Array]], stage: str, geometry: Geometry
    ) -> None:
        shots, tiles = [shot for shot, _ in chosen], np.array([tile for _, tile in chosen]).reshape(-1, 6)
        for verdict, shot, tile in zip(
            self.examine(shots, tiles, stage, geometry), shots, tiles, strict=True
        ):
            notes[shot].add(verdict.people, verdict.scores, verdict.doubtful, tile[None])

    def _verdict(self, rows: Array, tiles: Array, shot: Shot, geometry: Geometry | None) -> Verdict:
        shape, size, mask = self.detector.shape, shot.picture.size, self.subtraction.mask(shot)
        found = map_back(rows, tiles, shape)
        boxes = found.boxes
        room = (shape.width / 2, shape.height / 2) - np.abs(
            rows[:, 1:3] - (shape.width / 2, shape.height / 2)
        )
        whole = (room - rows[:, 3:5] / 2 > TILE_MARGIN).all(1)
        sure = whole & (found.scores >= self.detector.threshold) & (rows[:, 3] < 0.9 * rows[:, 4])
        sure &= boxes[:, HEIGHT] >= MIN_PERSON_HEIGHT
        sure &= minimise_energy(found, mask, size) >= SURE_GAIN
        alive = may_be_alive(boxes, shot, self.subtraction)
        sure &= alive & (foreground_shares(boxes, self.subtraction.motion(shot), size) >= MIN_MOTION)
        if geometry:
            ratios = boxes[:, HEIGHT] / geometry.height_at(oriented.feet(boxes))
            sure &= (ratios > 0.6) & (ratios < 2.2) | cut_by_edge(boxes, size)
        lone = alone(boxes[sure], boxes[sure | (alive & (found.scores >= self.detector.threshold))], size)
        people = self._tighten(boxes[sure], lone, shot, self.subtraction)
        return Verdict(people, found.scores[sure], boxes[alive & ~sure], found)


def foreground_tiles(
    footage: Footage,
    subtraction: Subtraction,
    geometry: Geometry,
    notes: dict[Shot, Annotation],
    rng: np.random.Generator,
) -> tuple[list[tuple[Shot, Array]], Array]:
    """Tiles on foreground that is not yet explained, and how promising each is."""
    points = SearchPoints(geometry)
    # Where the heights are only clamped, nobody has been seen to stand.
    heights = points.boxes[:, HEIGHT] / geometry.height_range[0]
    plausible = np.where(heights > 1.02, 1, 0.2)
    proposed, promises = [], []
    for shot in spread(footage.shots[rng.integers(2) :], PROPOSAL_SHOTS):
        note = notes[shot]
        numbers, fit = points.find(cv2.resize(subtraction.mask(shot), points.grid))
        boxes = points.boxes[numbers]
        moving = foreground_shares(boxes, subtraction.motion(shot), footage.size)
        promise = np.clip(fit, 0.02, 0.6) ** 2 * np.clip(moving, 0.004, 0.25) * plausible[numbers]
        known = oriented.intersections(boxes, note.people).max(1, initial=0) > 0.6 * oriented.areas(boxes)
        promise *= ~known & ~covers(note.examined, boxes, REACH).any(0)
        # Large people go first, and the small ones whom their limbs suggest are dropped.
        order = np.argsort(-promise * boxes[:, HEIGHT], kind="stable")[: min(np.count_nonzero(promise), 300)]
        order = order[fewest_tiles(boxes[order], 1.4 * REACH)]
        inside = oriented.intersections(boxes[order], boxes[order]) > 0.6 * oriented.areas(boxes[order])
        order = order[~np.triu(inside, 1).any(0)]
        # A tile too wide still shows the whole person, and so corrects a height that was fitted too small.
        boxes[order, HEIGHT] *= MAX_ZOOM_OUT ** rng.random(len(order))
        proposed += [(shot, box) for box in boxes[order]]
        promises += promise[order].tolist()
    return proposed, np.array(promises)


def choose(
    proposed: list[tuple[Shot, Array]],
    promise: Array,
    most: int,
    rng: np.random.Generator,
) -> list[tuple[Shot, Array]]:
    """Draws tiles from all over the view. One that repeats a place within a few seconds counts for less."""
    if not proposed:
        return []
    tiles = np.array([tile for _, tile in proposed])
    places = tiles[:, CENTRE] // (0.7 * np.median(tiles[:, HEIGHT]))
    moments = [(shot.run, shot.time // 4) for shot, _ in proposed]
    weights = shared_out(shared_out(promise, np.column_stack([moments, places]), 0.3), places // 2, 0.45)
    drawn = rng.choice(len(tiles), min(most, len(tiles)), replace=False, p=weights / weights.sum())
    return [proposed[index] for index in np.sort(drawn)]
