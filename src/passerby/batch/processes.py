"""Child processes that answer to their parent alone, and never outlive it."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

from passerby.errors import PasserbyError

# A fork would inherit the parent's threads' locks, and its files' too.
CONTEXT = multiprocessing.get_context("spawn")

# There is a process for each core already, so the libraries' thread pools would only get in the way.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}

MAX_PAUSE = 60.0
START_SECONDS = 120.0  # a small box that loads several workers at once is slow, not hung


@contextmanager
def spawning() -> Iterator[None]:
    """Children started within it use one core each and are deaf to Ctrl-C, which reaches the whole group."""
    added = {name: value for name, value in _ONE_THREAD.items() if name not in os.environ}
    os.environ.update(added)
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # starting it later would unblock the signals
        earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def exit_with(lifeline: Connection) -> None:
    """Ends this process when the other end of `lifeline` closes, whatever it is doing."""

    def await_end() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=await_end, daemon=True).start()


def describe(error: Exception) -> str:
    """An error as the text that a child sends to its parent."""
    return str(error) if isinstance(error, PasserbyError) else f"Unexpected {type(error).__name__}: {error}"


def pause_after(failures: int) -> float:
    """Seconds to wait before the next try, after this many failures in a row."""
    return min(2.0 ** min(failures - 1, 10), MAX_PAUSE)


@contextmanager
def collect_warnings() -> Iterator[deque[logging.LogRecord]]:
    """Gathers what the library logs, for the parent to show: nobody reads a child's own log."""
    records: deque[logging.LogRecord] = deque()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            records.append(record)

    library, collector = logging.getLogger("passerby"), Collector(logging.WARNING)
    library.addHandler(collector)
    try:
        yield records
    finally:
        library.removeHandler(collector)


class Child:
    """Runs `target(connection, *arguments)` in a process, which is killed if it says nothing for too long.

    Attributes:
        ending: None while it runs; then how it ended, in words.
    """

    def __init__(self, target: Callable[..., None], *arguments: object, silent_seconds: float) -> None:
        self.connection, theirs = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=target, args=(theirs, *arguments))
        with spawning(), theirs:
            self._process.start()
        self.ending: str | None = None
        self._silent_seconds = silent_seconds
        self._left = max(silent_seconds, START_SECONDS)
        self._asked = monotonic()

    def send(self, message: object) -> None:
        with suppress(OSError):  # `messages` will find that it has ended
            self.connection.send(message)

    def messages(self) -> Iterator[Any]:
        """Those that have arrived. Call it often: a pause of over a second is not held against the child."""
        self._left -= min(monotonic() - self._asked, 1.0)
        self._asked = monotonic()
        while self.ending is None and self.connection.poll():
            try:
                message = self.connection.recv()
            except (EOFError, OSError):
                self._process.join(1.0)
                code = self._process.exitcode or 0
                self.kill(f"was killed by signal {-code}" if code < 0 else f"ended with status {code}")
            else:
                self._left = self._silent_seconds
                yield message
        if self._left < 0:
            self.kill("stopped answering")

    def kill(self, ending: str = "was stopped") -> None:
        if self.ending is None:
            self.ending = ending
            self._process.kill()
            self._process.join(1.0)  # one that is stuck in a driver cannot die, and must not hold up the rest
            self.connection.close()
