"""A sample of the ways that people walked, which shows where a counting line belongs."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from passerby.geometry.boxes import HEIGHT, Array
from passerby.scene.evidence import MAX_WALK_POINTS, MAX_WALKS, Walk, Walks
from passerby.scene.geometry import Geometry

if TYPE_CHECKING:
    from passerby.learning.footage import Shot
    from passerby.learning.self_training import Sightings

STRIDE = 0.4  # person-heights between points; over less, jitter hides the direction
MIN_STRIDES = 2


def by_person(found: "dict[Shot, Sightings]") -> list[Array]:
    """For each track, a row for each sighting: the time, and then the oriented box."""
    tracks = defaultdict(list)
    for shot, sightings in found.items():
        for identity, box in zip(sightings.ids.tolist(), sightings.boxes.tolist(), strict=True):
            tracks[identity].append([shot.time, *box])
    return [np.array(rows) for rows in tracks.values()]


def sample_walks(tracks: list[Array], geometry: Geometry) -> Walks:
    """Those of the tracks that get somewhere, taken evenly from all over the footage."""
    walks = [walk for track in tracks for walk in _walks(track[:, 1:], geometry)]
    chosen = np.linspace(0, len(walks) - 1, min(len(walks), MAX_WALKS))
    return tuple(walks[round(index)] for index in chosen)


def _walks(boxes: Array, geometry: Geometry) -> list[Walk]:
    """A long track is cut into several, since fewer points would cut its corners."""
    feet, stride = geometry.feet_of(boxes), STRIDE * np.median(boxes[:, HEIGHT])
    points = [feet[0]]
    for point in feet:
        if np.hypot(*(point - points[-1])) >= stride:
            points.append(point)
    return [
        tuple((round(x), round(y)) for x, y in piece)
        for piece in np.array_split(points, math.ceil(len(points) / MAX_WALK_POINTS))
        if np.ptp(piece, axis=0).max() >= MIN_STRIDES * stride
    ]
