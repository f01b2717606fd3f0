"""What the writers of lines of text share. Each makes a frame's rows by one `%`, which keeps them cheap."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from passerby.files import PartialFile, PathName, append_whole, open_exclusively, writing
from passerby.formats.appending import Ending, LinePosition, read_ending
from passerby.people import People
from passerby.video import Video


class TextWriter(ABC):
    """Written as `NAME.partial` for a file; for live video, each frame is appended whole or not at all.

    Args:
        skip: Bytes at the start of an appended file whose ids the caller knows, and that need not be read.

    Attributes:
        ending: Where the tracks already in an appended file stop, if it holds any.
    """

    HEADERS: ClassVar[tuple[bytes, ...]] = (b"",)  # a new file's, then others that may be appended to
    ID: ClassVar[re.Pattern[bytes]]  # finds every id in a run of lines, each with a newline before it

    def __init__(self, path: PathName, video: Video, *, skip: int = 0) -> None:
        self.path, self._video = path, video
        self._partial = None if video.live else PartialFile(path)
        self._file = self._partial.file if self._partial else open_exclusively(Path(path), path)
        self._frames = 0
        self.ending: Ending | None = None
        try:
            with writing(path):
                start = self._file.read(max(map(len, self.HEADERS)))
                self._file.seek(0)
                self._header = next(filter(start.startswith, self.HEADERS), self.HEADERS[0])
                if video.live:
                    self.ending = read_ending(self._file, path, self._header, self.ID, self.moment, skip)
                if not self._file.tell():
                    self._add(self._header)
        except BaseException:
            self._file.close()
            raise

    @abstractmethod
    def lines(self, people: People) -> str: ...

    @staticmethod
    @abstractmethod
    def moment(line: str) -> LinePosition:
        """When one of this format's lines was seen. Raises `ValueError` for any other line."""

    def write(self, people: People) -> None:
        if text := self.lines(people):
            with writing(self.path):
                self._add(text.encode())
        self._frames += 1

    def _add(self, content: bytes) -> None:
        if self._partial:
            self._file.write(content)
        else:
            append_whole(self._file, content)

    def close(self, *, complete: bool) -> None:
        if not self._partial:
            with writing(self.path) if complete else suppress(OSError):
                self._file.close()
        elif complete:
            self._partial.finish()
        else:
            self._partial.abandon(keep=self._frames > 0)


def person_values(people: People, *, positions: bool = False) -> tuple[float, ...]:
    return tuple(people.columns(positions=positions).ravel().tolist())


def rounded(seconds: float) -> float:
    return round(float(seconds), 6)


def clock_text(people: People) -> str:
    return people.clock.isoformat(timespec="milliseconds") if people.clock else ""


def parse_clock(text: str) -> datetime | None:
    return datetime.fromisoformat(text).astimezone() if text else None
