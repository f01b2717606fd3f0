"""What one camera keeps on disk: tracks and counts for each day, and totals for all time."""

import logging
import os
import threading
from copy import deepcopy
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from passerby.analytics import Event, Zones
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

Totals = dict[str, dict[str, dict[str, int]]]


class Counts(BaseModel):
    """A day's counts, with the keys of `counts.json`."""

    version: Literal[1] = 1
    lines: dict[str, dict[str, int]] = {}
    zones: dict[str, dict[str, int]] = {}

    def include(self, zones: Zones) -> None:
        """Adds zeros for new names. Those that are gone keep their counts, in case they come back."""
        self.lines |= {name: {"in": 0, "out": 0} | self.lines.get(name, {}) for name in zones.lines}
        self.zones |= {name: {"visits": 0} | self.zones.get(name, {}) for name in zones.zones}

    def add(self, event: Event) -> None:
        if event.direction:
            self.lines[event.name][event.direction] += 1
        elif event.kind == "enter":
            self.zones[event.name]["visits"] += 1


class Bookmark(BaseModel):
    """No id in the first `size` bytes of this day's tracks is above `highest_id`.

    It spares a restart from reading gigabytes to learn which ids are taken.
    """

    day: date | None = None
    size: int = 0
    highest_id: int = 0


class StateFile(Counts):
    """The counts of all days, and the daily files that were made here: only these are ever deleted."""

    files: dict[str, date] = {}
    bookmark: Bookmark = Bookmark()


Saved = TypeVar("Saved", bound=Counts)


def _load(kind: type[Saved], path: Path, zones: Zones) -> Saved:
    try:
        with writing(path):
            counts = (
                kind.model_validate_json(path.read_text("utf-8-sig", "replace")) if path.exists() else kind()
            )
    except ValidationError:
        raise OutputError(
            f"{path} is damaged, or not from this Passerby. Repair it, or move it away to count from zero."
        ) from None
    counts.include(zones)
    return counts


class Store:
    """One camera's folder. Days begin at local midnight.

    The camera's thread calls `write`, `count` and `end_run`. Another calls `save` and `forget`, which wait
    for the disk and would make the camera drop frames.

    Attributes:
        totals: As last saved, so that nobody is told a figure that a restart would take back.
    """

    def __init__(self, folder: Path, zones: Zones) -> None:
        self._folder, self._zones = folder, zones
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._state = _load(StateFile, folder / STATE_FILE, zones)
        self.totals = self._totals()
        self._day: date | None = None
        self._tracks: JsonLinesWriter | None = None
        self._renumber: Continuation | None = None
        self._highest_id = 0
        self._counts_name, self._counts = "", Counts()
        self._unsaved: dict[str, Counts] = {}
        self._lock = threading.Lock()

    def write(self, people: People, video: Video) -> People:
        """Appends a frame to its day's tracks. Returns it as written: numbered on from any earlier run's."""
        day = (people.clock or datetime.now()).astimezone().date()
        if self._tracks is None or day != self._day:
            self._tracks = self._begin(day, video)
        if self._renumber:
            people = self._renumber(people)
        self._tracks.write(people)
        self._highest_id = max([self._highest_id, *people.ids.tolist()])
        if people.frame % BOOKMARK_FRAMES == 0:
            bookmark = Bookmark(day=day, size=_size(Path(self._tracks.path)), highest_id=self._highest_id)
            with self._lock:
                self._state.bookmark = bookmark
                self._unsaved[STATE_FILE] = self._state
        return people

    def count(self, events: list[Event]) -> None:
        with self._lock:
            for event in events:
                if event.kind != "leave":
                    self._state.add(event)
                    self._counts.add(event)
                    self._unsaved |= {STATE_FILE: self._state, self._counts_name: self._counts}

    def end_run(self) -> None:
        """The next frame will come from a new tracker, whose ids start again."""
        self._close_tracks()
        self._renumber = None

    def save(self) -> None:
        """Writes the counts that have changed. What fails is tried again by the next call."""
        if not self._unsaved:
            return
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
            texts = {name: counts.model_dump_json(indent=2) + "\n" for name, counts in unsaved.items()}
            totals = self._totals()
        try:
            for name, text in texts.items():
                write_whole(self._folder / name, text)
        except OutputError:
            with self._lock:
                self._unsaved = unsaved | self._unsaved
            raise
        self.totals = totals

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

    def _begin(self, day: date, video: Video) -> JsonLinesWriter:
        self._close_tracks()
        tracks_name, counts_name = names = _file_names(day)
        new = [name for name in names if not os.path.lexists(self._folder / name)]
        if day != self._day:
            counts = _load(Counts, self._folder / counts_name, self._zones)
            with self._lock:
                self._day, self._counts_name, self._counts = day, counts_name, counts
                self._state.files |= dict.fromkeys(new, day)
                self._unsaved |= {STATE_FILE: self._state, counts_name: counts}
        path = self._folder / tracks_name
        bookmark = self._state.bookmark if self._state.bookmark.day == day else Bookmark()
        # After a power cut, the file may be shorter than the bookmark says.
        tracks = JsonLinesWriter(path, video, skip=max(min(bookmark.size, _size(path)) - _TAIL_BYTES, 0))
        if tracks.ending:
            self._highest_id = max(tracks.ending.highest_id, bookmark.highest_id)
            self._renumber = Continuation([tracks.ending._replace(highest_id=self._highest_id)])
        return tracks

    def _close_tracks(self) -> None:
        if self._tracks:
            self._tracks.close(complete=False)  # every line is flushed already; this way it cannot raise
        self._tracks = None

    def _totals(self) -> Totals:
        lines = {name: self._state.lines[name] for name in self._zones.lines}
        return deepcopy(
            {"lines": lines, "zones": {name: self._state.zones[name] for name in self._zones.zones}}
        )


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _file_names(day: date) -> tuple[str, str]:
    return f"{day}.jsonl", f"{day}.counts.json"
