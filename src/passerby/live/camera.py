"""One live camera on a thread of its own: tracked, counted and written down, and begun again if it fails."""

import logging
import threading
from collections import deque
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from time import monotonic

from passerby.analytics import Counter, Event
from passerby.batch.processes import describe, pause_after
from passerby.errors import OutputError, SceneError
from passerby.live.site import Camera
from passerby.live.store import Store, Totals
from passerby.scene import Scene
from passerby.tracking import Tracker
from passerby.video import Video

log = logging.getLogger(__name__)

RATE_SECONDS = 2.0  # the frame rate shown is the mean over this long
HEALTHY_SECONDS = 600.0  # a failure after this long is no longer one of a series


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
            f"{path} was made for the dpm detector, which `watch` cannot use. "
            "Learn it again without --detector."
        )
    return scene


class CameraThread(threading.Thread):
    """Every method but `run` is for the worker's main thread, which looks after all its cameras."""

    def __init__(self, camera: Camera) -> None:
        super().__init__(name=camera.name, daemon=True)
        self._camera = camera
        self._stopping = threading.Event()
        self._counter = Counter(camera.zones)
        self._events: deque[Event] = deque()
        self._store: Store | None = None
        self._video: Video | None = None
        self._failure = self._disk_trouble = ""
        self._view_changed = False
        self._frames = self._people = self._dropped_before = 0
        self._history: deque[tuple[float, int]] = deque()
        self._tidied: date | None = None

    def run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            started, self._failure = monotonic(), ""
            try:
                self._track()
            except Exception as error:
                self._failure = describe(error)
            failures = failures + 1 if monotonic() - started < HEALTHY_SECONDS else 1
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
        if self._camera.keep_days and self._tidied != (today := date.today()):
            self._tidied = today
            self._store.forget(today, self._camera.keep_days)
        try:
            self._store.save()
        except OutputError as error:
            if str(error) != self._disk_trouble:
                log.warning("%s: %s", self.name, error)
            self._disk_trouble = str(error)
        else:
            self._disk_trouble = ""

    def status(self) -> Status:
        totals = self._store.totals if self._store else None
        video, frames = self._video, self._frames
        dropped = self._dropped_before + (video.dropped if video else 0)
        if video is None or video.state != "running":
            self._history.clear()
            state = "stopped" if self._stopping.is_set() else "failed" if self._failure else "starting"
            if video and state == "starting":
                state = video.state
            detail = self._failure or (video and video.problem) or ""
            return Status(state, detail, frames=frames, dropped=dropped, totals=totals)
        detail = "The view has changed: learn the scene again." if self._view_changed else self._disk_trouble
        occupancy = self._counter.occupancy
        fps = self._frame_rate(frames)
        return Status("running", detail, fps, video.lag, self._people, frames, dropped, occupancy, totals)

    def _frame_rate(self, frames: int) -> float:
        now = monotonic()
        self._history.append((now, frames))
        while len(self._history) > 2 and now - self._history[1][0] >= RATE_SECONDS:
            self._history.popleft()
        then, earlier = self._history[0]
        return (frames - earlier) / (now - then) if now > then else 0.0

    def _track(self) -> None:
        camera = self._camera
        store = self._store = self._store or Store(camera.folder, camera.zones)
        scene, tracker = load_scene(camera.scene), None
        video = self._video = Video(camera.url, patient=True)
        try:
            if self._stopping.is_set():  # `stop` came before there was a video to close
                return
            for frame in video:
                if tracker is None:  # only now is the picture's size known
                    zones = camera.zones.fitted(video.size)
                    tracker = Tracker(scene, ignore=zones.ignored(), interval=camera.interval)
                    self._counter = Counter(zones)
                people = store.write(tracker.step(frame), video)
                if events := self._counter.update(people):
                    store.count(events)
                    self._events += events
                self._people, self._view_changed = len(people), tracker.view_changed
                self._frames += 1
        finally:
            self._video, self._people = None, 0
            self._dropped_before += video.dropped
            video.close()
            store.end_run()
            self._events += self._counter.finish()
