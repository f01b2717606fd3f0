"""Cameras of known pose, and the tracks that they would make of walkers.

It shares no model with the fit: bodies are clouds of points, and wide lenses are equidistant.
"""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
from scipy.spatial.transform import Rotation
from walkers import people_at

from passerby.learning.fitting import fit_round_radius, looks_down
from passerby.scene.floor import Floor
from passerby.scene.geometry import Geometry

SIZE = 640, 480
RATE, SECONDS = 4, 5
_AROUND = np.exp(2j * np.pi * np.arange(12) / 12)
# Rings of a body 1 tall: their height and radius.
_BODY = np.array([(0, 0.06), (0.5, 0.1), (0.8, 0.13), (0.94, 0.055), (1, 0.01)])


@dataclass(frozen=True)
class KnownCamera:
    """It hangs over the floor's origin and looks along y. Angles are in degrees; `view` is across."""

    height: float
    tilt: float
    view: float = 70
    roll: float = 0
    fisheye: bool = False

    def pixels(self, places, heights=0.0):
        """Of places x + iy. NaN for those behind it."""
        turn = Rotation.from_euler("xz", [90 + self.tilt, self.roll], degrees=True).as_matrix()
        points = np.stack(np.broadcast_arrays(places.real, places.imag, heights - self.height), -1)
        x, y, z = np.moveaxis(points @ turn.T, -1, 0)
        angle, edge = np.arctan2(np.hypot(x, y), z), np.radians(self.view / 2)
        radius = angle / edge if self.fisheye else np.tan(angle) / np.tan(edge)
        offsets = np.where(angle < 1.55, radius, np.nan) * np.exp(1j * np.arctan2(y, x))
        return offsets * SIZE[0] / 2 + complex(*SIZE) / 2

    def boxes(self, places, height, level=0.0):
        level = np.broadcast_to(level, places.shape)
        up = self.pixels(places, level + height) - self.pixels(places, level)
        up = np.exp(1j * np.angle(up))
        rings = places[:, None, None] + height * _BODY[:, 1:] * _AROUND
        body = self.pixels(rings, level[:, None, None] + height * _BODY[:, :1]).reshape(len(places), -1)
        body *= up.conj()[:, None]
        low, high = (pick(body.real, 1) + 1j * pick(body.imag, 1) for pick in (np.min, np.max))
        centres, sides = (low + high) / 2 * up, high - low
        return np.column_stack([centres.real, centres.imag, sides.imag, sides.real, up.real, up.imag])


def walk_past(camera, seed, people=60, *, speed=1.3, headings=np.pi, level=lambda places: 0 * places.real):
    """Tracks with jitter, the scene's geometry, and the true place of each row of the tracks.

    Args:
        headings: How far people's directions stray from the x axis, in radians.
        level: The floor's height at some places.
    """
    rng = np.random.default_rng(seed)
    spots = rng.uniform(-40, 40, (3000, 2)) @ [1, 1j] * rng.random(3000)
    spots = spots[_well_seen(camera.boxes(spots, 1.7))]
    times = np.arange(RATE * SECONDS) / RATE
    tracks, truth = [], []
    for spot in rng.choice(spots, people):
        heading = rng.uniform(-headings, headings) + rng.normal(0, headings / 12) * times
        pace = speed * np.exp(rng.normal(0, 0.13) + 0.04 * rng.normal(size=len(times)))
        places = np.cumsum(pace * np.exp(1j * heading) / RATE)
        places += spot - places[len(times) // 2]
        boxes = camera.boxes(places, rng.normal(1.7, 0.09), level(places))
        jitter = [np.convolve(rng.normal(size=len(times) + 3), [0.5] * 4, "valid") for _ in range(3)]
        boxes[:, [0, 1, 3]] += np.transpose(jitter) * boxes[:, 3:4] * (0.012, 0.012, 0.03)
        if len(seen := _well_seen(boxes)):
            tracks.append(np.c_[times, boxes][seen])
            truth.append(places[seen])
    return tracks, _geometry(camera, np.concatenate(tracks)[:, 1:]), np.concatenate(truth)


def _well_seen(boxes):
    return np.flatnonzero(((boxes[:, :2] > 0) & (boxes[:, :2] < SIZE)).all(1) & (boxes[:, 3] > 20))


def _geometry(camera, boxes):
    """Only as far as it takes to find the feet."""
    under = np.nan_to_num(camera.pixels(np.zeros(1, complex))[0] - complex(*SIZE) / 2, nan=1e6) / (
        SIZE[0] / 2
    )
    up = np.array([[-under.real, -under.imag], [1, 0], [0, 1], [0, 0], [0, 0], [0, 0]])
    geometry = Geometry(SIZE, up, np.zeros(6), (20, 480))
    return (
        replace(geometry, round_radius=fit_round_radius(geometry, boxes))
        if looks_down(geometry)
        else geometry
    )


def distance_errors(said, true):
    """The median error of distances over 2 m, as a share; and that which is left after one common scale."""
    one, other = np.random.default_rng(0).integers(len(true), size=(2, 3000))
    apart = abs(true[one] - true[other])
    ratios = np.hypot(*(said[one] - said[other]).T)[apart > 2] / apart[apart > 2]
    return np.nanmedian(abs(ratios - 1)), np.nanmedian(abs(ratios / np.nanmedian(ratios) - 1))


def exact_floor(camera):
    """That of a camera with straight lines, which must look at the floor."""
    middle = 1j * camera.height / np.tan(np.radians(camera.tilt))
    places = middle + np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    floor = Floor.through(pairs(camera.pixels(places)), pairs(places), SIZE)
    return msgspec.structs.replace(floor, measured=False)


def pairs(points):
    return np.column_stack([np.real(points), np.imag(points)])


def filmed(camera, walks, seconds, rate=10):
    """`People` with positions, who each go from a place at a velocity: both x + iy, in metres."""
    floor = exact_floor(camera)
    for frame in range(round(seconds * rate)):
        feet = pairs(camera.pixels(np.array([start + velocity * frame / rate for start, velocity in walks])))
        people = people_at(frame, feet - (0, 30), rate=rate, size=SIZE, floor=floor)
        yield replace(people, positions=floor.to_metres(people.feet))
