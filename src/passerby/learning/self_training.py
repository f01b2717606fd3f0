"""The first detector and the tracker label all the footage, for a second round of training."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, NO_BOXES, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Shot
from passerby.learning.oracle import (
    MIN_MOTION,
    ROUND_EXCLUSION_IOU,
    Annotation,
    foreground_shares,
    is_shaped,
    may_be_alive,
)
from passerby.learning.windows import shown
from passerby.scene import Scene
from passerby.scene.geometry import Geometry
from passerby.settings import Progress
from passerby.tracking import Tracker
from passerby.tracking.paths import Paths

MAX_GAP = 0.7  # seconds; someone unseen for longer was probably hidden
MIN_SECONDS = 0.8
MIN_CONFIRMATIONS = 3
MIN_TRAVEL = 0.6  # person-heights


class Sightings(NamedTuple):
    """The tracks in one shot. Ids are unique over all the footage."""

    boxes: Array
    scores: Array
    ids: Array


def track_footage(
    scene: Scene, runs: list[list[Shot]], stage: str, progress: Progress
) -> dict[Shot, Sightings]:
    tracker = Tracker(scene)
    found: dict[Shot, Sightings] = {}
    last_id = 0
    for run in runs:
        tracker.reset()
        paths = Paths(MAX_GAP)
        for done, shot in enumerate(run, len(found) + 1):
            paths.add(tracker.detect_and_track(shot.picture, shot.time), shot.time)
            progress(stage, done, sum(map(len, runs)))
        moments, ids, rows = paths.at(np.array([shot.time for shot in run]), overhang=1e-6)
        for index, shot in enumerate(run):
            here = moments == index
            found[shot] = Sightings(rows[here, :6], rows[here, 6], ids[here] + last_id)
        last_id += ids.max(initial=0)
    return found


def uncertain_tiles(
    found: dict[Shot, Sightings], notes: dict[Shot, Annotation], subtraction: Subtraction
) -> tuple[list[tuple[Shot, Array]], Array]:
    """Tiles round the tracks that the oracle has not seen, and how much each could teach."""
    proposed, promise = [], []
    for shot, (boxes, scores, _) in found.items():
        new = (
            ~shown(notes[shot].examined, boxes)
            & ~_confirmed(boxes, notes[shot])
            & may_be_alive(boxes, shot, subtraction)
        )
        proposed += [(shot, box) for box in boxes[new]]
        promise += ((1.05 - scores[new]) ** 2).tolist()
    return proposed, np.array(promise)


def adopt(
    found: dict[Shot, Sightings], notes: dict[Shot, Annotation], subtraction: Subtraction, geometry: Geometry
) -> Array:
    """Adds trusted tracks to `notes`. Returns the boxes of what else was taken for people."""
    trusted_ids, refuted_ids = _judge_tracks(found, notes, geometry)
    mistakes = [NO_BOXES]
    for shot, (boxes, scores, ids) in found.items():
        trusted, alive = np.isin(ids, trusted_ids), may_be_alive(boxes, shot, subtraction)
        still = foreground_shares(boxes, subtraction.motion(shot), shot.picture.size) < MIN_MOTION
        false = ~trusted & (
            ~alive | still | np.isin(ids, refuted_ids) | _denied(boxes, notes[shot], geometry)
        )
        mistakes.append(boxes[false])
        # Where the teacher has looked, a track can only settle its doubts.
        doubted = oriented.iou(boxes, notes[shot].doubtful).max(1, initial=0) > 0.5
        people = trusted & alive & (doubted | ~shown(notes[shot].vouched(geometry), boxes))
        # From above, a box that straddles a known person or outgrows the usual size is on two people.
        single = is_shaped(boxes, geometry.size, geometry)
        single &= oriented.iou(boxes, notes[shot].people).max(1, initial=0) < ROUND_EXCLUSION_IOU
        people &= single | ~geometry.from_above(boxes[:, CENTRE])
        notes[shot].add(boxes[people], scores[people], boxes[~people & ~false], NO_BOXES)
    return np.concatenate(mistakes)


def _judge_tracks(
    found: dict[Shot, Sightings], notes: dict[Shot, Annotation], geometry: Geometry
) -> tuple[list[int], list[int]]:
    """The ids that lasted and either walked or were confirmed by the oracle; and those that it refutes.

    Walking alone is not enough, since shadows and reflections walk too.
    """
    paths = defaultdict(list)
    for shot, (boxes, _, ids) in found.items():
        verdicts = _confirmed(boxes, notes[shot]), _denied(boxes, notes[shot], geometry)
        for identity, *row in zip(ids.tolist(), *boxes[:, :4].T, *verdicts, strict=True):
            paths[identity].append([shot.time, *row])
    trusted, refuted = [], []
    for identity, rows in paths.items():
        times, x, y, _, heights, confirmed, denied = np.array(rows).T
        walked = max(np.ptp(x), np.ptp(y)) >= MIN_TRAVEL * np.median(heights)
        if denied.sum() > max(confirmed.sum(), 1):
            refuted.append(identity)
        elif np.ptp(times) >= MIN_SECONDS and (walked or confirmed.sum() >= MIN_CONFIRMATIONS):
            trusted.append(identity)
    return trusted, refuted


def _confirmed(boxes: Array, note: Annotation) -> Array:
    return oriented.iou(boxes, note.people).max(1, initial=0) > 0.5


def _denied(boxes: Array, note: Annotation, geometry: Geometry) -> Array:
    """Whether the oracle looked there, and saw nothing like each box."""
    unseen = oriented.iou(boxes, np.r_[note.people, note.doubtful]).max(1, initial=0) < 0.3
    return unseen & shown(note.vouched(geometry), boxes)
