"""From unlabelled footage to a scene."""

from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np

from passerby.boxes import HEIGHT, Array
from passerby.defaults import DEFAULT_TEACHER
from passerby.detectors import pretrained_detector
from passerby.errors import InputError, require_extra
from passerby.scene.scene import DetectorName, Evidence, Scene
from passerby.video import Source

__all__ = ["learn"]

EFFORT_RANGE = 0.05, 20.0
ENOUGH_SECONDS, ENOUGH_PEOPLE = 25, 300  # less still makes a scene, with a remark
SMALL_PERSON = 20  # pixels


def learn(
    sources: Source | Sequence[Source],
    *,
    labels: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    teacher: str = DEFAULT_TEACHER,
    seed: int = 0,
    fps: float | None = None,
    detector: DetectorName = "learned",
    dpm_model: str | PathLike[str] | None = None,
    effort: float = 1.0,
    progress: Callable[[str, float, float], None] | None = None,
) -> Scene:
    """Learns one camera from footage of it.

    Args:
        sources: Files, image folders or live streams: separate samples of the one camera.
        labels: Label files of any clips of this camera, to fit the geometry to.
        teacher: The generic detector: a Transformers object detector's name, or a folder that holds one.
        seed: The same footage and seed give the same scene on one machine.
        fps: The frame rate, for sources with no usable times.
        detector: "learned", or "generic" or "dpm", for which nothing is trained.
        dpm_model: The model file for "dpm".
        effort: Scales the generic detector's calls and the training steps, and so the time taken.
        progress: Called with a stage's name, how much of it is done, and how much there is.

    Raises:
        LearningError: The footage shows nobody, or the camera moves.
    """
    if not EFFORT_RANGE[0] <= effort <= EFFORT_RANGE[1]:
        raise InputError(f"Effort must be from {EFFORT_RANGE[0]} to {EFFORT_RANGE[1]:.0f}, not {effort}.")
    sources = [sources] if isinstance(sources, str | PathLike | int) else list(sources)
    labels = [labels] if isinstance(labels, str | PathLike) else labels
    if not sources:
        raise InputError("There is no source to learn from.")
    if seed < 0:
        raise InputError(f"The seed must not be negative, but is {seed}.")
    if detector == "dpm":
        require_extra("dpm", "numba", "scipy", "skimage")
    else:
        require_extra("learn", "torch", "transformers", "timm", "onnx", "scipy", "skimage")
    from passerby.learning.footage import sample_footage
    from passerby.learning.survey import survey

    progress = progress or (lambda stage, done, total: None)
    rng = np.random.default_rng(seed)
    footage = sample_footage(sources, fps, effort, progress)
    pretrained = pretrained_detector("generic" if detector == "learned" else detector, teacher, dpm_model)
    found = survey(footage, pretrained, labels or (), effort, rng, progress)
    people = found.people.boxes
    evidence = Evidence(footage.seconds, len(people), remarks=_remarks(footage.seconds, people, effort))
    scene = Scene(found.geometry, found.background(), found.regions(rng), evidence, detector, b"", teacher)
    if detector != "learned":
        return scene
    from passerby.learning.teaching import teach

    return teach(scene, found, effort, rng, progress)


def _remarks(seconds: float, people: Array, effort: float) -> tuple[str, ...]:
    remarks = []
    if seconds < ENOUGH_SECONDS or len(people) < ENOUGH_PEOPLE * min(effort, 1):
        remarks.append(
            f"Learned from {len(people)} sightings of people in {seconds:.0f} s. More would be better: "
            "a few minutes in which different people walk through all parts of the view."
        )
    if np.median(people[:, HEIGHT]) < SMALL_PERSON:
        remarks.append(f"Most people are under {SMALL_PERSON} pixels tall. A higher resolution would help.")
    return tuple(remarks)
