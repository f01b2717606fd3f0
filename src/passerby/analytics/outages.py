"""When video was missing, and why."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

LOST = "lost"  # the cause when there are no frames at all: not recorded, damaged, or the camera was away
MAX_OUTAGES = 1000  # the longest are kept
_RESPITE = 1.0  # seconds; with no more video than this between them, two losses are one outage
_MAX_FRAME_SECONDS = 5.0  # a live source that is silent for longer is away

Moment = tuple[float, float]  # seconds since 1970 or the video's start, and the offset from UTC


def cause_of(blind: str | None, gap: float) -> str:
    """Why the `gap` before a frame is missing. A blind frame tells nothing about a long hole before it."""
    return blind if blind and gap <= _MAX_FRAME_SECONDS else LOST


@dataclass(slots=True)
class Outage:
    cause: str
    start: Moment
    end: Moment
    seconds: float = 0.0


def within(outages: Iterable[Outage], spans: Sequence[tuple[Moment, Moment]]) -> list[Outage]:
    """Each outage cut down to the time that it shares with `spans`, if it shares any."""
    spans, kept = sorted(spans), []
    for outage in outages:
        first = bisect_right(spans, outage.start[0], key=lambda span: span[1][0])
        last = bisect_right(spans, outage.end[0], key=lambda span: span[0][0])
        shared = [(max(start, outage.start), min(end, outage.end)) for start, end in spans[first:last]]
        if shared := [(start, end) for start, end in shared if end[0] > start[0]]:
            seconds = min(sum(end[0] - start[0] for start, end in shared), outage.seconds)
            kept.append(Outage(outage.cause, shared[0][0], shared[-1][1], seconds))
    return kept


class Outages:
    def __init__(self) -> None:
        self._all: list[Outage] = []

    def add(self, cause: str, start: Moment, end: Moment) -> None:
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
