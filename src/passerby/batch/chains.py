"""Tracks short recordings that follow each other as the one video that they were cut from.

A tracker that starts afresh every few seconds never knows who is hidden, nor that a picture is frozen.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from passerby.batch.discovery import SourceFile
from passerby.errors import SourceError
from passerby.files import close_all, writing
from passerby.formats.jsonl import JsonLinesWriter
from passerby.people import People
from passerby.video import Video
from passerby.video.clock import clock_in_path
from passerby.video.timeline import Start, open_recording

CHAIN_SECONDS = 300.0  # longer chains would leave cores idle, and gain little: `count` joins them
MAX_CHAIN = 60  # recordings, whose results are all open at once
NAME_ERROR = 1.0  # seconds, since names are cut to whole ones


class Job(NamedTuple):
    recording: SourceFile
    result: Path


Chain = tuple[Job, ...]


def chains_by_name(jobs: Iterable[Job]) -> list[Chain]:
    """Groups the recordings whose names say that they begin within a few minutes. Opens none of them."""
    clocks = {job: _start(job) for job in jobs}
    chains = [[job] for job, clock in clocks.items() if clock is None]
    began = -np.inf
    for clock, job in sorted(((c, job) for job, c in clocks.items() if c is not None), key=lambda at: at[0]):
        if clock - began >= CHAIN_SECONDS or len(chains[-1]) == MAX_CHAIN:
            began = clock
            chains.append([])
        chains[-1].append(job)
    return list(map(tuple, chains))


def unbroken_parts(chain: Chain, fps: float | None) -> Iterator[Chain]:
    """Splits a chain wherever a recording cannot be opened, or does not begin as the last one ends."""
    first, end, size = 0, None, None
    for place, job in enumerate(chain if len(chain) > 1 else ()):
        start, before = _start(job) or 0.0, (end, size)
        try:
            recording = open_recording(job.recording.path, fps)
            end, size = start + recording.duration, recording.display.size
        except SourceError:
            end = size = None
        if place and not (before[0] and before[1] == size and abs(start - before[0]) < NAME_ERROR):
            yield chain[first:place]
            first = place
    yield chain[first:]


def _start(job: Job) -> float | None:
    clock: datetime | None = clock_in_path(job.recording.path)
    return clock.timestamp() if clock else None


class ChainWriter:
    """Gives each recording of a chain its own result, in which frames, time and ids begin anew.

    Attributes:
        frames: How many each job has had.
    """

    def __init__(self, chain: Sequence[Job], video: Video) -> None:
        self._jobs, self._video = {str(job.recording.path): job for job in chain}, video
        self.frames = dict.fromkeys(chain, 0)
        self._writers: list[JsonLinesWriter] = []

    def write(self, people: People) -> None:
        if start := self._video.starts.get(people.frame):
            self._begin(start)
        if people.frame != self.frames[self._job]:
            ids = np.array(
                [self._ids.setdefault(each, len(self._ids) + 1) for each in people.ids.tolist()], int
            )
            time, gap = people.time - self._start.time, max(people.gap - (start.gap if start else 0), 0.0)
            people = replace(people, frame=self.frames[self._job], time=time, ids=ids, gap=gap)
        self._writers[-1].write(people)
        self.frames[self._job] += 1

    def close(self, *, complete: bool) -> None:
        """Only now is it known whether the chain ever showed the scene's view."""
        close_all(self._writers, complete=complete)

    def _begin(self, start: Start) -> None:
        self._job, self._start = self._jobs[start.name], start
        self._ids: dict[int, int] = {}
        with writing(self._job.result):
            self._job.result.parent.mkdir(parents=True, exist_ok=True)
        self._writers.append(JsonLinesWriter(self._job.result, self._video))
