"""Tells a job that hangs from one that is only long: the long one keeps giving signs of progress."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from enum import Enum, auto
from threading import Thread
from time import monotonic
from typing import TypeVar

Result = TypeVar("Result")
Heartbeat = Callable[[], None]

CHECK_SECONDS = 0.5


class Lost(Enum):
    """Why a job has no result."""

    DIED = auto()  # it killed its worker every time, as a fault in a decoder would
    HUNG = auto()


class Watchdog:
    """Starts with the first `beat`, so that the time a worker takes to start is not held against its job."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._checked = timeout, monotonic()
        self._silence: float | None = None

    def beat(self) -> None:
        self._silence = 0.0

    def expired(self) -> bool:
        """To be asked every `CHECK_SECONDS`. A longer pause, as after Ctrl-Z, stopped the job as well."""
        before, self._checked = self._checked, monotonic()
        if self._silence is None:
            return False
        self._silence += min(self._checked - before, 2 * CHECK_SECONDS)
        return self._silence > self._timeout


class _GivenUp(BaseException):
    """Ends work that wakes after its time-out, before it can finish a result that was reported as failed."""


def run_watched(work: Callable[[Heartbeat], Result], timeout: float) -> Result | Lost:
    """For a process that is not ours to kill. Work that hangs is left behind on its own thread."""
    watchdog, outcome, given_up = Watchdog(timeout), Future[Result](), False

    def beat() -> None:
        if given_up:
            raise _GivenUp
        watchdog.beat()

    def run() -> None:
        with suppress(_GivenUp):
            try:
                outcome.set_result(work(beat))
            except Exception as error:
                outcome.set_exception(error)

    watchdog.beat()
    Thread(target=run, daemon=True).start()
    while not wait([outcome], CHECK_SECONDS).done:
        if given_up := watchdog.expired():
            return Lost.HUNG
    return outcome.result()
