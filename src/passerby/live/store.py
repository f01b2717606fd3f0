"""What one camera keeps on disk: its counts for ever, and its tracks if they are wanted."""

import math
from collections import defaultdict, deque
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from passerby.analytics import Counter, Event, Zones
from passerby.analytics.outages import cause_of
from passerby.analytics.tally import Presence, Tally
from passerby.formats.database import QUARTER
from passerby.live.count_writer import CountWriter, Stretch
from passerby.live.daily_counts import totals_of
from passerby.live.daily_tracks import DailyTracks
from passerby.live.status import Totals
from passerby.people import People
from passerby.video import Video

_HANDOVER_SECONDS = 1.0  # of video, between two stretches that go to the writer
_CLOCK_SLACK = 1.0  # seconds by which a frame's clock may be out of step with its time


class _Provisional(NamedTuple):
    event: Event
    noticed: float


class _EndOfRun(NamedTuple):
    """A run has ended, which settles all that it had seen."""


class Store:
    """One camera's folder, as the sink of one pipeline after another.

    The camera's thread calls `open` and runs the pipeline. Another calls `save`, which waits for the disk and
    would make the camera drop frames. They share nothing but a queue.

    Attributes:
        zones: The shapes that `totals` and `today` tell of.
        totals: What others may be told: no restart takes it back, unless it could not be saved.
        events: Those that have been saved and that nobody has taken yet, with the ids of the daily file.
    """

    def __init__(self, folder: Path, zones: Zones, now: float) -> None:
        self._folder, self.zones = folder, zones
        self._writer = CountWriter(folder, now)
        self.events: deque[Event] = deque()
        self._queue: deque[Stretch | Event | _Provisional | _EndOfRun | date] = deque()
        self._tracks: DailyTracks | None = None
        self._latest: People | None = None  # of this run
        self._id_offset = 0
        self._since = self._until = self._due = self._now = 0.0
        self._cause: str | None = None

    @property
    def totals(self) -> Totals:
        return self._of_present_shapes(self._writer.totals)

    @property
    def today(self) -> Totals:
        return self._of_present_shapes(self._writer.today)

    @property
    def seconds_today(self) -> float:
        return self._writer.today.seconds

    @property
    def problem(self) -> str:
        """What is not being written, and why."""
        if failure := self._writer.failure:
            return f"Counts go on, but are not saved. {failure}"
        if self._tracks and (failure := self._tracks.failure):
            return f"Counts go on, but tracks are not saved. {failure}"
        return ""

    def open(self, video: Video, counter: Counter, *, keep_tracks: bool = True) -> None:
        """Begins a run."""
        self._counter = counter
        bookmark = self._tracks.bookmark if self._tracks else self._writer.bookmark
        self._tracks = DailyTracks(self._folder, video, bookmark, self._queue.append) if keep_tracks else None
        waiting = [each.id for each in self._queue.copy() if isinstance(each, Event)]
        self._id_offset = max([self._writer.highest_id, *waiting])

    def write(self, people: People) -> None:
        clock = people.clock or datetime.now()
        if tracks := self._tracks:
            tracks.write(people, clock.date())
            self._id_offset = tracks.id_offset
        self._account(people, clock.timestamp())
        self._latest = people
        if self._counter.events:
            self._hand_over()
            self._queue.extend(map(self._renumbered, self._counter.events))

    def add_provisional(self, events: list[Event], noticed: float) -> None:
        """Takes what was counted without hindsight, to stand in for what a crash would lose."""
        self._queue.extend(_Provisional(self._renumbered(each), noticed) for each in events)

    def close(self, *, complete: bool) -> None:
        if self._tracks:
            self._tracks.close()
        if self._latest is not None:
            self._hand_over()
        self._latest = None
        self._queue.extend([*map(self._renumbered, self._counter.events), _EndOfRun()])

    def save(self, now: float, *, last: bool = False) -> None:
        """Writes new counts at once, and the rest now and then. A failure is its `problem`."""
        writer, events = self._writer, []
        while self._queue:
            match self._queue[0]:
                case Stretch() as stretch:
                    writer.add_stretch(stretch)
                case Event() as event:
                    writer.count(event)
                    events.append(event)
                case _Provisional(event, noticed):
                    writer.add_provisional(event, noticed)
                case _EndOfRun():
                    writer.settle(math.inf)
                case date() as day:
                    writer.claim(day)
            self._queue.popleft()  # only now, so that `open` finds each id in one place or the other
        if self._tracks:
            writer.bookmark = self._tracks.bookmark
        writer.save(now, last=last)
        self.events += events

    def _of_present_shapes(self, tally: Tally) -> Totals:
        return totals_of(tally, list(self.zones.lines), list(self.zones.zones))

    def _renumbered(self, event: Event) -> Event:
        return replace(event, id=event.id + self._id_offset)

    def _account(self, people: People, now: float) -> None:
        """The frames' times say how much was seen, and the clock says when. All other time is lost."""
        self._now = now
        if (latest := self._latest) is None:
            self._since = self._until = self._due = now
            self._cause = None
            return
        length = people.time - latest.time
        if abs(now - self._until - length) > _CLOCK_SLACK:  # the clock was set
            self._hand_over()
            self._since = self._until = self._due = now - length
        if not people.blind and length > people.gap:
            self._extend(now - people.gap, None)
        if people.gap:
            self._extend(now, cause_of(people.blind, people.gap))
        if now >= self._due:
            self._hand_over()
            self._due = min(now + _HANDOVER_SECONDS, (now // QUARTER + 1) * QUARTER)

    def _extend(self, until: float, cause: str | None) -> None:
        if cause != self._cause:
            self._hand_over()
        self._until, self._cause = max(until, self._until), cause

    def _hand_over(self) -> None:
        present = _occupancy_in(self._counter.take_tally())
        self._queue.append(Stretch(self._since, self._until, self._cause, present, self._now))
        self._since = self._until


def _occupancy_in(tally: Tally) -> Tally:
    """Crossings and visits are left to their events, which know when they happened."""
    zones = {name: Presence(peak=z.peak, person_seconds=z.person_seconds) for name, z in tally.zones.items()}
    return Tally(weight=tally.weight, view=tally.view, zones=defaultdict(Presence, zones), flows=tally.flows)
