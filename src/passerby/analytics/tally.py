"""What is added up over a stretch of time."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

SPEED_BIN = 0.05  # metres a second


@dataclass(slots=True)
class Presence:
    """Who was in a zone, or in the whole view. A visit counts as it starts, and its dwell as it ends."""

    visits: int = 0
    peak: int = 0
    person_seconds: float = 0.0
    ended: int = 0
    dwell_sum: float = 0.0
    dwell_max: float = 0.0
    dwells: dict[float, int] = field(default_factory=dict)  # how often each, to three digits, occurred
    speeds: dict[int, int] = field(default_factory=dict)  # the steps walked at each multiple of SPEED_BIN

    def see(self, people: int, seconds: float) -> None:
        self.person_seconds += people * seconds
        if people > self.peak:
            self.peak = people

    def end_visit(self, dwell: float) -> None:
        self.ended += 1
        self.dwell_sum += dwell
        self.dwell_max = max(self.dwell_max, dwell)
        rounded = float(f"{dwell:.3g}")  # so that there are only so many values
        self.dwells[rounded] = self.dwells.get(rounded, 0) + 1

    def walk(self, speed: float) -> None:
        nearest = round(speed / SPEED_BIN)
        self.speeds[nearest] = self.speeds.get(nearest, 0) + 1

    def speed_quantile(self, share: float) -> float | None:
        """The speed that this share of the walking did not exceed, with each bin taken as evenly filled."""
        left = share * sum(self.speeds.values())
        for multiple, steps in sorted(self.speeds.items()):
            if left <= steps:
                return round((multiple - 0.5 + left / steps) * SPEED_BIN, 2)
            left -= steps
        return None

    def dwell_quantile(self, share: float) -> float | None:
        """The length that this share of the visits did not exceed. A half gives the median."""
        if not (values := sorted(self.dwells)):
            return None
        ranks = list(accumulate(self.dwells[value] for value in values))
        rank, beyond = divmod(share * (ranks[-1] - 1), 1)
        low, high = (values[bisect_right(ranks, each)] for each in (rank, rank + bool(beyond)))
        return round(low + beyond * (high - low), 2)

    def add(self, other: "Presence") -> None:
        self.visits += other.visits
        self.peak = max(self.peak, other.peak)
        self.person_seconds += other.person_seconds
        self.ended += other.ended
        self.dwell_sum += other.dwell_sum
        self.dwell_max = max(self.dwell_max, other.dwell_max)
        if self.dwells:
            for dwell, visits in other.dwells.items():
                self.dwells[dwell] = self.dwells.get(dwell, 0) + visits
        else:
            self.dwells.update(other.dwells)
        for multiple, steps in other.speeds.items():
            self.speeds[multiple] = self.speeds.get(multiple, 0) + steps


@dataclass(slots=True)
class Tally:
    """The counts of one interval, or of all."""

    seconds: float = 0.0  # of video
    missing: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # seconds, by cause
    weight: float = 0.0  # the seconds that the frames stand for; means are taken over these
    view: Presence = field(default_factory=Presence)
    crossings: Counter[tuple[str, str]] = field(default_factory=Counter)  # by line and direction
    zones: dict[str, Presence] = field(default_factory=lambda: defaultdict(Presence))
    closed: float = 0.0  # seconds outside the opening hours, which are neither video nor missing
    flows: dict[tuple[str, str], int] = field(default_factory=dict)  # people, by the ends of their `Trip`

    @classmethod
    def of(cls, tallies: Iterable["Tally"]) -> "Tally":
        whole = cls()
        for tally in tallies:
            whole.add(tally)
        return whole

    @property
    def seen(self) -> bool:
        """Whether there was any video."""
        return self.seconds >= 1e-3 or self.weight > 0

    @property
    def unseen(self) -> float:
        """The seconds that are missing, for any cause."""
        return sum(self.missing.values(), 0.0)

    def add(self, other: "Tally") -> None:
        self.seconds += other.seconds
        for cause, seconds in other.missing.items():
            self.missing[cause] += seconds
        self.weight += other.weight
        self.closed += other.closed
        self.view.add(other.view)
        for key, crossings in other.crossings.items():  # quicker than `update`
            self.crossings[key] = self.crossings.get(key, 0) + crossings
        for ends, people in other.flows.items():
            self.flows[ends] = self.flows.get(ends, 0) + people
        for name, presence in other.zones.items():
            self.zones[name].add(presence)
