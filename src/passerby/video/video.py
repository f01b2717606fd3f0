"""One or more sources as one timeline of frames."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain

import av

from passerby.errors import SourceError
from passerby.video.clock import parse_start
from passerby.video.frame import Frame
from passerby.video.names import Source


class Video:
    """One or more sources as one timeline of frames."""

    def __init__(
        self,
        sources: Source | Sequence[Source],
        *,
        fps: float | None = None,
        start: datetime | str | None = None,
        threads: bool = True,
    ) -> None:
        self._paths = [
            str(s) for s in ([sources] if isinstance(sources, str | os.PathLike | int) else sources)
        ]
        self._start = parse_start(start) if isinstance(start, str) else start
        self.live, self.name, self.dropped, self.state, self.lag = False, self._paths[0], 0, "running", 0.0
        self.losses: list[object] = []
        self.duration: float | None = 0.0
        for path in reversed(self._paths):
            try:
                with av.open(path) as container:
                    stream = container.streams.video[0]
                    self.size, self.rate = (stream.width, stream.height), float(stream.guessed_rate or 25)
                    self.duration += (container.duration or 0) / 1e6
            except (av.FFmpegError, IndexError):
                raise SourceError(f"{path} is not a video.") from None

    def __iter__(self) -> Iterator[Frame]:
        index, offset, time = 0, 0.0, 0.0
        for path in self._paths:
            with av.open(path) as container:
                container.streams.video[0].thread_count = 1
                first = None
                for picture in container.decode(video=0):
                    first = picture.time if first is None else first
                    time = offset + picture.time - first
                    clock = self._start and self._start + timedelta(seconds=time)
                    yield Frame(picture, index, time, self.size, clock)
                    index += 1
            offset = time + 1 / self.rate

    def close(self) -> None:
        pass


def excerpts(source: Source, count: int, *, fps: float | None = None) -> Iterator[Iterator[Frame]]:
    """Up to `count` runs of consecutive frames that start at marks spread evenly over `source`."""
    video = Video(source, fps=fps)
    frames = iter(video)
    for number in range(count):
        mark = number * (video.duration or 0) / count
        first = next((frame for frame in frames if frame.time >= mark), None)
        if first is None:
            return
        yield chain([first], frames)
