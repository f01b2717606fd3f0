"""A live camera's tracks, in a file for each day. They give way to the counts when the disk fills."""

import os
from collections.abc import Callable
from datetime import date
from pathlib import Path

from msgspec import Struct

from passerby.errors import OutputError
from passerby.formats.appending import Continuation, WhileThereIsRoom
from passerby.formats.compression import GZIP
from passerby.formats.database import Database
from passerby.formats.jsonl import JsonLinesWriter
from passerby.people import People
from passerby.video import Video

HEADROOM = 16 << 20  # bytes that tracks leave free, which is years of a camera's counts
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


def claim(database: Database, day: date) -> None:
    """Lists a day's tracks as made here. No others are ever compressed or deleted."""
    database.run("REPLACE INTO tracks VALUES (?)", str(day))


def unclaim(database: Database, day: date) -> None:
    database.run("DELETE FROM tracks WHERE day = ?", str(day))


def claimed_days(folder: Path) -> list[date]:
    with Database(folder) as database:
        return [date.fromisoformat(day) for (day,) in database.run("SELECT day FROM tracks")]


class DailyTracks:
    """One run's frames, numbered on from what their day's file holds. Those that cannot be written are a gap.

    Args:
        on_new: Called with a day whose file is about to be made.

    Attributes:
        id_offset: What is added to the run's ids in the file.
    """

    def __init__(
        self, folder: Path, video: Video, bookmark: Bookmark, on_new: Callable[[date], None]
    ) -> None:
        self._folder, self._video, self._on_new = folder, video, on_new
        self.bookmark, self.id_offset = bookmark, 0
        self._writer: JsonLinesWriter | None = None
        self._continuation: Continuation | None = None
        self._day = date.min
        self._highest_id = 0
        self._frames = WhileThereIsRoom(self._append, HEADROOM)

    @property
    def failure(self) -> OutputError | None:
        """Why frames are not being written, if so."""
        return self._frames.failure

    def write(self, people: People, day: date) -> None:
        if day != self._day:
            self.close()
            self._day = day
        self._frames.write(people, self._folder / tracks_name(day))
        if self.failure:
            self.close()  # so that deleting the file makes room

    def close(self) -> None:
        if self._writer:
            self._writer.close(complete=False)  # every line is written already; this way it cannot raise
        self._writer = None

    def _append(self, people: People) -> None:
        day, path = self._day, self._folder / tracks_name(self._day)
        self._writer = self._writer or self._open(day, path)
        if self._continuation:
            people = self._continuation(people)
        self._writer.write(people)
        self._highest_id = max([self._highest_id, *people.ids.tolist()])
        if people.frame % BOOKMARK_FRAMES == 0:
            self.bookmark = Bookmark(day, _size(path), self._highest_id)

    def _open(self, day: date, path: Path) -> JsonLinesWriter:
        if not any(os.path.lexists(f"{path}{ending}") for ending in ("", GZIP)):
            self._on_new(day)
        bookmark = self.bookmark if self.bookmark.day == day else Bookmark()
        # After a power cut, the file may be shorter than the bookmark says.
        writer = JsonLinesWriter(
            path, self._video, skip=max(min(bookmark.size, _size(path)) - _TAIL_BYTES, 0)
        )
        if ending := writer.ending:
            self._highest_id = self.id_offset = max(ending.highest_id, bookmark.highest_id)
            self._continuation = Continuation([ending._replace(highest_id=self._highest_id)])
        return writer


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
