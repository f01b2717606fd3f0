"""Finds the scene model: from blobs and the detector's votes, or from labelled people as in [VB]."""

from collections.abc import Sequence
from functools import cache
from os import PathLike
from typing import NamedTuple

import numpy as np

from passerby.formats.label_files import labelled_people
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, UP, WIDTH, Array
from passerby.learning.blobs import BLOB_SHOTS, find_blobs, is_long
from passerby.learning.fitting import (
    UPRIGHT,
    balance,
    fit_geometry,
    looks_down,
    up_along,
)
from passerby.learning.footage import Footage, Shot, nobody_recognised, nobody_seen, spread
from passerby.learning.oracle import Oracle, is_shaped
from passerby.learning.overhead import calibrate_from_above
from passerby.learning.windows import Window, whole_window
from passerby.scene.geometry import Geometry
from passerby.tracking.foreground import fill_boxes

ROUND_ASPECT = 0.8  # of people, from which the camera may hang straight above
VOTING_BLOBS, MEASURED_BLOBS = 24, 48
MIN_PEOPLE = 6
UNSURE_SHARE = 0.35  # of the blobs
WHOLE_PICTURES, GLANCES = 16, 3
MIN_EXPLAINED = 0.5  # of the movement in whole pictures, which the detector manages only from the side
MAX_UNDERSIZE = 1.8  # people who are so much larger than the blobs suggest were only seen in parts
WAYS_UP = np.array([(0.0, -1.0), (1.0, 0.0), (-1.0, 0.0), (0.0, 1.0)])
STAGE = "Calibrating"


def calibrate(footage: Footage, oracle: Oracle, rng: np.random.Generator) -> Geometry:
    """From blobs, if they are people seen from the side; else from whole pictures, or as from above."""
    geometry, convincing = _from_blobs(footage, oracle, rng)
    shots = sorted(
        spread(footage.shots, BLOB_SHOTS), key=lambda shot: -oracle.subtraction.motion(shot).mean()
    )
    shots = spread(shots[: max(len(shots) // 2, WHOLE_PICTURES)], WHOLE_PICTURES)
    glances = shots[:GLANCES]

    @cache
    def glance(way: int) -> list[Array]:
        return _in_whole_pictures(oracle, glances, WAYS_UP[way])

    if not convincing:
        way = max(range(len(WAYS_UP)), key=lambda way: _explained(oracle, glances, glance(way)))
        plain = _explained(oracle, glances, glance(way)) >= MIN_EXPLAINED
        if not plain and (from_above := calibrate_from_above(footage, oracle, rng)):
            return from_above
    if geometry:
        if geometry.round_radius:
            return geometry  # people lean all ways, so whole pictures tell nothing
        way = int(np.argmax(WAYS_UP @ geometry.up_at(np.array([footage.size]) / 2)[0]))
        people = np.concatenate(glance(way))
        larger = people[:, HEIGHT] > MAX_UNDERSIZE * geometry.height_at(oriented.feet(people))
        if larger.sum() < max(len(people) / 2, GLANCES):
            return geometry
    people = np.concatenate(glance(way) + _in_whole_pictures(oracle, shots[GLANCES:], WAYS_UP[way]))
    if len(people) < MIN_PEOPLE:
        raise nobody_recognised()
    return fit_geometry(np.vstack([WAYS_UP[way], np.zeros((5, 2))]), people, footage.size)


def _from_blobs(footage: Footage, oracle: Oracle, rng: np.random.Generator) -> tuple[Geometry | None, bool]:
    """The long axes of blobs give up's direction; the detector tells head from feet, and measures heights.

    Also returns whether it knew many of them, and they were slim enough to have a long axis.
    """
    size = footage.size
    shots, blobs = find_blobs(footage, oracle.subtraction)
    if len(blobs) < MIN_PEOPLE:
        return None, False
    fields = _likely_fields(blobs, size, rng)
    # Blobs that stand along the field are whole people more often than the rest are, and so are large ones.
    along = np.abs((fields[0].up_at(blobs[:, CENTRE]) * blobs[:, UP]).sum(1))
    large = np.minimum(areas := oriented.areas(blobs), np.percentile(areas, 97))
    weights = balance(blobs[:, CENTRE], size) * (along**8 + 0.05) * (large / large.mean() + 0.3)
    voters, others = np.split(_draw(weights, VOTING_BLOBS + MEASURED_BLOBS, rng), [VOTING_BLOBS])

    def look(field: Geometry, chosen: Array) -> _Look:
        return _look(field, oracle, [shots[index] for index in chosen], blobs[chosen])

    field, first = max(((field, look(field, voters)) for field in fields), key=lambda pair: pair[1].votes)
    more = look(field, others)
    people, recognised = np.r_[first.people, more.people], np.r_[first.recognised, more.recognised]
    if len(people) < MIN_PEOPLE:
        return None, False
    if looks_down(field):
        people = np.r_[people, recognised[~is_shaped(recognised, size, None)]]
    slim = np.count_nonzero(recognised[:, WIDTH] < ROUND_ASPECT * recognised[:, HEIGHT]) > len(recognised) / 2
    convincing = bool(slim and len(people) >= UNSURE_SHARE * (len(voters) + len(others)))
    return fit_geometry(field.up, people, size), convincing


def _likely_fields(blobs: Array, size: tuple[int, int], rng: np.random.Generator) -> list[Geometry]:
    """The ways in which up may point, with no heights yet."""
    long = blobs[is_long(blobs)]
    ups = [UPRIGHT]
    if len(long) >= MIN_PEOPLE:
        up = up_along(long, size, rng)
        level = np.abs(Geometry(size, up, np.zeros(6), (0, 0)).up_at(long[:, CENTRE])[:, 1]).mean() >= 0.95
        ups = [up, -up] + ([] if level else ups)  # the blobs may have been long shadows
    return [Geometry(size, up, np.zeros(6), (0, 0)) for up in ups]


def _in_whole_pictures(oracle: Oracle, shots: list[Shot], up: Array) -> list[Array]:
    return [
        judgement.people for judgement in oracle.examine([whole_window(shot, up) for shot in shots], STAGE)
    ]


def _explained(oracle: Oracle, shots: list[Shot], people: list[Array]) -> float:
    """The share of what moves in `shots` that lies in the boxes of their `people`."""
    moving = [oracle.subtraction.mask(shot) & oracle.subtraction.motion(shot) for shot in shots]
    total = np.count_nonzero(moving)
    rest = [fill_boxes(*each, shots[0].picture.size, 0) for each in zip(moving, people, strict=True)]
    return 1 - np.count_nonzero(rest) / total if total else 0.0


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
        up = up_along(turned[_draw(balance(turned[:, CENTRE], size), 4000, rng)], size, rng)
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
        recognised: The box that fits each blob best, whatever its shape, if the detector calls it a person.
        votes: Detectors also fire on people who are upside down, but less surely, which shows in this sum.
    """

    people: Array
    recognised: Array
    votes: float


def _look(field: Geometry, oracle: Oracle, shots: list[Shot], blobs: Array) -> _Look:
    """Shows the oracle `blobs`, turned by `field`."""
    tiles = np.column_stack([blobs[:, :4], field.up_at(blobs[:, CENTRE])])
    windows = [Window(shot, tile, oracle.detector.shape) for shot, tile in zip(shots, tiles, strict=True)]
    people, recognised, votes = [NO_BOXES], [NO_BOXES], 0.0
    for tile, judgement in zip(tiles, oracle.examine(windows, STAGE), strict=True):
        people.append(judgement.people)
        boxes, scores = judgement.seen
        fit = oriented.iou(tile[None], boxes)[0]
        votes -= np.log(1.01 - scores[fit > 0.35].max(initial=0))
        best = np.flatnonzero(judgement.objects & (fit >= fit[judgement.objects].max(initial=0.25)))
        recognised.append(boxes[best[scores[best] >= oracle.detector.threshold]])
    return _Look(np.concatenate(people), np.concatenate(recognised), votes)
