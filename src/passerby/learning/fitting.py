"""Robust fits of the scene model ([VB] 3.2) to observed people."""

from dataclasses import replace

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, UP, WIDTH, Array
from passerby.scene.geometry import Geometry, monomials

UPRIGHT = np.array([[0.0, -1.0], *[[0.0, 0.0]] * 5])
OUTWARD = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], *[[0.0, 0.0]] * 3])  # from the picture's centre
AXIS_TOLERANCE = 0.16  # radians between a walker's long axis and the true up
RANSAC_ROUNDS = 400
CONVERGENCE_GAIN = 1.06  # how much better than parallel axes a vanishing point must fit
HEIGHT_TOLERANCE = 0.12
NADIR_REACH = 1.25  # halves of the picture's longer side, from its centre
RANGE_MARGIN = 1.25
SHAPE_QUANTILE = 0.1  # arms, bags and stooping only ever make a box rounder
# Pulls on the coefficients, against weights that sum to one: where people were not seen, fields stay simple.
HEIGHT_STIFFNESS = np.array([0, 1e-4, 1e-4, 2e-3, 2e-3, 2e-3])
ROUND_STIFFNESS = np.array([0, *[0.1] * 5])  # from above, the teacher's boxes vary far more than people do
UP_STIFFNESS = 0.01


def balance(points: Array, size: tuple[int, int]) -> Array:
    """Weights that sum to one, such that one busy spot does not outvote the rest of the view."""
    return shared_out(np.ones(len(points)), np.floor(points * (16 / max(size))), 0.7)


def shared_out(weights: Array, groups: Array, strength: float) -> Array:
    """Makes `weights` sum to one. At `strength` 1, each distinct row of `groups` has an equal share."""
    group = np.unique(groups, axis=0, return_inverse=True)[1].ravel()
    weights = weights / np.bincount(group, weights)[group] ** strength
    return weights / weights.sum()


def vanishing_field(centres: Array, axes: Array, size: tuple[int, int], rng: np.random.Generator) -> Array:
    """Up coefficients for axes that meet in one point, near or infinitely far. The sign is arbitrary."""
    points = monomials(centres, size)[:, [1, 2, 0]]
    lines = np.cross(points, np.column_stack([axes, np.zeros(len(axes))]))
    weights = balance(centres, size)

    def agreement(meeting: Array) -> tuple[Array, Array]:
        distances = np.linalg.norm(meeting[:, None, :2] - points[:, :2] * meeting[:, None, 2:], axis=2) + 1e-6
        return weights * np.exp(-((meeting @ lines.T / distances / AXIS_TOLERANCE) ** 2) / 2), distances

    def best(candidates: Array, dimensions: int) -> tuple[Array, float]:
        meeting = candidates[[agreement(candidates)[0].sum(1).argmax()]]
        for _ in range(5):
            support, distances = agreement(meeting)
            rows = lines[:, :dimensions] * (np.sqrt(support) / distances).T
            meeting = np.zeros((1, 3))
            meeting[0, :dimensions] = np.linalg.eigh(rows.T @ rows)[1][:, 0]
        return meeting[0], agreement(meeting)[0].sum()

    first, second = rng.choice(len(lines), (2, RANSAC_ROUNDS), p=weights)
    crossings = np.cross(lines[first], lines[second])
    parallel, parallel_support = best(np.column_stack([axes[first], np.zeros(RANSAC_ROUNDS)]), 2)
    crossings = np.vstack([crossings[np.abs(crossings).max(1) > 1e-9], parallel])
    point, support = best(crossings / np.linalg.norm(crossings, axis=1, keepdims=True), 3)
    x, y, w = point if support > CONVERGENCE_GAIN * parallel_support else parallel
    return np.array([[x, y], [-w, 0], [0, -w], [0, 0], [0, 0], [0, 0]])


def refine_up(up: Array, centres: Array, axes: Array, size: tuple[int, int]) -> Array:
    """Bends a field towards `axes`, as a wide lens bends straight lines."""
    terms, weights, start = monomials(centres, size), balance(centres, size), up
    design = (oriented.right_of(axes)[:, None, :] * terms[:, :, None]).reshape(-1, 12)
    for _ in range(4):
        lengths = np.linalg.norm(terms @ up, axis=1) + 1e-6
        support = weights * np.exp(-((design @ up.ravel() / lengths / AXIS_TOLERANCE) ** 2) / 2)
        weighted = design.T * support / np.maximum(lengths / np.median(lengths), 0.5) ** 2
        pull = UP_STIFFNESS * np.eye(12)
        up = np.linalg.solve(weighted @ design + pull, pull @ start.ravel()).reshape(6, 2)
    return up


def up_along(boxes: Array, size: tuple[int, int], rng: np.random.Generator) -> Array:
    """The coefficients of a field that follows the axes of `boxes`, one way or the other."""
    centres, axes = boxes[:, CENTRE], boxes[:, UP]
    return refine_up(vanishing_field(centres, axes, size, rng), centres, axes, size)


def fit_geometry(up: Array, people: Array, size: tuple[int, int]) -> Geometry:
    """Fits shape and height to the oriented boxes of `people`: least squares on relative errors."""
    field = Geometry(size, up, np.zeros(6), (0, 0))
    if looks_down(field):
        field = replace(field, round_radius=fit_round_radius(field, people))
    # Only if nearly all are seen from above: a few who are seen from the side show how heights fall off.
    stiffness = HEIGHT_STIFFNESS + ROUND_STIFFNESS * np.quantile(field.steepness_at(people[:, CENTRE]), 0.1)
    feet, heights = oriented.feet(people), people[:, HEIGHT]
    terms, weights = monomials(feet, size), balance(people[:, CENTRE], size)
    typical = np.median(heights)
    support, expected = weights, heights
    for tolerance in HEIGHT_TOLERANCE * np.array([4, 3, 2, 1.5, 1, 1, 1]):
        weighted = terms.T * support / support.sum() * (typical / np.maximum(expected, heights / 2)) ** 2
        coefficients = np.linalg.solve(weighted @ terms + np.diag(stiffness), weighted @ heights)
        expected = np.maximum(terms @ coefficients, 1)
        errors = np.abs(np.log(heights / expected))
        support = weights / (1 + (errors / tolerance) ** 2) ** 2
    order = np.argsort(expected)
    low, high = np.interp([0.02, 0.98], np.cumsum(support[order]) / support.sum(), expected[order]).tolist()
    low = max(low / RANGE_MARGIN, 8, max(size) / 400)
    return replace(
        field, height=coefficients, height_range=(float(low), float(max(high * RANGE_MARGIN, low)))
    )


def looks_down(field: Geometry) -> bool:
    """Whether people lean away from a point in or near the picture, which then lies under the camera."""
    spreading = field.up[1:3]
    if np.linalg.det(spreading) <= 0 or np.trace(spreading) <= 0:
        return False
    return bool(np.linalg.norm(np.linalg.solve(spreading.T, -field.up[0])) < NADIR_REACH)


def fit_round_radius(field: Geometry, people: Array, quantile: float = SHAPE_QUANTILE) -> float:
    """The `round_radius` that explains that quantile of the shapes best; 0 if they are alike everywhere."""
    aspects, weights = people[:, WIDTH] / people[:, HEIGHT], balance(people[:, CENTRE], field.size)

    def misfit(radius: float) -> float:
        expected = replace(field, round_radius=radius).aspect_at(people[:, CENTRE])
        excess = np.log(aspects / expected)
        return float(weights @ (excess * (quantile - (excess < 0))))

    return min([0.0, *(np.geomspace(0.02, 8, 40) * np.trace(field.up[1:3]) / 2).tolist()], key=misfit)
