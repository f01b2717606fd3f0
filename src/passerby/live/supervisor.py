"""Runs a site: shares its cameras out among workers, and starts again whatever ends."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from time import monotonic, sleep

from passerby.errors import require_extra
from passerby.files import DiskFullError, check_outputs, open_exclusively, writing
from passerby.live.camera import Status, load_scene
from passerby.live.daily_counts import STATE_FILE, DailyCounts
from passerby.live.home_assistant import CameraDevice
from passerby.live.learner import Learner
from passerby.live.mqtt import Publisher
from passerby.live.restarts import Child, count_failure, pause_after
from passerby.live.site import Camera, Site
from passerby.live.worker import HEARTBEAT_SECONDS, STOP_SECONDS, Heartbeat, serve
from passerby.people import BLIND_CAUSES

log = logging.getLogger(__name__)

LOCK_FILE = ".passerby-watch"
MAX_EXTRA_WORKERS = 6  # for setting faulty cameras apart; the limit is what keeps memory bounded
_FAULTS = ("failed", "hung", "overloaded", *BLIND_CAUSES)


def watch(
    site: Site, stop: threading.Event, show: Callable[[Mapping[str, Status]], None] = lambda _: None
) -> None:
    """Runs until `stop` is set. Mistakes in the site's files raise at once; later faults are only logged.

    Args:
        show: Called several times a second with each camera's status.
    """
    with ExitStack() as stack:
        with writing(site.out_dir):
            site.out_dir.mkdir(parents=True, exist_ok=True)
        stack.enter_context(open_exclusively(site.out_dir / LOCK_FILE, site.out_dir))
        for camera in site.cameras:
            _check(camera)
        devices = {}
        if site.mqtt:
            publisher = stack.enter_context(closing(Publisher(site.mqtt)))
            for camera in site.cameras:
                devices[camera.name] = CameraDevice(publisher, camera.name, camera.zones)
                stack.callback(devices[camera.name].close)
        with closing(_Supervisor(site, devices)) as supervisor:
            while not stop.is_set():
                supervisor.poll()
                show(supervisor.statuses)
        show(supervisor.statuses)


def _check(camera: Camera) -> None:
    with suppress(DiskFullError):  # counting goes on without, and expired files may make room
        with writing(camera.folder):
            camera.folder.mkdir(exist_ok=True)
        check_outputs([camera.folder / STATE_FILE, *([] if camera.scene.exists() else [camera.scene])])
    DailyCounts(camera.folder, camera.zones)
    if camera.scene.exists():
        load_scene(camera.scene)
    else:
        require_extra("learn", "torch", "transformers")


@dataclass(eq=False)
class _Worker:
    """Cameras that share a process. Between two of its lives there is no `child`."""

    cameras: list[Camera]
    failures: int = 0
    due: float = field(default_factory=monotonic)
    child: Child | None = None


class _Supervisor:
    def __init__(self, site: Site, devices: Mapping[str, CameraDevice]) -> None:
        self._site, self._devices = site, devices
        self._workers: list[_Worker] = []
        self.statuses: dict[str, Status] = {}
        unlearned = []
        for camera in site.cameras:
            if camera.scene.exists():
                self.statuses[camera.name] = Status("starting")
                self._place(camera)
            else:
                self.statuses[camera.name] = Status("waiting", "It has no scene yet.")
                unlearned.append(camera)
        self._learner = Learner(unlearned, site.learning)

    def poll(self) -> None:
        """Waits a moment for news, and acts on it."""
        self._receive()
        for worker in list(self._workers):
            if worker.child is None and worker.due <= monotonic():
                seconds = self._site.hang_seconds
                worker.child = Child(serve, worker.cameras, seconds, silent_seconds=seconds)
            elif worker.child and worker.child.ending:
                self._replace(worker, worker.child.ending)
        for camera, status in self._learner.poll():
            self._update(camera.name, status)
            if status.state == "starting":
                self._place(camera)

    def close(self) -> None:
        """Gives the workers time to save their counts and send a last heartbeat."""
        self._learner.close()
        children = [worker.child for worker in self._workers if worker.child]
        try:
            for child in children:
                child.send(None)
            deadline = monotonic() + 3 * STOP_SECONDS
            while monotonic() < deadline and not all(child.ending for child in children):
                self._receive()
        finally:
            for child in children:
                child.kill()

    def _receive(self) -> None:
        children = [worker.child for worker in self._workers if worker.child and not worker.child.ending]
        if children:
            wait([child.connection for child in children], HEARTBEAT_SECONDS)
        else:
            sleep(HEARTBEAT_SECONDS)  # on Windows, waiting for nothing returns at once
        for child in children:
            for heartbeat in child.messages():
                self._handle(heartbeat)

    def _handle(self, heartbeat: Heartbeat) -> None:
        for warning in heartbeat.warnings:
            log.warning("%s", self._site.hide_secrets(warning))
        if self._devices:
            for name, event in heartbeat.events:
                self._devices[name].announce(event)
        for name, status in heartbeat.statuses.items():
            self._update(name, status)

    def _update(self, name: str, status: Status) -> None:
        if status.detail:
            status = replace(status, detail=self._site.hide_secrets(status.detail))
        earlier, self.statuses[name] = self.statuses[name], status
        if status.state != earlier.state:
            level = logging.WARNING if status.state in _FAULTS else logging.INFO
            log.log(level, "%s", f"{name}: {status.state}. {status.detail}".rstrip())
        if self._devices:
            self._devices[name].show(status)

    def _place(self, camera: Camera) -> None:
        if len(self._workers) < self._site.workers:
            self._workers.append(_Worker([camera]))
            return
        worker = min(self._workers, key=lambda each: (each.failures, len(each.cameras)))
        worker.cameras.append(camera)
        if worker.child:
            worker.child.send([camera])

    def _replace(self, worker: _Worker, ending: str) -> None:
        """Starts its cameras again, with the one at fault set apart so that it disturbs them no more.

        A hang names its camera. A crash does not, so a worker that crashes again is halved each time.
        """
        failures = count_failure(worker.failures, worker.due)
        hung = [camera for camera in worker.cameras if self.statuses[camera.name].state == "hung"]
        rest = [camera for camera in worker.cameras if camera not in hung]
        for camera in worker.cameras:
            failed = Status("failed", "It made no progress." if camera in hung else f"Its process {ending}.")
            self._update(camera.name, Status("starting") if hung and camera in rest else failed)
        if len(self._workers) >= self._site.workers + MAX_EXTRA_WORKERS:
            groups = [(worker.cameras, failures)]
        elif hung:
            groups = [(hung, failures), (rest, 0)]
        else:
            groups = [(rest[::2], failures), (rest[1::2], failures)] if failures > 1 else [(rest, failures)]
        self._workers.remove(worker)
        for cameras, count in groups:
            if cameras:
                # Only a camera on its own waits: nobody else should pay for its fault.
                pause = pause_after(count if len(cameras) == 1 else 0)
                self._workers.append(_Worker(cameras, count, monotonic() + pause))
