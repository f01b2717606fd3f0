"""`counts.sqlite`: one live camera's counts, for ever.

Each count is added to its quarter of an hour, its hour and its day, so that a year is quick to read.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from time import localtime
from typing import Any, NamedTuple, Self

import msgspec

from passerby.analytics.intervals import Interval
from passerby.analytics.lengths import DAY, HOUR, MINUTE, midnight, to_datetime
from passerby.analytics.outages import MAX_OUTAGES, Moment, Outage
from passerby.analytics.tally import Tally
from passerby.errors import InputError, OutputError
from passerby.files import MIN_FREE_BYTES, DiskFullError, check_room
from passerby.formats.stored_tally import decode, encode, roughened

FILE = "counts.sqlite"
VERSION = 1
QUARTER = 15 * MINUTE
CROSSINGS_SECONDS = 2 * DAY  # single crossings are kept so long, to work out who is in the building

_BUSY_SECONDS = 3.0  # to wait for another writer
_SCHEMA = (
    # `wall` is the start as the local clock showed it, and `ahead` how far that was ahead of UTC.
    "CREATE TABLE intervals (length INT, wall INT, ahead INT, end_ahead INT, tally TEXT NOT NULL,"
    " PRIMARY KEY (length, wall, ahead))",
    "CREATE TABLE outages (start REAL PRIMARY KEY, ahead, stop, stop_ahead, cause, seconds) WITHOUT ROWID",
    "CREATE TABLE crossings (time REAL, line, direction, id, PRIMARY KEY (time, line, direction, id))"
    " WITHOUT ROWID",
    "CREATE TABLE changes (time REAL, ahead INT, kind TEXT, name TEXT, change TEXT)",
    "CREATE TABLE tracks (day TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    f"PRAGMA user_version = {VERSION}",
)
_WRITING = (
    "journal_mode = WAL",  # readers never hold up a camera
    "synchronous = FULL",
    "wal_autocheckpoint = 64",  # a short log soon stops growing, and so goes on working on a full disk
    "cache_size = -256",
    "secure_delete = FAST",
)

_Key = tuple[int, int, int, int]  # an interval's length, wall, ahead and end_ahead


class Crossing(NamedTuple):
    time: float
    line: str
    direction: str
    id: int


def moment(seconds: float) -> Moment:
    """In this computer's time zone."""
    return seconds, localtime(seconds).tm_gmtoff


def start_of(day: date) -> Moment:
    return moment(datetime(day.year, day.month, day.day).timestamp())


class Database:
    """For one thread at a time. Any number of processes may have it open.

    Errors are `OutputError` if it was opened to `write`, and else `InputError`.
    """

    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.path, self._write = folder / FILE, write
        # A backup on a read-only disk has no room for the log's index.
        sealed = not (write or os.access(folder, os.W_OK) or Path(f"{self.path}-wal").exists())
        mode = "mode=rwc" if write else "immutable=1" if sealed else "mode=rw"
        with self._explained():
            address = f"{self.path.absolute().as_uri()}?{mode}"
            self._sql = sqlite3.connect(
                address, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._sql.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of its changes are kept or none, and all that it reads is of one moment."""
        with self._explained():
            try:
                with self._sql:
                    self._sql.execute("BEGIN IMMEDIATE" if self._write else "BEGIN")
                    yield
            except sqlite3.OperationalError:
                if self._write:  # on a full disk, this lets the next try write over the log
                    self._sql.execute("PRAGMA wal_checkpoint")
                raise

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._sql.execute(statement, values).fetchall()

    def note(self, name: str, kind: Any) -> Any:
        """What `set_note` kept under `name`, or None."""
        rows = self.run("SELECT value FROM notes WHERE name = ?", name)
        with self._explained():
            return msgspec.json.decode(rows[0][0], type=kind) if rows else None

    def set_note(self, name: str, value: object) -> None:
        self.run("REPLACE INTO notes VALUES (?, ?)", name, msgspec.json.encode(value).decode())

    def add(self, quarters: Mapping[int, Tally]) -> None:
        """Adds to quarters of an hour, each given by its start, and to their hours, days and the totals."""
        rows: dict[_Key, list[Tally]] = {}
        for start, tally in quarters.items():
            ahead = int(moment(start)[1])
            for length in QUARTER, HOUR:
                wall = (start + ahead) // length * length
                rows.setdefault((length, wall, ahead, ahead), []).append(tally)
            rows.setdefault(_day_key(to_datetime(start + ahead).date()), []).append(tally)
        for key, tallies in rows.items():
            self._add(key, Tally.of(tallies))
        self.add_to_totals(quarters.values())

    def add_day(self, day: date, tally: Tally) -> None:
        """For counts whose time of day is not known."""
        self._add(_day_key(day), tally)

    def add_to_totals(self, tallies: Iterable[Tally]) -> None:
        if counted := [_counts_in(each) for each in tallies if each.crossings or each.zones]:
            self.set_note("totals", encode(Tally.of([self.totals(), *counted])))

    def totals(self) -> Tally:
        """The crossings and visits of all time."""
        with self._explained():
            return decode(self.note("totals", str) or "{}")

    def day(self, day: date) -> Tally:
        return Tally.of(each.tally for each in self.intervals(DAY, midnight(day), midnight(day) + DAY))

    def intervals(self, length: int, first: float, end: float) -> Iterator[Interval]:
        """Those that hold anything, and start between two times on the wall."""
        query = (
            "SELECT wall, ahead, end_ahead, tally FROM intervals WHERE length = ? AND wall >= ? AND wall < ?"
            " ORDER BY wall - ahead"
        )
        with self._explained():
            for wall, ahead, end_ahead, tally in self._sql.execute(query, (length, first, end)):
                yield Interval(wall - ahead, ahead, wall + length - end_ahead, end_ahead, decode(tally))

    def set_outage(self, outage: Outage) -> None:
        row = *outage.start, *outage.end, outage.cause, outage.seconds
        self.run("REPLACE INTO outages VALUES (?, ?, ?, ?, ?, ?)", *row)

    def outages(self, start: float, end: float) -> list[Outage]:
        """The longest that reach into that time, in order."""
        query = "SELECT * FROM outages WHERE start < ? AND stop > ? ORDER BY seconds DESC LIMIT ?"
        rows = sorted(self.run(query, end, start, MAX_OUTAGES))
        return [Outage(row[4], row[:2], row[2:4], row[5]) for row in rows]

    def add_crossings(self, crossings: Iterable[Crossing], now: float) -> None:
        for crossing in crossings:
            self.run("REPLACE INTO crossings VALUES (?, ?, ?, ?)", *crossing)
        self.run("DELETE FROM crossings WHERE time < ?", now - CROSSINGS_SECONDS)

    def crossings(self, since: float) -> list[Crossing]:
        return list(map(Crossing._make, self.run("SELECT * FROM crossings WHERE time >= ?", since)))

    def _add(self, key: _Key, tally: Tally) -> None:
        tally, where = roughened(tally) if key[0] == DAY else tally, "length = ? AND wall = ? AND ahead = ?"
        if rows := self.run(f"SELECT tally FROM intervals WHERE {where}", *key[:3]):
            (whole := decode(rows[0][0])).add(tally)
            self.run(f"UPDATE intervals SET tally = ? WHERE {where}", encode(whole), *key[:3])
        else:
            self.run("INSERT INTO intervals VALUES (?, ?, ?, ?, ?)", *key, encode(tally))

    def _prepare(self) -> None:
        if self._write:
            for setting in _WRITING:
                self.run(f"PRAGMA {setting}")
        with self.transaction():
            [(version,)] = self.run("PRAGMA user_version")
            if version > VERSION:
                raise self._error(f"{self.path} was written by a newer Passerby. Upgrade to use it.")
            if not version and self._write:
                for statement in _SCHEMA:
                    self.run(statement)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if self._write and error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise DiskFullError(f"Cannot write {self.path}: the disk is full.") from None
            if self._write:
                check_room(self.path, MIN_FREE_BYTES)  # to SQLite, no room for its index is an I/O error
            raise self._error(f"Cannot {'write' if self._write else 'read'} {self.path}: {error}.") from None
        except (sqlite3.DatabaseError, msgspec.DecodeError):
            advice = "Restore it from a backup, or move it away to go on from the daily files."
            raise self._error(f"{self.path} is damaged, or not from Passerby. {advice}") from None

    def _error(self, message: str) -> Exception:
        return OutputError(message) if self._write else InputError(message)


def _day_key(day: date) -> _Key:
    start, end = start_of(day), start_of(date.fromordinal(day.toordinal() + 1))
    wall = int(midnight(day))
    return DAY, wall, int(wall - start[0]), int(wall + DAY - end[0])


def _counts_in(tally: Tally) -> Tally:
    counts = Tally(crossings=tally.crossings)
    for name, zone in tally.zones.items():
        counts.zones[name].visits = zone.visits
    return counts
