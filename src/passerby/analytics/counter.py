"""Counting, frame by frame: crossings of lines, and visits to zones."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np

from passerby.analytics.crossing import PAST, Decision, Doubt, Passage, way_out
from passerby.analytics.history import History
from passerby.analytics.intervals import Intervals
from passerby.analytics.outages import cause_of
from passerby.analytics.records import Record, Sighting, to_record
from passerby.analytics.ruler import Ruler
from passerby.analytics.summary import WAYS, Summary, summarise
from passerby.analytics.tally import Tally
from passerby.analytics.trip import Stop, Trip
from passerby.analytics.zones import Zones
from passerby.geometry.polygons import depth
from passerby.geometry.polylines import Points, Polyline
from passerby.people import MIN_WALKING_SPEED, People
from passerby.scene.floor import Floor

HIDDEN = 3.0  # seconds out of sight after which someone is gone: their visits end and their crossings settle
FORGOTTEN = 60.0  # seconds out of sight after which an id would be a stranger; keeps memory flat
_STEP = 0.999  # seconds over which a speed is taken; over less, the jitter of boxes would add to it
_MAX_SPEED = 10.0  # metres a second; anyone faster is an id that has passed to someone else
_SWEEP = 0.5  # seconds between looks for those who are gone
_INSTANT = 1e-6  # the weight of a frame whose length is not known


@dataclass(frozen=True, slots=True)
class Event:
    """Someone crossed a line, or entered or left a zone.

    Attributes:
        name: The line's or zone's.
        id: The person's.
        time: When it happened, as is `clock`. That may be some way before the frame that made it certain.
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


@dataclass(frozen=True, slots=True)
class NearMiss:
    """Someone "appeared", "vanished" or "turned" at a line and was not counted. Perhaps they did cross."""

    doubt: Doubt
    name: str
    id: int
    time: float
    clock: datetime | None


class _Walker:
    """One id. A shape is not looked at again until they have walked as far as it was from them."""

    __slots__ = (
        "at",
        "due",
        "dues",
        "gone",
        "id",
        "ignored",
        "known",
        "last",
        "passages",
        "place",
        "seen",
        "timed",
        "trip",
        "walked",
    )

    def __init__(self, sighting: Sighting, at: complex, time: float, shapes: int) -> None:
        self.id, self.last, self.at, self.seen = sighting.id, sighting, at, time
        self.known = self.ignored = False
        self.gone = -math.inf  # the sighting after which they were last given up
        self.walked = self.due = 0.0
        self.dues = [0.0] * (shapes + 1)  # the last is for all the ignored areas
        self.passages: list[Passage] = []  # one for each line, from their first step in view
        self.place: complex | None = None  # in metres, as of `timed`
        self.timed, self.trip = -math.inf, Trip()


class _Area:
    """A zone, and who is in it since when. Those `waiting` have not yet stayed for its least dwell."""

    def __init__(self, name: str, points: Points, min_dwell: float) -> None:
        self.name, self.min_dwell = name, min_dwell
        self.polygon, self.outline = np.array(points, np.float32), Polyline([*points, points[0]])
        self.visitors: dict[_Walker, float] = {}
        self.waiting: list[_Walker] = []


class Counter:
    """Counts people as their frames arrive, in memory that does not grow with them.

    Args:
        zones: What to count.
        every: Also count per interval: seconds, "15min", "1h", "month" and so on, or "auto" for 100 at most.
        totals: An earlier `totals()`, to carry on from. Names that are gone are passed over.
        floor: For tracks that do not carry their own. The measure of `zones` corrects either.

    Attributes:
        zones: The shapes, fitted to the picture once a frame has told its size.
        size: That size.
        ruler: Gives metres for those shapes' pixels, if the floor is known.
        events: What the latest `update` or `finish` returned.
        near_misses: What that call decided not to count.
    """

    def __init__(
        self,
        zones: Zones,
        every: str | float | None = None,
        totals: Mapping[str, Any] | None = None,
        floor: Floor | None = None,
    ) -> None:
        self._drawn, self._default_floor = zones, floor
        self._floor: Floor | None = None  # the tracks' own
        self._placed = False  # whether they have had positions
        self.size: tuple[int, int] | None = None
        self._place(zones)
        self._every, self._intervals = every, Intervals(every)
        lines, visits = ((totals or {}).get(kind, {}) for kind in ("lines", "zones"))
        self._crossings = {
            name: {way: int(lines.get(name, {}).get(way, 0)) for way in WAYS} for name in zones.lines
        }
        self._visits = {name: int(visits.get(name, {}).get("visits", 0)) for name in zones.zones}
        self._walkers: dict[int, _Walker] = {}
        self.events: list[Event] = []
        self.near_misses: list[NearMiss] = []
        self._latest = Record(0, 0.0, [])
        self._running = False
        self._frame_length = 0.0
        self._previous = self._resumed = 0.0  # the frame before the latest, and the first since the last gap
        self._next_sweep = -math.inf

    def update(self, people: People | Record) -> list[Event]:
        """Takes the next frame, also if nobody is in it, and returns what became certain with it.

        A frame that is earlier than the last one starts a new run, whose ids are other people.
        """
        record = to_record(people) if isinstance(people, People) else people
        time, latest = record.time, self._latest
        self.events, self.near_misses = [], []
        if time < latest.time or record.frame < latest.frame:
            self._end_run()
        if record.size and record.size != self.size:
            self._end_run()
            self.size, self._floor = record.size, record.floor
            self._place(self._drawn.fitted(record.size))
        elif record.size and record.floor is not self._floor:
            self._floor = record.floor
            self._find_ruler()
        if self._running:
            self._frame_length = 0.0 if record.blind else max(time - latest.time - record.gap, 0.0)
            if time >= self._next_sweep or record.gap:
                self._sweep(record)
        elif not self._intervals.all:
            self._intervals.begin(record.clock, time - record.gap)
        if record.gap or not self._running:
            self._resumed = time
        cause = cause_of(record.blind, record.gap)
        tally = self._intervals.advance(record.clock, self._frame_length, record.gap, cause)
        self._latest, self._previous, self._running = record, latest.time, True
        if record.blind:
            return self.events

        walkers, in_view, shift = self._walkers, 0, complex(*record.shift)
        for sighting in record.people:
            x, y = sighting.feet
            at = x + y * 1j - shift
            try:
                walker = walkers[sighting.id]
            except KeyError:
                walker = _Walker(sighting, at, time, len(self._lines) + len(self._areas))
                walkers[sighting.id] = walker
            walker.walked = walked = walker.walked + abs(at - walker.at)
            walker.last = sighting
            if walked >= walker.due:
                self._judge(walker, at)
            walker.at = at
            if not walker.ignored:
                walker.seen = time
                in_view += 1
                if time - walker.timed >= _STEP:
                    self._time_step(walker, tally)

        weight = self._frame_length or _INSTANT
        tally.weight += weight
        tally.view.see(in_view, weight)
        for area in self._areas:
            if area.visitors:
                tally.zones[area.name].see([each.seen for each in area.visitors].count(time), weight)
                if area.waiting:
                    for walker in area.waiting.copy():
                        self._admit(area, walker, walker.seen)
        return self.events

    def finish(self) -> list[Event]:
        """Ends the run, and with it every visit and open crossing. Another run may follow."""
        self.events, self.near_misses = [], []
        self._end_run()
        return self.events

    @property
    def occupancy(self) -> dict[str, int]:
        """How many are in each zone now, with those who are hidden for a moment."""
        return {area.name: len(area.visitors) for area in self._areas}

    def in_view(self) -> dict[Hashable, complex]:
        """Who counted in the last frame: their feet on the scene as x + iy, under keys that no runs share."""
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
        return summarise(self.history().per(self._every), self.totals())

    def history(self) -> History:
        """The intervals so far. With "auto" they may be shorter than those of the summary."""
        kept, zones = self._intervals, self.zones
        return History(
            lines=list(zones.lines),
            zones=list(zones.zones),
            intervals=list(kept.all),
            every=kept.every,
            by_clock=kept.by_clock,
            first=kept.first,
            last=kept.last,
            outages=kept.outages.longest(),
            areas=self.ruler.areas(zones) if self.ruler else {} if self._placed else None,
        )

    def take_tally(self) -> Tally:
        """The latest interval's tally, which begins anew: for a caller that keeps the counts itself."""
        interval = self._intervals.all[-1]
        taken, interval.tally = interval.tally, Tally()
        return taken

    def _place(self, zones: Zones) -> None:
        self.zones = zones
        self._lines = [(name, Polyline(points)) for name, points in zones.lines.items()]
        self._areas = [_Area(name, at, zones.min_dwell.get(name, 0.0)) for name, at in zones.zones.items()]
        self._ignored = [np.array(points, np.float32) for points in zones.ignore.values()]
        self._find_ruler()

    def _find_ruler(self) -> None:
        floor = self._drawn.floor(self._floor or self._default_floor)
        self.ruler = Ruler(floor, self.size or self.zones.size) if floor else None

    def _time_step(self, walker: _Walker, tally: Tally) -> None:
        """Notes how fast they have come since they were last timed, if that was in sight and at a walk."""
        before, since, walker.timed = walker.place, walker.timed, walker.seen
        if self.ruler:
            walker.place = self.ruler.place(walker.at)
        elif position := walker.last.position:
            walker.place, self._placed = complex(*position), True
        else:
            walker.place = None
        if before is None or walker.place is None or since < max(self._resumed, walker.seen - HIDDEN):
            return
        if MIN_WALKING_SPEED < (speed := abs(walker.place - before) / (walker.seen - since)) < _MAX_SPEED:
            tally.view.walk(speed)
            for area in self._areas:
                if walker in area.visitors:
                    tally.zones[area.name].walk(speed)

    def _judge(self, walker: _Walker, at: complex) -> None:
        walked, dues, time = walker.walked, walker.dues, self._latest.time
        before = at if walker.ignored else walker.at
        if walked >= dues[-1]:
            deepest = max([depth(area, at.real, at.imag) for area in self._ignored], default=-math.inf)
            walker.ignored, dues[-1] = deepest > 0, walked + abs(deepest)
        if walker.ignored:
            self._end_passages(walker, at_edge=False)
            walker.passages, walker.due = [], dues[-1]
            return
        if not walker.known:
            walker.known = True
            self._intervals.tally.view.visits += 1
        # What happened in a gap is given the time of the frame that shows it: missing time holds no counts.
        since = walker.seen if walker.seen >= self._resumed else time
        if self._lines and not walker.passages:
            self._begin_passages(walker, at)
            before = at
        lines = len(self._lines)
        for number in range(len(dues) - 1):
            if walked < dues[number]:
                continue
            if number < lines:
                passage = walker.passages[number]
                if decision := passage.step(before, at, walker.last.height, since, time):
                    self._note(number, walker, decision)
                dues[number] = walked + passage.leeway
            else:
                dues[number] = walked + self._judge_zone(
                    self._areas[number - lines], walker, before, at, since
                )
        walker.due = min(dues)

    def _begin_passages(self, walker: _Walker, at: complex) -> None:
        height, time = walker.last.height, self._latest.time
        walker.passages = [Passage(line, at, height, time) for _, line in self._lines]
        walker.dues[: len(self._lines)] = [0.0] * len(self._lines)
        if time > self._resumed:
            for number, outside in self._lines_at_edge(walker.last, at):
                passage = walker.passages[number]
                passage.step(outside, outside, height, time, time)
                if (decision := passage.step(outside, at, height, time, time)) and decision.side:
                    self._note(number, walker, decision)

    def _end_passages(self, walker: _Walker, *, at_edge: bool) -> None:
        """Settles crossings as of their last sighting. With `at_edge`, the video went on without them."""
        at, height, time = walker.at, walker.last.height, walker.seen
        exits = dict(self._lines_at_edge(walker.last, at)) if at_edge else {}
        for number, passage in enumerate(walker.passages):
            if number in exits:
                decision = passage.step(at, exits[number], height, time, time)
            else:
                decision = passage.end(at, height, time)
            if decision:
                self._note(number, walker, decision)
        if exits:
            walker.passages, walker.due = [], 0.0

    def _lines_at_edge(self, sighting: Sighting, at: complex) -> list[tuple[int, complex]]:
        """The lines between someone at the picture's edge and the outside, each with a place out there."""
        size = self.size or self.zones.size
        if not (size and (steps := way_out(complex(*sighting.feet), sighting.height, size))):
            return []
        inside, outside = at + steps[0], at + steps[1]
        return [(n, outside) for n, (_, line) in enumerate(self._lines) if line.crossings(inside, outside)]

    def _note(self, number: int, walker: _Walker, decision: Decision) -> None:
        name, (time, clock, tally) = self._lines[number][0], self._when(decision.time)
        if decision.doubt:
            self.near_misses.append(NearMiss(decision.doubt, name, walker.id, time, clock))
            return
        way: Literal["in", "out"] = "in" if decision.side > 0 else "out"
        self._crossings[name][way] += 1
        tally.crossings[name, way] += 1
        walker.trip.note(Stop(time, f"lines.{name}"))
        self.events.append(Event("cross", name, walker.id, time, clock, way))

    def _judge_zone(self, area: _Area, walker: _Walker, before: complex, at: complex, since: float) -> float:
        """Returns how far they can walk before this zone matters again."""
        within = depth(area.polygon, at.real, at.imag)
        time = left = self._latest.time
        if walker not in area.visitors:
            entered = time
            if within <= 0:
                watched = since == self._previous or time - since <= HIDDEN
                over = area.outline.crossings(before, at) if watched and abs(at - before) > -within else []
                if len(over) < 2:
                    return -within
                entered, left = (since + share * (time - since) for share, _ in (over[0], over[-1]))
            area.visitors[walker] = entered
            area.waiting.append(walker)
            self._admit(area, walker, entered)
        if (margin := PAST * walker.last.height + within) > 0:
            return margin
        self._leave(area, walker, left)
        return -within

    def _admit(self, area: _Area, walker: _Walker, until: float) -> None:
        """Counts the visit of someone who is waiting, if by `until` it has lasted long enough."""
        if until - area.visitors[walker] >= area.min_dwell - _INSTANT:
            area.waiting.remove(walker)
            time, clock, tally = self._when(area.visitors[walker])
            self._visits[area.name] += 1
            tally.zones[area.name].visits += 1
            walker.trip.note(Stop(time, f"zones.{area.name}"))
            self.events.append(Event("enter", area.name, walker.id, time, clock))

    def _leave(self, area: _Area, walker: _Walker, until: float) -> None:
        if walker in area.waiting:
            self._admit(area, walker, until)
        dwell = until - area.visitors.pop(walker)
        if walker in area.waiting:
            area.waiting.remove(walker)
            return
        time, clock, tally = self._when(until)
        tally.zones[area.name].end_visit(dwell)
        self.events.append(Event("leave", area.name, walker.id, time, clock, dwell=round(dwell, 3)))

    def _when(self, time: float) -> tuple[float, datetime | None, Tally]:
        """A time of this run, with its clock and its interval's tally."""
        ago, clock = self._latest.time - time, self._latest.clock
        if clock and ago:
            clock = datetime.fromtimestamp(clock.timestamp() - ago, clock.tzinfo)
        return round(time, 6), clock, self._intervals.tally_before(ago)

    def _sweep(self, record: Record) -> None:
        """Gives up those who are gone. However slow the frames, nobody in the last one is."""
        self._next_sweep = record.time + _SWEEP
        now = self._latest.time + record.gap
        hidden, forgotten = now - HIDDEN, now - FORGOTTEN
        for walker in list(self._walkers.values()):
            if walker.seen < hidden and walker.gone != walker.seen:
                self._give_up(walker)
            if walker.seen < forgotten:
                del self._walkers[walker.id]

    def _give_up(self, walker: _Walker) -> None:
        walker.gone = walker.seen
        self._end_passages(walker, at_edge=self._resumed <= walker.seen < self._latest.time)
        for number, area in enumerate(self._areas, len(self._lines)):
            if walker in area.visitors:
                self._leave(area, walker, walker.seen)
                walker.due = walker.dues[number] = 0.0
        if stops := walker.trip.end():
            flows, ends = self._when(stops[1].time)[2].flows, (stops[0].place, stops[1].place)
            flows[ends] = flows.get(ends, 0) + 1

    def _end_run(self) -> None:
        for walker in self._walkers.values():
            if walker.gone != walker.seen:
                self._give_up(walker)
        self._walkers.clear()
        self._running, self._next_sweep = False, -math.inf
