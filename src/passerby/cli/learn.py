"""`passerby learn`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from passerby.cli.console import Progress, say
from passerby.cli.options import DpmModel, Effort, Fps
from passerby.settings import DEFAULT_TEACHER, DetectorName

Samples = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE", help="Video files, image folders, a stream URL or a webcam, all of one camera."
    ),
]


def learn(
    sources: Samples,
    out: Annotated[Path, typer.Option(metavar="FILE.scene", help="The scene file to write.")],
    labels: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Fit the geometry to people labelled in any clip of this camera."),
    ] = None,
    teacher: Annotated[
        str, typer.Option(metavar="MODEL", help="The generic detector: a Transformers name or folder.")
    ] = DEFAULT_TEACHER,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same scene.")
    ] = 0,
    fps: Fps = None,
    detector: Annotated[
        DetectorName, typer.Option(metavar="NAME", help="learned, generic or dpm. Only the first is trained.")
    ] = "learned",
    dpm_model: DpmModel = None,
    effort: Effort = 1.0,
) -> None:
    """Learn a camera's scene from its own footage, with no labels needed."""
    from passerby.files import check_outputs, check_suffix

    check_suffix(out, [".scene"])
    check_outputs([out], [*sources, *(labels or []), dpm_model])
    teaching = {"labels": labels, "teacher": teacher, "seed": seed, "effort": effort}
    learn_and_save(sources, out, fps=fps, detector=detector, dpm_model=dpm_model, **teaching)


def learn_and_save(sources: list[str], path: Path, **settings: Any) -> None:
    import passerby

    with Progress() as progress:
        scene = passerby.learn(sources, progress=progress, **settings)
    scene.save(path)
    for remark in scene.evidence.remarks:
        say(remark)
    say(f"Saved the scene as {path}. For this camera, pass it to --scene from now on.")
