"""Child processes that answer to their parent alone, and never outlive it."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import BufferingHandler
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection

# A fork would inherit the parent's threads' locks, and its files' too.
CONTEXT = multiprocessing.get_context("spawn")

# There is a process for each core already, so the libraries' thread pools would only get in the way.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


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


@contextmanager
def collect_warnings() -> Iterator[list[logging.LogRecord]]:
    """Gathers what the library logs, for the parent to show: nobody reads a child's own log."""
    library, collector = logging.getLogger("passerby"), BufferingHandler(capacity=sys.maxsize)
    collector.setLevel(logging.WARNING)
    library.addHandler(collector)
    try:
        yield collector.buffer
    finally:
        library.removeHandler(collector)
