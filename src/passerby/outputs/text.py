"""MOTChallenge, JSON Lines and CSV. A frame's rows are made by one `%`, which is what keeps them cheap."""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from passerby.files import PartialFile, PathName, open_exclusively, writing
from passerby.outputs.appending import Ending, Moment, read_ending
from passerby.people import FRAME_COLUMNS, JSON_LINES_VERSION, PERSON_COLUMNS, People
from passerby.video import Video


class TextOutput(ABC):
    """Written as `NAME.partial` for a file; appended to, and flushed every frame, for live video.

    Args:
        skip: Bytes at the start of an appended file whose ids the caller knows, and that need not be read.

    Attributes:
        ending: Where the tracks already in an appended file stop, if it holds any.
    """

    HEADER: ClassVar[bytes] = b""
    ID: ClassVar[re.Pattern[bytes]]  # finds every id in a run of lines, each with a newline before it

    def __init__(self, path: PathName, video: Video, *, skip: int = 0) -> None:
        self.path, self._video = path, video
        self._partial = None if video.live else PartialFile(path)
        self._file = self._partial.file if self._partial else open_exclusively(Path(path), path)
        self._frames = 0
        self.ending: Ending | None = None
        try:
            with writing(path):
                if video.live:
                    self.ending = read_ending(self._file, path, self.HEADER, self.ID, self.moment, skip)
                if not self._file.tell():
                    self._file.write(self.HEADER)
        except BaseException:
            self._file.close()
            raise

    @abstractmethod
    def lines(self, people: People) -> str: ...

    @staticmethod
    @abstractmethod
    def moment(line: str) -> Moment:
        """When one of this format's lines was seen. Raises `ValueError` for any other line."""

    def write(self, people: People) -> None:
        if text := self.lines(people):
            with writing(self.path):
                self._file.write(text.encode())
                if not self._partial:
                    self._file.flush()
        self._frames += 1

    def close(self, *, complete: bool) -> None:
        if not self._partial:
            with writing(self.path) if complete else suppress(OSError):
                self._file.close()
        elif complete:
            self._partial.finish()
        else:
            self._partial.abandon(keep=self._frames > 0)


class MotOutput(TextOutput):
    """MOTChallenge rows, in which frames and pixels count from 1."""

    ID = re.compile(rb"\n\d+,(\d+),")

    def lines(self, people: People) -> str:
        if not len(people):
            return ""
        row = f"{people.frame + 1},%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1\n"
        rows = zip(people.ids.tolist(), people.xyxy.tolist(), people.scores.tolist(), strict=True)
        return "".join(
            [
                row % (person, left + 1, top + 1, right - left, bottom - top, score)
                for person, (left, top, right, bottom), score in rows
            ]
        )

    @staticmethod
    def moment(line: str) -> Moment:
        frame, *rest = line.split(",")
        if len(rest) != 9:
            raise ValueError(line)
        return Moment(int(frame) - 1, None, None)


class JsonLinesOutput(TextOutput):
    """One line per frame. The first line of a run also gives the picture's size and the format's version."""

    ID = re.compile(rb'"id": ?(\d+)')

    def lines(self, people: People) -> str:
        if self._frames:
            return json_line(people) + "\n"
        width, height = self._video.size
        return f'{json_line(people)[:-1]},"size":[{width},{height}],"version":{JSON_LINES_VERSION}}}\n'

    @staticmethod
    def moment(line: str) -> Moment:
        match json.loads(line):
            case {"frame": int(frame), "time": int(time) | float(time), "people": list(), **rest}:
                return Moment(frame, time, _parse_clock(str(rest.get("clock", ""))))
        raise ValueError(line)


class CsvOutput(TextOutput):
    """One row per person and frame, numbered as in JSON Lines. A gap gets a row even with nobody there."""

    HEADER = ",".join(FRAME_COLUMNS + PERSON_COLUMNS).encode() + b"\n"
    ID = re.compile(rb"\n\d+,[^,]*,[^,]*,[^,]*,(\d+),")

    def lines(self, people: People) -> str:
        if not (len(people) or people.gap):
            return ""
        when = f"{people.frame},{_seconds(people.time)},{_clock(people)},{_seconds(people.gap)}"
        if not len(people):
            return when + "," * 16 + "\n"
        return f"{when},%d,{'%.2f,' * 14}%.3f\n" * len(people) % _values(people)

    @staticmethod
    def moment(line: str) -> Moment:
        frame, time, clock, *_ = line.split(",")
        return Moment(int(frame), float(time), _parse_clock(clock))


_JSON_PERSON = (
    '{"id":%d,"xyxy":[%.2f,%.2f,%.2f,%.2f],"corners":[[%.2f,%.2f],[%.2f,%.2f],[%.2f,%.2f],[%.2f,%.2f]],'
    '"feet":[%.2f,%.2f],"score":%.3f}'
)


def json_line(people: People) -> str:
    """One frame as a JSON object, with no newline."""
    head = f'{{"frame":{people.frame},"time":{_seconds(people.time)}'
    if people.clock:
        head += f',"clock":"{_clock(people)}"'
    if people.gap:
        head += f',"gap":{_seconds(people.gap)}'
    body = ",".join([_JSON_PERSON] * len(people)) % _values(people) if len(people) else ""
    return f'{head},"people":[{body}]}}'


def _values(people: People) -> tuple[float, ...]:
    return tuple(people.columns().ravel().tolist())


def _seconds(seconds: float) -> float:
    return round(float(seconds), 6)


def _clock(people: People) -> str:
    return people.clock.isoformat(timespec="milliseconds") if people.clock else ""


def _parse_clock(text: str) -> datetime | None:
    return datetime.fromisoformat(text).astimezone() if text else None
