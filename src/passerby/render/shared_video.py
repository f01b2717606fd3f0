"""Lets the tracker and the annotated picture, which trails it by seconds, share one decoding of a file."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from passerby.video import Frame, Source, Video

# What hindsight holds back of 1080p at 30 frames a second. That is 400 MB of the usual 8-bit 4:2:0.
MAX_HELD_PIXELS = 128 * 1920 * 1080


class SharedVideo(Video):
    """For two iterations side by side. The one that starts first keeps its frames for the other.

    If they would be too many to keep, the other decodes its own from there on.

    Args:
        lag: The seconds by which the second is expected to trail, at least.
        options: As for `Video`.
    """

    def __init__(self, sources: Sequence[Source], *, lag: float, **options: Any) -> None:
        super().__init__(sources, **options)
        self._lag = lag
        self._held: deque[Frame] | None = None

    def __iter__(self) -> Iterator[Frame]:
        yield from self._lead() if self._held is None else self._trail(self._held)

    def _lead(self) -> Iterator[Frame]:
        held = self._held = deque[Frame]()
        room = MAX_HELD_PIXELS // (self.size[0] * self.size[1])
        keeping = self._lag * self.rate < room
        for frame in super().__iter__():
            if keeping := keeping and len(held) < room:
                held.append(frame)
            yield frame

    def _trail(self, held: deque[Frame]) -> Iterator[Frame]:
        taken = 0
        while held:
            taken += 1
            yield held.popleft()
        yield from islice(super().__iter__(), taken, None)
