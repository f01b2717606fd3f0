"""What to show someone who checks the counts by eye: fair samples of what was and was not counted."""

import random
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from passerby.analytics import Counter, Event
from passerby.analytics.counter import HIDDEN, NearMiss
from passerby.analytics.records import Record, Sighting

Case = Event | NearMiss

MOMENTS = (-1.2, -0.6, 0.0, 0.6, 1.2)  # seconds from a crossing: about a person-height of walking each way
_RECENT = 50  # near misses among which the other half of a broken track is looked for


@dataclass
class Sample:
    """Up to `limit` of the `total` cases that were added, each as likely as any other."""

    limit: int
    total: int = 0
    cases: list[Case] = field(default_factory=list)

    def add(self, case: Case, chance: random.Random) -> None:
        self.total += 1
        if len(self.cases) < self.limit:
            self.cases.append(case)
        elif (place := chance.randrange(self.total)) < self.limit:
            self.cases[place] = case


class Cases:
    """Samples up to `limit` counted crossings, and half as many doubtful ones."""

    def __init__(self, limit: int) -> None:
        self.counted, self.doubtful = Sample(limit), Sample((limit + 1) // 2)
        self._chance = random.Random(0)
        self._halves: deque[NearMiss] = deque(maxlen=_RECENT)

    def take(self, counter: Counter) -> None:
        for event in counter.events:
            if event.kind == "cross":
                self.counted.add(event, self._chance)
        for miss in counter.near_misses:
            if other := next((each for each in self._halves if _one_break(each, miss)), None):
                self._halves.remove(other)
            else:
                self._halves.append(miss)
                self.doubtful.add(miss, self._chance)

    def chosen(self) -> list[Case]:
        """Shuffled and evenly mixed, so that whoever stops early has still judged a fair sample of both."""
        placed = [
            (rank / len(cases), case)
            for cases in (self.counted.cases, self.doubtful.cases)
            for rank, case in enumerate(random.Random(0).sample(cases, len(cases)))
        ]
        return [case for _, case in sorted(placed, key=lambda each: each[0])]


def _one_break(a: NearMiss, b: NearMiss) -> bool:
    """A track that breaks at a line vanishes and appears, but at most one crossing was missed."""
    return (
        a.name == b.name and {a.doubt, b.doubt} == {"vanished", "appeared"} and abs(a.time - b.time) <= HIDDEN
    )


@dataclass
class Strip:
    """A case, with the tracks `around` it."""

    case: Case
    around: list[Record] = field(default_factory=list)

    @property
    def frames(self) -> list[Record]:
        """One for each of the `MOMENTS`, or the nearest that there is."""
        seen = [each for each in self.around if not each.blind] or self.around
        return [min(seen, key=lambda each: abs(each.time - self.case.time - lag)) for lag in MOMENTS]

    @property
    def times(self) -> list[float]:
        return [each.time for each in self.frames]

    def person_in(self, record: Record) -> Sighting | None:
        return next((each for each in record.people if each.id == self.case.id), None)


def strips_for(cases: Sequence[Case], records: Iterable[Record], margin: float) -> list[Strip]:
    """Each case's frames, with `margin` seconds more on either side.

    For someone who crossed while hidden, they reach on to the next sighting, which tells where to look.
    """
    strips = [Strip(case) for case in cases]
    reach = MOMENTS[-1] + margin
    coming = deque(sorted(strips, key=lambda strip: strip.case.time))
    open_: list[Strip] = []
    for record in records:
        if not (coming or open_):
            break
        while coming and coming[0].case.time - reach <= record.time:
            open_.append(coming.popleft())
        if not open_:
            continue
        for strip in open_:
            late = record.time > strip.case.time + reach
            if not late or not strip.around or strip.person_in(record):
                strip.around.append(record)
        open_ = [
            strip
            for strip in open_
            if record.time <= strip.case.time + reach or not any(map(strip.person_in, strip.around))
        ]
    return strips
