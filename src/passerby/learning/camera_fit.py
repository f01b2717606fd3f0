"""Fits a `Camera` to tracks: adults are of one height, stand upright, and keep their pace as they turn.

Heights give the horizon and the camera's height, but hardly the focal length, which stretches the floor along
the line of sight. The right one makes people no faster or slower when they turn that way.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import OptimizeResult, least_squares

from passerby.geometry.boxes import Array, right_of
from passerby.learning.camera import Camera
from passerby.people import MIN_WALKING_SPEED

SAMPLE_SECONDS = 0.5
STEP_SAMPLES = 2  # over less time, the jitter of boxes passes for pace
PACE_SECONDS = 5.0  # for which a person is taken to keep their pace
MIN_STRAIGHTNESS = 0.93  # a step's chord over its path
MIN_STEPS = 30

# How far one observation strays: shares of a height or a speed, and radians.
HEIGHT_NOISE, PACE_NOISE, LEAN_NOISE = 0.05, 0.12, 0.1
HEIGHT_VARIETY, PACE_VARIETY = 0.07, 0.25  # from one person to the next
JITTER = 0.03  # of a box's length, between two samples
# More sightings do not average away a detector's habits, so they count as no more than so many. Boxes take
# their lean from the scene's geometry, which makes all of them only a few observations.
MAX_HEIGHTS, MAX_PACES, MAX_PEOPLE, LEANS = 60, 100, 40, 6
OUTLIER = 1.5  # deviations, from which an observation's pull fades

USUAL_FOCAL = 1.5
FISHEYE_BEND, SLIGHT_DISTORTION = 0.38, 0.08
FOCAL_LEEWAY, GIRTH_LEEWAY, BEND_LEEWAY = 1.0, 0.12, 0.06

_BOUNDS = [-1.5, -1.5, -1.5, -1.0, -0.7, 0.0], [1.5, 1.5, 3.5, 5.0, 0.7, 0.45]
_TILTS, _FOCALS, _HEIGHTS = (5, 15, 30, 50, 70, 90), (0.6, 1.2, 3.0), (1.7, 2.6, 4.0, 7.0, 12.0, 25.0)
_STARTS, _ROUNDS, _MAX_ITERATIONS = 3, 3, 25


@dataclass(frozen=True)
class Samples:
    """People's boxes, `SAMPLE_SECONDS` apart along each track, in `centred` coordinates.

    Attributes:
        tracks: (n,) which person each is, in rising order.
        feet: (n, 2) as tracking reports them.
        ends: (n, 2) the middle of each box's lower edge.
        steps: (m,) the samples that `STEP_SAMPLES` more follow without a break.
    """

    tracks: Array
    feet: Array
    ends: Array
    ups: Array
    lengths: Array
    steps: Array

    def speeds(self, places: Array, steps: Array) -> Array:
        """In each of `steps`, given the place of every sample."""
        return np.hypot(*(places[steps + STEP_SAMPLES] - places[steps]).T) / (STEP_SAMPLES * SAMPLE_SECONDS)

    def walking(self, places: Array) -> Array:
        """The steps in which someone walks straight on."""
        legs = np.r_[0, np.hypot(*np.diff(places, axis=0).T).cumsum()] / (STEP_SAMPLES * SAMPLE_SECONDS)
        speeds, paths = self.speeds(places, self.steps), legs[self.steps + STEP_SAMPLES] - legs[self.steps]
        return self.steps[(speeds > MIN_WALKING_SPEED) & (speeds > MIN_STRAIGHTNESS * paths)]


@dataclass(frozen=True)
class Fit:
    """Attributes:
    rivals: Cameras one standard deviation away, along each axis of the fit's uncertainty.
    steps: Those of the samples' in which people walk.
    """

    camera: Camera
    rivals: list[Camera]
    steps: Array


def fit_camera(samples: Samples) -> Fit:
    """The likeliest camera, however unlikely."""
    misfit = _Misfit(samples, samples.steps[:0], np.empty(0))
    starts = sorted(_starts(samples), key=lambda values: np.square(misfit(values)).sum())
    best = min((_minimise(misfit, start) for start in starts[:_STARTS]), key=lambda result: result.cost)
    for _ in range(_ROUNDS):  # who walks depends on the camera
        camera = Camera(best.x)
        steps = samples.walking(camera.adults(samples.ends, samples.ups)[0])
        jittered = samples.ends + JITTER * samples.lengths[:, None] * samples.ups
        slack = np.hypot(*(camera.to_floor(jittered) - camera.to_floor(samples.ends))[steps].T)
        best = _minimise(_Misfit(samples, steps, slack), best.x)
    _, sharpness, directions = np.linalg.svd(best.jac, full_matrices=False)
    shifts = directions / np.maximum(sharpness, 1)[:, None]
    return Fit(Camera(best.x), [Camera(best.x + shift) for shift in shifts], steps)


def _starts(samples: Samples) -> list[Array]:
    down = -samples.ups.mean(0)
    down /= np.hypot(*down) + 1e-9
    return [
        np.r_[down * np.tan(np.radians(90 - tilt) / 2), np.log([focal, height]), 0.0, 0.1]
        for tilt, focal, height in product(_TILTS, _FOCALS, _HEIGHTS)
    ]


def _minimise(misfit: "_Misfit", start: Array) -> OptimizeResult:
    return least_squares(misfit, start, bounds=_BOUNDS, ftol=1e-4, max_nfev=_MAX_ITERATIONS)


class _Misfit:
    """The residuals of a camera's values, in standard deviations.

    Args:
        steps: Those in which people walk. With none, pace plays no part.
        slack: For each step, the metres by which the jitter of boxes moves the feet.
    """

    def __init__(self, samples: Samples, steps: Array, slack: Array) -> None:
        self._samples, self._steps = samples, steps
        # Whoever stays in one place may be sitting, or no person at all.
        self._measured = np.union1d(steps, steps + STEP_SAMPLES) if len(steps) >= MIN_STEPS else slice(None)
        people = samples.tracks[self._measured]
        self._heights = _Trait(people, np.full(len(people), HEIGHT_NOISE), HEIGHT_VARIETY, MAX_HEIGHTS)
        starts = samples.tracks.searchsorted(samples.tracks[steps])
        spells = steps - (steps - starts) % round(PACE_SECONDS / SAMPLE_SECONDS)
        self._paces = _Trait(spells, np.hypot(PACE_NOISE, slack), PACE_VARIETY, MAX_PACES)

    def __call__(self, values: Array) -> Array:
        samples, camera = self._samples, Camera(values)
        places, lengths, bodies = camera.adults(samples.ends, samples.ups)
        heights = np.arcsinh(2 * (lengths / samples.lengths - 1)) / 2  # like a logarithm, but for any sign
        leans = np.einsum("ij,ij->i", bodies, right_of(samples.ups)) / samples.lengths
        residuals = [
            self._heights.residuals(heights[self._measured]),
            _softened(leans[self._measured] / LEAN_NOISE, LEANS),
            _oddness(camera),
        ]
        if len(self._steps):
            paces = np.log(samples.speeds(places, self._steps) + 1e-6)
            residuals.append(self._paces.residuals(paces - paces.mean()))
        return np.concatenate(residuals)


class _Trait:
    """Something that differs between people, and that each of them keeps."""

    def __init__(self, people: Array, noise: Array, variety: float, most: int) -> None:
        self._person, self._noise = np.unique(people, return_inverse=True)[1], noise
        self._worth = min(len(people) / STEP_SAMPLES, most)  # neighbours share their errors
        precisions = np.bincount(self._person, noise**-2)
        self._shares = noise**-2 / precisions[self._person]
        self._spreads = np.sqrt(variety**2 + STEP_SAMPLES / precisions)

    def residuals(self, errors: Array) -> Array:
        own = np.bincount(self._person, self._shares * errors)
        within = _softened((errors - own[self._person]) / self._noise, self._worth)
        return np.r_[within, _softened(own / self._spreads, min(len(own), MAX_PEOPLE))]


def _oddness(camera: Camera) -> Array:
    """Decides what the tracks leave open. A lens that distorts much is a fisheye, whose bend is known."""
    usual_bend = FISHEYE_BEND * camera.distortion / (camera.distortion - SLIGHT_DISTORTION)
    offsets = np.log(camera.focal / USUAL_FOCAL), np.log(camera.girth), camera.bend - usual_bend
    return np.divide(offsets, (FOCAL_LEEWAY, GIRTH_LEEWAY, BEND_LEEWAY))


def _softened(deviations: Array, worth: float) -> Array:
    """Robust residuals that together count as `worth` observations."""
    return OUTLIER * np.arcsinh(deviations / OUTLIER) * np.sqrt(worth / len(deviations))
