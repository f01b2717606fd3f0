"""Tracks short recordings that follow each other as the one video that they were cut from.

A tracker that starts afresh every few seconds never knows who is hidden, nor that a picture is frozen.
"""

import hashlib
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from passerby.batch.discovery import SourceFile
from passerby.errors import SourceError
from passerby.files import close_all, writing
from passerby.formats.jsonl import JsonLinesWriter
from passerby.people import People
from passerby.video import Video
from passerby.video.clock import clock_in_path
from passerby.video.overlap import MAX_LEAD_IN, NAME_ERROR, may_be_lead_in
from passerby.video.timeline import Start, open_recording

CHAIN_SECONDS = 300.0  # longer chains would leave cores idle, and gain little: `count` joins them
_ROUNDING = 1e-3  # seconds
MAX_CHAIN = 60  # recordings, whose results are all open at once


class Job(NamedTuple):
    recording: SourceFile
    result: Path


Chain = tuple[Job, ...]


def chains_by_name(jobs: Iterable[Job]) -> list[Chain]:
    """Groups the recordings whose names say that they begin within a few minutes. Opens none of them."""
    clocks = {job: _start(job) for job in jobs}
    chains = [[job] for job, clock in clocks.items() if clock is None]
    began = -math.inf
    for clock, job in sorted(((c, job) for job, c in clocks.items() if c is not None), key=lambda at: at[0]):
        if clock - began >= CHAIN_SECONDS or len(chains[-1]) == MAX_CHAIN:
            began = clock
            chains.append([])
        chains[-1].append(job)
    return list(map(tuple, chains))


def unbroken_parts(chain: Chain, fps: float | None) -> Iterator[Chain]:
    """Splits a chain wherever a recording cannot be opened, or does not begin about as the last one ends."""
    first, began, end, size = 0, 0.0, None, None
    for place, job in enumerate(chain if len(chain) > 1 else ()):
        start, before = _start(job) or 0.0, (end, size)
        try:
            recording = open_recording(job.recording.path, fps)
            end, size = start + recording.duration, recording.display.size
        except SourceError:
            end = size = None
        overlap = before[0] - start if before[0] and before[1] == size else -math.inf
        # One that begins before the middle of the last may be a copy.
        if place and not (
            abs(overlap) < NAME_ERROR or (may_be_lead_in(overlap) and overlap <= start - began)
        ):
            yield chain[first:place]
            first = place
        began = start
    yield chain[first:]


def _start(job: Job) -> float | None:
    clock: datetime | None = clock_in_path(job.recording.path)
    return clock.timestamp() if clock else None


class ChainWriter:
    """Gives each recording of a chain its own result, in which frames and time begin anew.

    Attributes:
        frames: How many each job has had.
    """

    def __init__(self, chain: Sequence[Job], video: Video) -> None:
        self._jobs, self._video = {str(job.recording.path): job for job in chain}, video
        self.frames = dict.fromkeys(chain, 0)
        self._writers: list[JsonLinesWriter] = []
        self._name = ""  # shared by the results whose ids hold across the cuts
        self._recent: deque[People] = deque()  # for a recording that begins with the end of the last

    def write(self, people: People) -> None:
        if start := self._video.starts.get(people.frame):
            self._begin(start, people)
            for repeated in self._recent:
                if repeated.time > start.time - _ROUNDING:
                    self._write(repeated, None)
        self._write(people, start)
        self._recent.append(people)
        while self._recent[0].time < people.time - MAX_LEAD_IN - 2 * NAME_ERROR:
            self._recent.popleft()

    def _write(self, people: People, start: Start | None) -> None:
        if people.frame != self.frames[self._job]:
            time = max(people.time - self._start.time, 0.0)
            gap = max(people.gap - (start.gap if start else 0), 0.0)
            people = replace(people, frame=self.frames[self._job], time=time, gap=gap)
        self._writers[-1].write(people)
        self.frames[self._job] += 1

    def close(self, *, complete: bool) -> None:
        """Only now is it known whether the chain ever showed the scene's view."""
        close_all(self._writers, complete=complete)

    def _begin(self, start: Start, first: People) -> None:
        self._job, self._start = self._jobs[start.name], start
        with writing(self._job.result):
            self._job.result.parent.mkdir(parents=True, exist_ok=True)
        self._writers.append(writer := JsonLinesWriter(self._job.result, self._video))
        # Where the clock steps back, the tracker has seen some seconds twice, and its ids are in doubt.
        if not self._recent or _seconds(first) < _seconds(self._recent[-1]):
            recordings = [(job.recording.path.name, job.recording.stamp) for job in (self._job, *self.frames)]
            self._name = hashlib.sha256(ascii(recordings).encode()).hexdigest()[:12]
        writer.chain = self._name if len(self.frames) > 1 else None


def _seconds(people: People) -> float:
    return people.clock.timestamp() if people.clock else people.time
