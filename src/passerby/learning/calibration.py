"""Finds the scene model: from blobs and the detector's votes, or from labelled people as in [VB]."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

import numpy as np

from passerby.formats.label_files import labelled_people
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, UP, WIDTH, Array
from passerby.learning.blobs import BLOB_SHOTS, find_blobs
from passerby.learning.fitting import (
    OUTWARD,
    UPRIGHT,
    balance,
    fit_geometry,
    fit_round_radius,
    looks_down,
    refine_up,
    vanishing_field,
)
from passerby.learning.footage import Footage, Shot, nobody_recognised, nobody_seen, spread
from passerby.learning.oracle import Oracle
from passerby.learning.windows import Window, whole_window
from passerby.scene.geometry import Geometry

MIN_ELONGATION = 1.8
ROUND_ASPECT = 0.55  # of blobs, from which the camera may hang straight above
VOTING_BLOBS, MEASURED_BLOBS = 24, 48
MIN_PEOPLE, MIN_RECOGNISED = 6, 2
UNSURE_SHARE = 0.35  # of the blobs
WHOLE_PICTURES, GLANCES = 16, 3
MAX_UNDERSIZE = 1.8  # people who are so much larger than the blobs suggest were only seen in parts
WAYS_UP = np.array([(0.0, -1.0), (1.0, 0.0), (-1.0, 0.0), (0.0, 1.0)])
STAGE = "Calibrating"


def calibrate(footage: Footage, oracle: Oracle, rng: np.random.Generator) -> Geometry:
    """From blobs, unless they turn out not to be whole people; and then from whole pictures."""
    geometry = _from_blobs(footage, oracle, rng)
    if geometry and geometry.round_radius and geometry.up is not OUTWARD:
        return geometry  # people lean all ways, so whole pictures tell nothing
    shots = sorted(
        spread(footage.shots, BLOB_SHOTS), key=lambda shot: -oracle.subtraction.motion(shot).mean()
    )
    shots = spread(shots[: max(len(shots) // 2, WHOLE_PICTURES)], WHOLE_PICTURES)
    if geometry:
        up = WAYS_UP[np.argmax(WAYS_UP @ geometry.up_at(np.array([footage.size]) / 2)[0])]
        people = _in_whole_pictures(oracle, shots[:GLANCES], up)
        larger = people[:, HEIGHT] > MAX_UNDERSIZE * geometry.height_at(oriented.feet(people))
        if larger.sum() < max(len(people) / 2, GLANCES):
            return geometry
    else:
        up = max(WAYS_UP, key=lambda up: len(_in_whole_pictures(oracle, shots[:GLANCES], up)))
    people = _in_whole_pictures(oracle, shots, up)
    if len(people) < MIN_PEOPLE:
        raise nobody_recognised()
    return fit_geometry(np.vstack([up, np.zeros((5, 2))]), people, footage.size)


def _from_blobs(footage: Footage, oracle: Oracle, rng: np.random.Generator) -> Geometry | None:
    """The long axes of blobs give up's direction; the detector tells head from feet, and measures heights."""
    size = footage.size
    shots, blobs = find_blobs(footage, oracle.subtraction)
    if len(blobs) < MIN_PEOPLE:
        return None
    fields = _likely_fields(blobs, size, rng)
    # Blobs that stand along the field are whole people more often than the rest are, and so are large ones.
    along = np.abs((fields[0].up_at(blobs[:, CENTRE]) * blobs[:, UP]).sum(1))
    large = np.minimum(areas := oriented.areas(blobs), np.percentile(areas, 97))
    weights = balance(blobs[:, CENTRE], size) * (along**8 + 0.05) * (large / large.mean() + 0.3)
    voters, others = np.split(_draw(weights, VOTING_BLOBS + MEASURED_BLOBS, rng), [VOTING_BLOBS])

    def look(field: Geometry, chosen: Array) -> _Look:
        return _look(field, oracle, [shots[index] for index in chosen], blobs[chosen])

    looks = {field: look(field, voters) for field in fields}
    field = max(fields, key=lambda field: looks[field].votes)
    if len(looks[field].people) < UNSURE_SHARE * len(voters):
        # A detector that knows so few of them has no say, and is probably looking at the tops of heads.
        if np.average(blobs[:, WIDTH] / blobs[:, HEIGHT], weights=large) > ROUND_ASPECT:
            fields.append(replace(field, up=OUTWARD))
        field = next(filter(looks_down, fields), field)
    first, more = looks.get(field) or look(field, voters), look(field, others)
    people, objects = np.r_[first.people, more.people], np.r_[first.objects, more.objects]
    recognised = np.concatenate(
        [each.recognised for each in (looks | {field: first}).values()] + [more.recognised]
    )
    if looks_down(field) and len(recognised) >= MIN_RECOGNISED:
        ratios = objects[:, HEIGHT] / np.median(recognised[:, HEIGHT])
        objects = objects[np.abs(np.log(ratios)) < np.log(MAX_UNDERSIZE)]
        field = replace(field, round_radius=fit_round_radius(field, np.r_[people, objects]))
        people = np.r_[people, objects[field.from_above(objects[:, CENTRE])]]
    if len(people) < MIN_PEOPLE:
        return None
    return replace(fit_geometry(field.up, people, size), round_radius=field.round_radius)


def _likely_fields(blobs: Array, size: tuple[int, int], rng: np.random.Generator) -> list[Geometry]:
    """The ways in which up may point, with no heights yet."""
    long = blobs[blobs[:, HEIGHT] > MIN_ELONGATION * blobs[:, WIDTH]]
    ups = [UPRIGHT]
    if len(long) >= MIN_PEOPLE:
        up = _up_along(long, size, rng)
        level = np.abs(Geometry(size, up, np.zeros(6), (0, 0)).up_at(long[:, CENTRE])[:, 1]).mean() >= 0.95
        ups = [up, -up] + ([] if level else ups)  # the blobs may have been long shadows
    return [Geometry(size, up, np.zeros(6), (0, 0)) for up in ups]


def _up_along(boxes: Array, size: tuple[int, int], rng: np.random.Generator) -> Array:
    """The coefficients of a field that follows the axes of `boxes`, one way or the other."""
    centres, axes = boxes[:, CENTRE], boxes[:, UP]
    return refine_up(vanishing_field(centres, axes, size, rng), centres, axes, size)


def _in_whole_pictures(oracle: Oracle, shots: list[Shot], up: Array) -> Array:
    judgements = oracle.examine([whole_window(shot, up) for shot in shots], STAGE)
    return np.concatenate([judgement.people for judgement in judgements])


def calibrate_from_labels(
    files: Sequence[str | PathLike[str]], footage: Footage, oracle: Oracle, rng: np.random.Generator
) -> Geometry:
    """Labels may come from any clip of the camera. Those with no head end leave that to the detector."""
    size = footage.size
    people, head_known, axis_known = map(
        np.concatenate, zip(*(labelled_people(f, size) for f in files), strict=True)
    )
    up = UPRIGHT
    if axis_known.any():
        turned = people[axis_known]
        up = _up_along(turned[_draw(balance(turned[:, CENTRE], size), 4000, rng)], size, rng)
    fields = []
    for signed in (up, -up):
        along = Geometry(size, signed, np.zeros(6), (0, 0)).up_at(people[:, CENTRE])
        fields.append(fit_geometry(signed, np.column_stack([people[:, :4], along]), size))
    if head_known.any():
        heads = people[head_known]
        return max(fields, key=lambda field: (field.up_at(heads[:, CENTRE]) * heads[:, UP]).sum())
    shots, blobs = find_blobs(footage, oracle.subtraction)
    if not len(blobs):
        raise nobody_seen()
    voters = _draw(balance(blobs[:, CENTRE], size), VOTING_BLOBS + MEASURED_BLOBS, rng)
    return max(
        fields, key=lambda field: _look(field, oracle, [shots[i] for i in voters], blobs[voters]).votes
    )


def _draw(weights: Array, most: int, rng: np.random.Generator) -> Array:
    return rng.choice(len(weights), min(most, len(weights)), replace=False, p=weights / weights.sum())


class _Look(NamedTuple):
    """What the oracle makes of some blobs.

    Attributes:
        people: Those whom it is sure of, seen from the side.
        objects: The box that fits each blob best, of any class.
        recognised: Those of `objects` that the detector calls people.
        votes: Detectors also fire on people who are upside down, but less surely, which shows in this sum.
    """

    people: Array
    objects: Array
    recognised: Array
    votes: float


def _look(field: Geometry, oracle: Oracle, shots: list[Shot], blobs: Array) -> _Look:
    """Shows the oracle `blobs`, turned by `field`."""
    tiles = np.column_stack([blobs[:, :4], field.up_at(blobs[:, CENTRE])])
    windows = [Window(shot, tile, oracle.detector.shape) for shot, tile in zip(shots, tiles, strict=True)]
    people, objects, recognised, votes = [NO_BOXES], [NO_BOXES], [NO_BOXES], 0.0
    for tile, judgement in zip(tiles, oracle.examine(windows, STAGE), strict=True):
        people.append(judgement.people)
        boxes, scores = judgement.seen
        fit = oriented.iou(tile[None], boxes)[0]
        votes -= np.log(1.01 - scores[fit > 0.35].max(initial=0))
        best = np.flatnonzero(judgement.objects & (fit >= fit[judgement.objects].max(initial=0.25)))
        objects.append(boxes[best])
        recognised.append(boxes[best[scores[best] >= oracle.detector.threshold]])
    return _Look(np.concatenate(people), np.concatenate(objects), np.concatenate(recognised), votes)
