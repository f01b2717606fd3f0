"""Compares the finished tracker with the teacher, on shots that it was not trained on."""

from typing import NamedTuple

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import Array
from passerby.learning.footage import Shot
from passerby.learning.labelling import LabelledFootage
from passerby.learning.oracle import Annotation
from passerby.learning.selection import choose_windows
from passerby.learning.self_training import track_footage
from passerby.learning.windows import shown
from passerby.scene import Scene
from passerby.scene.geometry import Geometry
from passerby.settings import Progress

HELD_OUT_SHOTS = 6  # in a row, since a shot's neighbours are nearly the same picture
HELD_OUT_PERIOD = 11  # stretches
LEAD_IN_SHOTS = 8  # for tracks to begin
TEACHER_PIXELS = 1.2e6
MATCH_IOU = 0.5
STAGE = "Checking the result"


class Agreement(NamedTuple):
    """Counts of those whom both the tracker and the teacher see, and those whom only one of them does."""

    both: int
    tracker_only: int
    teacher_only: int

    @property
    def people(self) -> int:
        return self.both + self.teacher_only

    @property
    def f_measure(self) -> float:
        return 2 * self.both / max(self.both + self.tracker_only + self.people, 1)


def held_out_shots(notes: dict[Shot, Annotation]) -> list[Shot]:
    """Stretches from all over the footage, in which the teacher has seen someone."""
    shots = list(notes)
    length = min(HELD_OUT_SHOTS, sum(len(note.people) > 0 for note in notes.values()) // HELD_OUT_SHOTS + 1)
    stretches = [shots[first : first + length] for first in range(0, len(shots), length)]
    peopled = [stretch for stretch in stretches if any(len(notes[shot].people) for shot in stretch)]
    first = min(HELD_OUT_PERIOD, len(peopled)) // 2
    return [shot for stretch in peopled[first::HELD_OUT_PERIOD] for shot in stretch]


def validate(
    scene: Scene,
    labelled: LabelledFootage,
    held_out: list[Shot],
    rng: np.random.Generator,
    progress: Progress,
) -> Agreement:
    """The teacher has looked where there is foreground, and now also looks where the tracker sees someone."""
    oracle, notes = labelled.oracle, labelled.notes
    runs = [
        [
            shot
            for place, shot in enumerate(run)
            if set(run[max(place - 2, 0) : place + LEAD_IN_SHOTS]) & {*held_out}
        ]
        for run in labelled.footage.runs
    ]
    tracks = track_footage(scene, [run for run in runs if run], STAGE, progress)
    unseen = [
        (shot, box)
        for shot in held_out
        for box in tracks[shot].boxes
        if not shown(notes[shot].examined, box[None])[0]
    ]
    windows = choose_windows(unseen, np.ones(len(unseen)), TEACHER_PIXELS, oracle, scene.geometry, rng)
    oracle.annotate(notes, windows, STAGE, scene.geometry)
    matches = [match(tracks[shot].boxes, notes[shot], scene.geometry) for shot in held_out]
    right, false = np.hstack(matches).sum(1).tolist()
    return Agreement(right, false, sum(len(notes[shot].people) for shot in held_out) - right)


def match(boxes: Array, note: Annotation, geometry: Geometry) -> tuple[Array, Array]:
    """Which boxes are right and which false, by the teacher. On its doubts and out of its sight, neither."""
    overlap = oriented.iou(boxes, note.people)
    # Each is the other's best match, so that a second box on one person is a mistake.
    pairs = (overlap >= overlap.max(0, initial=MATCH_IOU)) & (overlap >= overlap.max(1, initial=0)[:, None])
    right, excused = pairs.sum(1) > 0, oriented.iou(boxes, note.doubtful).max(1, initial=0) >= MATCH_IOU
    return right, ~right & ~excused & shown(note.vouched(geometry), boxes)
