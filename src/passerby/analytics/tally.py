"""What is added up over a stretch of time."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass(slots=True)
class Presence:
    """Who was in a zone, or in the whole view. A visit counts as it starts, and its dwell as it ends."""

    visits: int = 0
    peak: int = 0
    person_seconds: float = 0.0
    ended: int = 0
    dwell_sum: float = 0.0
    dwell_max: float = 0.0

    def see(self, people: int, seconds: float) -> None:
        self.person_seconds += people * seconds
        if people > self.peak:
            self.peak = people

    def end_visit(self, dwell: float) -> None:
        self.ended += 1
        self.dwell_sum += dwell
        self.dwell_max = max(self.dwell_max, dwell)

    def add(self, other: "Presence") -> None:
        self.visits += other.visits
        self.peak = max(self.peak, other.peak)
        self.person_seconds += other.person_seconds
        self.ended += other.ended
        self.dwell_sum += other.dwell_sum
        self.dwell_max = max(self.dwell_max, other.dwell_max)


@dataclass(slots=True)
class Tally:
    """Attributes:
    seconds: How much video there was.
    missing: How much was lost in gaps.
    weight: The seconds that the frames in this stretch stand for; means are taken over these.
    crossings: By line and direction.
    """

    seconds: float = 0.0
    missing: float = 0.0
    weight: float = 0.0
    view: Presence = field(default_factory=Presence)
    crossings: dict[tuple[str, str], int] = field(default_factory=lambda: defaultdict(int))
    zones: dict[str, Presence] = field(default_factory=lambda: defaultdict(Presence))

    def add(self, other: "Tally") -> None:
        self.seconds += other.seconds
        self.missing += other.missing
        self.weight += other.weight
        self.view.add(other.view)
        for key, number in other.crossings.items():
            self.crossings[key] += number
        for name, presence in other.zones.items():
            self.zones[name].add(presence)
