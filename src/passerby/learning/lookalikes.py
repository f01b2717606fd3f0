"""Who or what in the median view looks like a person: someone who stood still throughout, or furniture."""

import numpy as np

from passerby.detectors.base import Detector
from passerby.detectors.search import NOBODY, Detections, map_back, suppress, warp
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import HEIGHT, NO_BOXES, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Footage, spread
from passerby.learning.oracle import BATCH, foreground_shares
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture
from passerby.settings import Progress
from passerby.tracking.search_points import places

ZOOM_OUT = 1.3
MAX_TILES, SECOND_LOOKS, MAX_SECOND_LOOKS = 96, 18, 360
MIN_STIR = 0.04  # the share of a box that moves at a usual moment, if it holds someone alive


def look_at_background(
    detector: Detector, empty: Picture, geometry: Geometry, progress: Progress
) -> Detections:
    """Everything that the detector takes for a person in the empty view, however weakly."""
    spacing = 1.5
    while len(tiles := places(geometry, spacing)) > MAX_TILES:
        spacing *= 1.1
    tiles[:, HEIGHT] *= ZOOM_OUT * spacing / 1.5
    glimpsed = _detect(detector, empty, tiles, progress)
    # Detectors imagine people in wide tiles of nothing, so the likeliest get a second, proper look, for as
    # long as that finds anyone. It also finds their neighbours, whom a glance at a full room misses.
    waiting, confirmed = glimpsed.boxes[np.argsort(-glimpsed.scores, kind="stable")], NOBODY
    for _ in range(MAX_SECOND_LOOKS // SECOND_LOOKS):
        tiles, waiting = np.split(waiting, [SECOND_LOOKS])
        tiles[:, HEIGHT] = geometry.height_at(oriented.feet(tiles))
        again = _detect(detector, empty, tiles, progress)
        ratios = again.boxes[:, HEIGHT] / geometry.height_at(oriented.feet(again.boxes))
        known = confirmed.boxes[confirmed.scores >= detector.threshold]
        again = again.where((ratios > 0.5) & (ratios < 1.5) & _apart(again.boxes, known))
        sure = again.scores >= detector.threshold
        # Someone at the edge of a neighbour's tile scores low there, and is owed a tile of their own.
        glanced = again.boxes[~sure & _apart(again.boxes, np.r_[tiles, confirmed.boxes])]
        confirmed = Detections(*map(np.concatenate, zip(confirmed, again, strict=True)))
        if not sure.any():
            break
        waiting = np.r_[glanced, waiting]
        waiting = waiting[_apart(waiting, np.r_[known, again.boxes[sure]])]
    confirmed = suppress(confirmed, confirmed.scores)
    doubted = glimpsed.where(_apart(glimpsed.boxes, confirmed.boxes))
    return Detections(np.r_[confirmed.boxes, doubted.boxes], np.r_[confirmed.scores, doubted.scores * 0.5])


def _apart(boxes: Array, others: Array) -> Array:
    return oriented.iou(boxes, others).max(1, initial=0) < 0.4


def _detect(detector: Detector, empty: Picture, tiles: Array, progress: Progress) -> Detections:
    boxes, scores = [NO_BOXES], [np.empty(0)]
    for first in range(0, len(tiles), BATCH):
        batch = tiles[first : first + BATCH]
        rows = detector.detect(warp(detector, empty, empty, batch), np.zeros(len(batch), np.intp))
        found = map_back(rows[rows[:, 3] < 0.9 * rows[:, 4]], batch, detector.shape)
        boxes.append(found.boxes)
        scores.append(found.scores)
        progress("Checking the empty view", first + len(batch), len(tiles))
    found = Detections(np.concatenate(boxes), np.concatenate(scores))
    return suppress(found, found.scores)


def stirring(boxes: Array, footage: Footage, subtraction: Subtraction) -> Array:
    """Whether each box holds someone alive: nobody stands perfectly still."""
    shares = [
        foreground_shares(boxes, subtraction.motion(shot), footage.size) for shot in spread(footage.shots, 31)
    ]
    return np.median(shares, axis=0) >= MIN_STIR
