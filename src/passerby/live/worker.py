"""A process that runs several cameras.

A process costs some thirty times the memory of a camera, and decoding, OpenCV and the detector all release
the interpreter's lock: hence threads. A thread cannot be killed, so a worker with a hung camera ends itself.
"""

import logging
import os
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from time import monotonic

from passerby.batch.processes import collect_warnings
from passerby.compiling import compile_all
from passerby.live.camera import CameraThread, drained
from passerby.live.site import Camera
from passerby.live.status import HEARTBEAT_SECONDS, STOP_SECONDS, Heartbeat, PictureRequest, Status
from passerby.people import BLIND_CAUSES


def serve(parent: Connection, cameras: Sequence[Camera], hang_seconds: float) -> None:
    """Runs `cameras` until the parent sends None or is gone, or a camera hangs.

    The parent may also send a `PictureRequest`, or a list of cameras that takes the place of these.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with collect_warnings() as records, suppress(EOFError, OSError):
        worker = _Worker(hang_seconds, records)
        try:
            worker.assign(cameras)
            due = monotonic()
            while not worker.hung:
                if monotonic() >= due:
                    parent.send(worker.heartbeat())
                    due = monotonic() + HEARTBEAT_SECONDS
                elif parent.poll(max(due - monotonic(), 0)):
                    if (order := parent.recv()) is None:
                        break
                    if isinstance(order, PictureRequest):
                        worker.request_picture(order)
                    else:
                        worker.assign(order)
        finally:
            worker.assign([])
            parent.send(worker.heartbeat())
    os._exit(0)  # the interpreter's own exit could wait for the hung thread's locks


class _Worker:
    def __init__(self, hang_seconds: float, records: list[logging.LogRecord]) -> None:
        self._records, self._threads = records, dict[str, CameraThread]()
        self._leaving: dict[str, CameraThread] = {}
        self._compiled, self._watchdog = threading.Event(), _Watchdog(hang_seconds)
        self.hung = self._watchdog.hung
        threading.Thread(target=self._compile, daemon=True).start()

    def assign(self, cameras: Sequence[Camera]) -> None:
        """Cameras whose settings are as before are not disturbed."""
        names = {camera.name for camera in cameras}
        leaving = {name: self._threads.pop(name) for name in set(self._threads) - names}
        for thread in leaving.values():
            thread.stop()
        deadline = monotonic() + STOP_SECONDS
        for name, thread in leaving.items():
            if name not in self.hung and self._compiled.is_set():
                thread.join(max(deadline - monotonic(), 0))
            thread.tend()
        self._leaving |= leaving
        for camera in cameras:
            if camera.name not in self._threads:
                self._threads[camera.name] = CameraThread(camera, self._compiled)
                self._threads[camera.name].start()
            elif self._threads[camera.name].camera != camera:
                self._threads[camera.name].change(camera)

    def request_picture(self, request: PictureRequest) -> None:
        if thread := self._threads.get(request.camera):
            thread.request_picture(request.style)

    def heartbeat(self) -> Heartbeat:
        for thread in self._threads.values():
            thread.tend()
        threads, self._leaving = self._leaving | self._threads, {}
        beat = Heartbeat(self._compiled.is_set(), {}, [], [], {}, {})
        for name, thread in threads.items():
            status = thread.status()
            beat.statuses[name] = self._watchdog.check(name, status) if beat.ready else status
            if thread.store:
                beat.events.extend((name, event) for event in drained(thread.store.events))
            beat.pictures.update(
                (PictureRequest(name, style), picture) for style, picture in drained(thread.pictures)
            )
            beat.thumbnails.update((name, thumbnail) for thumbnail in drained(thread.thumbnails))
        for record in [self._records.pop(0) for _ in range(len(self._records))]:
            camera = f"{record.threadName}: " if record.threadName in threads else ""
            beat.warnings.append(camera + record.getMessage())
        return beat

    def _compile(self) -> None:
        with suppress(Exception):  # each camera's tracker meets it again, and reports it
            compile_all()
        self._compiled.set()


class _Watchdog:
    """Counts heartbeats, not seconds, so that a suspended machine does not wake to find everything hung."""

    def __init__(self, hang_seconds: float) -> None:
        self._max_heartbeats = hang_seconds / HEARTBEAT_SECONDS
        self._unchanged: dict[str, tuple[tuple[str, int], int]] = {}
        self.hung: set[str] = set()

    def check(self, name: str, status: Status) -> Status:
        progress = status.state, status.frames
        earlier, heartbeats = self._unchanged.get(name, (None, 0))
        heartbeats = heartbeats + 1 if progress == earlier else 0
        self._unchanged[name] = progress, heartbeats
        if status.state in ("starting", "running", *BLIND_CAUSES) and heartbeats > self._max_heartbeats:
            self.hung.add(name)
        return replace(status, state="hung") if name in self.hung else status
