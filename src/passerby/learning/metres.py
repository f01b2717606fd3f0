"""Finds the floor from tracks, or says why metres would not be sound."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import HEIGHT, UP, Array
from passerby.learning.camera_fit import MIN_STEPS, SAMPLE_SECONDS, STEP_SAMPLES, Fit, Samples, fit_camera
from passerby.scene.evidence import FloorDoubt, Survey
from passerby.scene.floor import Floor, centred
from passerby.scene.geometry import Geometry

MAX_SAMPLES = 2000  # more only take longer
MAX_GAP = 0.75  # seconds
MIN_WALKERS = 6
MIN_CAMERA_HEIGHT = 2.2  # metres; from lower, people hide each other's feet and the floor is a sliver
USUAL_SPEEDS = 0.8, 1.6  # metres a second, for the median. The fit knows nothing of these, so they check it.
# Shares of a distance. One known length mends the scale, but not the shape.
MAX_SCALE_ERROR, MAX_SHAPE_ERROR = 0.15, 0.07
MAX_HIDDEN_FEET_ERROR = 0.1
MAX_UNEVENNESS = 0.05  # the share by which people's heights may differ from place to place
_PATCH = 1 / 5  # of half the picture's longer side
_PAIRS = 2000  # of places, whose distances are compared
_RUN = 20  # samples that are kept or dropped together


def find_floor(tracks: Iterable[Array], geometry: Geometry) -> tuple[Floor | None, Survey]:
    """Each of `tracks` has a row for each sighting of one person: the time, and then the oriented box."""
    samples = _samples(tracks, geometry)
    if not _enough(samples, samples.steps):
        return None, Survey(doubt="few")
    fit = fit_camera(samples)
    camera, steps = fit.camera, fit.steps
    if camera.height < MIN_CAMERA_HEIGHT:
        return None, Survey(doubt="low")
    if not _enough(samples, steps):
        return None, Survey(doubt="few")
    speed = float(np.median(samples.speeds(camera.to_floor(samples.feet), steps)))
    scale_error, doubt = _check(samples, fit, speed)
    figures = camera.height, camera.tilt, speed, min(scale_error, 1)
    survey = Survey(doubt, *(round(figure, 3) for figure in figures))
    usual = (samples.feet[steps] * max(geometry.size) + geometry.size) / 2
    return None if doubt else Floor.around(usual, geometry.size, camera.homography, camera.distortion), survey


def _enough(samples: Samples, steps: Array) -> bool:
    return len(steps) >= MIN_STEPS and len(np.unique(samples.tracks[steps])) >= MIN_WALKERS


def _check(samples: Samples, fit: Fit, speed: float) -> tuple[float, FloorDoubt | None]:
    """The likely error of the scale, and what speaks against the fit."""
    feet, ends, ups = (each[fit.steps] for each in (samples.feet, samples.ends, samples.ups))
    one, other = np.random.default_rng(0).integers(len(feet), size=(2, _PAIRS))

    def log_distances(places: Array) -> Array:
        return np.log(np.hypot(*(places[one] - places[other]).T) + 1e-6)

    said = log_distances(fit.camera.to_floor(feet))
    changes = np.array([log_distances(rival.to_floor(feet)) - said for rival in fit.rivals])
    scales = np.median(changes, axis=1, keepdims=True)
    scale_error, shape_error = np.linalg.norm(scales), np.median(np.linalg.norm(changes - scales, axis=0))
    places, lengths, _ = fit.camera.adults(ends, ups)
    unevenness = _unevenness(feet, samples.tracks[fit.steps], np.log(samples.lengths[fit.steps] / lengths))
    hidden = np.median(np.abs(log_distances(places) - said))
    doubts: dict[FloorDoubt, bool] = {
        "overhead": hidden > MAX_HIDDEN_FEET_ERROR,
        "uneven": unevenness > MAX_UNEVENNESS,
        "loose": bool(scale_error > MAX_SCALE_ERROR or shape_error > MAX_SHAPE_ERROR),
        "pace": not USUAL_SPEEDS[0] <= speed <= USUAL_SPEEDS[1],
    }
    return float(scale_error), next((doubt for doubt, holds in doubts.items() if holds), None)


def _unevenness(feet: Array, tracks: Array, errors: Array) -> float:
    """How much too tall or short everyone in a place is, as a root mean square.

    Only errors of different people are multiplied, so that neither noise nor a child counts.
    """
    visits, visit = np.unique(np.c_[np.floor(feet / _PATCH), tracks], axis=0, return_inverse=True)
    means = np.bincount(visit.ravel(), errors.clip(-0.3, 0.3)) / np.bincount(visit.ravel())
    patch = np.unique(visits[:, :2], axis=0, return_inverse=True)[1].ravel()
    others = np.bincount(patch)[patch] - 1
    products = means * (np.bincount(patch, means)[patch] - means) / np.maximum(others, 1)
    return float(np.sqrt(max(products.sum() / max(int(np.count_nonzero(others)), 1), 0)))


def _samples(tracks: Iterable[Array], geometry: Geometry) -> Samples:
    """Of people who are wholly in the picture; from all over the footage, if there are too many."""
    pieces = [*chain.from_iterable(_evenly(number, track) for number, track in enumerate(tracks))]
    rows = np.concatenate([np.empty((0, 8)), *pieces])
    boxes, size = rows[:, 2:], geometry.size
    axes = oriented.points_in(boxes, np.array([[0, -0.5], [0, 0.5]]))
    rows = rows[((axes > 0) & (axes < size)).all(axis=(1, 2))]
    lots = np.arange(len(rows)) // _RUN * 0.618 % 1  # steps of the golden ratio are spread evenly
    rows = rows[lots * len(rows) < MAX_SAMPLES]
    numbers, times, boxes = rows[:, 0], rows[:, 1], rows[:, 2:]
    unbroken = np.isclose(times[STEP_SAMPLES:] - times[:-STEP_SAMPLES], STEP_SAMPLES * SAMPLE_SECONDS)
    steps = np.flatnonzero(unbroken & (numbers[STEP_SAMPLES:] == numbers[:-STEP_SAMPLES]))
    feet, ends = (
        np.column_stack(centred(at[:, 0], at[:, 1], size))
        for at in (geometry.feet_of(boxes), oriented.feet(boxes))
    )
    return Samples(numbers, feet, ends, boxes[:, UP], 2 * boxes[:, HEIGHT] / max(size), steps)


def _evenly(number: int, track: Array) -> list[Array]:
    """Rows of the track's number, the time and the box, for each part of it that holds a step."""
    parts = []
    for part in np.split(track, np.flatnonzero(np.diff(track[:, 0]) > MAX_GAP) + 1):
        times = np.arange(part[0, 0], part[-1, 0] + 1e-6, SAMPLE_SECONDS)
        if len(times) > STEP_SAMPLES:
            columns = [np.interp(times, part[:, 0], column) for column in part.T]
            parts.append(np.column_stack([np.full(len(times), number), *columns]))
    return parts
