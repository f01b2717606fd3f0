"""The crossing rule, for one person and one line. Points are x + iy, and sides 1 (right) or -1 (left).

Someone is on a side once well past the line, or if past it when first or last seen. All that they do in
between counts as its net, so swaying on the line, or turning round in the doorway, is nothing.
"""

from typing import Literal, NamedTuple

from passerby.geometry.polylines import Polyline

PAST = 0.1  # person-heights; more than feet jitter
WELL_PAST = 0.3  # about a step; more than someone sways who stands and talks
AT_THE_EDGE = 0.5  # whoever appears or vanishes this near the picture's edge came or went over it
_SHRINKING = 0.9  # a box may get this much shorter while its owner takes a step

Doubt = Literal["appeared", "vanished", "turned"]


class Decision(NamedTuple):
    """A crossing to `side`. With a `doubt` instead, what happened at the line without being counted."""

    time: float
    side: int = 0
    doubt: Doubt | None = None


class Passage:
    """Where one person stands with one line.

    Attributes:
        leeway: How far they can walk before `step` must be called again.
    """

    __slots__ = ("_calm", "_crossed", "_doubt", "_leaning", "_leant", "_line", "_net", "_side", "leeway")

    def __init__(self, line: Polyline, at: complex, height: float, time: float) -> None:
        self._line = line
        self._side = 0  # until they have been past the line
        self._net = 0  # crossings to the right, less those to the left, since they were on that side
        self._crossed = self._leant = time  # when they last crossed
        self._leaning = False  # whether they were last past it on the other side, having crossed at `_leant`
        self._doubt = Decision(time, doubt="appeared") if line.distance(at) < WELL_PAST * height else None
        self._calm = False  # whether they are on their side with nothing open
        self.leeway = 0.0

    def step(self, before: complex, at: complex, height: float, since: float, time: float) -> Decision | None:
        """They walked straight from `before` to `at`, between the times `since` and `time`."""
        offset = self._line.offset(at)
        side, beyond = 1 if offset > 0 else -1, abs(offset)
        if abs(at - before) >= beyond:
            for share, way in self._line.crossings(before, at):
                self._cross(way, since + share * (time - since))
        if self._calm and side == self._side and not self._doubt:
            self.leeway = beyond
            return None
        decision = None
        if beyond > PAST * height:
            self._leaning = side == -self._side and side * self._net > 0
            self._leant = self._crossed
            if beyond > WELL_PAST * height:
                decision = self._decision()
                self._side, self._net = side, 0
            elif not self._side:
                self._side, self._net = side, 0
        self._calm = side == self._side and not (self._net or self._leaning)
        if self._calm:
            self.leeway = beyond
        else:  # to the line, or to the next of the two marks
            mark = WELL_PAST if self._leaning and side != self._side else PAST
            self.leeway = min(beyond, _SHRINKING * mark * height - beyond)
        return decision

    def end(self, at: complex, height: float, time: float) -> Decision | None:
        """They were last seen `at`. If they come back after all, `step` carries on from there."""
        if not self._leaning and self._line.distance(at) < WELL_PAST * height:
            self._doubt = Decision(time, doubt="vanished")
        if (decision := self._decision()) and decision.side:
            self._side, self._net = decision.side, self._net - decision.side
        return decision

    def _cross(self, way: int, time: float) -> None:
        if self._calm:  # they came from the open; off the end of a bent line its sides swap unnoticed
            self._side, self._calm = -way, False
        self._net += way
        self._crossed = time
        self._doubt = self._doubt or Decision(time, doubt="turned")

    def _decision(self) -> Decision | None:
        decision = Decision(self._leant, -self._side) if self._leaning else self._doubt
        self._leaning, self._doubt = False, None
        return decision


def way_out(feet: complex, height: float, size: tuple[int, int]) -> tuple[complex, complex] | None:
    """For someone at the picture's edge, the steps to the two ends of the strip in which no one is seen.

    A line through that strip has no side out there on which to see anyone. Whoever vanishes at the edge is
    therefore taken to have walked straight out, and whoever appears there to have walked straight in.
    """
    x, y = feet.real, feet.imag
    edges = ((x, -1 + 0j), (size[0] - x, 1 + 0j), (y, -1j), (size[1] - y, 1j))
    room, outwards = min(edges, key=lambda edge: edge[0])
    if room > AT_THE_EDGE * height:
        return None
    return (room - WELL_PAST * height) * outwards, (max(room, 0) + height) * outwards
