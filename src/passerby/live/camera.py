"""One live camera on a thread of its own: tracked, counted and written down, and begun again if it fails."""

import logging
import threading
from collections import deque
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from time import monotonic

from passerby.analytics import Event
from passerby.errors import OutputError, SceneError, describe
from passerby.live.restarts import count_failure, pause_after
from passerby.live.site import Camera
from passerby.live.store import Store, Totals
from passerby.people import People
from passerby.pipeline import Pipeline
from passerby.scene import Scene
from passerby.video import Video

log = logging.getLogger(__name__)

RATE_HEARTBEATS = 10  # the frame rate shown is the mean over so many, which take 2 seconds


@dataclass(frozen=True)
class Status:
    """How a camera is doing.

    Attributes:
        state: "waiting" (to be learned), "learning", "starting", "connecting", "running", "reconnecting",
            "failed", "hung" or "stopped".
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
    """It is one of its own pipeline's sinks. `stop`, `take_events`, `save` and `status` are for others."""

    def __init__(self, camera: Camera) -> None:
        super().__init__(name=camera.name, daemon=True)
        self._camera = camera
        self._stopping = threading.Event()
        self._events: deque[Event] = deque()
        self._store: Store | None = None
        self._video: Video | None = None
        self._failure = self._save_error = ""
        self._frames = self._people = self._dropped_before = 0
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_HEARTBEATS + 1)
        self._expired_on: date | None = None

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
        if video := self._video:
            video.close()

    def take_events(self) -> list[Event]:
        return [self._events.popleft() for _ in range(len(self._events))]

    def save(self) -> None:
        """Saves the counts. Old files are deleted on time also while the camera is away."""
        if self._store is None:
            return
        if self._camera.keep_days and self._expired_on != (today := date.today()):
            self._expired_on = today
            self._store.forget(today, self._camera.keep_days)
        try:
            self._store.save()
        except OutputError as error:
            if str(error) != self._save_error:
                log.warning("%s: %s", self.name, error)
            self._save_error = str(error)
        else:
            self._save_error = ""

    def status(self) -> Status:
        totals = self._store.saved_totals if self._store else None
        video, frames = self._video, self._frames
        dropped = self._dropped_before + (video.dropped if video else 0)
        if video is None or video.state != "running":
            self._history.clear()
            state = "stopped" if self._stopping.is_set() else "failed" if self._failure else "starting"
            if video and state == "starting":
                state = video.state
            detail = self._failure or (video and video.problem) or ""
            return Status(state, detail, frames=frames, dropped=dropped, totals=totals)
        moved, occupancy = self._pipeline.tracker.view_changed, self._pipeline.counter.occupancy
        detail = "The view has changed: learn the scene again." if moved else self._save_error
        fps = self._frame_rate(frames)
        return Status("running", detail, fps, video.lag, self._people, frames, dropped, occupancy, totals)

    def _frame_rate(self, frames: int) -> float:
        now = monotonic()
        self._history.append((now, frames))
        then, earlier = self._history[0]
        return (frames - earlier) / (now - then) if now > then else 0.0

    def write(self, people: People) -> None:
        self._people = len(people)
        self._frames += 1
        self._events += self._pipeline.counter.events

    def close(self, *, complete: bool) -> None:
        self._people = 0
        self._events += self._pipeline.counter.events  # the visits that end with the run

    def _track(self) -> None:
        camera = self._camera
        store = self._store = self._store or Store(camera.folder, camera.zones)
        scene = load_scene(camera.scene)
        self._pipeline = Pipeline(scene, camera.zones, totals=store.totals(), interval=camera.interval)
        video = self._video = Video(camera.url, patient=True)
        try:
            if not self._stopping.is_set():  # else `stop` came before there was a video to close
                store.open(video, self._pipeline.counter)
                self._pipeline.run(video, [self, store], renumber=store.renumber)
        finally:
            self._video = None
            self._dropped_before += video.dropped
            video.close()
