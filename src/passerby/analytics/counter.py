"""Counting, frame by frame: crossings of lines, and visits to zones."""

import collections
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np

from passerby.analytics.intervals import Intervals
from passerby.analytics.records import Record, Sighting, to_record
from passerby.analytics.summary import WAYS, Summary, summarise
from passerby.analytics.zones import Zones
from passerby.geometry.polygons import depth
from passerby.geometry.polylines import Polyline
from passerby.people import People

MARGIN = 0.1  # person-heights that feet must be past a line, or out of a zone; more than they jitter
HIDDEN = 3.0  # seconds for which someone out of sight stays in a zone
FORGOTTEN = 60.0  # seconds out of sight after which an id would be a stranger; keeps memory flat
_SWEEP = 0.5  # seconds between looks for those who are gone
_INSTANT = 1e-6  # the weight of a frame whose length is not known


@dataclass(frozen=True, slots=True)
class Event:
    """Someone crossed a line, or entered or left a zone.

    Attributes:
        name: The line's or zone's.
        id: The person's.
        time: That of the frame in which it became certain, as is `clock`.
        direction: For a crossing.
        dwell: On leaving, the visit's length in seconds.
    """

    kind: Literal["cross", "enter", "leave"]
    name: str
    id: int
    time: float
    clock: datetime | None = None
    direction: Literal["in", "out"] | None = None
    dwell: float | None = None


class _Walker:
    """One id. A shape is not looked at again until they have walked as far as it was from them."""

    __slots__ = ("at", "crossed", "due", "dues", "id", "ignored", "known", "seen", "walked")

    def __init__(self, id: int, at: complex, time: float, lines: int, zones: int) -> None:
        self.id, self.at, self.seen = id, at, time
        self.known = self.ignored = False
        self.walked = self.due = 0.0
        self.dues = [0.0] * (lines + zones + 1)  # the last is for all the ignored areas
        self.crossed = [0] * lines  # 1 or -1 while they are over a line, but by less than the margin


class Counter:
    """Counts people as their frames arrive, in memory that does not grow with them.

    Args:
        zones: What to count.
        every: Also count per interval: seconds, "15min", "1h" and so on, or "auto" for 100 at most.
        totals: An earlier `totals()`, to carry on from. Names that are gone are passed over.

    Attributes:
        zones: The shapes, fitted to the picture once a frame has told its size.
        size: That size.
        events: What the latest `update` or `finish` returned.
    """

    def __init__(
        self, zones: Zones, every: str | float | None = None, totals: Mapping[str, Any] | None = None
    ) -> None:
        self._drawn = zones
        self._place(zones)
        self._intervals = Intervals(every)
        lines, visits = ((totals or {}).get(kind, {}) for kind in ("lines", "zones"))
        self._crossings = {
            name: {way: int(lines.get(name, {}).get(way, 0)) for way in WAYS} for name in zones.lines
        }
        self._visits = {name: int(visits.get(name, {}).get("visits", 0)) for name in zones.zones}
        self._visitors: dict[str, dict[_Walker, float]] = {name: {} for name in zones.zones}  # since when
        self._dwells = {name: collections.Counter[float]() for name in zones.zones}
        self._walkers: dict[int, _Walker] = {}
        self.events: list[Event] = []
        self._latest = Record(0, 0.0, [])
        self._running = False
        self.size: tuple[int, int] | None = None
        self._frame_length = 0.0
        self._next_sweep = -math.inf

    def update(self, people: People | Record) -> list[Event]:
        """Takes the next frame, also if nobody is in it, and returns what happened in it.

        A frame that is earlier than the last one starts a new run, whose ids are other people.
        """
        record = to_record(people) if isinstance(people, People) else people
        time, latest = record.time, self._latest
        self.events = self.finish() if time < latest.time or record.frame < latest.frame else []
        if record.size and record.size != self.size:
            self.events = self.events + self.finish()
            self.size = record.size
            self._place(self._drawn.fitted(record.size))
        if self._running:
            self._frame_length = max(time - latest.time - record.gap, 0.0)
            if time >= self._next_sweep or record.gap:
                self._sweep(record)
        elif not self._intervals.all:
            self._intervals.begin(record.clock, time - record.gap)
        tally = self._intervals.advance(record.clock, self._frame_length, record.gap)
        self._latest, self._running = record, True

        walkers, in_view = self._walkers, 0
        for sighting in record.people:
            x, y = sighting.feet
            at = x + y * 1j
            walker = walkers.get(sighting.id)
            if walker is None:
                walker = _Walker(sighting.id, at, time, len(self._lines), len(self._areas))
                walkers[sighting.id] = walker
            walker.walked += abs(at - walker.at)
            if walker.walked >= walker.due:
                self._judge(walker, at, sighting)
            walker.at = at
            if not walker.ignored:
                walker.seen = time
                in_view += 1

        weight = self._frame_length or _INSTANT
        tally.weight += weight
        tally.view.see(in_view, weight)
        for name, visitors in self._visitors.items():
            if visitors:
                tally.zones[name].see([each.seen for each in visitors].count(time), weight)
        return self.events

    def finish(self) -> list[Event]:
        """Ends the run, and with it every visit. Another run may follow."""
        self.events = []
        for name, visitors in self._visitors.items():
            for walker in list(visitors):
                self._leave(name, walker, walker.seen, self._latest)
        self._walkers.clear()
        self._running, self._next_sweep = False, -math.inf
        return self.events

    @property
    def occupancy(self) -> dict[str, int]:
        """How many are in each zone now, with those who are hidden for a moment."""
        return {name: len(visitors) for name, visitors in self._visitors.items()}

    def in_view(self) -> dict[Hashable, complex]:
        """The feet, as x + iy, of those who counted in the last frame, under keys that no two runs share."""
        return {
            each: each.at for each in self._walkers.values() if each.seen == self._latest.time and each.known
        }

    def totals(self) -> dict[str, Any]:
        """The running counts: "in" and "out" under "lines", "visits" and "occupancy" under "zones"."""
        return {
            "lines": {name: dict(ways) for name, ways in self._crossings.items()},
            "zones": {
                name: {"visits": self._visits[name], "occupancy": n} for name, n in self.occupancy.items()
            },
        }

    def summary(self) -> Summary:
        """Everything counted so far, as in `counts.json`. Dwell times are of the visits that have ended."""
        return summarise(self._intervals, self.totals(), self._dwells)

    def _place(self, zones: Zones) -> None:
        self.zones = zones
        self._lines = [(name, Polyline(points)) for name, points in zones.lines.items()]
        self._areas = [(name, np.array(points, np.float32)) for name, points in zones.zones.items()]
        self._ignored = [np.array(points, np.float32) for points in zones.ignore.values()]

    def _judge(self, walker: _Walker, at: complex, sighting: Sighting) -> None:
        walked, dues = walker.walked, walker.dues
        before = at if walker.ignored else walker.at
        if walked >= dues[-1]:
            deepest = max([depth(area, at.real, at.imag) for area in self._ignored], default=-math.inf)
            walker.ignored, dues[-1] = deepest > 0, walked + abs(deepest)
        if walker.ignored:
            walker.due = dues[-1]
            return
        if not walker.known:
            walker.known = True
            self._intervals.tally.view.visits += 1
        lines = len(self._lines)
        for number in range(len(dues) - 1):
            if walked >= dues[number]:
                if number < lines:
                    dues[number] = walked + self._judge_line(number, walker, before, at, sighting)
                else:
                    dues[number] = walked + self._judge_zone(number - lines, walker, at, sighting)
        walker.due = min(dues)

    def _judge_line(
        self, number: int, walker: _Walker, before: complex, at: complex, sighting: Sighting
    ) -> float:
        """Returns how far they can walk before this line matters again."""
        name, line = self._lines[number]
        if crossed := walker.crossed[number] + line.crossings(before, at):
            side = 1 if crossed > 0 else -1
            past = line.past(at, side)
            if abs(past) < MARGIN * sighting.height:
                walker.crossed[number] = side
                return 0.0
            if past > 0:
                way: Literal["in", "out"] = "in" if side > 0 else "out"
                self._crossings[name][way] += 1
                self._intervals.tally.crossings[name, way] += 1
                self.events.append(
                    Event("cross", name, walker.id, self._latest.time, self._latest.clock, way)
                )
        walker.crossed[number] = 0
        return line.distance(at)

    def _judge_zone(self, number: int, walker: _Walker, at: complex, sighting: Sighting) -> float:
        """Returns how far they can walk before this zone matters again."""
        name, area = self._areas[number]
        visitors, within = self._visitors[name], depth(area, at.real, at.imag)
        if within > 0:
            if walker not in visitors:
                visitors[walker] = self._latest.time
                self._visits[name] += 1
                self._intervals.tally.zones[name].visits += 1
                self.events.append(Event("enter", name, walker.id, self._latest.time, self._latest.clock))
        elif walker in visitors:
            if -within < MARGIN * sighting.height:
                return 0.0
            self._leave(name, walker, self._latest.time, self._latest)
        return abs(within)

    def _leave(self, name: str, walker: _Walker, until: float, record: Record) -> None:
        dwell = until - self._visitors[name].pop(walker)
        self._intervals.tally.zones[name].end_visit(dwell)
        self._dwells[name][float(f"{dwell:.3g}")] += 1  # rounded, so that there are only so many values
        self.events.append(Event("leave", name, walker.id, record.time, record.clock, dwell=round(dwell, 3)))

    def _sweep(self, record: Record) -> None:
        """Ends the visits of those who are gone. However slow the frames, nobody in the last one is."""
        self._next_sweep = record.time + _SWEEP
        now = self._latest.time + record.gap
        for number, (name, visitors) in enumerate(self._visitors.items(), len(self._lines)):
            for walker in [each for each in visitors if now - each.seen > HIDDEN]:
                self._leave(name, walker, walker.seen, record)
                walker.due = walker.dues[number] = 0.0
        for walker in [each for each in self._walkers.values() if now - each.seen > FORGOTTEN]:
            del self._walkers[walker.id]
