"""Warping, detection, mapping back and suppression ([VB] 3.4 to 3.6), for any detector."""

from typing import NamedTuple

import numpy as np

from passerby.detectors.base import Detector
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, SIZE, UP, Array
from passerby.scene.picture import Picture
from passerby.scene.tiles import REACH, TileShape, tile_transforms

SAME_PERSON_IOU = 0.5
PART_SHARE = 0.8  # a box this far inside a stronger one of another size shows a part of the same person
PART_HEIGHT_RATIO = 0.72
WHOLE_SCORE = 0.6  # from which a box hides its parts even if they score higher
MAX_OFF_CENTRE = REACH * 1.25


class Detections(NamedTuple):
    """People who have no identity yet: oriented boxes in scene coordinates, and scores."""

    boxes: Array
    scores: Array

    def where(self, keep: Array) -> "Detections":
        return Detections(self.boxes[keep], self.scores[keep])


NOBODY = Detections(NO_BOXES, np.empty(0))


def search(
    detector: Detector, picture: Picture, background: Picture, tiles: Array, regions: Array
) -> Detections:
    """The people that `detector` finds in `tiles` of `picture`, each once."""
    if not len(tiles):
        return NOBODY
    rows = detector.detect(warp(detector, picture, background, tiles), regions)
    shape = detector.shape
    off_centre = np.abs(rows[:, 1:3] - (shape.width / 2, shape.height / 2)).max(1) / shape.person
    rows, off_centre = rows[off_centre < MAX_OFF_CENTRE], off_centre[off_centre < MAX_OFF_CENTRE]
    # A detector is at its best on the person that the tile was cut for.
    misfit = off_centre**2 + np.log(rows[:, 4] / shape.person) ** 2
    return suppress(map_back(rows, tiles, shape), rows[:, 5] * np.exp(-2 * misfit))


def warp(detector: Detector, picture: Picture, background: Picture, tiles: Array) -> Array:
    """The pixels that `detector` wants to see of `tiles`."""
    shape = detector.shape
    pixels = np.empty((len(tiles), 6 if detector.sees_background else 3, shape.height, shape.width), np.uint8)
    picture.cut(tiles, shape, pixels[:, :3])
    if detector.sees_background:
        background.cut(tiles, shape, pixels[:, 3:])
    return pixels


def map_back(rows: Array, tiles: Array, shape: TileShape) -> Detections:
    """Turns a detector's rows into boxes in the scene."""
    boxes = tiles[rows[:, 0].astype(np.intp)]
    to_scene = tile_transforms(boxes, shape)[:, :2]
    boxes[:, CENTRE] = to_scene[:, :, 0] * rows[:, 1:2] + to_scene[:, :, 1] * rows[:, 2:3] + to_scene[:, :, 2]
    boxes[:, SIZE] = rows[:, 3:5] * boxes[:, HEIGHT, None] / shape.person
    return Detections(boxes, rows[:, 5])


def suppress(found: Detections, weights: Array) -> Detections:
    """Keeps the weightiest of boxes that overlap, moved to the weighted mean of those that agree with it."""
    if len(weights) < 2:
        return found
    order = np.argsort(-weights, kind="stable")
    (boxes, scores), weights = found.where(order), weights[order]
    shared, areas = oriented.intersections(boxes, boxes), oriented.areas(boxes)
    same = shared > SAME_PERSON_IOU * (areas[:, None] + areas - shared)
    shorter = boxes[:, HEIGHT] < PART_HEIGHT_RATIO * boxes[:, HEIGHT, None]
    has_part = shorter & (shared > PART_SHARE * areas)
    hides = same | has_part
    hidden: Array = has_part[scores >= WHOLE_SCORE].sum(0) > 0
    kept = []
    for index in range(len(boxes)):
        if not hidden[index]:
            kept.append(index)
            same[index] &= ~hidden
            hidden |= hides[index]
    votes = same[kept] * weights**2
    merged = votes @ boxes / votes.sum(1, keepdims=True)
    merged[:, UP] = boxes[kept, UP]
    return Detections(merged, scores[kept])
