"""Trains the scene's own detector: on the oracle's labels, and then also on its own tracks."""

from dataclasses import replace

import numpy as np

from passerby.detectors.learned import LearnedDetector
from passerby.geometry.boxes import Array
from passerby.learning import self_training
from passerby.learning.augment.cutouts import cut_out
from passerby.learning.empty_view import median_view
from passerby.learning.examples import ExampleMaker, Examples
from passerby.learning.export import to_onnx
from passerby.learning.footage import Shot
from passerby.learning.labelling import LabelledFootage
from passerby.learning.metres import find_floor
from passerby.learning.propagation import propagate
from passerby.learning.regions import empty_areas
from passerby.learning.selection import choose_windows
from passerby.learning.thresholds import choose_thresholds
from passerby.learning.training import BATCH, Trainer
from passerby.learning.validation import Agreement, held_out_shots, validate
from passerby.learning.verdict import USABLE_AGREEMENT
from passerby.learning.walks import by_person, sample_walks
from passerby.scene import Scene
from passerby.settings import Progress

FIRST_STEPS, LATER_STEPS = 900, 2900
USES_PER_EXAMPLE = 7  # each time with other jitter
MAX_EXAMPLES = 30_000
HARD_CASE_PIXELS = 5e6
RANGE_SAMPLES = 256
HELD_OUT_EXAMPLES = 800


def distil(
    scene: Scene,
    labelled: LabelledFootage,
    effort: float,
    device: str | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Scene, Agreement]:
    """The scene with its detector. If that disagrees with the teacher, it gets a third round."""
    student = _Student(scene, labelled, effort, device, rng, progress)
    student.train(FIRST_STEPS, 0.1, "Training, round 1")
    attempts = []
    for number in 2, 3:
        student.relabel()
        student.train(LATER_STEPS, 0.0, f"Training, round {number}")
        attempts.append(student.finish())
        if attempts[-1][1].f_measure >= USABLE_AGREEMENT:
            break
    return max(attempts, key=lambda attempt: attempt[1].f_measure)


def _surveyed(scene: Scene, tracks: list[Array]) -> Scene:
    """With what its tracks tell of the floor, and of the ways that people take over it."""
    floor, survey = find_floor(tracks, scene.geometry)
    evidence = replace(scene.evidence, walks=sample_walks(tracks, scene.geometry), survey=survey)
    return replace(scene, floor=floor, evidence=evidence)


class _Student:
    def __init__(
        self,
        scene: Scene,
        labelled: LabelledFootage,
        effort: float,
        device: str | None,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._scene, self._labelled, self._effort, self._rng, self._progress = (
            scene,
            labelled,
            effort,
            rng,
            progress,
        )
        self._trainer = Trainer(rng, device)
        self._held_out = held_out_shots(labelled.notes)
        self._notes = {shot: note for shot, note in labelled.notes.items() if shot not in self._held_out}
        self._lookalikes = labelled.lookalikes.boxes
        self._taught = {shot: replace(note) for shot, note in labelled.notes.items()}  # by the teacher alone
        propagate(labelled.footage.runs, self._notes, labelled.oracle.subtraction, scene.geometry)

    def train(self, steps: int, last_rate: float, stage: str) -> None:
        steps = max(round(steps * self._effort), 1)
        self._progress(stage, 0, steps)
        count = min(max(steps * BATCH // USES_PER_EXAMPLE, BATCH), MAX_EXAMPLES)
        examples = self._examples(list(self._notes), count)
        self._trainer.train(examples, steps, last_rate, stage, self._progress)
        self._samples = examples.pixels[:RANGE_SAMPLES].copy()
        self._export(())

    def relabel(self) -> None:
        """Tracks all the footage, asks the teacher about uncertain tracks, and adopts the trusted ones."""
        labelled, scene, notes = self._labelled, self._scene, self._notes
        footage, oracle = labelled.footage, labelled.oracle
        tracks = self_training.track_footage(scene, footage.runs, "Tracking the footage", self._progress)
        scene = _surveyed(scene, by_person(tracks))
        tracks = {shot: tracks[shot] for shot in notes}
        uncertain = self_training.uncertain_tiles(tracks, notes, oracle.subtraction)
        windows = choose_windows(
            *uncertain, HARD_CASE_PIXELS * self._effort, oracle, scene.geometry, self._rng
        )
        oracle.annotate(notes, windows, "Labelling hard cases", scene.geometry)
        labelled.refit_geometry()
        mistakes = self_training.adopt(tracks, notes, oracle.subtraction, labelled.geometry)
        propagate(footage.runs, notes, oracle.subtraction, labelled.geometry)
        self._lookalikes = np.concatenate([labelled.lookalikes.boxes, mistakes])
        labelled.median = median_view(
            list(notes), lambda shot: oracle.subtraction.covered(shot, notes[shot].people)
        )
        background = labelled.background()
        regions = replace(scene.regions, empty=empty_areas(background, labelled.people.boxes, scene.size))
        self._scene = replace(scene, geometry=labelled.geometry, background=background, regions=regions)

    def finish(self) -> tuple[Scene, Agreement]:
        unseen = self._examples(self._held_out, HELD_OUT_EXAMPLES)
        self._export(
            specialised := self._trainer.specialised_regions(unseen, len(self._scene.regions.thresholds))
        )
        scene = self._scene
        thresholds = choose_thresholds(scene, LearnedDetector(scene.model), self._taught, self._progress)
        scene = replace(scene, regions=replace(scene.regions, thresholds=thresholds, specialised=specialised))
        return scene, validate(scene, self._labelled, self._held_out, self._rng, self._progress)

    def _examples(self, shots: list[Shot], count: int) -> Examples:
        notes, subtraction = (
            {shot: self._labelled.notes[shot] for shot in shots},
            self._labelled.oracle.subtraction,
        )
        cutouts = cut_out(notes, subtraction, self._rng)
        return ExampleMaker(self._scene, notes, subtraction, cutouts, self._lookalikes, self._rng).make(count)

    def _export(self, specialised: tuple[bool, ...]) -> None:
        regions = self._scene.regions
        regions = replace(regions, thresholds=(LearnedDetector.threshold,) * len(regions.thresholds))
        self._scene = replace(
            self._scene, model=to_onnx(self._trainer.network, self._samples, specialised), regions=regions
        )
