"""Warping, detection, mapping back and suppression ([VB] 3.4 to 3.6), for any detector."""

import math
from typing import NamedTuple

import numpy as np

from passerby.compiling import Indices, Matrix, Vector, compiled, inlined
from passerby.detectors.base import Detector
from passerby.geometry.boxes import HEIGHT, NO_BOXES, WIDTH, Array, area, intersection, overlap
from passerby.scene.picture import Picture
from passerby.scene.tiles import REACH, TileShape, to_scene

SAME_PERSON_IOU = 0.5
PART_SHARE = 0.8  # a box this far inside a stronger one of another size shows a part of the same person
PART_HEIGHT_RATIO = 0.72
WHOLE_SCORE = 0.6  # from which a box hides its parts even if they score higher
MAX_OFF_CENTRE = REACH * 1.25
EDGE = 0.125, 0.25  # person-heights from a tile's sides and ends, within which too little of someone shows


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
    return merge([look(detector, picture, background, tiles, regions)] if len(tiles) else [])


def look(
    detector: Detector, picture: Picture, background: Picture, tiles: Array, regions: Array
) -> tuple[Detections, Array]:
    """All that `detector` finds in each of `tiles`, and the weights for `suppress`."""
    rows = detector.detect(warp(detector, picture, background, tiles), regions)
    rows = np.asarray(rows, float).reshape(-1, 6)
    return map_back(rows, tiles, detector.shape), _weights(rows, detector.shape[:])


def merge(looks: list[tuple[Detections, Array]]) -> Detections:
    if len(looks) < 2:
        return suppress(*looks[0]) if looks else NOBODY
    found, weights = zip(*looks, strict=True)
    return suppress(Detections(*map(np.concatenate, zip(*found, strict=True))), np.concatenate(weights))


def warp(detector: Detector, picture: Picture, background: Picture, tiles: Array) -> Array:
    """The pixels that `detector` wants to see of `tiles`."""
    shape = detector.shape
    pixels = np.empty((len(tiles), 6 if detector.sees_background else 3, shape.height, shape.width), np.uint8)
    picture.cut(tiles, shape, pixels)
    if detector.sees_background:
        background.cut(tiles, shape, pixels, 3)
    return pixels


def map_back(rows: Array, tiles: Array, shape: TileShape) -> Detections:
    """Turns a detector's rows into boxes in the scene."""
    rows = np.asarray(rows, float)
    return Detections(_map_back(rows, tiles[rows[:, 0].astype(np.intp)], shape[:]), rows[:, 5])


def suppress(found: Detections, weights: Array) -> Detections:
    """Keeps the weightiest of boxes that overlap, moved to the weighted mean of those that agree with it.

    Boxes that weigh nothing are dropped.
    """
    return Detections(*_suppress(*found, weights, (-weights).argsort(kind="stable")))


@compiled
def _weights(rows: Matrix, shape: tuple[int, int, int]) -> Array:
    """A detector is at its best on the person that the tile was cut for, and no use near the tile's edge."""
    width, height, person = shape
    weights = np.zeros(len(rows))
    for index, row in enumerate(rows):
        across, along = abs(row[1] - width / 2) / person, abs(row[2] - height / 2) / person
        inside = across < width / person / 2 - EDGE[0] and along < height / person / 2 - EDGE[1]
        off_centre = max(across, along)
        if inside and off_centre < MAX_OFF_CENTRE:
            weights[index] = row[5] * math.exp(-2 * (off_centre**2 + math.log(row[4] / person) ** 2))
    return weights


@compiled
def _map_back(rows: Matrix, boxes: Matrix, shape: tuple[int, int, int]) -> Array:
    """Turns each row's tile into its box."""
    for index, box in enumerate(boxes):
        row, zoom = rows[index], box[HEIGHT] / shape[2]
        box[0], box[1] = to_scene(box, row[1], row[2], shape)
        box[WIDTH], box[HEIGHT] = row[3] * zoom, row[4] * zoom
    return boxes


@compiled
def _suppress(boxes: Matrix, scores: Vector, weights: Vector, order: Indices) -> tuple[Array, Array]:
    hidden = np.empty(len(boxes), np.bool_)
    for index, box in enumerate(boxes):
        hidden[index] = not weights[index] > 0
        for whole in range(len(boxes)):
            hidden[index] |= (
                weights[whole] > 0 and scores[whole] >= WHOLE_SCORE and _is_part(box, boxes[whole])
            )
    merged, kept, count = np.zeros((len(boxes), 6)), np.empty(len(boxes)), 0
    for index in order:
        if hidden[index]:
            continue
        box, mean, votes = boxes[index], merged[count], 0.0
        for other in order:
            if not hidden[other] and (other == index or overlap(box, boxes[other]) > SAME_PERSON_IOU):
                hidden[other], vote = True, weights[other] ** 2
                votes += vote
                for column in range(4):
                    mean[column] += (boxes[other, column] - mean[column]) * vote / votes
            hidden[other] = hidden[other] or _is_part(boxes[other], box)
        mean[4], mean[5], kept[count] = box[4], box[5], scores[index]
        count += 1
    return merged[:count], kept[:count]


@inlined
def _is_part(box: Array, whole: Array) -> bool:
    return box[HEIGHT] < PART_HEIGHT_RATIO * whole[HEIGHT] and intersection(whole, box) > PART_SHARE * area(
        box
    )
