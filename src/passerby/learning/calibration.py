"""Finds the scene model: from blobs and the detector's votes, or from labelled people as in [VB]."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import cv2
import numpy as np

from passerby.formats.label_files import labelled_people
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, TYPICAL_ASPECT, UP, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import UPRIGHT, balance, fit_geometry, refine_up, vanishing_field
from passerby.learning.footage import Footage, Shot, nobody_seen, spread
from passerby.learning.oracle import Oracle
from passerby.scene.geometry import Geometry

BLOB_SHOTS = 240
MIN_BLOB_LENGTH = 12  # pixels of the mask
MIN_ELONGATION = 1.8
MIN_BLOB_MOTION = 0.3  # of its area
VOTING_BLOBS, MEASURED_BLOBS = 24, 60
MIN_PEOPLE = 6
STAGE = "Calibrating"


def calibrate(footage: Footage, oracle: Oracle, rng: np.random.Generator) -> Geometry:
    """The long axes of blobs give up's direction; the detector tells head from feet, and measures heights."""
    shots, blobs = find_blobs(footage, oracle.subtraction)
    if len(blobs) < MIN_PEOPLE:
        raise nobody_seen()
    up = vanishing_field(blobs[:, CENTRE], blobs[:, UP], footage.size, rng)
    up = refine_up(up, blobs[:, CENTRE], blobs[:, UP], footage.size)
    field = Geometry(footage.size, up, np.zeros(6), (0, 0))
    # Blobs that stand along the field are whole people more often than the rest are.
    along = np.abs((field.up_at(blobs[:, CENTRE]) * blobs[:, UP]).sum(1))
    chosen = _draw(
        balance(blobs[:, CENTRE], footage.size) * (along**8 + 0.05), VOTING_BLOBS + MEASURED_BLOBS, rng
    )
    voters, others = chosen[:VOTING_BLOBS], chosen[VOTING_BLOBS:]
    fields = [field, replace(field, up=-up)]
    if np.abs(field.up_at(blobs[:, CENTRE])[:, 1]).mean() < 0.95:  # the blobs may have been long shadows
        fields.append(replace(field, up=UPRIGHT))
    field, people = _vote(fields, oracle, [shots[i] for i in voters], blobs[voters])
    people = np.concatenate([people, _measure(field, oracle, [shots[i] for i in others], blobs[others])[0]])
    if len(people) < MIN_PEOPLE:
        raise nobody_seen()
    return fit_geometry(field.up, people, footage.size)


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
        turned = turned[_draw(balance(turned[:, CENTRE], size), 4000, rng)]
        up = vanishing_field(turned[:, CENTRE], turned[:, UP], size, rng)
        up = refine_up(up, turned[:, CENTRE], turned[:, UP], size)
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
    return _vote(fields, oracle, [shots[i] for i in voters], blobs[voters])[0]


def find_blobs(footage: Footage, subtraction: Subtraction) -> tuple[list[Shot], Array]:
    """Elongated foreground blobs that lie wholly in view, as oriented boxes, and the shot of each."""
    shots, blobs = [], []
    for shot in spread([shot for shot in footage.shots if shot.moving], BLOB_SHOTS):
        mask = cv2.morphologyEx(subtraction.mask(shot), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        motion = subtraction.motion(shot)
        zoom = footage.size[0] / mask.shape[1]
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            cut_off = min(x, y) == 0 or x + width == mask.shape[1] or y + height == mask.shape[0]
            if cut_off or max(width, height) < MIN_BLOB_LENGTH or (m := cv2.moments(contour))["m00"] < 20:
                continue
            if np.count_nonzero(motion[y : y + height, x : x + width]) < MIN_BLOB_MOTION * m["m00"]:
                continue
            (narrow, long), axes = np.linalg.eigh([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]])
            # Tape, cables and the edges of shaking things are thinner than any person.
            if MIN_ELONGATION**2 * narrow < long < 7**2 * narrow:
                length = np.ptp(contour[:, 0] @ axes[:, 1]) + 1
                centre = m["m10"] / m["m00"] + 0.5, m["m01"] / m["m00"] + 0.5
                blobs.append([*np.multiply([*centre, length * TYPICAL_ASPECT, length], zoom), *axes[:, 1]])
                shots.append(shot)
    return shots, np.array(blobs).reshape(-1, 6)


def _draw(weights: Array, most: int, rng: np.random.Generator) -> Array:
    return rng.choice(len(weights), min(most, len(weights)), replace=False, p=weights / weights.sum())


def _vote(fields: list[Geometry], oracle: Oracle, shots: list[Shot], blobs: Array) -> tuple[Geometry, Array]:
    """Detectors also fire on people who are upside down, but less surely, which shows over many blobs."""
    results = [_measure(field, oracle, shots, blobs) for field in fields]
    best = int(np.argmax([votes for _, votes in results]))
    return fields[best], results[best][0]


def _measure(field: Geometry, oracle: Oracle, shots: list[Shot], blobs: Array) -> tuple[Array, float]:
    """The people whom the oracle finds round `blobs` once they are turned by `field`, and a sum of votes."""
    tiles = field.boxes_at(blobs[:, CENTRE], blobs[:, HEIGHT])
    people, votes = [oriented.NO_BOXES], 0.0
    for tile, verdict in zip(tiles, oracle.examine(shots, tiles, STAGE), strict=True):
        people.append(verdict.people)
        scores = verdict.seen.scores[oriented.iou(tile[None], verdict.seen.boxes)[0] > 0.35]
        votes -= np.log(1.01 - scores.max(initial=0))
    return np.concatenate(people), votes
