"""People cut out of the footage, to be pasted elsewhere in other clothes: a view has few, and needs many."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby import boxes as oriented
from passerby.boxes import HEIGHT, WIDTH, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Shot
from passerby.learning.oracle import Annotation, cut_by_edge
from passerby.scene.tiles import TileShape

SHAPE = TileShape(width=48, height=56, person=48)
MOST_CUTOUTS = 1200
FILL_RANGE = 0.36, 0.85  # of the box; less is a broken silhouette, more is a blot
_ROWS, _COLUMNS = np.mgrid[: SHAPE.height, : SHAPE.width].astype(np.float32) + 0.5


class Cutout(NamedTuple):
    pixels: Array  # (height, width, 4) float32: Y, U, V and opacity
    aspect: float


def cut_out(
    notes: dict[Shot, Annotation], subtraction: Subtraction, rng: np.random.Generator
) -> list[Cutout]:
    """The sure people who stand alone and differ from the background from head to foot."""
    lone = []
    for shot, note in notes.items():
        others = np.concatenate([note.people, note.doubtful])
        shared = oriented.intersections(note.people, others).sum(1) / oriented.areas(note.people)
        lone += [
            (shot, box) for box in note.people[(shared < 1.1) & ~cut_by_edge(note.people, shot.picture.size)]
        ]
    cutouts = []
    for index in rng.permutation(len(lone))[:MOST_CUTOUTS]:
        shot, box = lone[index]
        seen, empty = (p.cut(box[None], SHAPE)[0] for p in (shot.picture, subtraction.background(shot)))
        if (opacity := _silhouette(seen, empty, box[WIDTH] / box[HEIGHT], subtraction.threshold)) is not None:
            cutouts.append(Cutout(np.dstack([*seen, opacity]).astype(np.float32), box[WIDTH] / box[HEIGHT]))
    return cutouts


def _silhouette(seen: Array, empty: Array, aspect: float, threshold: float) -> Array | None:
    y, u, v = np.abs(seen.astype(np.float32) - empty)
    difference = np.maximum(y, u + v)
    across, down = np.abs(_COLUMNS - SHAPE.width / 2), np.abs(_ROWS - SHAPE.height / 2)
    box = (across < aspect * SHAPE.person / 2 + 1) & (down < SHAPE.person / 2 + 1)
    # A strongly contrasting person is outlined where the contrast is halved, or they would keep a halo.
    threshold = max(0.8 * threshold, 0.3 * np.percentile(difference[box], 80))
    mask = ((difference > threshold) & box).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
    rows_filled = (mask.sum(1) >= 2).sum() / SHAPE.person
    if rows_filled < 0.88 or not FILL_RANGE[0] < mask[box].mean() < FILL_RANGE[1]:
        return None
    return cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.6)


def recoloured(pixels: Array, rng: np.random.Generator) -> Array:
    """The cut-out with another brightness and colour for its top and its trousers."""
    pixels = pixels.copy()
    waist = round(SHAPE.height * rng.uniform(0.48, 0.62))
    for part in (pixels[round(0.2 * SHAPE.height) : waist], pixels[waist:-5]):
        if rng.random() < 0.55:
            mean = np.array(cv2.mean(part, (part[..., 3] > 0.5).view(np.uint8))[:3])
            colourful = rng.normal(0, rng.choice([3, 18]), 2)
            part[..., :3] += np.array([20 + 210 * rng.random() ** 1.6, *(128 + colourful)]) - mean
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
