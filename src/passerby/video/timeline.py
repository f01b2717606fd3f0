"""Consecutive recordings as one timeline."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain, pairwise
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

import av
from loky import cpu_count

from passerby.errors import SourceError
from passerby.video.clock import clock_in_path
from passerby.video.decoding import RawPicture
from passerby.video.file import FileReader, VideoFile
from passerby.video.filenames import natural_key
from passerby.video.frame import Frame
from passerby.video.images import ImageFolder, ImageReader
from passerby.video.losses import Loss, LossLog, Reason, log
from passerby.video.names import hide_mistyped_password
from passerby.video.overlap import SEAM, may_be_lead_in, time_of
from passerby.video.timing import Timer

Recording = VideoFile | ImageFolder
Reader = FileReader | ImageReader

_MAX_WARNINGS = 20
_READ_AHEAD = 3  # Pictures.


class Start(NamedTuple):
    """Where a recording begins on a timeline, and the `gap` that its first frame takes over from before.

    If it opens with pictures that the one before holds too, `time` is that of the first of those.
    """

    name: str
    time: float
    gap: float


def open_recording(path: Path, fps: float | None) -> Recording:
    try:
        mode = path.stat().st_mode
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "Not a valid path"
        raise SourceError(f"Cannot read {hide_mistyped_password(str(path))}: {cause}.") from None
    if not S_ISDIR(mode) and not S_ISREG(mode):
        raise SourceError(f"{path} is a pipe or device. Give a file, a folder of images, a URL or a webcam.")
    return ImageFolder(path, fps) if S_ISDIR(mode) else VideoFile(path, fps)


def timed(
    pictures: Iterator[RawPicture], recording: Recording, origin: float = 0.0
) -> Iterator[tuple[av.VideoFrame, float, float, Reason | None]]:
    """Each picture with its time, the seconds lost before it, and what is wrong there, if anything."""
    timer = Timer(1 / recording.rate, recording.jumpy, origin)
    for raw, after in pairwise(chain(pictures, [None])):
        assert raw
        picture, stamp, lost, damaged = raw
        time, gap = timer.place(stamp, after and after[1], lost, damaged, picture.key_frame)
        fault: Reason = "damaged" if timer.near_damage else "missing"
        yield picture, time, gap, fault if gap or lost or damaged else None


def warn_of_assumed_rate(recordings: Sequence[Recording]) -> None:
    if assumed := next((recording for recording in recordings if recording.rate_assumed), None):
        guess = f"{assumed.rate:g} frames a second is assumed. Give --fps if that is wrong."
        log.warning("%s does not say its frame rate, so %s", assumed.name, guess)


class Timeline:
    """Files and image folders, one after the other. It can be iterated many times, also at once."""

    def __init__(
        self, paths: Sequence[Path], fps: float | None, start: datetime | None, threads: bool
    ) -> None:
        paths = _in_order(paths)
        self._recordings = [open_recording(path, fps) for path in paths]
        warn_of_assumed_rate(self._recordings)
        self._clocks = _start_clocks(paths, self._recordings, start)
        self._zone = start.tzinfo if start else None  # None is local time, with the offset of each moment.
        self._threads, self.losses = threads, LossLog(_MAX_WARNINGS)
        self._furthest, self._closed = 0, False
        self.starts: dict[int, Start] = {}
        first = self._recordings[0]
        self.name, self.size, self.rate = first.name, first.display.size, first.rate
        self.display = first.display
        self.duration = sum(recording.duration for recording in self._recordings)

    def __iter__(self) -> Generator[Frame, None, None]:
        threads = self._threads and cpu_count() > 1
        index, end, carried = 0, 0.0, 0.0
        zero: datetime | None = None  # Time 0, in UTC: in other zones, sums go wrong when the clocks change.
        picture: av.VideoFrame | None = None
        for recording, clock in zip(self._recordings, self._clocks, strict=True):
            pause = (clock - zero).total_seconds() - end if clock and zero else 0.0
            interval = 1 / recording.rate
            repeated = _repeated(recording, picture, -pause) if picture and not carried else 0.0
            if pause > SEAM:
                self._report(index, Loss(recording.name, 0.0, pause, "not recorded"))
                end, carried = end + pause, carried + pause
            elif clock and (not zero or pause + repeated < -SEAM):
                zero = clock - timedelta(seconds=end)
            offset, time = end - repeated, 0.0
            self.starts[index] = Start(recording.name, offset, carried)
            display = replace(recording.display, size=self.size)
            with recording.open(threads) as reader, closing(_pictures(reader, threads)) as pictures:
                for picture, time, gap, fault in timed(pictures, recording):
                    if repeated and time < repeated - interval / 2:
                        continue
                    if index == self._furthest:
                        if self._closed:
                            self.losses.finish()
                            return
                        if fault:
                            self._report(index, Loss(recording.name, time - gap, gap, fault))
                        self._furthest += 1
                    now = round(offset + time, 6)  # The very same number from every format.
                    shown = zero and (zero + timedelta(0, now)).astimezone(self._zone)
                    yield Frame(picture, display, index, now, shown, gap + carried)
                    index, carried = index + 1, 0.0
            carried = reader.lost_at_end * interval
            if reader.shortfall:
                self._report(index, Loss(recording.name, time + interval, reader.shortfall, "cut off"))
            elif carried:
                self._report(index, Loss(recording.name, time + interval, carried, "damaged"))
            end = offset + time + interval + carried
        self.losses.finish()

    def close(self) -> None:
        """Ends every iteration at the furthest frame that any has reached."""
        self._closed = True

    def _report(self, index: int, loss: Loss) -> None:
        """Only the iteration that is ahead reports. A second may follow it to the seam between two files."""
        if index == self._furthest and loss not in self.losses.latest:
            self.losses.add(loss)


def _repeated(recording: Recording, last: av.VideoFrame, overlap: float) -> float:
    """The seconds with which `recording` repeats the one before, up to the `last` picture of that."""
    if not may_be_lead_in(overlap):
        return 0.0
    interval = 1 / recording.rate
    with recording.open(False) as reader, closing(_pictures(reader, False)) as pictures:
        time = time_of(last, (each[:2] for each in timed(pictures, recording)), overlap - interval)
    return time + interval if time is not None and time + 1.5 * interval < recording.duration else 0.0


def _pictures(reader: Reader, threads: bool) -> Generator[RawPicture, None, None]:
    """With `threads`, a second thread makes those that FFmpeg cannot decode beside the caller."""
    pictures = reader.pictures()
    if not threads or reader.has_threads:
        yield from pictures
        return
    with ThreadPoolExecutor(1, "passerby-read") as pool:
        coming = deque(pool.submit(next, pictures, None) for _ in range(_READ_AHEAD))
        while picture := coming.popleft().result():
            coming.append(pool.submit(next, pictures, None))
            yield picture


def _in_order(paths: Sequence[Path]) -> Sequence[Path]:
    """A shell expands `*` to `part1 part10 part2`. Any order but that alphabetical one is the user's own."""
    names = [str(path) for path in paths]
    if names != sorted(names):
        return paths
    return sorted(paths, key=lambda path: natural_key(str(path)))


def _start_clocks(
    paths: Sequence[Path], recordings: Sequence[Recording], start: datetime | None
) -> list[datetime | None]:
    """When each recording starts, in UTC, if known. `start` sets the first and moves the others with it."""
    clocks = _own_clocks(paths, recordings)
    # Files that were cut from one, or exported together, all carry about the same time.
    for place in range(len(paths) - 1, 0, -1):
        earlier, later = clocks[place - 1], clocks[place]
        if earlier and later and 0 <= (later - earlier).total_seconds() < recordings[place - 1].duration / 2:
            clocks[place] = None
    start = start and start.astimezone(UTC)
    known = next(((place, clock) for place, clock in enumerate(clocks) if clock), None)
    if known is None:
        return [start, *clocks[1:]]
    # Those before the first clock lead up to it, or nothing after them could be counted by the time of day.
    place, first = known
    first -= timedelta(seconds=sum(recording.duration for recording in recordings[:place]))
    moved = start - first if start and (place == 0 or start > first) else timedelta(0)
    return [start or first, *(clock and clock + moved for clock in clocks[1:])]


def _own_clocks(paths: Sequence[Path], recordings: Sequence[Recording]) -> list[datetime | None]:
    """From names, or else from metadata unless it is later than the next name, as an export's would be."""
    named = [clock and clock.astimezone(UTC) for clock in map(clock_in_path, paths)]
    clocks, following = [], None
    for name, recording in zip(reversed(named), reversed(recordings), strict=True):
        own = recording.clock and recording.clock.astimezone(UTC)
        clocks.append(name or (None if own and following and own > following else own))
        following = name or following
    clocks.reverse()
    if any(named) and None in clocks:
        message = "%s does not say when it was recorded, so it is taken to adjoin the file next to it."
        log.warning(message, paths[clocks.index(None)])
    return clocks
