"""A camera's counts as JSON files, for each day and for all time.

Version 1 kept nothing else, so a new database takes them over. From then on they are copies of it.
"""

import stat
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from passerby.analytics.lengths import DAY
from passerby.analytics.outages import LOST
from passerby.analytics.summary import WAYS
from passerby.analytics.tally import Tally
from passerby.errors import OutputError
from passerby.files import write_json_somehow, writing
from passerby.formats.changes import shapes_in
from passerby.formats.database import Database, moment, start_of
from passerby.formats.stored_tally import UNKNOWN
from passerby.live.daily_tracks import Bookmark, claim, tracks_name
from passerby.live.status import Totals

STATE_FILE = "state.json"
_ENDING = ".counts.json"
_TAKEN_OVER = "taken over"


class _CountsFile(Struct):
    version: Literal[1] = 1
    lines: dict[str, dict[str, int]] = {}
    zones: dict[str, dict[str, int]] = {}

    def tally(self) -> Tally:
        tally = Tally()
        for name, ways in self.lines.items():
            tally.crossings.update({(name, way): ways.get(way, 0) for way in WAYS})
        for name, zone in self.zones.items():
            tally.zones[name].visits = zone.get("visits", 0)
        return tally


class _DayFile(_CountsFile):
    seconds: float | None = None
    missing: float = 0.0
    missing_by_cause: dict[str, float] = {}


class _StateFile(_CountsFile):
    """`files` are the daily ones that version 1 made, and would have deleted."""

    files: dict[str, date] | None = None
    bookmark: Bookmark = Bookmark()


_File = TypeVar("_File", bound=_CountsFile)


def totals_of(tally: Tally, lines: list[str], zones: list[str]) -> Totals:
    return {
        "lines": {name: {way: tally.crossings[name, way] for way in WAYS} for name in lines},
        "zones": {name: {"visits": tally.zones[name].visits if name in tally.zones else 0} for name in zones},
    }


def open_database(folder: Path, now: float) -> Database:
    """The camera's, to write to. A new one starts from whatever the folder holds."""
    with writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    database = Database(folder, write=True)
    try:
        with database.transaction():
            if not database.note(_TAKEN_OVER, bool):
                _take_over(database, folder, now)
                database.set_note(_TAKEN_OVER, True)
    except BaseException:
        database.close()
        raise
    return database


def read_copies(folder: Path, day: date) -> tuple[Tally, Tally]:
    """The counts of all time and of `day`, for when the disk is too full to open the database."""
    names = STATE_FILE, f"{day}{_ENDING}"
    total, today = (_load(_CountsFile, folder / name).tally() for name in names)
    return total, today


def write_copies(database: Database, days: set[date], until: float) -> None:
    """Shapes that are gone stay in them, in case they come back."""
    folder, shapes = database.path.parent, shapes_in(database).points

    def counts(tally: Tally) -> Totals:
        lines = [*shapes["lines"], *(name for name, _ in tally.crossings)]
        return totals_of(tally, lines, [*shapes["zones"], *tally.zones])

    files = {STATE_FILE: _CountsFile(1, **counts(database.totals()))}
    for day in days:
        tally = database.day(day)
        elapsed = min(until, start_of(day + timedelta(1))[0]) - start_of(day)[0]
        causes = {**tally.missing, LOST: elapsed - tally.seconds - tally.unseen}
        causes = {cause: round(seconds, 3) for cause, seconds in causes.items() if seconds >= 0.05}
        missing = round(sum(causes.values()), 3)
        files[f"{day}{_ENDING}"] = _DayFile(
            1, **counts(tally), seconds=round(tally.seconds, 3), missing=missing, missing_by_cause=causes
        )
    for name, content in files.items():
        write_json_somehow(folder / name, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def _take_over(database: Database, folder: Path, now: float) -> None:
    state, days = _load(_StateFile, folder / STATE_FILE), {}
    for path in folder.glob(f"????-??-??{_ENDING}"):
        with suppress(ValueError):
            days[date.fromisoformat(path.name[:10])] = _load(_DayFile, path)
    days = {day: counts for day, counts in days.items() if day.year > 1970}  # which is no day, but no clock
    for day, counts in days.items():
        tally = counts.tally()
        tally.seconds = tally.weight = counts.seconds or 0.0
        tally.missing.update(
            {cause: each for cause, each in counts.missing_by_cause.items() if cause != LOST}
        )
        if counts.seconds is None:
            tally.missing[UNKNOWN] = min(max(now - start_of(day)[0], 0), DAY)
        database.add_day(day, tally)
    if days:
        start, end = start_of(max(days)), start_of(max(days) + timedelta(1))
        database.set_note("inherited", (start_of(min(days)), moment(now) if start[0] < now < end[0] else end))
    whole = state if (folder / STATE_FILE).exists() else None
    database.add_to_totals(each.tally() for each in ([whole] if whole else days.values()))
    database.set_note("bookmark", state.bookmark)
    # With no list, the tracks that were made here are those that have their day's counts beside them.
    listed = {tracks_name(day): day for day in days} if state.files is None else state.files
    for name, day in listed.items():
        if name == tracks_name(day):
            claim(database, day)
    for path in folder, *folder.iterdir():
        with suppress(OSError):  # some shares have no modes
            if not path.is_symlink():
                path.chmod(stat.S_IMODE(path.stat().st_mode) & 0o700)


def _load(kind: type[_File], path: Path) -> _File:
    with writing(path):
        text = path.read_text("utf-8-sig", "replace") if path.exists() else "{}"
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError):
        advice = "Repair it, or move it away to go on without its counts."
        raise OutputError(f"{path} is damaged, or not from this Passerby. {advice}") from None
