"""One live camera on a thread of its own: tracked, counted and written down, and begun again if it fails."""

import logging
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from time import monotonic, time

from passerby.analytics import Event
from passerby.errors import OutputError, SceneError, describe
from passerby.live.daily_counts import Totals
from passerby.live.restarts import count_failure, pause_after
from passerby.live.site import Camera
from passerby.live.store import Store
from passerby.people import BLIND_CAUSES
from passerby.pipeline import Pipeline
from passerby.scene import Scene
from passerby.video import Video

log = logging.getLogger(__name__)

RATE_HEARTBEATS = 10  # the frame rate shown is the mean over so many, which take 2 seconds
_AWAY = ("connecting", "reconnecting", "overloaded")


@dataclass(frozen=True)
class Status:
    """How a camera is doing.

    Attributes:
        state: "waiting" (to be learned), "learning", "starting", "connecting", "running", "reconnecting",
            "overloaded", "failed", "hung" or "stopped"; or why its picture is of no use: see `BLIND_CAUSES`.
        detail: What is wrong, or how far learning is.
        lag: Seconds from a frame's arrival to its tracking.
        frames: How many were tracked since its worker started, and `dropped` how many came too fast for that.
        occupancy: How many people are in each zone.
        totals: None until they have been read from disk.
    """

    state: str
    detail: str = ""
    fps: float = 0.0
    lag: float = 0.0
    people: int = 0
    frames: int = 0
    dropped: int = 0
    occupancy: dict[str, int] = field(default_factory=dict)
    totals: Totals | None = None


def load_scene(path: Path) -> Scene:
    """A scene that can be watched with. One made for dpm cannot: a site has no setting for the model file."""
    scene = Scene.load(path)
    if scene.detector == "dpm":
        raise SceneError(
            f"{path} was made for dpm, which `watch` cannot use. Learn it again without --detector."
        )
    return scene


class CameraThread(threading.Thread):
    """`stop`, `take_events`, `tend` and `status` are for another thread."""

    def __init__(self, camera: Camera) -> None:
        super().__init__(name=camera.name, daemon=True)
        self._camera = camera
        self._stopping = threading.Event()
        self._store: Store | None = None
        self._run: tuple[Video, Pipeline] | None = None
        self._failure = self._store_problem = ""
        self._frames_before = self._dropped_before = 0
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_HEARTBEATS + 1)

    def run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            started, self._failure = monotonic(), ""
            try:
                self._track()
            except Exception as error:
                self._failure = describe(error)
            failures = count_failure(failures, started)
            self._stopping.wait(pause_after(failures))

    def stop(self) -> None:
        self._stopping.set()
        if run := self._run:
            run[0].close()

    def take_events(self) -> list[Event]:
        events = self._store.events if self._store else deque()
        return [events.popleft() for _ in range(len(events))]

    def tend(self) -> None:
        """Once a heartbeat: does what must not wait for the next frame, which may never come."""
        if not (store := self._store):
            return
        if run := self._run:
            video, pipeline = run
            away = video.state in _AWAY and pipeline.frames == pipeline.tracked  # with no results held back
        else:
            away = bool(self._failure)
        if away:
            with suppress(OutputError):  # a damaged file, which the camera's thread reports
                store.note_absence(time())
        store.save(date.today())
        if (problem := store.problem) != self._store_problem:
            log.warning("%s: %s", self.name, problem or "Everything is being saved again.")
            self._store_problem = problem

    def status(self) -> Status:
        totals = self._store.totals if self._store else None
        video, pipeline = self._run or (None, None)
        frames = self._frames_before + (pipeline.tracked if pipeline else 0)
        dropped = self._dropped_before + (video.dropped if video else 0)
        if not (
            video and pipeline and video.state == "running" and (present := pipeline.present) is not None
        ):
            self._history.clear()
            state = "stopped" if self._stopping.is_set() else "failed" if self._failure else "starting"
            if state == "starting" and video and video.state in _AWAY:
                state = video.state
            detail = self._failure or (video and video.problem) or ""
            return Status(state, detail, frames=frames, dropped=dropped, totals=totals)
        state, detail = present.blind or "running", BLIND_CAUSES.get(present.blind or "", self._store_problem)
        fps, occupancy = self._frame_rate(frames), pipeline.presence.occupancy
        return Status(state, detail, fps, video.lag, len(present), frames, dropped, occupancy, totals)

    def _frame_rate(self, frames: int) -> float:
        now = monotonic()
        self._history.append((now, frames))
        then, earlier = self._history[0]
        return (frames - earlier) / (now - then) if now > then else 0.0

    def _track(self) -> None:
        camera = self._camera
        store = self._store = self._store or Store(camera.folder, camera.zones, camera.keep_days)
        store.note_absence(time())
        scene = load_scene(camera.scene)
        pipeline = Pipeline(scene, camera.zones, hindsight=camera.hindsight, interval=camera.interval)
        video = Video(camera.url, patient=True)
        self._run = video, pipeline
        try:
            if not self._stopping.is_set():  # else `stop` came before there was a video to close
                store.open(video, pipeline.counter)
                pipeline.run(video, [store])
        finally:
            self._run = None
            self._frames_before += pipeline.tracked
            self._dropped_before += video.dropped
            video.close()
