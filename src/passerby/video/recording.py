"""What a video file and a folder of images have in common."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple, Protocol

import av

from passerby.video.pixels import Display

ASSUMED_RATE = 25.0

RawPicture = tuple[av.VideoFrame, float | None, int, bool]
"""A picture, its timestamp in seconds, how many pictures were lost before it, and whether it is damaged."""


class SeekPoint(NamedTuple):
    """A picture at which reading can begin: its number, its time and, in an indexed file, its timestamp."""

    number: int
    time: float
    stamp: int | None = None


class Reader(Protocol):
    """One pass over a recording.

    Attributes:
        lost_at_end: Once the pictures have run out, how many pictures after the last could not be read.
        shortfall: And by how many seconds the recording falls short of the length in its header.
    """

    lost_at_end: int
    shortfall: float

    def pictures(self, point: SeekPoint | None = None) -> Iterator[RawPicture]:
        """The pictures in order. Call it again with a later `point` to jump ahead."""
        ...


class Recording(Protocol):
    """A checked source that is not live. It holds nothing open.

    Attributes:
        rate: Nominal frames a second.
        rate_assumed: Whether nothing told the rate, so that times are a guess.
        jumpy: Whether its timestamps come from a clock that may be set while it records.
        duration: An estimate in seconds.
        clock: When it starts, by its own metadata.
    """

    name: str
    display: Display
    rate: float
    rate_assumed: bool
    jumpy: bool
    duration: float
    clock: datetime | None

    def open(self, threads: bool) -> AbstractContextManager[Reader]: ...

    def index(self) -> tuple[int, list[SeekPoint]]:
        """How many pictures there really are, and the seek points in order. Decodes nothing."""
        ...
