"""A process that runs several cameras.

A process costs some thirty times the memory of a camera, and decoding, OpenCV and the detector all release
the interpreter's lock: hence threads. A thread cannot be killed, so a worker with a hung camera ends itself.
"""

import logging
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from time import monotonic
from typing import NamedTuple

from passerby.analytics import Event
from passerby.batch.processes import collect_warnings
from passerby.live.camera import CameraThread, Status
from passerby.live.site import Camera
from passerby.people import BLIND_CAUSES

HEARTBEAT_SECONDS = 0.2
STOP_SECONDS = 3.0  # for the cameras to finish their frame


class Heartbeat(NamedTuple):
    statuses: dict[str, Status]
    events: list[tuple[str, Event]]
    warnings: list[str]


def serve(parent: Connection, cameras: Sequence[Camera], hang_seconds: float) -> None:
    """Runs `cameras`, and those sent later, until the parent sends None or is gone, or a camera hangs."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threads: dict[str, CameraThread] = {}
    watchdog = _Watchdog(hang_seconds)
    with collect_warnings() as records, suppress(EOFError, OSError):

        def send_heartbeat() -> None:
            events = [(name, event) for name, thread in threads.items() for event in thread.take_events()]
            for thread in threads.values():
                thread.tend()
            statuses = {name: watchdog.check(name, thread.status()) for name, thread in threads.items()}
            warnings = [_text(records.pop(0), threads) for _ in range(len(records))]
            parent.send(Heartbeat(statuses, events, warnings))

        try:
            while not watchdog.hung:
                for camera in cameras:
                    threads[camera.name] = CameraThread(camera)
                    threads[camera.name].start()
                cameras = parent.recv() if parent.poll(HEARTBEAT_SECONDS) else []
                if cameras is None:
                    break
                send_heartbeat()
        finally:
            _stop([thread for name, thread in threads.items() if name not in watchdog.hung])
            send_heartbeat()
    os._exit(0)  # the interpreter's own exit could wait for the hung thread's locks


def _stop(threads: list[CameraThread]) -> None:
    for thread in threads:
        thread.stop()
    deadline = monotonic() + STOP_SECONDS
    for thread in threads:
        thread.join(max(deadline - monotonic(), 0))


def _text(record: logging.LogRecord, threads: dict[str, CameraThread]) -> str:
    camera = f"{record.threadName}: " if record.threadName in threads else ""
    return camera + record.getMessage()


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
