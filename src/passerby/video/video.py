"""One or more sources as one timeline of frames."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

from passerby.errors import InputError, SourceError
from passerby.video.clock import parse_start
from passerby.video.frame import Frame
from passerby.video.live import LiveStream
from passerby.video.losses import Loss
from passerby.video.names import Source, is_live
from passerby.video.receiver import State
from passerby.video.timeline import Start, Timeline
from passerby.video.timing import RATES, believable


def check_fps(fps: float | None) -> None:
    if fps is not None and not believable(fps):
        raise InputError(f"The frame rate must be from {RATES[0]:g} to {RATES[1]:g} a second, not {fps:g}.")


class Video:
    """Frames with true times. Every source is checked here, before any work starts.

    Files give every frame, and the same ones each time they are iterated. A live source gives the newest, and
    reconnects until it is closed.

    Args:
        sources: Files and image folders that follow each other, or one stream URL or webcam.
        fps: Spaces the frames of files evenly at this rate, whatever the files say.
        start: When the first file starts. By default it is taken from names or metadata. Clocks are in its
            time zone if it has one, and otherwise in local time.
        threads: Whether files may be decoded beside the caller's work, given a second core.
        patient: Whether to keep trying a live source that cannot be reached yet. Then this returns at once,
            and `size` and `rate` are zero until the first frame.

    Raises:
        SourceError: A source cannot be read.
    """

    def __init__(
        self,
        sources: Source | Sequence[Source],
        *,
        fps: float | None = None,
        start: datetime | str | None = None,
        threads: bool = True,
        patient: bool = False,
    ) -> None:
        listed = [sources] if isinstance(sources, str | os.PathLike | int) else list(sources)
        if not listed or "" in listed:
            raise SourceError("No source was given.")
        check_fps(fps)
        if isinstance(start, str):
            start = parse_start(start)
        self._stream: LiveStream | None = None
        self._frames: Timeline | LiveStream
        paths = [Path(source) for source in listed if not isinstance(source, int) and not is_live(source)]
        if len(paths) == len(listed):
            self._frames = Timeline(paths, fps, start, threads)
        elif len(listed) > 1:
            raise SourceError("A live source never ends, so it cannot share a timeline. Give it alone.")
        elif start:
            raise InputError("A start time is for files. Live video is timed by this computer's clock.")
        else:
            self._frames = self._stream = LiveStream(listed[0], patient)

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)

    def with_stalls(self) -> Iterator[Frame | None]:
        """The frames, and None when a live source stalls. The next frame then has a `gap` of over 1 s."""
        return self._stream.with_stalls() if self._stream else iter(self)

    def close(self) -> None:
        """Ends iteration. It is safe to call from another thread or a signal handler."""
        self._frames.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def live(self) -> bool:
        return self._stream is not None

    @property
    def name(self) -> str:
        """The first source, without its password."""
        return self._frames.name

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows the first frame."""
        return self._frames.size

    @property
    def stored_size(self) -> tuple[int, int]:
        """`size` before non-square pixels are stretched."""
        return self._frames.display.stored_width or self.size[0], self.size[1]

    @property
    def rate(self) -> float:
        """Nominal frames a second. Only `Frame.time` tells time."""
        return self._frames.rate

    @property
    def duration(self) -> float | None:
        """Seconds, estimated from headers that may be wrong. None if live."""
        return self._frames.duration

    @property
    def starts(self) -> dict[int, Start]:
        """The files that have been reached so far, by the number of their first frame."""
        return self._frames.starts if isinstance(self._frames, Timeline) else {}

    @property
    def losses(self) -> list[Loss]:
        """The latest 1,000 stretches that could not be read. Each is also logged as a warning."""
        return list(self._frames.losses.latest)

    @property
    def dropped(self) -> int:
        """How many live frames were passed over because the caller was behind."""
        return self._stream.dropped if self._stream else 0

    @property
    def lag(self) -> float:
        """Seconds from the arrival of the latest live frame to its delivery."""
        return self._stream.lag if self._stream else 0.0

    @property
    def state(self) -> State:
        """What a live source is doing. Files are always running."""
        return self._stream.receiver.state if self._stream else "running"

    @property
    def problem(self) -> str | None:
        """Why a live source is not running."""
        return self._stream.receiver.problem if self._stream else None

    @property
    def reconnects(self) -> int:
        """How many times a live source has come back."""
        return self._stream.receiver.reconnects if self._stream else 0
