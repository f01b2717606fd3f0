"""`passerby learn`."""

from pathlib import Path
from typing import Annotated

from passerby.cli.console import show_progress
from passerby.cli.options import DeviceOption, DpmModelOption, EffortOption, FpsOption, argument, option
from passerby.settings import DEFAULT_TEACHER, DetectorName, Seed


def learn(
    sources: Annotated[list[str], argument("SOURCE", "One camera's files, image folders, URL or webcam.")],
    out: Annotated[Path, option("FILE.scene", "The scene file to write.")],
    labels: Annotated[
        list[Path] | None, option("FILE", "Fit the geometry to people labelled in any clip of this camera.")
    ] = None,
    teacher: Annotated[
        str, option("MODEL", "The generic detector: a Transformers name or folder.")
    ] = DEFAULT_TEACHER,
    seed: Annotated[int, option("N", "The same seed gives the same scene.", Seed)] = 0,
    fps: FpsOption = None,
    detector: Annotated[DetectorName, option("NAME", "learned, or untrained: generic or dpm.")] = "learned",
    dpm_model: DpmModelOption = None,
    effort: EffortOption = 1.0,
    device: DeviceOption = None,
) -> None:
    """Learn a camera's scene from its own footage, with no labels needed."""
    from passerby.jobs.scenes import learn_to_file

    model = {"teacher": teacher, "detector": detector, "dpm_model": dpm_model}
    training = {"labels": labels, "seed": seed, "effort": effort, "device": device}
    with show_progress() as progress:
        learn_to_file(sources, out, fps=fps, progress=progress, **model, **training)
