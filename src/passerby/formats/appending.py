"""Carrying on in a live source's text outputs: after an earlier run, and after a full disk."""

import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import BinaryIO, NamedTuple

from passerby.errors import OutputError
from passerby.files import PathName, check_room
from passerby.people import People

_BLOCK_BYTES = 4 << 20  # also the longest line, which is a frame of some 20,000 people
ROOM_CHECK_SECONDS = 2.0  # between looks at the free space, and between tries after a failure
_MIN_GAP = 0.001  # keeps time rising when the system's clock has been set back


class LinePosition(NamedTuple):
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
    moment: Callable[[str], LinePosition],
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


class WhileThereIsRoom:
    """Passes live frames on to `write` while that works. Those that it cannot take are the next one's gap.

    Args:
        headroom: The bytes to leave free.

    Attributes:
        failure: Why frames are not being written, if so.
    """

    def __init__(self, write: Callable[[People], None], headroom: int) -> None:
        self._write, self._headroom = write, headroom
        self.failure: OutputError | None = None
        self._written_until: float | None = None
        self._next_check = -math.inf

    def write(self, people: People, path: PathName) -> None:
        if self._written_until is None:
            self._written_until = people.time - people.gap
        try:
            if people.time >= self._next_check:
                self._next_check = people.time + ROOM_CHECK_SECONDS
                check_room(path, self._headroom)
            elif self.failure:
                return
            self._write(replace(people, gap=people.time - self._written_until) if self.failure else people)
        except OutputError as error:
            self.failure = error
        else:
            self.failure, self._written_until = None, people.time
