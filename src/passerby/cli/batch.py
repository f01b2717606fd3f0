"""`passerby batch`."""

import logging
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from passerby.cli.console import Progress, duration, say
from passerby.cli.options import DpmModel, Fps, Interval, TrackingDetector
from passerby.settings import DEFAULT_INTERVAL


def batch(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="Video files, folders and patterns, all of one camera."),
    ],
    scene: Annotated[Path, typer.Option(metavar="FILE", help="The camera's scene, from `passerby learn`.")],
    out_dir: Annotated[Path, typer.Option(metavar="DIR", help="Gets NAME.jsonl for each recording.")],
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=4096, help="Recordings at a time.  [default: one for each core]"
        ),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    zones: Annotated[Path | None, typer.Option(metavar="FILE", help="Leave out its ignored areas.")] = None,
    fps: Fps = None,
    detector: TrackingDetector = None,
    dpm_model: DpmModel = None,
    interval: Interval = DEFAULT_INTERVAL,
) -> None:
    """Track many recordings at once. A second run does only what is missing or has changed."""
    from passerby.analytics import Zones
    from passerby.batch import runner

    # It logs a lost scheduler as a page of tracebacks, ahead of our one line.
    logging.getLogger("distributed.client").disabled = True
    started = monotonic()
    with Progress() as progress:
        summary = runner.batch(
            sources,
            scene,
            out_dir,
            workers=workers,
            cluster=cluster,
            zones=Zones.load(zones) if zones else None,
            fps=fps,
            progress=progress,
            detector=detector,
            dpm_model=dpm_model,
            interval=interval,
        )
    if summary.passed_over:
        say(f"Files passed over, as by their names they are not recordings: {summary.passed_over:,}.")
    say(
        f"{summary.tracked:,} tracked ({summary.frames:,} frames in {duration(monotonic() - started)}), "
        f"{summary.up_to_date:,} up to date, {len(summary.failures):,} failed. Results are in {out_dir}."
    )
    for failure in summary.failures:
        say(f"failed: {failure}")
    if summary.failures:
        raise typer.Exit(1)
