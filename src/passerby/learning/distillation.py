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
from passerby.learning.oracle import choose
from passerby.learning.regions import empty_areas
from passerby.learning.thresholds import choose_thresholds
from passerby.learning.training import BATCH, Trainer
from passerby.scene import Scene
from passerby.settings import Progress

FIRST_STEPS, SECOND_STEPS = 900, 3100
USES_PER_EXAMPLE = 7  # each time with other jitter
MAX_EXAMPLES = 30_000
UNCERTAIN_TILES = 264
RANGE_SAMPLES = 256
HELD_OUT_EXAMPLES = 800
HELD_OUT_SHOTS, HELD_OUT_PERIOD = 4, 50  # in a row, since a shot's neighbours are nearly the same picture


def distil(
    scene: Scene,
    labelled: LabelledFootage,
    effort: float,
    device: str | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Scene:
    footage, notes, oracle = labelled.footage, labelled.notes, labelled.oracle
    places = (np.arange(len(footage.shots)) + HELD_OUT_PERIOD // 2) % HELD_OUT_PERIOD
    held_out = [shot for shot, place in zip(footage.shots, places, strict=True) if place < HELD_OUT_SHOTS]
    trained_on = [shot for shot in footage.shots if shot not in held_out]
    held_out = held_out or footage.shots[-1:]
    trainer = Trainer(rng, device)

    def examples(shots: list[Shot], count: int, lookalikes: Array) -> Examples:
        own = {shot: notes[shot] for shot in shots}
        cutouts = cut_out(own, oracle.subtraction, rng)
        return ExampleMaker(scene, own, oracle.subtraction, cutouts, lookalikes, rng).make(count)

    def train(steps: int, last_rate: float, lookalikes: Array, stage: str) -> Array:
        """Returns a few of the tiles, from which the export learns the ranges of its integers."""
        steps = max(round(steps * effort), 1)
        progress(stage, 0, steps)
        count = min(max(steps * BATCH // USES_PER_EXAMPLE, BATCH), MAX_EXAMPLES)
        made = examples(trained_on, count, lookalikes)
        trainer.train(made, steps, last_rate, stage, progress)
        return made.pixels[:RANGE_SAMPLES].copy()

    samples = train(FIRST_STEPS, 0.1, labelled.lookalikes.boxes, "Training, round 1")
    scene = _with_model(scene, to_onnx(trainer.network, samples))

    tracks = self_training.track_footage(scene, footage, progress)
    chosen = choose(
        *self_training.uncertain_tiles(tracks, notes, oracle.subtraction),
        round(UNCERTAIN_TILES * effort),
        rng,
    )
    oracle.annotate(notes, chosen, "Labelling hard cases", scene.geometry)
    accepted = len(labelled.people.scores)
    lookalikes = np.concatenate(
        [labelled.lookalikes.boxes, self_training.adopt(tracks, notes, oracle.subtraction)]
    )
    labelled.refit_heights()
    labelled.median = median_view(footage.shots, {shot: note.people for shot, note in notes.items()})
    background = labelled.background()
    empty = empty_areas(background, labelled.people.boxes, scene.size)
    scene = replace(
        scene, geometry=labelled.geometry, background=background, regions=replace(scene.regions, empty=empty)
    )

    samples = train(SECOND_STEPS, 0.0, lookalikes, "Training, round 2")
    unseen = examples(held_out, HELD_OUT_EXAMPLES, lookalikes)
    specialised = trainer.specialised_regions(unseen, len(scene.regions.thresholds))
    scene = _with_model(scene, to_onnx(trainer.network, samples, specialised))
    thresholds, f_measure = choose_thresholds(
        scene, LearnedDetector(scene.model), held_out, oracle.subtraction, progress
    )
    return replace(
        scene,
        regions=replace(scene.regions, thresholds=thresholds, specialised=specialised),
        evidence=replace(scene.evidence, examples=accepted, f_measure=f_measure),
    )


def _with_model(scene: Scene, model: bytes) -> Scene:
    thresholds = (LearnedDetector.threshold,) * len(scene.regions.thresholds)
    return replace(scene, model=model, regions=replace(scene.regions, thresholds=thresholds))
