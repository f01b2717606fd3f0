"""The first detector and the tracker label all the footage, for a second round of training."""

from typing import NamedTuple

import numpy as np

from passerby import boxes as oriented
from passerby.boxes import CENTRE, HEIGHT, NO_BOXES, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Footage, Progress, Shot
from passerby.learning.oracle import LEAST_MOTION, Annotation, foreground_shares, may_be_alive
from passerby.scene import Scene
from passerby.scene.tiles import REACH, covers
from passerby.tracking import Tracker
from passerby.tracking.hindsight import Paths

LONGEST_GAP = 0.7  # seconds; someone unseen for longer was probably hidden
LEAST_SECONDS = 0.8
LEAST_CONFIRMATIONS = 3
LEAST_TRAVEL = 0.6  # person-heights


class Sightings(NamedTuple):
    """The tracks in one shot. The `trusted` ones lasted, and walked or were confirmed by the oracle."""

    boxes: Array
    scores: Array
    trusted: Array


def track_footage(
    scene: Scene, footage: Footage, notes: dict[Shot, Annotation], progress: Progress
) -> dict[Shot, Sightings]:
    tracker = Tracker(scene)
    found: dict[Shot, Sightings] = {}
    for run in footage.runs:
        tracker.reset()
        paths = Paths(LONGEST_GAP)
        for done, shot in enumerate(run, len(found) + 1):
            paths.add(tracker.observe_steady(shot.picture, shot.time))
            progress("Tracking the footage", done, len(footage.shots))
        moments, ids, rows = paths.at(np.array([shot.time for shot in run]), overhang=1e-6)
        confirmed = np.zeros(len(rows), bool)
        for index, shot in enumerate(run):
            here = moments == index
            confirmed[here] = oriented.iou(rows[here], notes[shot].people).max(1, initial=0) > 0.5
        trusted = np.zeros(len(rows), bool)
        for identity in np.unique(ids):
            own = ids == identity
            lasted = run[moments[own][-1]].time - run[moments[own][0]].time >= LEAST_SECONDS
            walked = np.ptp(rows[own, CENTRE], axis=0).max() >= LEAST_TRAVEL * np.median(rows[own, HEIGHT])
            trusted[own] = lasted and (walked or confirmed[own].sum() >= LEAST_CONFIRMATIONS)
        for index, shot in enumerate(run):
            here = moments == index
            found[shot] = Sightings(rows[here, :6], rows[here, 6], trusted[here])
    return found


def uncertain_tiles(
    found: dict[Shot, Sightings], notes: dict[Shot, Annotation], subtraction: Subtraction
) -> tuple[list[tuple[Shot, Array]], Array]:
    """Tiles round the tracks that the oracle has not seen, and how much each could teach."""
    proposed, promise = [], []
    for shot, (boxes, scores, trusted) in found.items():
        new = oriented.iou(boxes, notes[shot].people).max(1, initial=0) < 0.5
        new &= may_be_alive(boxes, shot, subtraction)
        proposed += [(shot, box) for box in boxes[new]]
        promise += ((1.05 - scores) ** 2 * np.where(trusted, 1, 0.7))[new].tolist()
    return proposed, np.array(promise)


def adopt(found: dict[Shot, Sightings], notes: dict[Shot, Annotation], subtraction: Subtraction) -> Array:
    """Adds trusted tracks to `notes`. Returns the boxes of the scenery that was taken for people."""
    scenery = [NO_BOXES]
    for shot, (boxes, scores, trusted) in found.items():
        if len(boxes):
            note = notes[shot]
            alive = may_be_alive(boxes, shot, subtraction)
            still = foreground_shares(boxes, subtraction.motion(shot), shot.picture.size) < LEAST_MOTION
            examined = covers(note.examined, boxes, 0.8 * REACH).any(0)
            unseen = oriented.iou(boxes, np.r_[note.people, note.doubtful]).max(1, initial=0) < 0.2
            false = ~trusted & (~alive | still | (examined & unseen))
            scenery.append(boxes[false])
            people = trusted & alive
            doubtful = ~people & ~false
            note.add(boxes[people], scores[people], boxes[doubtful], NO_BOXES)
    return np.concatenate(scenery)
