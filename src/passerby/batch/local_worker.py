"""One of this machine's workers: a process that does a job at a time, and is killed if that hangs."""

from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

# loky's, as that of Python 3.11 can hang if a worker dies while it is being sent something large.
from loky import ProcessPoolExecutor

from passerby.batch.processes import CONTEXT, exit_with, spawning
from passerby.batch.stalls import CHECK_SECONDS, Heartbeat, Watchdog

_to_parent: Connection  # in a worker


class LocalWorker:
    """A pool of its own, since one dead process fails every job in its pool."""

    def __init__(self, lifeline: Connection, timeout: float) -> None:
        self._beats, self._their_end = CONTEXT.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(1, initializer=_begin, initargs=(lifeline, self._their_end))
        self._timeout, self._watchdog = timeout, Watchdog(timeout)

    def submit(self, work: Callable[[Heartbeat], Any]) -> Future[Any]:
        self._watchdog = Watchdog(self._timeout)
        try:
            with spawning():
                return self._pool.submit(_run, work)
        except (BrokenProcessPool, BrokenPipeError):
            (lost := Future[Any]()).set_exception(BrokenProcessPool())
            return lost

    def hangs(self) -> bool:
        while self._beats.poll():
            self._beats.recv_bytes()
            self._watchdog.beat()
        return self._watchdog.expired()

    def close(self, *, kill: bool = False) -> None:
        self._pool.shutdown(kill_workers=kill)
        self._beats.close()
        self._their_end.close()


def _begin(lifeline: Connection, to_parent: Connection) -> None:
    global _to_parent
    _to_parent = to_parent
    exit_with(lifeline)


def _run(work: Callable[[Heartbeat], Any]) -> Any:
    due = 0.0

    def beat() -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + CHECK_SECONDS
            with suppress(OSError):  # the parent has gone, and the lifeline is about to end this process
                _to_parent.send_bytes(b"")

    beat()
    return work(beat)
