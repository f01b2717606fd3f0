"""Learns the scenes that are missing: one camera at a time, in a process that yields to all others."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic

from msgspec.structs import asdict

from passerby.batch.processes import Child, collect_warnings, describe, exit_with, pause_after
from passerby.learning import learn
from passerby.live.camera import Status
from passerby.live.site import Camera, LearningTable

# Long, as the process gets only what the cameras leave, and first downloads the generic detector.
SILENT_SECONDS = 3600.0
PAUSE_FACTOR = 10  # trying again costs minutes of a core, where reconnecting costs nothing
_PROGRESS_SECONDS = 0.5


@dataclass
class _Pupil:
    camera: Camera
    failures: int = 0
    due: float = 0.0


class Learner:
    """A camera that cannot be learned, because it is off or nobody passed, goes to the back of the queue."""

    def __init__(self, cameras: Iterable[Camera], settings: LearningTable) -> None:
        self._queue = [_Pupil(camera) for camera in cameras]
        self._settings = settings
        self._lesson: tuple[_Pupil, Child] | None = None

    def advance(self) -> list[tuple[Camera, Status]]:
        """What has happened since the last call. A camera that is "starting" has its scene."""
        if self._lesson is None:
            return self._begin()
        pupil, child = self._lesson
        news = list(child.messages())
        if child.ending and (not news or news[-1].state == "learning"):
            news.append(Status("failed", f"The learning process {child.ending}."))
        if news and news[-1].state != "learning":
            self.close()
            if news[-1].state == "failed":
                pupil.failures += 1
                pupil.due = monotonic() + PAUSE_FACTOR * pause_after(pupil.failures)
                self._queue.append(pupil)
        return [(pupil.camera, status) for status in news]

    def close(self) -> None:
        if self._lesson:
            self._lesson[1].kill()
        self._lesson = None

    def _begin(self) -> list[tuple[Camera, Status]]:
        for pupil in self._queue:
            if pupil.camera.scene.exists():  # the user has supplied it, or another camera shares it
                self._queue.remove(pupil)
                return [(pupil.camera, Status("starting"))]
            if pupil.due <= monotonic():
                self._queue.remove(pupil)
                self._lesson = (
                    pupil,
                    Child(_learn, pupil.camera, self._settings, silent_seconds=SILENT_SECONDS),
                )
                return [(pupil.camera, Status("learning"))]
        return []


def _learn(parent: Connection, camera: Camera, settings: LearningTable) -> None:
    _step_back()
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
            advice = " ".join(scene.evidence.remarks)
            parent.send(Status("starting", f"Saved its scene as {camera.scene}. {advice}".rstrip()))


def _step_back() -> None:
    """Makes this process the last to get a core, and the first to go if memory runs out."""
    if sys.platform != "win32":
        os.nice(19)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
