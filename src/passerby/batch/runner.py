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
from passerby.batch.chains import Chain, ChainWriter, Job, chains_by_name, unbroken_parts
from passerby.batch.discovery import find_recordings
from passerby.batch.executors import run_locally, run_on_cluster
from passerby.batch.fingerprint import code_fingerprint
from passerby.batch.manifest import Manifest
from passerby.batch.processes import collect_warnings
from passerby.batch.stalls import Heartbeat, Lost
from passerby.errors import InputError, OutputError, describe
from passerby.files import PathName, partial_path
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
                jobs.append(Job(recording, result))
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


def track_chain(shared: _Shared, chain: Chain, beat: Heartbeat) -> list[_Outcome]:
    """What a worker does, here or on a cluster. It raises nothing: one bad file must not stop the rest."""
    if shared.code != code_fingerprint():
        error = "Its worker has another version of Passerby. Install the same one everywhere."
        return [_Outcome(error=error)] * len(chain)
    return [outcome for part in unbroken_parts(chain, shared.fps) for outcome in _track(shared, part, beat)]


def _track(shared: _Shared, chain: Chain, beat: Heartbeat) -> list[_Outcome]:
    failure = None
    with collect_warnings() as records:
        try:
            pipeline = Pipeline(shared.scene, shared.ignored, **shared.tracker_options)
            with Video([job.recording.path for job in chain], fps=shared.fps, threads=False) as video:
                beat()
                pipeline.run(video, [_HeartbeatSink(beat), writer := ChainWriter(chain, video)])
        except Exception as error:
            failure = _Outcome(error=describe(error))
    if failure:
        return [failure] if len(chain) == 1 else [_track(shared, (job,), beat)[0] for job in chain]
    outcomes = [_Outcome(count, None if count else "It holds no frames.") for count in writer.frames.values()]
    # A Dask worker may be running other jobs on other threads.
    warnings = [each.getMessage() for each in records if each.thread == threading.get_ident()]
    for warning in warnings:
        place = next((n for n, job in enumerate(chain) if str(job.recording.path) in warning), 0)
        outcomes[place] = outcomes[place]._replace(warnings=(*outcomes[place].warnings, warning))
    missing = tuple(pipeline.counter.summary()["missing_by_cause"].items())
    return [outcomes[0]._replace(missing=missing), *outcomes[1:]]


def _outcomes(
    shared: _Shared,
    jobs: list[Job],
    workers: int | None,
    cluster: str | None,
    timeout: float,
    progress: Progress,
) -> Generator[tuple[Job, _Outcome]]:
    stage, done, total = f"Tracking {len(jobs):,} recording{'s' * (len(jobs) > 1)}", 0, _size(jobs)
    chains = chains_by_name(jobs)
    while chains:
        progress(stage, done, total)
        chains.sort(key=_size, reverse=True)  # lest the rest wait for one long file at the end
        if cluster:
            finished = run_on_cluster(track_chain, shared, chains, cluster, workers, timeout)
        else:
            finished = run_locally(track_chain, shared, chains, workers or cpu_count(), timeout)
        chains = []
        with closing(finished):
            for chain, outcomes in finished:
                if not isinstance(outcomes, Lost):
                    yield from zip(chain, outcomes, strict=True)
                elif len(chain) == 1:
                    yield chain[0], _given_up(chain[0], outcomes, timeout)
                else:  # to find the one that is to blame
                    chains += [(job,) for job in chain]
                    continue
                done += _size(chain)
                progress(stage, done, total)


def _size(jobs: Iterable[Job]) -> int:
    return sum(job.recording.stamp[0] for job in jobs)


def _given_up(job: Job, how: Lost, timeout: float) -> _Outcome:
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


def _naming(job: Job, message: str) -> str:
    return message if str(job.recording.path) in message else f"{job.recording.path}: {message}"
