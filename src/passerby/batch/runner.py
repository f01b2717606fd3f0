"""Tracks many recordings of one camera into a folder, doing only what is left to do."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from loky import cpu_count

from passerby.analytics import Zones
from passerby.batch.discovery import SourceFile, find_recordings
from passerby.batch.executors import run_locally, run_on_cluster
from passerby.batch.manifest import Manifest
from passerby.batch.processes import collect_warnings
from passerby.errors import InputError, OutputError, describe
from passerby.files import PathName, writing
from passerby.formats.jsonl import JsonLinesWriter
from passerby.pipeline import Pipeline
from passerby.scene import Scene
from passerby.settings import DEFAULT_INTERVAL
from passerby.tracking import Tracker
from passerby.video import Video

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """What all the jobs of a batch share."""

    scene: Scene
    fps: float | None
    ignored: Zones
    tracker_options: dict[str, Any]


@dataclass(frozen=True)
class Job:
    recording: SourceFile
    result: Path


@dataclass(frozen=True)
class Outcome:
    frames: int = 0
    error: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass
class BatchSummary:
    """Attributes:
    tracked: How many results this run made, and `frames` how many frames they hold.
    up_to_date: How many an earlier run had made.
    passed_over: How many files in the folders were not recordings.
    failures: A message for each source that has no new result.
    """

    tracked: int = 0
    frames: int = 0
    up_to_date: int = 0
    passed_over: int = 0
    failures: list[str] = field(default_factory=list)


def batch(
    sources: Iterable[PathName],
    scene: PathName,
    out_dir: PathName,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    zones: Zones | None = None,
    fps: float | None = None,
    detector: str | None = None,
    dpm_model: PathName | None = None,
    interval: float = DEFAULT_INTERVAL,
    progress: Callable[[str, float, float], None] = lambda *_: None,
) -> BatchSummary:
    """Writes `out_dir`/NAME.jsonl for each recording among the files, folders and patterns in `sources`.

    Args:
        workers: How many recordings to track at a time: by default one for each core, or each cluster worker.
        cluster: A Dask scheduler's address. Its workers must see sources and results at the same paths.
        zones: Of these, only the ignored areas matter to tracking.
        detector: As for `Tracker`, and so are `dpm_model` and `interval`.
    """
    tracker_options: dict[str, Any] = {
        "detector": detector,
        "dpm_model": dpm_model and str(Path(dpm_model).absolute()),
        "interval": float(interval),
    }
    ignored = Zones(ignore=zones.ignore, size=zones.size) if zones and zones.ignore else Zones()
    settings = Settings(Scene.load(scene), fps, ignored, tracker_options)
    Tracker(settings.scene, **tracker_options)  # a wrong option is one error, not one for each file
    digest = _digest(scene, settings)
    found = find_recordings(sources)
    if not found.recordings:
        raise InputError(found.problems[0] if found.problems else "No sources were given.")
    summary = BatchSummary(passed_over=found.passed_over, failures=found.problems)
    with closing(Manifest(Path(out_dir).absolute())) as manifest, ExitStack() as stack:
        jobs = []
        for recording, result in zip(
            found.recordings, manifest.assign(found.recordings, found.root), strict=True
        ):
            if isinstance(result, OutputError):
                summary.failures.append(f"{recording.path}: {result}")
            elif manifest.is_done(recording, result, digest):
                summary.up_to_date += 1
            else:
                jobs.append(Job(recording, result))
        for job, outcome in stack.enter_context(
            closing(_outcomes(settings, jobs, workers, cluster, progress))
        ):
            for warning in outcome.warnings:
                log.warning("%s", _naming(job, warning))
            if outcome.error:
                summary.failures.append(_naming(job, outcome.error))
            else:
                manifest.mark_done(job.recording, job.result, digest)
                summary.tracked += 1
                summary.frames += outcome.frames
    summary.failures.sort()
    return summary


def track_recording(settings: Settings, job: Job) -> Outcome:
    """What a worker does, here or on a cluster. It raises nothing: one bad file must not stop the rest."""
    with collect_warnings() as records:
        try:
            with Video(job.recording.path, fps=settings.fps, threads=False) as video:
                pipeline = Pipeline(settings.scene, settings.ignored, **settings.tracker_options)
                with writing(job.result):
                    job.result.parent.mkdir(parents=True, exist_ok=True)
                pipeline.run(video, [JsonLinesWriter(job.result, video)])
        except Exception as error:
            return Outcome(error=describe(error))
    # A Dask worker may be running other jobs on other threads.
    warnings = tuple(
        record.getMessage() for record in list(records) if record.thread == threading.get_ident()
    )
    return Outcome(pipeline.frames, None if pipeline.frames else "It holds no frames.", warnings)


def _outcomes(
    settings: Settings,
    jobs: list[Job],
    workers: int | None,
    cluster: str | None,
    progress: Callable[[str, float, float], None],
) -> Generator[tuple[Job, Outcome], None, None]:
    if not jobs:
        return
    sizes = {job: job.recording.stamp[0] for job in jobs}
    jobs = sorted(
        jobs, key=sizes.__getitem__, reverse=True
    )  # lest the rest wait for one long file at the end
    if cluster:
        finished = run_on_cluster(track_recording, settings, jobs, cluster, workers)
    else:
        finished = run_locally(track_recording, settings, jobs, workers or cpu_count())
    stage, done, total = f"Tracking {len(jobs):,} recording{'s' * (len(jobs) > 1)}", 0, sum(sizes.values())
    progress(stage, done, total)
    with closing(finished):
        for job, outcome in finished:
            yield job, outcome or Outcome(error="The worker died each time it was given this file.")
            done += sizes[job]
            progress(stage, done, total)


def _digest(scene: PathName, settings: Settings) -> str:
    """Changes with anything but the video that a result depends on."""
    ignored = settings.ignored
    options = json.dumps(
        [settings.fps, ignored.size, list(ignored.ignore.values()), settings.tracker_options]
    )
    return hashlib.sha256(Path(scene).read_bytes() + options.encode()).hexdigest()[:16]


def _naming(job: Job, message: str) -> str:
    return message if str(job.recording.path) in message else f"{job.recording.path}: {message}"
