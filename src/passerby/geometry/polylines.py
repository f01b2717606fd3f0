"""The geometry of one step against one line. Points are complex numbers, x + iy, with y pointing down."""

from collections.abc import Sequence
from itertools import pairwise

Points = Sequence[tuple[float, float]]

# Lines are moved by this much, so that feet on whole pixels never land exactly on an edge or a corner.
_NUDGE = -1.414213e-5 - 0.314159e-5j


class Polyline:
    """A line through `points`, which may bend."""

    def __init__(self, points: Points) -> None:
        corners = [complex(*point) + _NUDGE for point in points]
        # (point - start) * turn lays an edge along the real axis from 0 to length, its right side positive.
        self._edges = [
            (start, abs(end - start) / (end - start), abs(end - start)) for start, end in pairwise(corners)
        ]

    def crossings(self, before: complex, after: complex) -> int:
        """How often the straight step crosses to the right-hand side, less how often to the left."""
        net = 0
        for start, turn, length in self._edges:
            a, b = (before - start) * turn, (after - start) * turn
            if (a.imag > 0) != (b.imag > 0):
                along = b.real + (a.real - b.real) * b.imag / (b.imag - a.imag)
                if 0 <= along < length:
                    net += 1 if b.imag > 0 else -1
        return net

    def distance(self, point: complex) -> float:
        nearest = float("inf")
        for start, turn, length in self._edges:
            at = (point - start) * turn
            distance = abs(at) if at.real < 0 else abs(at - length) if at.real > length else abs(at.imag)
            if distance < nearest:
                nearest = distance
        return nearest

    def past(self, point: complex, side: int) -> float:
        """How far past the line someone is who crossed it to `side` (1 right, -1 left).

        Beyond either end it is measured from the line's extension, and is negative if they came back round.
        """
        distance = self.distance(point)
        for (start, turn, length), share in ((self._edges[0], 0), (self._edges[-1], 1)):
            at = (point - start) * turn
            if abs(at - share * length) <= distance:
                return at.imag * side
        return distance
