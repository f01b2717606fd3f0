"""`passerby track`."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli.options import Fps


def track(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...")],
    scene: Annotated[Path, typer.Option()],
    out: Annotated[list[Path], typer.Option()],
    fps: Fps = None,
) -> None:
    """Find and follow the people in a video."""
    from passerby.outputs.formats import open_outputs
    from passerby.outputs.running import run
    from passerby.scene import Scene
    from passerby.tracking import Tracker
    from passerby.video import Video

    video = Video(sources, fps=fps)
    run(video, Tracker(Scene.load(scene)), open_outputs(out, video))
