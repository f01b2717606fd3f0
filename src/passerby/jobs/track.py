"""Tracks one timeline into files, after learning its scene if there is none."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple

from passerby.analytics import Summary, Zones
from passerby.errors import OutputError
from passerby.files import check_outputs, partial_path
from passerby.jobs import check_paths, log
from passerby.jobs.expendable import ResumingText
from passerby.jobs.names import default_paths, live_path
from passerby.jobs.outputs import SUFFIXES, open_outputs
from passerby.jobs.scenes import learn_to_file
from passerby.people import People
from passerby.pipeline import Pipeline
from passerby.render.shared_video import SharedVideo
from passerby.scene import Scene
from passerby.settings import Progress
from passerby.video import Video, is_live
from passerby.video.filenames import ANNOTATED_ENDING

if TYPE_CHECKING:
    from passerby.render.preview import Preview


class TrackResult(NamedTuple):
    video: Video
    paths: list[Path]
    frames: int
    summary: Summary
    cut_short: bool
    failure: OutputError | None  # of an output of live video, whose counts are whole all the same


def track_to_files(
    sources: list[str],
    out: list[Path],
    *,
    scene: Path | None,
    zones: Path | None,
    fps: float | None,
    start: str | None,
    learning: dict[str, Any],
    hindsight: float,
    tracking: dict[str, Any],
    blur: bool,
    preview: bool,
    progress: Progress,
    stoppable: Callable[[Callable[[], None]], Event],
) -> TrackResult:
    """`learning` and `tracking` are arguments of `learn` and `Tracker`.

    `stoppable` is called as tracking begins, with what ends a wait for video. Its event ends the run.
    """
    dpm_model = tracking["dpm_model"]
    # Defaults are never names that are taken, so they cannot be inputs.
    by_suffix = check_paths(out, SUFFIXES, [*sources, scene, zones, dpm_model])
    endings = ([] if out else _default_endings(sources[0], blur, preview)) + ([] if scene else [".scene"])
    check_outputs(defaults := default_paths(sources[0], endings))
    shapes = Zones.load(zones) if zones else None
    if blur and out and not (preview or by_suffix[".mp4"]):
        log.warning("--blur does nothing without an .mp4 output or --preview.")
    if not scene:
        Video(sources, fps=fps, start=start).close()  # its faults are better found before learning
        scene = defaults.pop()
        detection = {"detector": tracking["detector"] or "learned", "dpm_model": dpm_model}
        learn_to_file(sources, scene, fps=fps, progress=progress, **detection, **learning)
    paths = defaults or [live_path(path) if is_live(sources[0]) else path for path in out]
    camera = Scene.load(scene)
    every = "auto" if by_suffix[".html"] else None  # only the report shows intervals
    pipeline = Pipeline(camera, shapes, every=every, hindsight=hindsight, **tracking)
    camera = pipeline.tracker.scene  # with what the zones have measured
    pictured = preview or any(path.suffix.lower() == ".mp4" for path in paths)
    open_video = partial(SharedVideo, lag=hindsight) if pictured and not is_live(sources[0]) else Video
    with open_video(sources, fps=fps, start=start) as video:
        stop = stoppable(video.close)
        screen = _open_preview(pipeline, video, stop) if preview else None
        presence = pipeline.presence if video.live else None
        sinks = open_outputs(
            paths, video, pipeline.counter, presence=presence, scene=camera, blur=blur, preview=screen
        )
        earlier = [sink.ending for sink in sinks if isinstance(sink, ResumingText) and sink.ending]
        failure = None
        try:
            pipeline.run(video, [*sinks, _ProgressSink(video, progress)], after=earlier, stop=stop)
        except OutputError as error:
            if not video.live:
                raise
            failure = error
    if pipeline.cut_short:
        paths = [partial_path(path) for path in paths]
    return TrackResult(video, paths, pipeline.frames, pipeline.counter.summary(), pipeline.cut_short, failure)


def _open_preview(pipeline: Pipeline, video: Video, stop: Event) -> "Preview":
    from passerby.jobs.ending import last_words
    from passerby.render.preview import Preview

    screen = Preview(paced=not video.live, last_words=partial(last_words, pipeline))
    log.info("Preview: %s", screen.url)
    if not video.live:  # a camera does not wait, and its counts would be lost
        log.info("Waiting for a browser to open it.")
        screen.wait_for_viewer(stop)
    return screen


def _default_endings(source: str, blur: bool, preview: bool) -> list[str]:
    """Who asks to watch has not asked to keep pictures of people. Nor has who only names a camera."""
    keeps_video = not preview and (blur or not is_live(source))
    return [".jsonl", ANNOTATED_ENDING] if keeps_video else [".jsonl"]


class _ProgressSink:
    def __init__(self, video: Video, progress: Progress) -> None:
        self._progress, self._total, self._lost = progress, video.duration or 0, 0.0
        self._stage = "Tracking until Ctrl-C" if video.live else "Tracking"

    def write(self, people: People) -> None:
        self._lost += 0.0 if people.blind else people.gap  # blind frames are part of the video's length
        self._progress(self._stage, people.time - self._lost, self._total)

    def close(self, *, complete: bool) -> None:
        pass
