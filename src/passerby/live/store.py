"""What one camera keeps on disk: tracks and counts for each day, and totals for all time."""

import logging
import os
import threading
from datetime import date, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from passerby.analytics import Counter, Zones
from passerby.errors import OutputError
from passerby.files import write_whole, writing
from passerby.formats.appending import Continuation
from passerby.formats.jsonl import JsonLinesWriter
from passerby.people import People
from passerby.video import Video

log = logging.getLogger(__name__)

STATE_FILE = "state.json"
BOOKMARK_FRAMES = 5000  # a few minutes, and a few megabytes to read after a restart
_TAIL_BYTES = 1 << 20  # read even if the bookmark covers them, to find the last line
_KEYS = {"lines": ("in", "out"), "zones": ("visits",)}

Totals = dict[str, dict[str, dict[str, int]]]


class CountsFile(Struct):
    """A day's counts, with the keys of `counts.json`. Shapes that are gone stay, in case they come back."""

    version: Literal[1] = 1
    lines: dict[str, dict[str, int]] = {}
    zones: dict[str, dict[str, int]] = {}


class Bookmark(Struct, frozen=True):
    """No id in the first `size` bytes of this day's tracks is above `highest_id`.

    It spares a restart from reading gigabytes to learn which ids are taken.
    """

    day: date | None = None
    size: int = 0
    highest_id: int = 0


class StateFile(CountsFile):
    """The counts of all days, and the daily files that were made here: only these are ever deleted."""

    files: dict[str, date] = {}
    bookmark: Bookmark = Bookmark()


Saved = TypeVar("Saved", bound=CountsFile)


class Store:
    """One camera's folder, as the sink of one pipeline after another. Days begin at local midnight.

    The camera's thread calls `open` and runs the pipeline. Another calls `save` and `forget`, which wait for
    the disk and would make the camera drop frames.

    Attributes:
        saved_totals: What others may be told, since no restart would take it back.
    """

    def __init__(self, folder: Path, zones: Zones) -> None:
        self._folder, self._zones = folder, zones
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._state = self._load(StateFile, STATE_FILE)
        self.saved_totals = self.totals()
        self._day: date | None = None
        self._tracks: JsonLinesWriter | None = None
        self._highest_id = 0
        self._unsaved: dict[str, CountsFile] = {}
        self._lock = threading.Lock()

    def totals(self) -> Totals:
        """The counts of all time, for the shapes that the camera has now."""
        return {
            "lines": {name: dict(self._state.lines[name]) for name in self._zones.lines},
            "zones": {name: dict(self._state.zones[name]) for name in self._zones.zones},
        }

    def open(self, video: Video, counter: Counter) -> None:
        """Begins a run, whose `counter` carries on from `totals`."""
        self._video, self._counter = video, counter
        self._continuation: Continuation | None = None

    def renumber(self, people: People) -> People:
        """Turns to the frame's day, and numbers it on from any earlier run in that day's tracks."""
        day = (people.clock or datetime.now()).astimezone().date()
        if self._tracks is None or day != self._day:
            self._begin(day)
        return self._continuation(people) if self._continuation else people

    def write(self, people: People) -> None:
        assert self._tracks, "`renumber` has opened it"
        if self._counter.events:
            self._take_counts()
        self._tracks.write(people)
        self._highest_id = max([self._highest_id, *people.ids.tolist()])
        if people.frame % BOOKMARK_FRAMES == 0:
            bookmark = Bookmark(self._day, _size(Path(self._tracks.path)), self._highest_id)
            with self._lock:
                self._state.bookmark = bookmark
                self._unsaved[STATE_FILE] = self._state

    def close(self, *, complete: bool) -> None:
        if self._tracks:
            self._tracks.close(complete=False)  # every line is flushed already; this way it cannot raise
        self._tracks = None

    def save(self) -> None:
        """Writes the counts that have changed. What fails is tried again by the next call."""
        if not self._unsaved:
            return
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
            texts = {name: msgspec.json.encode(counts) for name, counts in unsaved.items()}
            totals = self.totals()
        try:
            for name, text in texts.items():
                write_whole(self._folder / name, msgspec.json.format(text) + b"\n")
        except OutputError:
            with self._lock:
                self._unsaved = unsaved | self._unsaved
            raise
        self.saved_totals = totals

    def forget(self, today: date, keep_days: int) -> None:
        """Deletes the daily files from before the last `keep_days` whole days."""
        oldest = today - timedelta(keep_days)
        with self._lock:
            expired = {name: day for name, day in self._state.files.items() if day < oldest}
        for name, day in expired.items():
            try:
                if name in _file_names(day):
                    (self._folder / name).unlink(missing_ok=True)
            except OSError as error:
                log.warning("Cannot delete %s: %s.", self._folder / name, error.strerror)
                continue
            with self._lock:
                del self._state.files[name]
                self._unsaved[STATE_FILE] = self._state

    def _take_counts(self) -> None:
        """The counter's totals are those of all time. What they rise by during a day is that day's."""
        with self._lock:
            for kind, keys in _KEYS.items():
                all_time, today = getattr(self._state, kind), getattr(self._today, kind)
                for (name, totals), key in product(self._counter.totals()[kind].items(), keys):
                    if rise := totals[key] - all_time[name][key]:
                        today[name][key] += rise
                        all_time[name][key] = totals[key]
                        self._unsaved |= {STATE_FILE: self._state, self._today_name: self._today}

    def _begin(self, day: date) -> None:
        self.close(complete=True)
        tracks_name, counts_name = names = _file_names(day)
        new = [name for name in names if not os.path.lexists(self._folder / name)]
        if day != self._day:
            counts = self._load(CountsFile, counts_name)
            with self._lock:
                self._day, self._today_name, self._today = day, counts_name, counts
                self._state.files |= dict.fromkeys(new, day)
                self._unsaved |= {STATE_FILE: self._state, counts_name: counts}
        path = self._folder / tracks_name
        bookmark = self._state.bookmark if self._state.bookmark.day == day else Bookmark()
        # After a power cut, the file may be shorter than the bookmark says.
        skip = max(min(bookmark.size, _size(path)) - _TAIL_BYTES, 0)
        self._tracks = JsonLinesWriter(path, self._video, skip=skip)
        if ending := self._tracks.ending:
            self._highest_id = max(ending.highest_id, bookmark.highest_id)
            self._continuation = Continuation([ending._replace(highest_id=self._highest_id)])

    def _load(self, file_type: type[Saved], name: str) -> Saved:
        path = self._folder / name
        with writing(path):
            text = path.read_text("utf-8-sig", "replace") if path.exists() else "{}"
        try:
            counts = msgspec.json.decode(text, type=file_type, strict=False)
        except (msgspec.DecodeError, RecursionError):
            advice = "Repair it, or move it away to count from zero."
            raise OutputError(f"{path} is damaged, or not from this Passerby. {advice}") from None
        for kind, keys in _KEYS.items():
            for shape, key in product(getattr(self._zones, kind), keys):
                getattr(counts, kind).setdefault(shape, {}).setdefault(key, 0)
        return counts


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _file_names(day: date) -> tuple[str, str]:
    return f"{day}.jsonl", f"{day}.counts.json"
