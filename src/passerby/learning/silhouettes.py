"""A lone person's outline against the empty view. It is tighter than a generic detector's box."""

import cv2
import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, SIZE, WIDTH, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Shot
from passerby.scene.tiles import TileShape

SHAPE = TileShape(width=48, height=56, person=48)
FILL_RANGE = 0.33, 0.85  # of the box; less is a broken silhouette, more is a blot
MIN_ROWS = 0.86  # of the box's height
MIN_MEASURED = 12
THIN = np.array([0.5, 0.25])  # tile pixels
_ROWS, _COLUMNS = np.mgrid[: SHAPE.height, : SHAPE.width] + 0.5


def alone(boxes: Array, everyone: Array, size: tuple[int, int]) -> Array:
    """Which of `boxes`, themselves among `everyone`, are clear of the others and wholly in view."""
    shared = oriented.intersections(boxes, everyone).sum(1) / oriented.areas(boxes)
    return (shared < 1.1) & ~cut_by_edge(boxes, size)


def cut_by_edge(boxes: Array, size: tuple[int, int]) -> Array:
    xyxy, margin = oriented.xyxy(boxes), 0.025 * boxes[:, HEIGHT]
    return np.minimum(xyxy[:, :2], size - xyxy[:, 2:]).min(1) < margin


def is_cropped(people: Array, size: tuple[int, int]) -> bool:
    """Whether most of `people` reach out of the picture, so that what is in view of them is all there is."""
    return bool(cut_by_edge(people, size).sum() > len(people) / 2)


def silhouette(shot: Shot, box: Array, subtraction: Subtraction) -> tuple[Array, Array] | None:
    """The tile of `box` and the person's mask in it, if they differ from the background from head to foot."""
    seen, empty = (
        picture.cut(box[None], SHAPE)[0] for picture in (shot.picture, subtraction.background(shot))
    )
    y, u, v = np.abs(seen.astype(np.float32) - empty)
    difference = np.maximum(y, u + v)
    across, down = np.abs(_COLUMNS - SHAPE.width / 2), np.abs(_ROWS - SHAPE.height / 2)
    near = (across < box[WIDTH] / box[HEIGHT] * SHAPE.person / 2 + 1) & (down < SHAPE.person / 2 + 2)
    # A strongly contrasting person is outlined at a share of that contrast, or they would keep a halo.
    threshold = max(0.8 * subtraction.threshold, 0.3 * np.percentile(difference[near], 80))
    mask = ((difference > threshold) & near).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
    whole = (mask.sum(1) >= 2).sum() >= MIN_ROWS * SHAPE.person
    return (seen, mask) if whole and FILL_RANGE[0] < mask[near].mean() < FILL_RANGE[1] else None


class Tightener:
    """Fits boxes to silhouettes. A box that has none gets the correction that the others needed."""

    def __init__(self) -> None:
        self._corrections: list[Array] = []

    def __call__(self, boxes: Array, lone: Array, shot: Shot, subtraction: Subtraction) -> Array:
        tight = boxes.copy()
        for box, is_lone in zip(tight, lone, strict=True):
            if is_lone and (found := silhouette(shot, box, subtraction)):
                self._corrections.append(correction := _correction(found[1], box))
            elif len(self._corrections) >= MIN_MEASURED:
                correction = np.median(self._corrections, axis=0)
            else:
                continue
            box[CENTRE] = oriented.points_in(box[None], correction[None, :2])[0, 0]
            box[SIZE] *= correction[2:]
        return tight


def _correction(mask: Array, box: Array) -> Array:
    """The step right and up to the mask's centre, and the mask's size, in box widths and heights."""
    columns, rows = (np.flatnonzero(mask.sum(axis) >= 2) for axis in (0, 1))
    low, high = np.array([columns[0], rows[0]]), np.array([columns[-1], rows[-1]]) + 1
    size, middle = box[SIZE] / box[HEIGHT] * SHAPE.person, np.array(SHAPE[:2]) / 2
    # Hands, and feet in mid-stride, are too thin for the mask. Beyond the box lie shadows and reflections.
    low, high = np.maximum(low - THIN, middle - size / 2), np.minimum(high + THIN, middle + size / 2)
    return np.concatenate([((low + high) / 2 - middle) / size * (1, -1), (high - low) / size])
