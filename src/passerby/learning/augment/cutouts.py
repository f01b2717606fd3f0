"""People cut out of the footage, to be pasted elsewhere in other clothes: a view has few, and needs many."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby.geometry.boxes import HEIGHT, WIDTH, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import balance
from passerby.learning.footage import Shot
from passerby.learning.oracle import Annotation
from passerby.learning.silhouettes import SHAPE, alone, silhouette

MAX_CUTOUTS = 1200


class Cutout(NamedTuple):
    pixels: Array  # (height, width, 4) float32: Y, U, V and opacity
    aspect: float


def cut_out(
    notes: dict[Shot, Annotation], subtraction: Subtraction, rng: np.random.Generator
) -> list[Cutout]:
    """The people who have a silhouette, those from seldom-walked places several times over."""
    cutouts, centres = [], []
    lone = [
        (shot, box)
        for shot, note in notes.items()
        for box in note.people[alone(note.people, np.r_[note.people, note.doubtful], shot.picture.size)]
    ]
    for index in rng.permutation(len(lone))[:MAX_CUTOUTS]:
        shot, box = lone[index]
        if found := silhouette(shot, box, subtraction):
            opacity = cv2.GaussianBlur(found[1].astype(np.float32), (3, 3), 0.6)
            cutouts.append(Cutout(np.dstack([*found[0], opacity]), box[WIDTH] / box[HEIGHT]))
            centres.append(box[:2])
    if not cutouts:
        return []
    weights = balance(np.array(centres), shot.picture.size)
    return [cutouts[index] for index in rng.choice(len(cutouts), 4 * MAX_CUTOUTS, p=weights)]


def clothes_colour(rng: np.random.Generator) -> Array:
    """Y, U and V, most often dark and drab."""
    colourful = rng.normal(0, rng.choice([3, 18]), 2)
    return np.array([20 + 210 * rng.random() ** 1.6, *(128 + colourful)])


def recoloured(pixels: Array, rng: np.random.Generator) -> Array:
    """The cut-out with another brightness and colour for its top and its trousers, at times camouflaged."""
    pixels = pixels.copy()
    shoulders, waist = round(0.2 * SHAPE.height), round(SHAPE.height * rng.uniform(0.48, 0.62))
    for part in (pixels[shoulders:waist], pixels[waist:-5]):
        if rng.random() < 0.55:
            mean = np.array(cv2.mean(part, (part[..., 3] > 0.5).view(np.uint8))[:3])
            part[..., :3] += clothes_colour(rng) - mean
    if rng.random() < 0.25:  # a head, top or trousers of about the background's colour
        faded = [slice(0, shoulders), slice(shoulders, waist), slice(waist, None), slice(waist, None)]
        pixels[faded[rng.integers(4)], :, 3] *= rng.uniform(0.1, 0.45)
    if rng.random() < 0.15:
        pixels[..., 3] *= rng.uniform(0.55, 0.85)
    return pixels


def placed(
    pixels: Array, box: Array, aspect: float, canvas: tuple[int, int], lean: float, mirror: bool
) -> Array:
    """The cut-out, drawn on a clear `canvas` so that it fills `box`: centre x, y, width and height."""
    sine, cosine = np.sin(lean), np.cos(lean)
    across, down = box[2] / (aspect * SHAPE.person) * (-1 if mirror else 1), box[3] / SHAPE.person
    turn = np.array([[cosine * across, -sine * down], [sine * across, cosine * down]])
    shift = box[:2] - 0.5 - turn @ ((SHAPE.width - 1) / 2, (SHAPE.height - 1) / 2)
    return cv2.warpAffine(pixels, np.column_stack([turn, shift]), canvas)
