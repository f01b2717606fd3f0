"""Carrying on in a live source's text outputs: ids, frames and times continue from those already there."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import BinaryIO, NamedTuple

from passerby.errors import OutputError
from passerby.files import PathName
from passerby.people import People

_BLOCK_BYTES = 4 << 20  # also the longest line, which is a frame of some 20,000 people
_MIN_GAP = 0.001  # keeps time rising when the system's clock has been set back


class Moment(NamedTuple):
    """A line's place in time, as far as its format tells."""

    frame: int
    time: float | None
    clock: datetime | None


class Ending(NamedTuple):
    """The last frame in a file, and the highest id anywhere in it."""

    frame: int
    time: float
    clock: datetime
    highest_id: int


def read_ending(
    file: BinaryIO,
    path: PathName,
    header: bytes,
    ids: re.Pattern[bytes],
    moment: Callable[[str], Moment],
    skip: int,
) -> Ending | None:
    """Leaves `file` ready to be appended to, cutting off a last line that a crash or full disk tore.

    All after `skip` is read, as the highest id can be anywhere: one person may outstay all who came later.
    """
    refusal = OutputError(f"Cannot add live tracks to {path}: it holds something else. Choose another name.")
    status = os.fstat(file.fileno())
    if not status.st_size:
        return None
    if file.read(len(header)) != header:
        raise refusal
    file.seek(max(skip, len(header)))
    highest_id, last_line, torn = 0, b"", b""
    while block := file.read(_BLOCK_BYTES):
        lines, _, torn = (torn + block).rpartition(b"\n")
        if len(torn) > _BLOCK_BYTES:
            raise refusal
        highest_id = max([highest_id, *map(int, set(ids.findall(b"\n" + lines)))])
        last_line = lines.rstrip().rpartition(b"\n")[2] or last_line
    ending = None
    if last_line or not header:
        try:
            frame, time, clock = moment(last_line.decode())
        except (ValueError, RecursionError):
            raise refusal from None
        ending = Ending(frame, time or 0.0, clock or datetime.fromtimestamp(status.st_mtime, UTC), highest_id)
    if torn:
        file.seek(-len(torn), os.SEEK_END)
        file.truncate()
    return ending


class Continuation:
    """Renumbers a run to follow `endings`. The time between the runs is the first frame's gap."""

    def __init__(self, endings: Sequence[Ending]) -> None:
        self._frames = max(ending.frame for ending in endings) + 1
        self._ids = max(ending.highest_id for ending in endings)
        self._latest = max(endings, key=lambda ending: ending.time)
        self._seconds: float | None = None

    def __call__(self, people: People) -> People:
        gap = people.gap
        if self._seconds is None:
            now = people.clock or datetime.now(UTC)
            gap = max(now.timestamp() - self._latest.clock.timestamp(), _MIN_GAP)
            self._seconds = self._latest.time + gap - people.time
        return replace(
            people,
            frame=people.frame + self._frames,
            time=people.time + self._seconds,
            ids=people.ids + self._ids,
            gap=gap,
        )
