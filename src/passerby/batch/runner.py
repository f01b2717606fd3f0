"""Tracks many recordings of one camera into a folder, doing only what is left to do."""

import collections
import hashlib
import json
import logging
import threading
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from loky import cpu_count

from passerby.analytics import Zones
from passerby.analytics.zones import zones_from
from passerby.batch.discovery import SourceFile, find_recordings
from passerby.batch.executors import run_locally, run_on_cluster
from passerby.batch.fingerprint import code_fingerprint
from passerby.batch.manifest import Manifest
from passerby.batch.processes import collect_warnings
from passerby.batch.stalls import Heartbeat, Lost
from passerby.errors import InputError, OutputError, describe
from passerby.files import PathName, partial_path, writing
from passerby.formats.jsonl import JsonLinesWriter
from passerby.people import People
from passerby.pipeline import Pipeline
from passerby.scene import Scene
from passerby.settings import DEFAULT_INTERVAL, DEFAULT_STALL_TIMEOUT, Progress
from passerby.tracking import Tracker
from passerby.video import Video

log = logging.getLogger(__name__)


class _Shared(NamedTuple):
    """What all the jobs of a batch share."""

    scene: Scene
    fps: float | None
    ignored: Zones
    tracker_options: dict[str, Any]
    code: str


class _Job(NamedTuple):
    recording: SourceFile
    result: Path


class _Outcome(NamedTuple):
    frames: int = 0
    error: str | None = None
    warnings: tuple[str, ...] = ()
    missing: tuple[tuple[str, float], ...] = ()


@dataclass
class BatchSummary:
    """Attributes:
    tracked: How many results this run made, and `frames` how many frames they hold.
    missing: The seconds in those that were lost or blind, by cause.
    up_to_date: How many an earlier run had made.
    passed_over: How many files in the folders were not recordings.
    failures: A message for each source that has no new result.
    """

    tracked: int = 0
    frames: int = 0
    missing: dict[str, float] = field(default_factory=lambda: collections.defaultdict(float))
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
    zones: Zones | PathName | None = None,
    fps: float | None = None,
    timeout: float = DEFAULT_STALL_TIMEOUT,
    progress: Progress = lambda *_: None,
    **tracker_options: Any,
) -> BatchSummary:
    """Writes `out_dir`/NAME.jsonl for each recording among the files, folders and patterns in `sources`.

    Args:
        workers: How many recordings to track at a time: by default one for each core, or each cluster worker.
        cluster: A Dask scheduler's address. Its workers must see sources and results at the same paths.
        zones: Of these, only the ignored areas and the measure matter to tracking.
        timeout: Seconds without a new frame after which a recording fails.
        tracker_options: As for `Tracker`.
    """
    tracker_options = {"detector": None, "dpm_model": None, "interval": DEFAULT_INTERVAL} | tracker_options
    if model := tracker_options["dpm_model"]:
        tracker_options["dpm_model"] = str(Path(model).absolute())
    zones = zones_from(zones)
    ignored = Zones(ignore=zones.ignore, size=zones.size) if zones.ignore else Zones()
    shared = _Shared(zones.measured(Scene.load(scene)), fps, ignored, tracker_options, code_fingerprint())
    Tracker(shared.scene, **tracker_options)  # a wrong option is one error, not one for each file
    digest = _digest(scene, shared)
    found = find_recordings(sources)
    if not found.recordings:
        raise InputError(found.problems[0] if found.problems else "No sources were given.")
    summary = BatchSummary(passed_over=found.passed_over, failures=found.problems)
    with closing(Manifest(Path(out_dir).absolute())) as manifest:
        jobs = []
        results = manifest.assign(found.recordings, found.root)
        for recording, result in zip(found.recordings, results, strict=True):
            if isinstance(result, OutputError):
                summary.failures.append(f"{recording.path}: {result}")
            elif manifest.is_done(recording, result, digest):
                summary.up_to_date += 1
            else:
                jobs.append(_Job(recording, result))
        with closing(_outcomes(shared, jobs, workers, cluster, timeout, progress)) as outcomes:
            for job, outcome in outcomes:
                for warning in outcome.warnings:
                    log.warning("%s", _naming(job, warning))
                if outcome.error:
                    summary.failures.append(_naming(job, outcome.error))
                else:
                    manifest.mark_done(job.recording, job.result, digest)
                    summary.tracked += 1
                    summary.frames += outcome.frames
                    for cause, seconds in outcome.missing:
                        summary.missing[cause] += seconds
    summary.failures.sort()
    return summary


class _HeartbeatSink(NamedTuple):
    beat: Heartbeat

    def write(self, people: People) -> None:
        self.beat()

    def close(self, *, complete: bool) -> None:
        pass


def track_recording(shared: _Shared, job: _Job, beat: Heartbeat) -> _Outcome:
    """What a worker does, here or on a cluster. It raises nothing: one bad file must not stop the rest."""
    if shared.code != code_fingerprint():
        return _Outcome(error="Its worker has another version of Passerby. Install the same one everywhere.")
    with collect_warnings() as records:
        try:
            with Video(job.recording.path, fps=shared.fps, threads=False) as video:
                pipeline = Pipeline(shared.scene, shared.ignored, **shared.tracker_options)
                beat()
                with writing(job.result):
                    job.result.parent.mkdir(parents=True, exist_ok=True)
                pipeline.run(video, [_HeartbeatSink(beat), JsonLinesWriter(job.result, video)])
        except Exception as error:
            return _Outcome(error=describe(error))
    # A Dask worker may be running other jobs on other threads.
    warnings = tuple(each.getMessage() for each in records if each.thread == threading.get_ident())
    missing = tuple(pipeline.counter.summary()["missing_by_cause"].items())
    return _Outcome(pipeline.frames, None if pipeline.frames else "It holds no frames.", warnings, missing)


def _outcomes(
    shared: _Shared,
    jobs: list[_Job],
    workers: int | None,
    cluster: str | None,
    timeout: float,
    progress: Progress,
) -> Generator[tuple[_Job, _Outcome]]:
    if not jobs:
        return
    sizes = {job: job.recording.stamp[0] for job in jobs}
    jobs = sorted(jobs, key=lambda job: -sizes[job])  # lest the rest wait for one long file at the end
    if cluster:
        finished = run_on_cluster(track_recording, shared, jobs, cluster, workers, timeout)
    else:
        finished = run_locally(track_recording, shared, jobs, workers or cpu_count(), timeout)
    stage, done, total = f"Tracking {len(jobs):,} recording{'s' * (len(jobs) > 1)}", 0, sum(sizes.values())
    progress(stage, done, total)
    with closing(finished):
        for job, outcome in finished:
            yield job, _given_up(job, outcome, timeout) if isinstance(outcome, Lost) else outcome
            done += sizes[job]
            progress(stage, done, total)


def _given_up(job: _Job, how: Lost, timeout: float) -> _Outcome:
    with suppress(OSError):
        partial_path(job.result).unlink()  # which its worker had no chance to do
    if how is Lost.DIED:
        return _Outcome(error="The worker died each time it was given this file.")
    return _Outcome(error=f"No frame came for {timeout:g} s, so its decoder or its storage has hung.")


def _digest(scene: PathName, shared: _Shared) -> str:
    """Changes with anything but the video that a result depends on."""
    areas = list(shared.ignored.ignore.values())
    place = shared.ignored.size, areas, repr(shared.scene.floor)
    options = json.dumps([shared.fps, *place, shared.tracker_options, shared.code])
    return hashlib.sha256(Path(scene).read_bytes() + options.encode()).hexdigest()[:16]


def _naming(job: _Job, message: str) -> str:
    return message if str(job.recording.path) in message else f"{job.recording.path}: {message}"
