"""When video was missing, and why."""

from dataclasses import dataclass

LOST = "lost"  # the cause when there are no frames at all: not recorded, damaged, or the camera was away
MAX_OUTAGES = 1000  # the longest are kept
_RESPITE = 1.0  # seconds; with no more video than this between them, two losses are one outage
_MAX_FRAME_SECONDS = 5.0  # a live source that is silent for longer is away


def cause_of(blind: str | None, gap: float) -> str:
    """Why the `gap` before a frame is missing. A blind frame tells nothing about a long hole before it."""
    return blind if blind and gap <= _MAX_FRAME_SECONDS else LOST


@dataclass(slots=True)
class Outage:
    """Each end is a moment and its offset from UTC, as in `Intervals`."""

    cause: str
    start: tuple[float, float]
    end: tuple[float, float]
    seconds: float = 0.0


class Outages:
    def __init__(self) -> None:
        self._all: list[Outage] = []

    def add(self, cause: str, start: tuple[float, float], end: tuple[float, float]) -> None:
        last = self._all[-1] if self._all else None
        if not (last and last.cause == cause and abs(start[0] - last.end[0]) <= _RESPITE):
            if len(self._all) >= 2 * MAX_OUTAGES:
                self._all = self.longest()
            self._all.append(last := Outage(cause, start, end))
        last.end = end
        last.seconds += end[0] - start[0]

    def longest(self) -> list[Outage]:
        """In the order in which they came."""
        by_length = sorted(range(len(self._all)), key=lambda number: -self._all[number].seconds)
        return [self._all[number] for number in sorted(by_length[:MAX_OUTAGES])]
