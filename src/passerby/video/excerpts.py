"""Short runs of frames from all over a source, for learning."""

from bisect import bisect_right
from collections.abc import Generator, Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path

from passerby.video.decoding import SeekPoint
from passerby.video.frame import Frame
from passerby.video.names import Source, is_live
from passerby.video.stills import MIN_JUMP
from passerby.video.timeline import Reader, Recording, open_recording, timed, warn_of_assumed_rate
from passerby.video.video import Video, check_fps


def excerpts(
    source: Source, count: int, *, fps: float | None = None
) -> Generator[Iterator[Frame], None, None]:
    """Up to `count` runs of consecutive frames, which start at marks spread evenly over `source`.

    Take as many frames from a run as you like, then ask for the next. That starts at its mark or where the
    last was left, whichever is later, and a run ends only where the source does. A distant mark is moved to
    a key frame near it, so that the frames on the way need no decoding. A live source's runs just follow
    each other, and there is no end to them.
    """
    check_fps(fps)
    if isinstance(source, int) or is_live(source):
        with Video(source) as video:
            frames = iter(video)
            for first in frames:
                yield chain([first], frames)
        return
    recording = open_recording(Path(source), fps)
    warn_of_assumed_rate([recording])
    total, seek_points = recording.index()
    with recording.open(threads=False) as reader:
        cursor = _Cursor(recording, reader)
        for number in range(count):
            mark = number * total // count
            if mark > cursor.index + MIN_JUMP and (
                point := _seek_point_for(mark, total / count, seek_points)
            ):
                if abs(point.number - mark) <= total / count / 2:
                    mark = point.number
                if point.number > cursor.index + MIN_JUMP:
                    cursor.jump(point)
            start = next((frame for frame in cursor if frame.index >= mark), None)
            if start is None:
                return
            yield chain([start], cursor)


def _seek_point_for(mark: int, spacing: float, seek_points: list[SeekPoint]) -> SeekPoint | None:
    """The point nearest to `mark`, among those that are not closer to the next mark."""
    after = bisect_right(seek_points, mark, key=attrgetter("number"))
    around = [
        point for point in seek_points[max(after - 1, 0) : after + 1] if point.number < mark + spacing / 2
    ]
    return min(around, key=lambda point: abs(point.number - mark), default=None)


class _Cursor:
    """The frames of a recording, with jumps ahead. `index` is that of the next."""

    def __init__(self, recording: Recording, reader: Reader) -> None:
        self._recording, self._reader = recording, reader
        self._pictures = timed(reader.pictures(), recording)
        self.index, self._time = 0, 0.0

    def jump(self, point: SeekPoint) -> None:
        origin = max(point.time, self._time + 1 / self._recording.rate)
        self._pictures = timed(self._reader.pictures(point), self._recording, origin)
        self.index = point.number

    def __iter__(self) -> "_Cursor":
        return self

    def __next__(self) -> Frame:
        picture, self._time, gap, _ = next(self._pictures)
        self.index += 1
        return Frame(picture, self._recording.display, self.index - 1, round(self._time, 6), None, gap)
