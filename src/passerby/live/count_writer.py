"""A camera's counts on their way into its database. A batch is added whole or not at all, and once."""

import math
from collections import defaultdict
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import BinaryIO, NamedTuple

from passerby.analytics import Event
from passerby.analytics.outages import LOST, Outage
from passerby.analytics.tally import Tally
from passerby.errors import OutputError
from passerby.files import DiskFullError, open_exclusively
from passerby.formats.database import QUARTER, Crossing, Database, moment
from passerby.formats.stored_counts import Span
from passerby.live.daily_counts import open_database, read_copies, write_copies
from passerby.live.daily_tracks import Bookmark, claim

LOCK_FILE = ".passerby-camera"
SAVE_SECONDS = 10.0  # between saves while only time passes; a crash makes so much of it missing
RETRY_SECONDS = 1.0
MIN_OUTAGE = 10.0  # seconds; a shorter one is missing time too, but is not listed
_RESPITE = 1.0  # seconds; with no more video than this between them, two losses are one outage
_SAME_EVENT = 1.5  # seconds by which hindsight may move one
_SETTLED = 1.0  # seconds after a provisional count, by which hindsight has counted it if it ever will


class Stretch(NamedTuple):
    """Time that was seen or, with a `cause`, was not. `present` is who was there, up to the frame `at`."""

    start: float
    end: float
    cause: str | None
    present: Tally
    at: float


class CountWriter:
    """Hindsight holds counts back for seconds, which a crash would lose.

    So what was counted without it is saved too, as provisional. Each such count is struck out as hindsight
    passes it, and a restart counts those that are left.

    Attributes:
        totals, today: With what could not be saved.
        failure: Why not, if so.
    """

    def __init__(self, folder: Path, now: float) -> None:
        self._folder = folder
        self._database: Database | None = None
        self._lock: BinaryIO | None = None
        self.failure: OutputError | None = None
        self.bookmark, self.highest_id = Bookmark(), 0
        self._quarters: dict[int, Tally] = defaultdict(Tally)
        self._crossings: list[Crossing] = []
        self._outages: list[Outage] = []  # the last may still grow
        self._claims: set[date] = set()
        self._provisional: list[tuple[Event, float]] = []
        self._timed: Span | None = None
        self._urgent, self._saved_at, self._copied_at = True, -math.inf, -math.inf
        self._uncopied: set[date] = set()
        self._day = date.fromtimestamp(now)
        self._saved = Tally(), Tally()
        try:
            self._connect(now)
        except DiskFullError:
            self._saved = read_copies(folder, self._day)
        self.save(now)

    def count(self, event: Event) -> None:
        time = _time_of(event)
        tally = self._quarters[_quarter(time)]
        if event.kind == "leave":
            tally.zones[event.name].end_visit(event.dwell or 0.0)
        elif event.direction:
            tally.crossings[event.name, event.direction] += 1
            self._crossings.append(crossing_of(event))
        else:
            tally.zones[event.name].visits += 1
        alike = [each for each in self._provisional if _what(each[0]) == _what(event)]
        same = [each for each in alike if each[0].id == event.id]
        if same := same or [each for each in alike if abs(_time_of(each[0]) - time) < _SAME_EVENT]:
            self._provisional.remove(same[0])
        self.highest_id, self._urgent = max(self.highest_id, event.id), True

    def add_provisional(self, event: Event, noticed: float) -> None:
        """One from a time that hindsight has already passed may have been counted, and is left out."""
        if event.kind != "leave" and not (self._timed and _time_of(event) <= self._timed[1][0] <= noticed):
            self._provisional.append((event, noticed))
            self._urgent = True

    def settle(self, until: float) -> None:
        left = [each for each in self._provisional if each[1] + _SETTLED > until]
        self._urgent |= len(left) < len(self._provisional) or until == math.inf
        self._provisional = left

    def add_stretch(self, stretch: Stretch) -> None:
        start, end, cause, present, at = stretch
        self._quarters[_quarter(at)].add(present)
        if cause != LOST:  # which is never stored, being whatever is left over
            for quarter in range(_quarter(start), _quarter(end) + 1, QUARTER):
                if (seconds := min(end, quarter + QUARTER) - max(start, quarter)) <= 0:
                    continue
                if cause:
                    self._quarters[quarter].missing[cause] += seconds
                else:
                    self._quarters[quarter].seconds += seconds
        if self._timed:
            self._note_outage(LOST, self._timed[1][0], start)
            if (before := date.fromtimestamp(self._timed[1][0])) != date.fromtimestamp(end):
                self._uncopied.add(before)  # which now has its whole length
        if cause:
            self._note_outage(cause, start, end)
        self._timed = min(self._timed[0], moment(start)) if self._timed else moment(start), moment(end)
        self.settle(end)

    def claim(self, day: date) -> None:
        self._claims.add(day)
        self._urgent = True

    def save(self, now: float, *, last: bool = False) -> None:
        """What fails is kept, and tried again. After the `last` call, the database is closed."""
        if (today := date.fromtimestamp(now)) != self._day:
            self._day, self._saved, self._urgent = today, (self._saved[0], Tally()), True
        waited = abs(now - self._saved_at)
        if not (last or self._urgent or waited >= (RETRY_SECONDS if self.failure else SAVE_SECONDS)):
            return
        self._urgent, self._saved_at, self.failure = False, now, None
        try:
            self._write(self._database or self._connect(now), now)
        except OutputError as error:
            self.failure = error
        unsaved = self._quarters.items()
        self.totals = Tally.of([self._saved[0], *(tally for _, tally in unsaved)])
        self.today = Tally.of([self._saved[1], *(t for at, t in unsaved if date.fromtimestamp(at) == today)])
        if self._database and self._uncopied and (last or abs(now - self._copied_at) >= SAVE_SECONDS):
            self._copied_at = now
            with suppress(OutputError):  # they are only copies, and are tried again
                write_copies(self._database, self._uncopied, self._timed[1][0] if self._timed else now)
                self._uncopied = set()
        if last and self._database and self._lock:
            self._database.close()
            self._lock.close()
            self._database = self._lock = None

    def _connect(self, now: float) -> Database:
        database = open_database(self._folder, now)
        # The worker of a killed supervisor may still be settling provisional counts, which would count twice.
        self._lock = self._lock or open_exclusively(self._folder / LOCK_FILE, self._folder)
        self.bookmark = database.note("bookmark", Bookmark) or Bookmark()
        self.highest_id = max(self.highest_id, database.note("highest id", int) or 0)
        self._saved = database.totals(), database.day(self._day)
        if timed := database.note("timed", Span):
            self._timed = timed[0], (self._timed or timed)[1]
        ours, self._provisional = self._provisional, []
        for event, _ in database.note("provisional", list[tuple[Event, float]]) or ():
            self.count(event)
        self._database, self._provisional = database, ours
        return database

    def _write(self, database: Database, now: float) -> None:
        with database.transaction():
            database.add(self._quarters)
            database.add_crossings(self._crossings, now)
            for outage in self._outages:
                if outage.seconds >= MIN_OUTAGE:
                    database.set_outage(outage)
            for day in self._claims:
                claim(database, day)
            database.set_note("provisional", self._provisional)
            database.set_note("bookmark", self.bookmark)
            database.set_note("highest id", self.highest_id)
            if self._timed:
                database.set_note("timed", self._timed)
            saved = database.totals(), database.day(self._day)
        self._uncopied |= set(map(date.fromtimestamp, self._quarters))
        self._saved, self._crossings, self._claims, self._outages = saved, [], set(), self._outages[-1:]
        self._quarters.clear()

    def _note_outage(self, cause: str, start: float, end: float) -> None:
        if end <= start:
            return
        last = self._outages[-1] if self._outages else None
        if not (last and last.cause == cause and abs(start - last.end[0]) <= _RESPITE):
            self._outages.append(last := Outage(cause, moment(start), moment(start)))
        last.end = moment(end)
        last.seconds += end - start


def crossing_of(event: Event) -> Crossing:
    return Crossing(round(_time_of(event), 3), event.name, event.direction or "", event.id)


def _time_of(event: Event) -> float:
    assert event.clock, "live video has a clock"
    return event.clock.timestamp()


def _what(event: Event) -> tuple[object, ...]:
    return event.kind, event.name, event.direction


def _quarter(time: float) -> int:
    return int(time // QUARTER * QUARTER)
