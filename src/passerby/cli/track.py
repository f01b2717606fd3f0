"""`passerby track`."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli import options
from passerby.cli.console import duration, missing_time, say, show_progress
from passerby.cli.count import print_counts
from passerby.cli.options import argument, option
from passerby.cli.signals import Stop
from passerby.settings import DEFAULT_HINDSIGHT, DEFAULT_INTERVAL, Hindsight

_OUT = (
    "May repeat. .txt is MOTChallenge, .jsonl JSON Lines, .csv a table, .xml CVAT for video, "
    ".pedpy trajectories for PedPy, .mp4 annotated video and .html a report.  "
    "[default: .jsonl in the current folder; for files without --preview, .mp4 too]"
)
_HINDSIGHT = "How far back later frames may correct tracks, up to 10. Live counts wait this long."


def track(
    sources: Annotated[
        list[str],
        argument("SOURCE", "Video files or image folders, as one timeline; a stream URL; a webcam."),
    ],
    scene: Annotated[Path | None, option("FILE", "The camera's scene.  [default: learned first]")] = None,
    out: Annotated[list[Path] | None, option("FILE", _OUT)] = None,
    zones: Annotated[
        Path | None, option("FILE", "Lines and zones to count, areas to ignore, and a measure.")
    ] = None,
    fps: options.FpsOption = None,
    start: Annotated[str | None, option("TIME", "When the first frame was recorded, in ISO 8601.")] = None,
    blur: Annotated[bool, typer.Option("--blur", help="Hide people in the video and preview.")] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Watch in a browser on this machine. A file waits for you.")
    ] = False,
    detector: options.DetectorOption = None,
    dpm_model: options.DpmModelOption = None,
    interval: options.IntervalOption = DEFAULT_INTERVAL,
    hindsight: Annotated[float, option("SECONDS", _HINDSIGHT, Hindsight)] = DEFAULT_HINDSIGHT,
    effort: options.EffortOption = 1.0,
    device: options.DeviceOption = None,
) -> None:
    """Find and follow the people in a video."""
    from passerby.jobs.track import track_to_files

    with show_progress(stop := Stop()) as progress:
        run = track_to_files(
            sources,
            out or [],
            scene=scene,
            zones=zones,
            fps=fps,
            start=start,
            learning={"effort": effort, "device": device},
            hindsight=hindsight,
            tracking={"detector": detector, "dpm_model": dpm_model, "interval": interval},
            blur=blur,
            preview=preview,
            progress=progress,
            stoppable=stop.listen,
        )
    if run.frames:
        dropped = f" {run.video.dropped:,} frames were dropped to keep up." if run.video.dropped else ""
        wrote = "" if run.failure else f" Wrote {', '.join(map(str, run.paths))}."
        say(
            f"{'Stopped early, after' if run.cut_short else 'Done:'} {run.frames:,} frames "
            f"({duration(run.summary['seconds'])}) with {run.summary['view']['visits']:,} tracks."
            f"{missing_time(run.summary['missing_by_cause'])}{dropped}{wrote}"
        )
        if zones:
            print_counts(run.summary)
    else:
        say("Stopped before the first frame. Nothing was written.")
    if run.failure:
        raise run.failure
    raise typer.Exit(128 + stop.number if run.cut_short else 0)
