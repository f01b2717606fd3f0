"""The geometry of one step against one shape. Points are complex numbers, x + iy, with y pointing down."""

from collections.abc import Sequence
from itertools import pairwise

Points = Sequence[tuple[float, float]]

# Shapes are moved by this much, so that feet on whole pixels never land exactly on an edge or a corner.
_NUDGE = -1.414213e-5 - 0.314159e-5j


class Outline:
    """A line through `points`, or if `closed` the edge of a polygon."""

    def __init__(self, points: Points, *, closed: bool) -> None:
        corners = [complex(*point) + _NUDGE for point in points]
        if closed:
            corners.append(corners[0])
        # (point - start) * turn lays an edge along the real axis from 0 to length, its right side positive.
        self._edges = [
            (start, abs(end - start) / (end - start), abs(end - start)) for start, end in pairwise(corners)
        ]
        rising = [sorted(edge, key=lambda end: end.imag) for edge in pairwise(corners)]
        self._slopes = [
            (a.imag, b.imag, a.real, (b - a).real / (b - a).imag) for a, b in rising if a.imag < b.imag
        ]

    def crossings(self, before: complex, after: complex) -> int:
        """How often the straight step crosses to the right-hand side, less how often to the left."""
        net = 0
        for start, turn, length in self._edges:
            a, b = (before - start) * turn, (after - start) * turn
            if (a.imag > 0) != (b.imag > 0) and 0 <= b.real + (a.real - b.real) * b.imag / (
                b.imag - a.imag
            ) < length:
                net += 1 if b.imag > 0 else -1
        return net

    def contains(self, point: complex) -> bool:
        """By the even-odd rule, like `polygons.inside`, which takes ten times as long over one point."""
        x, y, inside = point.real, point.imag, False
        for low, high, x_at_low, slope in self._slopes:
            if low <= y < high and x < x_at_low + (y - low) * slope:
                inside = not inside
        return inside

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
