"""`passerby show`."""

from pathlib import Path
from typing import Annotated

from passerby.cli.console import say
from passerby.cli.options import argument, option


def show(
    scene: Annotated[Path, argument("FILE.scene", "A scene from `passerby learn`.")],
    out: Annotated[Path | None, option("FILE.html", "The page.  [default: here, named as the scene]")] = None,
    zones: Annotated[Path | None, option("FILE", "A zones file to go on editing.")] = None,
) -> None:
    """See what was learned about a camera, and draw lines and zones on it."""
    from passerby.jobs.scenes import write_scene_page

    say(f"Wrote {write_scene_page(scene, out, zones)}. Open it in a browser.")
