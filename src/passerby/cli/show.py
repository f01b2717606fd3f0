"""`passerby show`."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli.console import say


def show(
    scene: Annotated[Path, typer.Argument(metavar="FILE.scene", help="A scene from `passerby learn`.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="The page.  [default: named after the scene, in this folder]"),
    ] = None,
    zones: Annotated[Path | None, typer.Option(metavar="FILE", help="A zones file to go on editing.")] = None,
) -> None:
    """See what was learned about a camera, and draw lines and zones on it."""
    from passerby.analytics import Zones
    from passerby.files import check_outputs, check_suffix, unused_paths, write_whole
    from passerby.reports.scene import scene_page
    from passerby.scene import Scene

    page = out or unused_paths(scene.stem, ".html")[0]
    check_suffix(page, (".html",))
    check_outputs([page], (scene, zones))
    write_whole(page, scene_page(Scene.load(scene), Zones.load(zones) if zones else None, title=scene.stem))
    say(f"Wrote {page}. Open it in a browser.")
