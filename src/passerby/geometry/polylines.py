"""The geometry of one step against one line. Points are complex numbers, x + iy, with y pointing down."""

import math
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

    def crossings(self, before: complex, after: complex) -> list[tuple[float, int]]:
        """In order, how far along the straight step it crosses, from 0 to 1, and to which side (1 right)."""
        found = []
        for start, turn, length in self._edges:
            a, b = (before - start) * turn, (after - start) * turn
            if (a.imag > 0) != (b.imag > 0):
                share = a.imag / (a.imag - b.imag)
                if 0 <= a.real + (b.real - a.real) * share < length:
                    found.append((share, 1 if b.imag > 0 else -1))
        found.sort()
        return found

    def distance(self, point: complex) -> float:
        return self._nearest(point)[0]

    def offset(self, point: complex) -> float:
        """How far to the right of the line the point is. Beyond either end, of the line's extension."""
        edges = self._edges
        distance, number = self._nearest(point) if len(edges) > 1 else (0.0, 0)
        start, turn, length = edges[number]
        at = (point - start) * turn
        neighbour = number + (at.real > length) - (at.real < 0)
        if neighbour == number or not 0 <= neighbour < len(edges):
            return at.imag
        start, turn, _ = edges[neighbour]  # round a sharp corner, either edge alone may give the wrong side
        return math.copysign(distance, at.imag + ((point - start) * turn).imag)

    def _nearest(self, point: complex) -> tuple[float, int]:
        """The distance to the nearest edge, and its number."""
        nearest = (math.inf, 0)
        for number, (start, turn, length) in enumerate(self._edges):
            at = (point - start) * turn
            distance = abs(at) if at.real < 0 else abs(at - length) if at.real > length else abs(at.imag)
            if distance < nearest[0]:
                nearest = (distance, number)
        return nearest
