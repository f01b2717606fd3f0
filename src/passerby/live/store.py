"""What one camera keeps on disk: its `daily_tracks`, and its `daily_counts`, which outlive them."""

import threading
from collections import deque
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from passerby.analytics import Counter, Event, Zones
from passerby.analytics.outages import LOST, cause_of
from passerby.errors import OutputError
from passerby.live.daily_counts import DailyCounts
from passerby.live.daily_tracks import DailyTracks
from passerby.people import People
from passerby.video import Video

# Seconds. A frame's clock may be this far behind the computer's, or out of step with the frame's time.
_CLOCK_SLACK = 2.0


class Store:
    """One camera's folder, as the sink of one pipeline after another.

    The camera's thread calls `open` and runs the pipeline. Another calls `save`, which waits for the disk and
    would make the camera drop frames.

    Attributes:
        totals: What others may be told: no restart takes it back, unless it could not be saved.
        events: Those that nobody has taken yet, with the ids of the daily file.
    """

    def __init__(self, folder: Path, zones: Zones, keep_days: int | None = None) -> None:
        self._folder, self._keep_days = folder, keep_days
        self._counts = DailyCounts(folder, zones)
        self.totals = self._counts.totals()
        self.events: deque[Event] = deque()
        self._tracks: DailyTracks | None = None
        self._latest: People | None = None  # of this run
        self._expired_on: date | None = None
        self._save_problem = ""
        self._accounting = threading.Lock()

    @property
    def problem(self) -> str:
        """What is not being written, and why."""
        if self._save_problem:
            return f"Counts go on, but are not saved. {self._save_problem}"
        if self._tracks and (failure := self._tracks.failure):
            return f"Counts go on, but tracks are not saved. {failure}"
        return ""

    def open(self, video: Video, counter: Counter) -> None:
        """Begins a run."""
        self._counter = counter
        self._tracks = DailyTracks(self._folder, video, self._counts.state.bookmark, self._counts.claim)

    def write(self, people: People) -> None:
        assert self._tracks, "`open` comes first"
        self._tracks.write(people, _day_of(people.clock))
        self._counts.state.bookmark = self._tracks.bookmark
        self._count()
        with self._accounting:
            self._account(people)
        self._latest = people

    def close(self, *, complete: bool) -> None:
        assert self._tracks, "`open` comes first"
        self._tracks.close()
        self._latest = None
        self._count()  # what the end of the run has settled
        self._counts.save_soon()

    def note_absence(self, now: float) -> None:
        """No frames are on their way, so all time since the last one is missing."""
        with self._accounting:
            until = self._counts.until(now)
            if until >= now:  # as when the clock was set back
                self._counts.account(now, now, LOST)
            elif until < now - _CLOCK_SLACK:
                self._counts.account(until, now - _CLOCK_SLACK, LOST)

    def save(self, today: date) -> None:
        """Deletes expired files, which makes room, and saves the counts. A failure is its `problem`."""
        if self._keep_days and self._expired_on != today:
            self._expired_on = today
            self._counts.forget(today, self._keep_days)
        totals = self._counts.totals()
        try:
            self._counts.save()
        except OutputError as error:
            self._save_problem = str(error)
        else:
            self._save_problem = ""
        self.totals = totals

    def _count(self) -> None:
        assert self._tracks
        for event in self._counter.events:
            self._counts.count(event, _day_of(event.clock))
            self.events.append(replace(event, id=event.id + self._tracks.id_offset))

    def _account(self, people: People) -> None:
        """The frames' times say how much was seen. The clock says when, and how much else went by."""
        now = (people.clock or datetime.now()).timestamp()
        seen, missing, blind = 0.0, people.gap, None
        if self._latest is not None:
            seen, blind = max(people.time - self._latest.time - people.gap, 0.0), people.blind
        unseen = now - self._counts.until(now) - seen
        if unseen > _CLOCK_SLACK or (unseen > 0 and (missing or self._latest is None)):
            missing = unseen
        self._counts.account(now - missing - seen, now - missing)
        if missing:
            self._counts.account(now - missing, now, cause_of(blind, max(missing, people.gap)))


def _day_of(clock: datetime | None) -> date:
    return (clock or datetime.now()).astimezone().date()
