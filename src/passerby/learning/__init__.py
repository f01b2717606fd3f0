"""From unlabelled footage to a scene."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from passerby.detectors import pretrained_detector
from passerby.errors import InputError, require_extra
from passerby.learning.verdict import judge
from passerby.scene import Scene
from passerby.settings import DEFAULT_TEACHER, DetectorName, Device, Effort, Progress, Seed, check
from passerby.video import Source

__all__ = ["learn"]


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
    device: str | None = None,
    progress: Progress | None = None,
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
        device: Where torch works, such as "cpu", "cuda:1" or "mps". By default CUDA if there is one.
        progress: Called with a stage's name, how much of it is done, and how much there is.

    Raises:
        LearningError: The footage shows nobody who can be recognised, or the camera moves.
    """
    effort, seed = check(effort, Effort, "Effort"), check(seed, Seed, "The seed")
    device = device and check(device, Device, "The device")
    sources = [sources] if isinstance(sources, str | PathLike | int) else list(sources)
    labels = [labels] if isinstance(labels, str | PathLike) else labels
    if not sources:
        raise InputError("There is no source to learn from.")
    if detector == "dpm":
        require_extra("dpm", "scipy", "skimage")
    else:
        require_extra("learn", "torch", "transformers", "timm", "onnx", "scipy", "skimage")
    from passerby.learning.footage import sample_footage
    from passerby.learning.labelling import label_footage

    progress = progress or (lambda stage, done, total: None)
    rng = np.random.default_rng(seed)
    # Before sampling, which on a live camera takes up to half an hour.
    name = "generic" if detector == "learned" else detector
    pretrained = pretrained_detector(name, teacher, dpm_model, device=device)
    footage = sample_footage(sources, fps, effort, progress)
    found = label_footage(footage, pretrained, labels or (), effort, rng, progress)
    people = found.people.boxes
    evidence = judge(footage.seconds, people, found.geometry, effort, None)
    scene = Scene(found.geometry, found.background(), found.regions(rng), evidence, detector, b"", teacher)
    if detector != "learned":
        return scene
    from passerby.learning.distillation import distil

    scene, agreement = distil(scene, found, effort, device, rng, progress)
    evidence = judge(footage.seconds, people, scene.geometry, effort, agreement)
    return replace(
        scene, evidence=replace(evidence, walks=scene.evidence.walks, survey=scene.evidence.survey)
    )
