"""Calibrates a view from above, where blobs have no long axis and a crowd is one blob.

The teacher knows few people from there, but most surely those whom it sees upright and at the size that it
expects. So it is shown whatever moves at many sizes, and then its best finds at many angles.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from passerby.geometry.boxes import CENTRE, HEIGHT, UP, WIDTH, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import OUTWARD, fit_round_radius
from passerby.learning.footage import Footage, Shot
from passerby.learning.oracle import MIN_PERSON_HEIGHT, Oracle, foreground_shares
from passerby.learning.windows import round_window
from passerby.scene.geometry import STEEP_ASPECTS, Geometry, monomials

SIZES = 1 / 16, 1 / 2  # of a person, as shares of the picture's shorter side
SIZE_WINDOWS, TURNED_PEOPLE, TURNS = 200, 24, 8
SIZE_MARGIN = 1.3
SURENESS = 4  # the power of a score, as a weight
FULL = 0.7  # of a box round someone round. One that holds more foreground may be round a head alone.
MIN_RECOGNISED = 3
SHAPE_QUANTILE = 0.5  # there are too few boxes to go by the slimmest
NADIRS = np.array([(x, y) for x in range(-12, 13) for y in range(-12, 13) if x * x + y * y < 12**2]) / 10
NADIR_BLUR = 0.2  # this near to the point under the camera, people lean too little to say where it is
CENTRE_PULL = 0.08  # against votes that sum to one
STAGE = "Calibrating"


class _Finds(NamedTuple):
    """For each window, the box in it that is most like a person. Where there is none, it weighs nothing."""

    boxes: Array
    scores: Array
    weights: Array

    def median(self, values: Array) -> float:
        return float(np.quantile(values, 0.5, weights=self.weights, method="inverted_cdf"))


def calibrate_from_above(footage: Footage, oracle: Oracle, rng: np.random.Generator) -> Geometry | None:
    """One size for all, and the point that people lean away from. None unless people are round."""
    size, moving = footage.size, [shot for shot in footage.shots if shot.moving]
    shots = [moving[index] for index in rng.integers(len(moving), size=SIZE_WINDOWS)]
    smallest, largest = (max(share * min(size), MIN_PERSON_HEIGHT) for share in SIZES)
    heights = np.geomspace(smallest, largest, SIZE_WINDOWS)
    places = [_moving_place(*each, oracle.subtraction, rng) for each in zip(shots, heights, strict=True)]
    first = _look(oracle, shots, np.array(places), heights, rng.uniform(0, 2 * np.pi, SIZE_WINDOWS))
    if np.count_nonzero(first.scores >= oracle.detector.threshold) < MIN_RECOGNISED:
        return None

    best = np.argsort(-first.weights)[:TURNED_PEOPLE].repeat(TURNS)
    heights = np.full(len(best), first.median(first.boxes[:, HEIGHT]))
    angles = np.arange(len(best)) * 2 * np.pi / TURNS
    turned = _look(oracle, [shots[index] for index in best], first.boxes[best, CENTRE], heights, angles)
    # At odd angles everyone's box is round, so shapes are taken at the angle that suits each person best.
    surest = turned.weights.reshape(-1, TURNS).argmax(1) + np.arange(TURNED_PEOPLE) * TURNS
    upright = _Finds(*(each[surest] for each in turned))
    people = upright.boxes
    if not upright.weights.any() or upright.median(people[:, WIDTH] / people[:, HEIGHT]) < STEEP_ASPECTS[1]:
        return None
    height = turned.median(turned.boxes[:, HEIGHT])
    limits = height / SIZE_MARGIN, height * SIZE_MARGIN
    field = Geometry(size, _leaning_out(turned, size), height * np.eye(6)[0], limits)
    return replace(field, round_radius=fit_round_radius(field, people[upright.weights > 0], SHAPE_QUANTILE))


def _moving_place(shot: Shot, height: float, subtraction: Subtraction, rng: np.random.Generator) -> Array:
    """A random point of the scene, most likely where someone of that height could be walking."""
    moving = (subtraction.mask(shot) & subtraction.motion(shot)).astype(np.float32)
    zoom = shot.picture.size[0] / moving.shape[1]
    side = int(height / zoom / 2) | 1
    chances = cv2.blur(moving, (side, side), borderType=cv2.BORDER_CONSTANT).astype(float) ** 2 + 1e-9
    row, column = divmod(rng.choice(chances.size, p=chances.ravel() / chances.sum()), moving.shape[1])
    return np.array([column + 0.5, row + 0.5]) * zoom


def _look(oracle: Oracle, shots: list[Shot], centres: Array, heights: Array, angles: Array) -> _Finds:
    tiles = np.column_stack([centres, heights, heights, np.cos(angles), np.sin(angles)])
    windows = [round_window(tile, shot, oracle.detector) for shot, tile in zip(shots, tiles, strict=True)]
    finds = _Finds(tiles.copy(), np.zeros(len(tiles)), np.zeros(len(tiles)))
    for index, (shot, judgement) in enumerate(zip(shots, oracle.examine(windows, STAGE), strict=True)):
        boxes, scores = judgement.seen.where(judgement.objects)
        # A box round several people holds much floor.
        fills = foreground_shares(boxes, oracle.subtraction.mask(shot), shot.picture.size)
        weights = scores**SURENESS * np.minimum(fills, FULL) ** 2
        for column, values in zip(finds, (boxes, scores, weights), strict=True) if len(boxes) else ():
            column[index] = values[weights.argmax()]
    return finds


def _leaning_out(turned: _Finds, size: tuple[int, int]) -> Array:
    """The coefficients of the field that points away from the likeliest place under the camera."""
    away = monomials(turned.boxes[:, CENTRE], size)[:, 1:3] - NADIRS[:, None]
    leans = (away * turned.boxes[:, UP]).sum(2) / np.sqrt((away**2).sum(2) + NADIR_BLUR**2)
    votes = np.average(leans, 1, turned.scores**SURENESS) - CENTRE_PULL * (NADIRS**2).sum(1)
    return OUTWARD - np.outer(np.eye(6)[0], NADIRS[votes.argmax()])
