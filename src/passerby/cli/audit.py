"""`passerby audit`."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli.console import say, show_progress
from passerby.cli.options import FpsOption, argument, option


def audit(
    tracks: Annotated[Path, argument("TRACKS", "A tracks file, or a folder of them from `passerby batch`.")],
    video: Annotated[
        list[Path], option("PATH", "The video that was tracked, or the folder given to `batch`. May repeat.")
    ],
    zones: Annotated[Path, option("FILE", "The lines to check.")],
    out: Annotated[
        Path | None, option("FILE.html", "The page.  [default: here, named as the tracks]")
    ] = None,
    sample: Annotated[
        int, typer.Option(metavar="N", min=1, max=500, help="The most crossings to show, up to 500.")
    ] = 100,
    blur: Annotated[bool, typer.Option("--blur", help="Hide people in the pictures.")] = False,
    scene: Annotated[
        Path | None, option("FILE", "For blurring ignored areas, and for .txt tracks' feet.")
    ] = None,
    fps: FpsOption = None,
) -> None:
    """Check the counts by eye: a page with pictures of each crossing, which works out the accuracy."""
    from passerby.jobs.audit import write_audit_page

    with show_progress() as progress:
        page = write_audit_page(tracks, video, zones, out, sample, blur, scene, fps, progress)
    say(f"Wrote {page}. Open it in a browser.")
