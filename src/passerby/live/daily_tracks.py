"""A live camera's tracks, in a file for each day. They give way to the counts when the disk fills."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from msgspec import Struct

from passerby.errors import OutputError
from passerby.files import check_room
from passerby.formats.appending import Continuation
from passerby.formats.jsonl import JsonLinesWriter
from passerby.people import People
from passerby.video import Video

HEADROOM = 16 << 20  # bytes that tracks leave free, which is years of a camera's counts
CHECK_SECONDS = 2.0  # between looks at the free space, and between tries after a failure
BOOKMARK_FRAMES = 5000  # a few minutes, and a few megabytes to read after a restart
_TAIL_BYTES = 1 << 20  # read even if the bookmark covers them, to find the last line


class Bookmark(Struct, frozen=True):
    """No id in the first `size` bytes of this day's tracks is above `highest_id`.

    It spares a restart from reading gigabytes to learn which ids are taken.
    """

    day: date | None = None
    size: int = 0
    highest_id: int = 0


def tracks_name(day: date) -> str:
    return f"{day}.jsonl"


class DailyTracks:
    """One run's frames, numbered on from what their day's file holds. Those that cannot be written are a gap.

    Args:
        claim: Called with a file's name and day before it is opened.

    Attributes:
        problem: Why frames are not being written, if so.
        id_offset: What is added to the run's ids in the file.
    """

    def __init__(
        self, folder: Path, video: Video, bookmark: Bookmark, claim: Callable[[str, date], None]
    ) -> None:
        self._folder, self._video, self._claim = folder, video, claim
        self.bookmark, self.problem, self.id_offset = bookmark, "", 0
        self._writer: JsonLinesWriter | None = None
        self._continuation: Continuation | None = None
        self._day: date | None = None
        self._highest_id = 0
        self._written_until, self._next_check = 0.0, -math.inf
        self._empty = False

    def write(self, people: People, day: date) -> None:
        path = self._folder / tracks_name(day)
        if day != self._day:
            self.close()
            self._day = day
        try:
            if people.time >= self._next_check:
                self._next_check = people.time + CHECK_SECONDS
                check_room(path, HEADROOM)
            elif self.problem:
                return
            self._append(people, day, path)
        except OutputError as error:
            self.close()
            self.problem = str(error)
        else:
            self.problem, self._written_until = "", people.time

    def close(self) -> None:
        if self._writer:
            self._writer.close(complete=False)  # every line is flushed already; this way it cannot raise
            if self._empty:
                with suppress(OSError):  # half a first line would pass for someone else's file
                    os.truncate(self._writer.path, 0)
        self._writer = None

    def _append(self, people: People, day: date, path: Path) -> None:
        if self.problem:
            people = replace(people, gap=people.time - self._written_until)
        self._writer = self._writer or self._open(day, path)
        if self._continuation:
            people = self._continuation(people)
        self._writer.write(people)
        self._empty = False
        self._highest_id = max([self._highest_id, *people.ids.tolist()])
        if people.frame % BOOKMARK_FRAMES == 0:
            self.bookmark = Bookmark(day, _size(path), self._highest_id)

    def _open(self, day: date, path: Path) -> JsonLinesWriter:
        self._claim(path.name, day)
        bookmark = self.bookmark if self.bookmark.day == day else Bookmark()
        # After a power cut, the file may be shorter than the bookmark says.
        writer = JsonLinesWriter(
            path, self._video, skip=max(min(bookmark.size, _size(path)) - _TAIL_BYTES, 0)
        )
        self._empty = not writer.ending
        if ending := writer.ending:
            self._highest_id = self.id_offset = max(ending.highest_id, bookmark.highest_id)
            self._continuation = Continuation([ending._replace(highest_id=self._highest_id)])
        return writer


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
