"""Scripted walks, for testing what is counted."""

import numpy as np
from walkers import people_at

from passerby import Counter, Zones

HEIGHT = 100  # so the margin is 10 pixels
DOOR = [(200, 300), (200, 100)]  # drawn upwards, so "in" is to the right
ROOM = [(300, 100), (400, 100), (400, 300), (300, 300)]
SHAPES = Zones(lines={"door": DOOR}, zones={"room": ROOM})
# Twelve shapes, close together and one inside another.
CROWDED = Zones(
    lines={f"aisle {n}": [(100 + 25 * n, 300), (100 + 25 * n, 100)] for n in range(6)},
    zones={"收银台": [(290, 90), (560, 90), (560, 310), (290, 310)]}
    | {
        f"till {n}": [(x, 100), (x + 40, 100), (x + 40, 160), (x, 160)]
        for n, x in enumerate(range(300, 550, 50))
    },
)
SHAPES_TOML = f"""
[lines.door]
points = {[list(point) for point in DOOR]}

[zones.room]
points = {[list(point) for point in ROOM]}
"""


def standing(frame, feet=(), **options):
    return people_at(frame, [(x, y - HEIGHT / 2) for x, y in feet], height=HEIGHT, **options)


def walk(*steps, first=0, **options):
    """One person's frames, 10 a second. A step is (x, y), an x at y = 200, or None when they are hidden."""
    places = [[] if step is None else [step if isinstance(step, tuple) else (step, 200)] for step in steps]
    return [standing(frame, feet, **options) for frame, feet in enumerate(places, first)]


def stroll(start, end, frames, **options):
    return walk(*np.linspace(start, end, frames).tolist(), **options)


def run(frames, zones=SHAPES, **options):
    """The events and the summary."""
    counter = Counter(zones, **options)
    events = [event for people in frames for event in counter.update(people)]
    return events + counter.finish(), counter.summary()
