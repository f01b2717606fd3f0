"""What is added up over a stretch of time."""

from collections import Counter, defaultdict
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
    """The counts of one interval, or of all."""

    seconds: float = 0.0  # of video
    missing: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # seconds, by cause
    weight: float = 0.0  # the seconds that the frames stand for; means are taken over these
    view: Presence = field(default_factory=Presence)
    crossings: Counter[tuple[str, str]] = field(default_factory=Counter)  # by line and direction
    zones: dict[str, Presence] = field(default_factory=lambda: defaultdict(Presence))

    @property
    def seen(self) -> bool:
        """Whether there was any video."""
        return self.seconds >= 1e-3 or self.weight > 0

    def add(self, other: "Tally") -> None:
        self.seconds += other.seconds
        for cause, seconds in other.missing.items():
            self.missing[cause] += seconds
        self.weight += other.weight
        self.view.add(other.view)
        self.crossings.update(other.crossings)
        for name, presence in other.zones.items():
            self.zones[name].add(presence)
