"""What it takes to start things again: children that are killed when they hang, and pauses that grow."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from time import monotonic
from typing import Any

from passerby.batch.processes import CONTEXT, spawning

MAX_PAUSE = 60.0
HEALTHY_SECONDS = 600.0  # a failure after this long is no longer one of a series
START_SECONDS = 120.0  # a small box that loads several workers at once is slow, not hung


def count_failure(earlier: int, started: float) -> int:
    """The failures in a row, now that the try begun at `started` has failed too."""
    return earlier + 1 if monotonic() - started < HEALTHY_SECONDS else 1


def pause_after(failures: int) -> float:
    """Seconds to wait before the next try, after this many failures in a row."""
    return min(2.0 ** min(failures - 1, 10), MAX_PAUSE)


def lower_priority() -> None:
    """Makes this process the last to get a core, and the first to go if memory runs out."""
    if sys.platform != "win32":
        os.nice(19)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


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
        self._outbox: SimpleQueue[object] = SimpleQueue()
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._sender.start()

    def send(self, message: object) -> None:
        """Any thread may call this. It never waits, not even for a child that is frozen."""
        self._outbox.put(message)

    def allow(self, silent_seconds: float) -> None:
        self._silent_seconds = self._left = silent_seconds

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
            self._outbox.put(self)
            self._sender.join(1.0)
            self.connection.close()

    def _send_all(self) -> None:
        with suppress(OSError):  # `messages` will find that it has ended
            for message in iter(self._outbox.get, self):
                self.connection.send(message)
