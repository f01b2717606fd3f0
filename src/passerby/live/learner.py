"""Learns the scenes that are missing: one camera at a time, in a process that yields to all others."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from msgspec.structs import asdict

from passerby.batch.processes import collect_warnings, exit_with
from passerby.errors import describe
from passerby.learning import learn
from passerby.live.camera import Status
from passerby.live.restarts import Child, pause_after
from passerby.live.site import Camera, LearningTable

# Long, as the process gets only what the cameras leave, and first downloads the generic detector.
SILENT_SECONDS = 3600.0
PAUSE_FACTOR = 10  # trying again costs minutes of a core, where reconnecting costs nothing
_PROGRESS_SECONDS = 0.5


class _Queued(NamedTuple):
    camera: Camera
    failures: int = 0
    due: float = 0.0


class Learner:
    """A camera that cannot be learned, because it is off or nobody passed, goes to the back of the queue."""

    def __init__(self, cameras: Iterable[Camera], settings: LearningTable) -> None:
        self._queue = [_Queued(camera) for camera in cameras]
        self._settings = settings
        self._running: tuple[_Queued, Child] | None = None

    def poll(self) -> list[tuple[Camera, Status]]:
        """What has happened since the last call. A camera that is "starting" has its scene."""
        if self._running is None:
            return self._start_next()
        (camera, failures, _), child = self._running
        statuses = list(child.messages())
        if child.ending and (not statuses or statuses[-1].state == "learning"):
            statuses.append(Status("failed", f"The learning process {child.ending}."))
        if statuses and statuses[-1].state != "learning":
            self.close()
            if statuses[-1].state == "failed":
                due = monotonic() + PAUSE_FACTOR * pause_after(failures + 1)
                self._queue.append(_Queued(camera, failures + 1, due))
        return [(camera, status) for status in statuses]

    def close(self) -> None:
        if self._running:
            self._running[1].kill()
        self._running = None

    def _start_next(self) -> list[tuple[Camera, Status]]:
        for queued in self._queue:
            camera = queued.camera
            if camera.scene.exists():  # the user has supplied it, or another camera shares it
                self._queue.remove(queued)
                return [(camera, Status("starting"))]
            if queued.due <= monotonic():
                self._queue.remove(queued)
                self._running = queued, Child(_learn, camera, self._settings, silent_seconds=SILENT_SECONDS)
                return [(camera, Status("learning"))]
        return []


def _learn(parent: Connection, camera: Camera, settings: LearningTable) -> None:
    _lower_priority()
    exit_with(parent)
    due = 0.0

    def progress(stage: str, done: float, total: float | None) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + _PROGRESS_SECONDS
            parent.send(Status("learning", f"{stage}: {done / total:.0%}" if total else stage))

    with collect_warnings():  # they hold the URL, and a failure's message says what matters
        try:
            scene = learn([camera.url], progress=progress, **asdict(settings))
            scene.save(camera.scene)
        except Exception as error:
            parent.send(Status("failed", describe(error)))
        else:
            parent.send(Status("starting", f"Saved its scene as {camera.scene}. {scene.evidence}".rstrip()))


def _lower_priority() -> None:
    """Makes this process the last to get a core, and the first to go if memory runs out."""
    if sys.platform != "win32":
        os.nice(19)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
