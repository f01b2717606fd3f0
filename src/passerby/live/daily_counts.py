"""A live camera's counts: for each day, with how much of that day was seen, and for all time."""

import logging
import os
import threading
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import product
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from passerby.analytics import Event, Zones
from passerby.errors import OutputError
from passerby.files import write_json_somehow, writing
from passerby.live.daily_tracks import Bookmark, tracks_name

log = logging.getLogger(__name__)

STATE_FILE = "state.json"
SAVE_SECONDS = 10.0  # between saves while only time passes; a crash makes so much of it missing
MAX_MISSING_DAYS = 31  # that get a file afterwards; a clock that starts at 1970 must not make 20,000
_KEYS = {"lines": ("in", "out"), "zones": ("visits",)}

Totals = dict[str, dict[str, dict[str, int]]]


class CountsFile(Struct):
    """With the keys of `counts.json`. Shapes that are gone stay, in case they come back."""

    version: Literal[1] = 1
    lines: dict[str, dict[str, int]] = {}
    zones: dict[str, dict[str, int]] = {}


class DayFile(CountsFile):
    seconds: float = 0.0
    missing: float = 0.0
    missing_by_cause: dict[str, float] = {}


class StateFile(CountsFile):
    """The counts of all days, and the daily files that were made here: only these are ever deleted.

    Attributes:
        until: Seconds since 1970, up to which all time is in a day's `seconds` or `missing`.
    """

    files: dict[str, date] = {}
    bookmark: Bookmark = Bookmark()
    until: float | None = None


Saved = TypeVar("Saved", bound=CountsFile)


class DailyCounts:
    """Days begin at local midnight. Each stays open, since clocks are set back and crossings settle late.

    `save` and `forget` wait for the disk, but hold up no other thread meanwhile.
    """

    def __init__(self, folder: Path, zones: Zones) -> None:
        self._folder, self._zones = folder, zones
        self.state = self._load(StateFile, STATE_FILE)
        self._days: dict[date, DayFile] = {}
        self._unsaved: set[date] = set()
        self._due, self._saved_until = False, 0.0
        self._lock = threading.Lock()

    def totals(self) -> Totals:
        """The counts of all time, for the shapes that the camera has now."""
        return {
            "lines": {name: dict(self.state.lines[name]) for name in self._zones.lines},
            "zones": {name: dict(self.state.zones[name]) for name in self._zones.zones},
        }

    def count(self, event: Event, day: date) -> None:
        if event.kind == "leave":
            return
        kind, key = ("lines", event.direction) if event.kind == "cross" else ("zones", "visits")
        counts = self._day(day)
        with self._lock:
            for file in (self.state, counts):
                getattr(file, kind)[event.name][key] += 1
            self._unsaved.add(day)
            self._due = True

    def until(self, now: float) -> float:
        """Up to when time is accounted for. A new folder owes today from midnight."""
        if self.state.until is not None:
            return self.state.until
        today = date.fromtimestamp(now)
        # Version 1 did not note which part of the day it saw.
        return now if _counts_name(today) in self.state.files else _midnight(today)

    def account(self, start: float, end: float, cause: str | None = None) -> None:
        """Notes the time from `start` to `end` as seen or, with a `cause`, as missing."""
        parts = [(day, self._day(day), seconds) for day, seconds in _by_day(start, end)]
        with self._lock:
            for day, counts, seconds in parts:
                if cause is None:
                    counts.seconds = round(counts.seconds + seconds, 6)
                elif seconds:
                    by_cause = counts.missing_by_cause
                    by_cause[cause] = round(by_cause.get(cause, 0.0) + seconds, 6)
                    counts.missing = round(sum(by_cause.values()), 6)
                self._unsaved.add(day)
            self.state.until = end
            self._due |= abs(end - self._saved_until) >= SAVE_SECONDS

    def claim(self, name: str, day: date) -> None:
        """Lists a daily file as made here, unless it exists already."""
        if not os.path.lexists(self._folder / name):
            with self._lock:
                self.state.files[name] = day
                self._due = True

    def save_soon(self) -> None:
        with self._lock:
            self._due = True

    def save(self) -> None:
        """Writes new counts, and now and then the time. What fails is tried again by the next call."""
        with self._lock:
            if not self._due:
                return
            days, self._unsaved = self._unsaved, set()
            files = {STATE_FILE: self.state, **{_counts_name(day): self._days[day] for day in days}}
            texts = {name: msgspec.json.encode(counts) for name, counts in files.items()}
            self._due, self._saved_until = False, self.state.until or 0.0
        failure = None
        for name, text in texts.items():
            try:
                with writing(self._folder):
                    self._folder.mkdir(parents=True, exist_ok=True)
                write_json_somehow(self._folder / name, msgspec.json.format(text) + b"\n")
            except OutputError as error:
                failure = error  # on a full disk, the others may still fit
        if failure:
            with self._lock:
                self._unsaved |= days
                self._due = True
            raise failure

    def forget(self, today: date, keep_days: int) -> None:
        """Deletes the daily files from before the last `keep_days` whole days."""
        oldest = today - timedelta(keep_days)
        with self._lock:
            expired = {name: day for name, day in self.state.files.items() if day < oldest}
        for name, day in expired.items():
            try:
                if name in (tracks_name(day), _counts_name(day)):
                    (self._folder / name).unlink(missing_ok=True)
            except OSError as error:
                log.warning("Cannot delete %s: %s.", self._folder / name, error.strerror)
                continue
            with self._lock:
                del self.state.files[name]
                self._unsaved.discard(day)
                self._due = True

    def _day(self, day: date) -> DayFile:
        if day not in self._days:
            self._days.setdefault(day, self._load(DayFile, _counts_name(day)))
        if _counts_name(day) not in self.state.files:
            self.claim(_counts_name(day), day)
        return self._days[day]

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


def _counts_name(day: date) -> str:
    return f"{day}.counts.json"


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()


def _by_day(start: float, end: float) -> Iterator[tuple[date, float]]:
    """The local days from `start` to `end`, which may have 23 or 25 hours, and the seconds of each."""
    first, last = date.fromtimestamp(start), date.fromtimestamp(end)
    if first == last:
        yield last, end - start
        return
    for age in range(min((last - first).days, MAX_MISSING_DAYS) + 1):
        day = last - timedelta(age)
        yield day, max(min(end, _midnight(day + timedelta(1))) - max(start, _midnight(day)), 0.0)
