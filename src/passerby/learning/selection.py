"""Which windows the teacher is shown. It has time for a few hundred."""

import cv2
import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import shared_out
from passerby.learning.footage import Footage, Shot, spread
from passerby.learning.oracle import Annotation, Oracle, foreground_shares
from passerby.learning.silhouettes import cut_by_edge
from passerby.learning.windows import Window, shown, window_round
from passerby.scene.geometry import Geometry
from passerby.scene.regions import look_up
from passerby.scene.tiles import REACH, fewest_tiles
from passerby.tracking.search_points import SearchPoints

PROPOSAL_SHOTS = 400
AREA_PER_PERSON = 4.0  # square person-heights of windows, which is a fair price for one sighting
YIELD_CELLS = 6  # along each side of the picture


def choose_windows(
    proposed: list[tuple[Shot, Array]],
    promise: Array,
    pixels: float,
    oracle: Oracle,
    geometry: Geometry,
    rng: np.random.Generator,
) -> list[Window]:
    """Windows round people from all over the view, with so many `pixels` in all.

    One that repeats a place within a few seconds counts for less.
    """
    if not proposed:
        return []
    people = np.array([person for _, person in proposed])
    places = people[:, CENTRE] // (0.7 * np.median(people[:, HEIGHT]))
    moments = [(shot.run, shot.time // 4) for shot, _ in proposed]
    weights = shared_out(shared_out(promise, np.column_stack([moments, places]), 0.3), places // 2, 0.45)
    windows: list[Window] = []
    taken: dict[Shot, Array] = {}
    for index in np.argsort(rng.exponential(size=len(weights)) / weights):
        shot, person = proposed[index]
        if pixels > 0 and not shown(earlier := taken.get(shot, NO_BOXES), person[None])[0]:
            window = window_round(person, shot, oracle.subtraction, geometry, oracle.detector)
            windows.append(window)
            taken[shot], pixels = np.concatenate([earlier, window.box]), pixels - window.cost
    return windows


def foreground_tiles(
    footage: Footage,
    subtraction: Subtraction,
    geometry: Geometry,
    notes: dict[Shot, Annotation],
    rng: np.random.Generator,
) -> tuple[list[tuple[Shot, Array]], Array]:
    """Tiles on foreground that is not yet explained, and how promising each is."""
    points = SearchPoints(geometry)
    # Where the heights are only clamped, nobody has been seen to stand.
    heights = points.boxes[:, HEIGHT] / geometry.height_range[0]
    plausible = np.where(heights > 1.02, 1, 0.2) * _yield_so_far(notes, points.boxes, geometry)
    # From above, the teacher needs floor round someone.
    steepness = geometry.steepness_at(points.boxes[:, CENTRE])
    choosiness = 2 + steepness
    plausible *= 1 - 0.9 * steepness * cut_by_edge(points.boxes, geometry.size)
    proposed, promises = [], []
    for shot in spread(footage.shots[rng.integers(2) :], PROPOSAL_SHOTS):
        note = notes[shot]
        numbers, fit = points.find(cv2.resize(subtraction.mask(shot), points.grid))
        boxes = points.boxes[numbers]
        moving = foreground_shares(boxes, subtraction.motion(shot), footage.size)
        promise = (np.clip(fit, 0.02, 0.65) / 0.65) ** choosiness[numbers] * np.clip(moving, 0.004, 0.25)
        promise *= plausible[numbers]
        known = oriented.intersections(boxes, note.people).max(1, initial=0) > 0.6 * oriented.areas(boxes)
        promise *= ~known & ~shown(note.examined, boxes)
        # Large people go first, and the small ones whom their limbs suggest are dropped.
        order = np.argsort(-promise * boxes[:, HEIGHT], kind="stable")[: min(np.count_nonzero(promise), 300)]
        order = order[fewest_tiles(boxes[order], 1.4 * REACH, len(order))]
        inside = oriented.intersections(boxes[order], boxes[order]) > 0.6 * oriented.areas(boxes[order])
        order = order[~np.triu(inside, 1).any(0)]
        proposed += [(shot, box) for box in boxes[order]]
        promises += promise[order].tolist()
    return proposed, np.array(promises)


def _yield_so_far(notes: dict[Shot, Annotation], boxes: Array, geometry: Geometry) -> Array:
    """From 0 to 1: how many people the teacher's time has bought near each of `boxes`. Trees move too."""
    cells = np.arange(YIELD_CELLS**2).reshape(YIELD_CELLS, -1)
    people = np.concatenate([note.people for note in notes.values()])
    windows = np.concatenate([note.examined for note in notes.values()])
    costs = oriented.areas(windows) / geometry.height_at(windows[:, CENTRE]) ** 2 / AREA_PER_PERSON
    found, spent = (
        np.bincount(look_up(cells, each[:, CENTRE], geometry.size), weights, cells.size)
        for each, weights in ((people, None), (windows, costs))
    )
    return np.minimum((found + 1) / (spent + 1), 1)[look_up(cells, boxes[:, CENTRE], geometry.size)]
