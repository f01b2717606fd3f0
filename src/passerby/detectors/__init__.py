"""Detectors: upright tiles in, people out."""

from os import PathLike

from passerby.detectors.base import Detector, Teacher
from passerby.errors import InputError, SceneError
from passerby.scene import Scene
from passerby.settings import DEFAULT_TEACHER


def pretrained_detector(
    name: str,
    teacher: str,
    dpm_model: str | PathLike[str] | None,
    download: bool = True,
    device: str | None = None,
) -> Teacher:
    """One of the two detectors that need no training."""
    if name == "generic":
        from passerby.detectors.generic import GenericDetector

        return GenericDetector(teacher, download, device)
    if name != "dpm":
        raise InputError(f"There is no detector named {name!r}: choose learned, generic or dpm.")
    if dpm_model is None:
        raise InputError("The dpm detector needs --dpm-model, such as OpenCV's inriaperson.xml.")
    from passerby.detectors.dpm import DpmDetector

    return DpmDetector(dpm_model)


def detector_for(scene: Scene, name: str, dpm_model: str | PathLike[str] | None) -> Detector:
    if name != "learned":
        # A scene may be a stranger's, and must not choose what is fetched.
        return pretrained_detector(name, scene.teacher, dpm_model, download=scene.teacher == DEFAULT_TEACHER)
    if not scene.model:
        raise SceneError(
            f"{scene.name} was made for the {scene.detector} detector and holds no learned one. "
            "Learn it again without --detector."
        )
    from passerby.detectors.learned import LearnedDetector

    return LearnedDetector(scene.model, scene.name)
