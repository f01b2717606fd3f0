"""`passerby batch`."""

from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from passerby.cli.console import duration, missing_time, say, show_progress
from passerby.cli.options import DetectorOption, DpmModelOption, FpsOption, IntervalOption, argument, option
from passerby.settings import DEFAULT_INTERVAL, DEFAULT_STALL_TIMEOUT, StallTimeout, WorkerCount


def batch(
    sources: Annotated[list[str], argument("SOURCE...", "Video files, folders and patterns of one camera.")],
    scene: Annotated[Path, option("FILE", "The camera's scene, from `passerby learn`.")],
    out_dir: Annotated[Path, option("DIR", "Gets NAME.jsonl for each recording.")],
    workers: Annotated[
        int | None, option("N", "Recordings at a time.  [default: the cores]", WorkerCount)
    ] = None,
    cluster: Annotated[str | None, option("ADDRESS", "Run on this Dask scheduler's workers.")] = None,
    zones: Annotated[Path | None, option("FILE", "Leave out its ignored areas.")] = None,
    timeout: Annotated[
        float, option("SECONDS", "Fail a recording that gives no frame for this long.", StallTimeout)
    ] = DEFAULT_STALL_TIMEOUT,
    fps: FpsOption = None,
    detector: DetectorOption = None,
    dpm_model: DpmModelOption = None,
    interval: IntervalOption = DEFAULT_INTERVAL,
) -> None:
    """Track many recordings at once. A second run does only what is missing or has changed."""
    from passerby.batch import runner

    started = monotonic()
    with show_progress() as progress:
        summary = runner.batch(
            sources,
            scene,
            out_dir,
            workers=workers,
            cluster=cluster,
            zones=zones,
            fps=fps,
            timeout=timeout,
            progress=progress,
            detector=detector,
            dpm_model=dpm_model,
            interval=interval,
        )
    if summary.passed_over:
        say(f"Files passed over, as by their names they are not recordings: {summary.passed_over:,}.")
    say(
        f"{summary.tracked:,} tracked ({summary.frames:,} frames in {duration(monotonic() - started)}), "
        f"{summary.up_to_date:,} up to date, {len(summary.failures):,} failed."
        f"{missing_time(summary.missing)} Results are in {out_dir}."
    )
    for failure in summary.failures:
        say(f"failed: {failure}")
    if summary.failures:
        raise typer.Exit(1)
