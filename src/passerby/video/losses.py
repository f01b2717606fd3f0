"""What could not be read, and where."""

import logging
from collections import deque
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

log = logging.getLogger("passerby.video")

Reason = Literal["damaged", "missing", "cut off", "not recorded", "interrupted", "dropped"]

_WORDING: dict[Reason, str] = {
    "damaged": "damaged data at {at}, {length} of video lost",
    "missing": "{length} of video missing at {at}",
    "cut off": "ends at {at}, {length} short of the length in its header",
    "not recorded": "starts {length} after the file before it ends",
    "interrupted": "interrupted at {at}, {length} of video lost",
    "dropped": "tracking fell behind at {at}, {length} of video dropped",
}
_JOINED = ("damaged", "dropped")  # These come in bursts.
_ONE_EVENT = 2.0  # Seconds within which more of one counts as the same event.
_MAX_KEPT = 1000  # A camera on a bad link must not fill the memory.


@dataclass(frozen=True, slots=True)
class Loss:
    """A stretch of video that could not be read.

    Attributes:
        source: The file, folder or stream, without a password.
        time: Where it begins, in seconds from the start of that source.
        seconds: Its length; 0 if the decoder patched up the pictures and none was lost.
        reason: What happened.
    """

    source: str
    time: float
    seconds: float
    reason: Reason

    def __str__(self) -> str:
        minutes, tenths = divmod(round(self.time * 10), 600)
        at = f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
        wording = (
            _WORDING[self.reason] if self.seconds else "damaged picture at {at}, no frame known to be lost"
        )
        return f"{self.source}: " + wording.format(at=at, length=f"{self.seconds:.2f} s")


class LossLog:
    """Keeps the latest losses, joins damage that lies close together, and warns of each event once."""

    def __init__(self, max_warnings: float = inf) -> None:
        self._max_warnings, self._events, self._seconds = max_warnings, 0, 0.0
        self.latest: deque[Loss] = deque(maxlen=_MAX_KEPT)
        self._growing_until: float | None = None

    def add(self, loss: Loss) -> None:
        if self._continues(loss):
            self.latest[-1] = replace(self.latest[-1], seconds=self.latest[-1].seconds + loss.seconds)
        else:
            self.flush()
            self.latest.append(loss)
        self._growing_until = loss.time + loss.seconds + _ONE_EVENT
        if loss.reason not in _JOINED:
            self.flush()

    def flush(self, now: float = inf) -> None:
        """Warns of the latest event, if that was put off and it cannot grow any more."""
        if self._growing_until is not None and now > self._growing_until:
            self._growing_until = None
            self._events += 1
            self._seconds += self.latest[-1].seconds
            if self._events <= self._max_warnings:
                log.warning("%s", self.latest[-1])

    def finish(self) -> None:
        """Warns of what is left, and sums up if some events went unmentioned."""
        self.flush()
        if self._events > self._max_warnings:
            log.warning("In all, %.2f s of video was lost in %d places.", self._seconds, self._events)
        self._events, self._seconds = 0, 0.0

    def _continues(self, loss: Loss) -> bool:
        return (
            self._growing_until is not None
            and loss.time <= self._growing_until
            and (loss.source, loss.reason) == (self.latest[-1].source, self.latest[-1].reason)
        )
