"""Runs a site: keeps its workers, learner, broker and page in step with its files."""

import logging
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib.util import find_spec
from queue import SimpleQueue
from time import time
from typing import Any, TypeVar

from passerby.errors import OutputError, PasserbyError
from passerby.files import DiskFullError, check_outputs, open_exclusively, writing
from passerby.formats.changes import Change, changes_in, define, is_unconfirmed, record
from passerby.live.buildings import Buildings, Headcount
from passerby.live.daily_counts import open_database
from passerby.live.home_assistant import Devices
from passerby.live.housekeeping import Housekeeper
from passerby.live.learner import Learner
from passerby.live.learning_plan import LearningPlan
from passerby.live.picture_cache import PictureCache
from passerby.live.reloading import Reloader
from passerby.live.scenes import load_scene
from passerby.live.site import Camera, Site
from passerby.live.status import Heartbeat, Status
from passerby.live.workers import Workers
from passerby.people import BLIND_CAUSES

log = logging.getLogger(__name__)

LOCK_FILE = ".passerby-watch"
ANSWER_SECONDS = 30.0
_FAULTS = ("failed", "hung", "overloaded", *BLIND_CAUSES)

T = TypeVar("T")


def watch(
    site: Site,
    stop: threading.Event,
    show: Callable[[Mapping[str, Status]], None] = lambda _: None,
    hangups: "SimpleQueue[object] | None" = None,
) -> None:
    """Runs until `stop` is set. Mistakes in the site's files raise at once; later faults are only logged.

    Args:
        show: Called several times a second with each camera's status.
        hangups: Anything that is put in it has the files read again. A signal handler may do that.
    """
    from passerby.live.web.server import WebServer

    with ExitStack() as stack:
        stack.callback(os.umask, os.umask(0o077))  # which the workers inherit
        with writing(site.out_dir):
            site.out_dir.mkdir(parents=True, exist_ok=True)
        stack.enter_context(open_exclusively(site.out_dir / LOCK_FILE, site.out_dir))
        for camera in site.cameras:
            _check(camera)
        with closing(Supervisor(site)) as supervisor, closing(WebServer(supervisor)) as server:
            while not stop.is_set():
                if hangups and not hangups.empty():
                    hangups.get()
                    log.info("Reading %s again.", site.path)
                    supervisor.reload()
                supervisor.poll()
                server.poll()
                show(supervisor.statuses)
        show(supervisor.statuses)


def _check(camera: Camera) -> None:
    with suppress(DiskFullError):  # counting goes on without, and expired files may make room
        open_database(camera.folder, time()).close()
        check_outputs([] if camera.scene_in_use else [camera.scene])
    if camera.scene_in_use:
        load_scene(camera.scene_in_use.path)


class Supervisor:
    """Other threads may read its attributes and use `pictures`. For anything else they go through `call`.

    Attributes:
        problems: What is wrong with the site as a whole, by where it comes from.
    """

    def __init__(self, site: Site) -> None:
        self.site = site
        self.statuses: dict[str, Status] = {}
        self.headcounts: dict[str, Headcount] = {}
        self.problems: dict[str, str] = {}
        self._devices = Devices(site)
        self._reloader, self._workers, self._learner = Reloader(site), Workers(site), Learner()
        self._buildings, self._housekeeper = Buildings(site, time()), Housekeeper()
        self.pictures = PictureCache(self._workers.request_picture)
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._told: dict[str, Status] = {}  # by the workers
        self._plans: dict[str, LearningPlan] = {}
        self._changes: dict[str, list[Change]] = {}
        self._undefined: set[str] = set()  # cameras whose shapes could not be noted in their database
        self._can_learn = find_spec("torch") is not None
        self._apply(site)

    def call(self, function: Callable[[], T]) -> T:
        """What `function` returns or raises, on the supervisor's thread."""
        self._calls.put((function, future := Future[T]()))
        try:
            return future.result(ANSWER_SECONDS)
        except TimeoutError:
            future.cancel()
            raise OutputError("Passerby is busy or stopping. Try again.") from None

    def poll(self) -> None:
        """Waits a moment for news, and acts on it."""
        for heartbeat in self._workers.poll():
            self._handle(heartbeat)
        self._follow_files(at_once=False)
        self._learn()
        self._housekeeper.poll(self.site)
        self.pictures.clear_old()
        self._count_heads()
        while not self._calls.empty():
            function, future = self._calls.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(error)

    def reload(self) -> None:
        self._follow_files(at_once=True)

    def correct(self, building: str, people: int) -> None:
        self._buildings.correct(building, people, time())
        self._count_heads()

    def confirm(self, name: str) -> None:
        """Notes that a moved camera's shapes are right as they are."""
        if is_unconfirmed(self._changes[name]):
            with open_database((camera := self.site.camera(name)).folder, time()) as database:
                record(database, time(), "view", "", "confirmed")
            self._define(camera)
            self._update(name)

    def why_no_picture(self, name: str) -> str:
        """Empty if there may be one soon. A blind camera has a picture too."""
        status = self._told.get(name)
        return status.detail if status and status.state not in ("running", *BLIND_CAUSES) else ""

    def close(self) -> None:
        with closing(self._devices):
            self._learner.close()
            self._housekeeper.close()
            for heartbeat in self._workers.stop():
                self._handle(heartbeat)
            self._count_heads()

    def complain(self, about: str, problem: str) -> None:
        """An empty `problem` ends the last."""
        if problem != self.problems.get(about, ""):
            if problem:
                log.warning("%s", problem)
            self.problems = {key: each for key, each in (self.problems | {about: problem}).items() if each}

    def _follow_files(self, *, at_once: bool) -> None:
        if site := self._reloader.poll(at_once=at_once):
            self._apply(site)
        problem = self.site.hide_secrets(self._reloader.problem)
        self.complain("files", problem and f"{problem} The earlier settings stay in force.")

    def _apply(self, site: Site) -> None:
        before = {name: each.camera for name, each in self._plans.items()}
        names = [camera.name for camera in site.cameras]
        self._told = {name: self._told.get(name, Status("starting")) for name in names}
        self.statuses = self._told | {name: each for name, each in self.statuses.items() if name in names}
        self.site, self._plans = site, {name: self._plans[name] for name in names if name in before}
        for camera in site.cameras:
            if camera != (old := before.get(camera.name)):
                self._define(camera)
            if not old or (old.url, old.scene_in_use) != (camera.url, camera.scene_in_use):
                self._plans[camera.name] = LearningPlan(camera)
            self._plans[camera.name].camera = camera
        self._workers.assign(site)
        self._buildings.change(site, time())
        self._housekeeper.hurry()
        try:
            self._devices.change(site)
            self.complain("mqtt", "")
        except PasserbyError as error:
            self.complain("mqtt", str(error))
        for name in names:
            self._update(name)
        self._count_heads()

    def _define(self, camera: Camera) -> None:
        self._changes.setdefault(camera.name, [])
        self._undefined.add(camera.name)
        with suppress(OutputError), open_database(camera.folder, time()) as database:  # its worker says why
            for change in define(database, camera.zones, time()):
                log.info("%s: %s", camera.name, change)
            self._changes[camera.name] = changes_in(database)
            self._undefined.remove(camera.name)

    def _handle(self, heartbeat: Heartbeat) -> None:
        for warning in heartbeat.warnings:
            log.warning("%s", self.site.hide_secrets(warning))
        for name, event in heartbeat.events:
            self._devices.announce(name, event)
            self._buildings.note(name, event)
        for name in heartbeat.statuses.keys() & self._told.keys():
            self._hear(name, heartbeat.statuses[name])
        for name in heartbeat.thumbnails.keys() & self._told.keys():
            if self._can_learn and self.site.learning.again and self._plans[name].camera.scene_in_use:
                self._plans[name].note_thumbnail(heartbeat.thumbnails[name], time())
        self.pictures.add(heartbeat.pictures)

    def _hear(self, name: str, status: Status) -> None:
        earlier = self._told[name]
        if status.detail:
            status = replace(status, detail=self.site.hide_secrets(status.detail))
        if status.totals is not None and earlier.totals is None:
            self._buildings.read(name, time())
        if name in self._undefined and status.healthy:
            self._define(self.site.camera(name))
            self._housekeeper.hurry()
        self._told[name] = status
        self._plans[name].note_state(status.state, time())
        self._update(name)

    def _learn(self) -> None:
        settings, now = self.site.learning, time()
        wanted = {job: each for each in self._plans.values() if (job := each.next_job(settings, now))}
        if not (ended := self._learner.poll(wanted, settings)):
            return
        job, (state, detail) = ended
        if state == "done" or job.kind != "first":  # whose failure is the camera's state
            level = logging.INFO if state == "done" else logging.WARNING
            log.log(level, "%s: %s", job.name, self.site.hide_secrets(detail))
        if plan := self._plans.get(job.name):
            plan.refresh()
        self.reload()

    def _update(self, name: str) -> None:
        """Puts together what its worker, the learner and its database say."""
        status, earlier, changes = self._told[name], self.statuses[name], self._changes[name]
        job, report = next(((e, r) for e, r in self._learner.reports.items() if e.name == name), (None, None))
        learning = self.site.hide_secrets(report.detail) if report and report.state != "done" else ""
        more: dict[str, Any] = {
            "changed": changes[-1] if changes else None,
            "unconfirmed": is_unconfirmed(changes),
        }
        if status.totals is None:
            more |= {key: getattr(earlier, key) for key in ("totals", "today", "seconds_today", "size")}
        if self._plans[name].camera.scene_in_use:
            more["learning"] = learning if job and job.kind != "first" else ""
            more["state"] = "starting" if status.state == "waiting" else status.state
        elif status.state in ("starting", "waiting"):
            more["state"] = report.state if report and learning else "waiting"
            more["detail"] = learning or "It is in the queue to be learned."
        self.statuses[name] = status = replace(status, **more)
        if status.state != earlier.state:
            level = logging.WARNING if status.state in _FAULTS else logging.INFO
            log.log(level, "%s", f"{name}: {status.state}. {status.detail}".rstrip())
        self._devices.show(name, status)

    def _count_heads(self) -> None:
        self.headcounts = self._buildings.headcounts(self.statuses, time())
        self._devices.show_headcounts(self.headcounts)
