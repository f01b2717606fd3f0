"""One live camera on a thread of its own: tracked, counted and written down, and begun again if it fails."""

import logging
import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, time
from typing import Any, TypeVar

from passerby.errors import describe
from passerby.live.lighting import THUMBNAILS, pixels_of
from passerby.live.pictures import Painter, unshifted
from passerby.live.restarts import count_failure, pause_after
from passerby.live.scenes import load_scene
from passerby.live.site import Camera
from passerby.live.status import Status, Style, Thumbnail
from passerby.live.store import Store
from passerby.people import BLIND_CAUSES, People
from passerby.pipeline import Pipeline
from passerby.video import Frame, Video

log = logging.getLogger(__name__)

RATE_HEARTBEATS = 10  # the frame rate shown is the mean over so many, which take 2 seconds
PREVIEW_SECONDS = 15.0  # after the last look, a camera that has no scene is hung up on
_AWAY = ("connecting", "reconnecting", "overloaded")

T = TypeVar("T")


def drained(queue: deque[T]) -> list[T]:
    return [queue.popleft() for _ in range(len(queue))]


class CameraThread(threading.Thread):
    """All public methods but `run` are for another thread, as are the queues.

    Args:
        compiled: No stream is opened for tracking until this is set.
    """

    def __init__(self, camera: Camera, compiled: threading.Event) -> None:
        super().__init__(name=camera.name, daemon=True)
        self.camera, self._compiled = camera, compiled
        self.store: Store | None = None
        self.pictures: deque[tuple[Style, bytes]] = deque()
        self.thumbnails: deque[Thumbnail] = deque()
        self._stopping, self._outdated = False, threading.Event()
        self._video: Video | None = None
        self._pipeline: Pipeline | None = None
        self._size: tuple[int, int] | None = None
        self._failure = self._store_problem = ""
        self._frames_before = self._dropped_before = 0
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_HEARTBEATS + 1)
        self._wanted: set[Style] = set()
        self._painter, self._looked_at, self._next_thumbnail = Painter(), -math.inf, 0.0

    def run(self) -> None:
        failures = 0
        while not self._stopping:
            self._outdated.clear()
            started, self._failure, camera = monotonic(), "", self.camera
            try:
                self.store = self.store or Store(camera.folder, camera.zones, time())
                self.store.zones = camera.zones
                if camera.scene_in_use:
                    self._track(camera, self.store)
                else:
                    self._preview(camera)
            except Exception as error:
                self._failure = describe(error)
                failures = count_failure(failures, started)
                self._outdated.wait(pause_after(failures))

    def change(self, camera: Camera) -> None:
        """Ends the run, which releases what hindsight holds back, and begins one with these settings."""
        self.camera = camera
        self._outdated.set()
        if video := self._video:
            video.close()

    def stop(self) -> None:
        self._stopping = True
        self.change(self.camera)

    def request_picture(self, style: Style) -> None:
        """The next frame goes to `pictures`."""
        self._wanted.add(style)
        self._looked_at = monotonic()

    def tend(self) -> None:
        """Once a heartbeat: does what must not wait for the next frame, which may never come."""
        if store := self.store:
            store.save(time(), last=self._stopping)
            if (problem := store.problem) != self._store_problem:
                log.warning("%s: %s", self.name, problem or "Everything is being saved again.")
                self._store_problem = problem
        if (video := self._video) and not self._pipeline and not self._is_watched():
            video.close()

    def status(self) -> Status:
        store, video, pipeline = self.store, self._video, self._pipeline
        frames = self._frames_before + (pipeline.tracked if pipeline else 0)
        known: dict[str, Any] = {
            "frames": frames,
            "dropped": self._dropped_before + (video.dropped if video and pipeline else 0),
            "size": self._size,
        } | (
            {"totals": store.totals, "today": store.today, "seconds_today": store.seconds_today}
            if store
            else {}
        )
        present = pipeline.present if pipeline else None
        if not (video and pipeline and video.state == "running" and present is not None):
            self._history.clear()
            state = "stopped" if self._stopping else "failed" if self._failure else "starting"
            if state == "starting" and store and not self.camera.scene_in_use:
                state = "waiting"
            elif state == "starting" and video and video.state in _AWAY:
                state = video.state
            return Status(state, self._failure or (video and video.problem) or "", **known)
        state, detail = present.blind or "running", BLIND_CAUSES.get(present.blind or "", self._store_problem)
        occupancy = pipeline.presence.occupancy
        return Status(
            state, detail, self._frame_rate(frames), video.lag, len(present), occupancy=occupancy, **known
        )

    def _frame_rate(self, frames: int) -> float:
        now = monotonic()
        self._history.append((now, frames))
        then, earlier = self._history[0]
        return (frames - earlier) / (now - then) if now > then else 0.0

    def _is_watched(self) -> bool:
        return monotonic() - self._looked_at < PREVIEW_SECONDS

    @contextmanager
    def _connected(self, camera: Camera) -> Iterator[Video]:
        with Video(camera.url, patient=True) as video:
            self._video, self._painter = video, Painter()
            if self._stopping or self._outdated.is_set():  # before there was a video to close
                video.close()
            try:
                yield video
            finally:
                self._video = None

    def _preview(self, camera: Camera) -> None:
        if not self._is_watched():
            self._outdated.wait(0.2)
            return
        with self._connected(camera) as video:
            for frame in video:
                self._size = frame.size
                while self._wanted:
                    style = self._wanted.pop()
                    self.pictures.append((style, self._painter.paint(frame.bgr(), style)))

    def _track(self, camera: Camera, store: Store) -> None:
        assert camera.scene_in_use
        self._compiled.wait()
        scene = load_scene(camera.scene_in_use.path)
        pipeline = Pipeline(scene, camera.zones, hindsight=camera.hindsight, interval=camera.interval)

        def glance(people: People, frame: Frame) -> None:
            self._size = frame.size
            if pipeline.presence.events and camera.hindsight and frame.clock:
                store.add_provisional(pipeline.presence.events, frame.clock.timestamp())
            while self._wanted:
                self._paint(self._wanted.pop(), people, frame, pipeline, store)
            if monotonic() >= self._next_thumbnail and not people.blind:
                self._next_thumbnail = monotonic() + camera.patience / THUMBNAILS
                shift = people.shift[0] / frame.size[0], people.shift[1] / frame.size[1]
                self.thumbnails.append(Thumbnail(pixels_of(unshifted(frame.bgr(), people.shift)), shift))

        self._pipeline = pipeline
        try:
            with self._connected(camera) as video:
                store.open(video, pipeline.counter, keep_tracks=camera.keep_tracks)
                try:
                    pipeline.run(video, [store], glance=glance)
                finally:
                    self._dropped_before += video.dropped
        finally:
            self._pipeline = None
            self._frames_before += pipeline.tracked

    def _paint(self, style: Style, people: People, frame: Frame, pipeline: Pipeline, store: Store) -> None:
        counts = store.today
        for zone, inside in pipeline.presence.occupancy.items():
            counts["zones"][zone]["occupancy"] = inside
        picture = self._painter.paint(frame.bgr(), style, people, pipeline.presence.zones, counts)
        self.pictures.append((style, picture))
