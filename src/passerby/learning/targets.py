"""What the network should answer for a tile. Boxes here are centre x, y, width and height in tile pixels."""

import cv2
import numpy as np

from passerby.detectors.learned import SIZE_UNIT, STRIDE
from passerby.geometry.boxes import TYPICAL_ASPECT, Array
from passerby.learning.network import SHAPE
from passerby.learning.oracle import MIN_MOTION

OFFSET, LOG_SIZE, HEAT, HEAT_WEIGHT, BOX_WEIGHT = slice(0, 2), slice(2, 4), 4, 5, 6
CELLS = (np.indices((SHAPE.width // STRIDE, SHAPE.height // STRIDE)).T + 0.5) * STRIDE

PEAK_SPREAD = np.array([0.07, 0.11])  # person-heights across and along the body
ROUND_PEAK_SPREAD = np.array([0.15, 0.15])  # from above people are wider, and their labels rougher
FOUND_SCALES = 0.66, 1.5  # people of these sizes must be found; others may be
REJECTED_SCALES = 0.45, 2.1  # and beyond these must not be, since a tile of their own scale does better
UNEXPLAINED_SHARE = 0.2  # of a person's box


def unknown_cells(foreground: Array, motion: Array, people: Array, doubtful: Array, examined: Array) -> Array:
    """The cells that may be the centre of someone who has no label, given two masks of the cells."""
    unknown = np.zeros(foreground.shape, bool)
    if foreground.any():
        unexplained = ~_within(people[:, :2], people[:, 2:] / 2 + 1)
        body = round(TYPICAL_ASPECT * SHAPE.person / STRIDE), SHAPE.person // STRIDE - 1
        differs, moves = (
            cv2.blur((mask & unexplained).astype(np.float32), body) for mask in (foreground, motion)
        )
        unknown = (differs > UNEXPLAINED_SHARE) & (moves > MIN_MOTION)
    if unknown.any() and len(examined):
        unknown &= ~_within(examined[:, :2], (examined[:, 2:] - np.multiply((0.6, 1.1), SHAPE.person)) / 2)
    if len(doubtful):
        unknown |= _within(doubtful[:, :2], np.maximum(doubtful[:, 2:] / 2, (4, 12)))
    return unknown


def heat_and_boxes(people: Array, hidden: Array, unknown: Array, from_above: bool = False) -> Array:
    """(7, rows, columns), in the order of this module's channel names."""
    spread = ROUND_PEAK_SPREAD if from_above else PEAK_SPREAD
    maps = np.zeros((7, *unknown.shape))
    maps[HEAT_WEIGHT] = ~unknown
    scales = people[:, 3] / SHAPE.person
    wanted = ~hidden & (scales > FOUND_SCALES[0]) & (scales < FOUND_SCALES[1])
    optional = people[~wanted & (scales > REJECTED_SCALES[0]) & (scales < REJECTED_SCALES[1])]
    if len(optional):
        maps[HEAT_WEIGHT] *= ~_within(optional[:, :2], optional[:, 3:] * 2 * spread)
    if not len(people := people[wanted]):
        return maps
    offsets = people[:, :2] - CELLS[:, :, None]
    nearness = np.exp(-((offsets / (people[:, 3:] * spread)) ** 2).sum(-1) / 2)
    nearness /= np.maximum(nearness.max((0, 1)), 0.5)  # the cell nearest to a centre is a full hit
    heat, nearest = nearness.max(-1), nearness.argmax(-1)
    maps[HEAT] = heat
    maps[HEAT_WEIGHT] = np.maximum(maps[HEAT_WEIGHT], heat > 0.3)
    maps[BOX_WEIGHT] = heat * (heat > 0.2)
    maps[OFFSET] = ((people[nearest, :2] - CELLS) / STRIDE).transpose(2, 0, 1)
    log_sizes = np.log(people[:, 2:] / (TYPICAL_ASPECT, 1) / SHAPE.person) / SIZE_UNIT
    maps[LOG_SIZE] = log_sizes[nearest].transpose(2, 0, 1)
    return maps


def _within(centres: Array, reaches: Array) -> Array:
    return (np.abs(CELLS[:, :, None] - centres) <= reaches).all(-1).any(-1)
