"""Carries those who are seen from above to the shots before and after: the teacher is seldom sure of them."""

from itertools import pairwise

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, NO_BOXES, UP, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Shot
from passerby.learning.oracle import ROUND_EXCLUSION_IOU, Annotation, may_be_alive
from passerby.scene.geometry import Geometry
from passerby.tracking.flow import Flow

MAX_SECONDS = 1.5  # a box drifts off its person as they turn
CARRIED_SCORE = 0.5


def propagate(
    runs: list[list[Shot]], notes: dict[Shot, Annotation], subtraction: Subtraction, geometry: Geometry
) -> None:
    """Adds to `notes` where their people were a moment earlier and later."""
    seeds = {shot: note.people[geometry.from_above(note.people[:, CENTRE])] for shot, note in notes.items()}
    for shots in ([shot for shot in run[::way] if shot in notes] for run in runs for way in (1, -1)):
        flow, boxes, ages = Flow(geometry), NO_BOXES, np.empty(0)
        for before, shot in pairwise(shots[:1] + shots):
            boxes = _moved(boxes, flow.steps(shot.picture, boxes), geometry)
            ages = ages + abs(shot.time - before.time)
            keep = ~np.isnan(boxes[:, 0]) & (ages < MAX_SECONDS)
            keep[keep] = may_be_alive(boxes[keep], shot, subtraction)
            new = boxes[keep][_apart(boxes[keep], notes[shot].people)]
            notes[shot].add(new, np.full(len(new), CARRIED_SCORE), NO_BOXES, NO_BOXES)
            keep[keep] = _apart(boxes[keep], seeds[shot])
            boxes, ages = np.r_[seeds[shot], boxes[keep]], np.r_[np.zeros(len(seeds[shot])), ages[keep]]


def _moved(boxes: Array, steps: Array, geometry: Geometry) -> Array:
    moved = boxes.copy()
    moved[:, CENTRE] += steps
    moved[:, UP] = geometry.up_at(moved[:, CENTRE])
    return moved


def _apart(boxes: Array, others: Array) -> Array:
    """Which of `boxes` are clear of `others`, and of the fresher boxes before them."""
    overlaps = np.tril(oriented.iou(boxes, np.r_[others, boxes]), len(others) - 1)
    return overlaps.max(1, initial=0) <= ROUND_EXCLUSION_IOU
