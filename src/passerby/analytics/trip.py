"""Where one person came from and went to."""

from dataclasses import dataclass
from typing import NamedTuple


class Stop(NamedTuple):
    """A line that was crossed or a zone that was entered, as "lines.NAME" or "zones.NAME"."""

    time: float
    place: str


@dataclass(slots=True)
class Trip:
    """Only the ends are kept. Stops come out of order, since a crossing takes a while to become certain."""

    first: Stop | None = None
    last: Stop | None = None

    def note(self, stop: Stop) -> None:
        self.first, self.last = min(self.first or stop, stop), max(self.last or stop, stop)

    def end(self) -> tuple[Stop, Stop] | None:
        """Its ends, if it has two. Should the person come back into sight, the next trip starts here."""
        first, last, self.first = self.first, self.last, self.last
        return (first, last) if first and last and first != last else None
