"""`passerby track`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passerby.cli.console import Progress, duration, say
from passerby.cli.learn import learn_and_save
from passerby.cli.options import DpmModel, Effort, Fps, Interval, TrackingDetector, from_zero_to
from passerby.cli.signals import Stop, stopping
from passerby.settings import DEFAULT_INTERVAL

if TYPE_CHECKING:
    from passerby.analytics import Summary
    from passerby.people import People
    from passerby.video import Video

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE",
        help="Video files or image folders, read as one timeline; a stream URL; or a webcam.",
    ),
]


def track(
    sources: Sources,
    scene: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The camera's scene. Without it, one is learned first, and saved."),
    ] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="May repeat. .txt is MOTChallenge, .jsonl JSON Lines, .csv a table, .xml CVAT for video, "
            ".mp4 annotated video and .html a report.  [default: .jsonl and .mp4 in the current folder]",
        ),
    ] = None,
    zones: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Lines and zones to count, and areas to ignore.")
    ] = None,
    fps: Fps = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the first frame was recorded, in ISO 8601.")
    ] = None,
    blur: Annotated[
        bool, typer.Option("--blur", help="Hide people in the annotated video and preview.")
    ] = False,
    preview: Annotated[
        bool,
        typer.Option("--preview", help="Watch in a browser on this machine. Files play at normal speed."),
    ] = False,
    detector: TrackingDetector = None,
    dpm_model: DpmModel = None,
    interval: Interval = DEFAULT_INTERVAL,
    hindsight: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            callback=from_zero_to(10),
            help="How far back later frames may correct tracks, up to 10.  [default: 3; 0 for live video]",
        ),
    ] = None,
    effort: Effort = 1.0,
) -> None:
    """Find and follow the people in a video."""
    from passerby.analytics import Zones
    from passerby.analytics.summary import without_intervals
    from passerby.cli.count import print_counts
    from passerby.formats.appending import Continuation
    from passerby.formats.text import TextWriter
    from passerby.jobs.outputs import open_outputs
    from passerby.pipeline import Pipeline
    from passerby.scene import Scene
    from passerby.video import Video, is_live

    live = is_live(sources[0])
    paths, scene_path = _plan(sources, out or [], scene, [zones, dpm_model])
    shapes, screen = Zones.load(zones) if zones else None, None
    if blur and not (preview or any(path.suffix.lower() == ".mp4" for path in paths)):
        say("warning: --blur does nothing without an .mp4 output or --preview.")
    if not scene:
        Video(sources, fps=fps, start=start).close()  # its faults are better found before learning
        learn_and_save(
            sources, scene_path, fps=fps, detector=detector or "learned", dpm_model=dpm_model, effort=effort
        )
    camera = Scene.load(scene_path)

    with Video(sources, fps=fps, start=start) as video:
        pipeline = Pipeline(
            camera,
            shapes,
            every="auto",
            hindsight=hindsight,
            detector=detector,
            dpm_model=dpm_model,
            interval=interval,
        )
        if preview:
            from passerby.render.preview import Preview

            screen = Preview(paced=not live)
            say(f"Preview: {screen.url}")
        with stopping(video.close) as stop:
            sinks = open_outputs(paths, video, pipeline.counter, scene=camera, blur=blur, preview=screen)
            endings = [sink.ending for sink in sinks if isinstance(sink, TextWriter) and sink.ending]
            renumber = Continuation(endings) if endings else None
            pipeline.run(video, [*sinks, _ShowProgress(video, stop)], renumber=renumber, stop=stop)
            summary = without_intervals(pipeline.counter.summary())
            _report(pipeline.frames, summary, video, paths, stopped=stop.is_set() and not live)
    if zones and pipeline.frames:
        print_counts(summary)
    if stop.is_set() and not live:  # for live video, a signal is the usual way to end
        raise typer.Exit(128 + stop.number)


def _plan(
    sources: list[str], out: list[Path], scene: Path | None, other_inputs: list[Path | None]
) -> tuple[list[Path], Path]:
    """The outputs and the scene file, with defaults filled in, once it is sure that they can be written."""
    from passerby.files import check_outputs, check_suffix
    from passerby.jobs.names import default_paths, live_path
    from passerby.jobs.outputs import SUFFIXES
    from passerby.video import is_live
    from passerby.video.filenames import ANNOTATED_ENDING

    inputs = [*sources, scene, *other_inputs]
    for path in out:
        check_suffix(path, SUFFIXES)
    endings = ([] if out else [".jsonl", ANNOTATED_ENDING]) + ([] if scene else [".scene"])
    defaults = default_paths(sources[0], endings)
    check_outputs([*out, *defaults], inputs)
    scene = scene or defaults.pop()
    return defaults or [live_path(path) if is_live(sources[0]) else path for path in out], scene


class _ShowProgress:
    def __init__(self, video: "Video", stop: Stop) -> None:
        self._progress, self._total, self._stop = Progress(), video.duration, stop
        self._stage = "Tracking until Ctrl-C" if video.live else "Tracking"
        self._lost = 0.0

    def write(self, people: "People") -> None:
        self._lost += people.gap
        self._progress(self._stage, people.time - self._lost, self._total)

    def close(self, *, complete: bool) -> None:
        self._progress.close(complete=complete and not self._stop.is_set())


def _report(frames: int, summary: "Summary", video: "Video", paths: list[Path], *, stopped: bool) -> None:
    if not frames:
        say("Stopped before the first frame. Nothing was written.")
        return
    dropped = f" {video.dropped:,} frames were dropped to keep up." if video.dropped else ""
    say(
        f"{'Stopped early, after' if stopped else 'Done:'} {frames:,} frames "
        f"({duration(summary['seconds'])}) with {summary['view']['visits']:,} tracks.{dropped} "
        f"Wrote {', '.join(map(str, paths))}."
    )
