"""The tracks of one camera's files as one run, as if they came from one unbroken video."""

from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from passerby.analytics.counter import HIDDEN
from passerby.analytics.records import Record
from passerby.errors import InputError
from passerby.formats.seams import Seam, find_seam
from passerby.video.overlap import MAX_LEAD_IN, SEAM

_HELD = MAX_LEAD_IN + SEAM + HIDDEN  # how much of a file's end the next one may bear on
_WATCH_STATE = "state.json"  # lies beside the daily files of one camera, whichever stream they are from

FileRecords = tuple[Path, Iterator[Record]]


class Part(NamedTuple):
    """A file's place in the run: its frames after `cut`, with `lag` added to their own times."""

    file: Path
    cut: float
    lag: float


class _Ids(dict[int, int]):
    """From one file's ids to the run's. Those that are not carried over follow all that were given before."""

    def __init__(self, carried: dict[int, int], highest: int) -> None:
        super().__init__(carried)
        self._base = self.highest = highest

    def __missing__(self, own: int) -> int:
        self[own] = given = own + self._base
        self.highest = max(self.highest, given + (not own))  # the next file may count from 0 as well
        return given


class Joiner:
    """Frames, times and ids carry on from file to file, and time that two files share is taken once.

    Attributes:
        parts: The files so far.
    """

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._held: deque[Record] = deque()
        self._ids = _Ids({}, 0)
        self._frames = 0  # added to this file's numbers
        self._slip = 0.0  # seconds added to its clocks
        self._clocked = False  # whether it has clocks of its own
        self._start = 0.0  # its first frame's time in the run
        self._size: tuple[int, int] | None = None
        self._chain: str | None = None

    def join(self, files: Iterable[FileRecords], start: datetime | None = None) -> Iterator[Record]:
        """Raises `InputError` for copies and other cameras' files, whose sum would be a wrong count.

        A file without a clock goes on from the one before it, or from `start` if it is the first.
        """
        held = self._held
        for file, records in files:
            if not (head := _head(records)) or not (head := self._begin(file, head)):
                continue
            ids, lag, frames = self._ids, self.parts[-1].lag, self._frames
            slip, self._clocked = timedelta(seconds=self._slip), bool(head[0].clock)
            clock, time = (held[-1].clock, held[-1].time) if held else (start, head[0].time)
            for record in chain(head, records):
                record.frame += frames
                record.time = round(record.time + lag, 6)
                if self._clocked:
                    record.clock = record.clock and record.clock + slip
                else:
                    record.clock = clock and clock + timedelta(seconds=record.time - time)
                for each in record.people:
                    each.id = ids[each.id]
                self._size = record.size or self._size
                held.append(record)
                while not 0 <= record.time - held[0].time <= _HELD and len(held) > 2:
                    yield held.popleft()
        yield from held

    def _begin(self, file: Path, head: list[Record]) -> list[Record]:
        """Finds the place of a file that starts with `head`. Returns those of its frames that count."""
        held, first = self._held, head[0]
        chained, self._chain = first.chain and first.chain == self._chain, first.chain
        if not self.parts:
            self._start = first.time
            self.parts.append(Part(file, -1.0, 0.0))
            return head
        last, before = held[-1], self.parts[-1]
        resized = self._check_size(file, first)
        step = _frame_length(list(held)[-2:]) or _frame_length(head[:2]) or 0.1
        plain = last.time + step - first.time + first.gap
        apart = first.clock.timestamp() - last.clock.timestamp() if first.clock and last.clock else None
        by_clock = plain if apart is None else last.time + apart - first.time
        if first.frame + self._frames == last.frame + 1 and abs(by_clock - before.lag) < SEAM:
            self._start = first.time + before.lag  # one live run, over midnight
            self.parts.append(Part(file, last.time, before.lag))
            return head
        overlap = plain - by_clock
        if chained:  # one tracker ran through both
            seam = Seam(by_clock, last.time, {})
        elif first.clock and overlap > SEAM and self._steps_back(file, first.clock, overlap - step):
            seam = Seam(plain, last.time, {})
        elif resized or overlap < -HIDDEN:
            seam = Seam(by_clock, last.time, {})
        else:
            seam = find_seam(held, head, by_clock, plain if abs(overlap) <= SEAM else None)
        if head[-1].time + seam.lag < last.time + step / 2:
            return []  # it ends within the one before
        while held[-1].time > seam.cut and len(held) > 1:
            held.pop()
        last, self._start = held[-1], first.time + seam.lag
        head = [record for record in head if record.time + seam.lag > last.time + step / 2]
        head[0].size, head[0].floor = first.size, first.floor
        since = head[0].time + seam.lag - last.time
        head[0].gap = since if head[0].blind else since - step if since > 2 * step else 0.0
        self._slip = slip if abs(slip := seam.lag - by_clock) <= SEAM else 0.0
        self._frames = last.frame + 1 - head[0].frame
        self._ids = self._ids if chained else _Ids(seam.ids, self._ids.highest)
        self.parts.append(Part(file, last.time, seam.lag))
        return head

    def _check_size(self, file: Path, first: Record) -> bool:
        """Whether the picture's size changes with `file`."""
        before = self.parts[-1].file
        if not (first.size and self._size) or first.size == self._size:
            return False
        if file.parent == before.parent and file.with_name(_WATCH_STATE).exists():
            return True
        sizes = ["{}x{}".format(*size) for size in (first.size, self._size)]
        raise InputError(
            f"{file} is {sizes[0]} and {before} is {sizes[1]}, so they may be from two cameras. "
            "Count each camera, or each of its streams, in a folder of its own."
        )

    def _steps_back(self, file: Path, start: datetime, overlap: float) -> bool:
        """Whether the clock steps back with `file`. If not, only a lead-in may overlap.

        It does in the hour that comes twice, and after a file whose clock was only a guess.
        """
        if not self._clocked:
            return True
        if overlap <= max(SEAM, min(MAX_LEAD_IN, (self._held[-1].time - self._start) / 2)):
            return False
        local = start.astimezone().replace(tzinfo=None)
        if local.replace(fold=0).timestamp() != local.replace(fold=1).timestamp():
            return True
        raise InputError(
            f"{file} starts {overlap:.0f} s before {self.parts[-1].file} ends, so people could be counted "
            "twice. Move a copy, or another camera's tracks, out of the folder. If they are parts of one "
            "recording, give all its videos to one `passerby track`."
        )


def joined_length(files: Iterable[FileRecords]) -> timedelta:
    """From the first frame of `files` to where a frame after their last would be."""
    records = Joiner().join(files)
    first = next(records)
    end = list(deque(chain([first], records), maxlen=2))
    return timedelta(seconds=end[-1].time + _frame_length(end) - first.time)


def _head(records: Iterator[Record]) -> list[Record]:
    head: list[Record] = []
    for record in records:
        head.append(record)
        if not 0 <= record.time - head[0].time <= _HELD:
            break
    return head


def _frame_length(pair: list[Record]) -> float:
    if len(pair) < 2:
        return 0.0
    return max(pair[1].time - pair[0].time - (0.0 if pair[1].blind else pair[1].gap), 0.0)
