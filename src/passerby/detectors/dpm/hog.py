"""Histograms of oriented gradients: 18 signed orientations, 9 unsigned ones and 4 of texture per cell."""

import math

import numpy as np
from numba import njit

from passerby.geometry.boxes import Array

CHANNELS = 32  # the model's last channel marks cells outside the picture, and a tile has none
ORIENTATIONS = 18
CLIP = 0.2
_STEEPEST = 255


def _orientation_table() -> Array:
    """The nearest orientation to each 8-bit gradient, by dy and then dx."""
    steps = np.arange(-_STEEPEST, _STEEPEST + 1)
    # A vertical gradient lies midway between two orientations, and the models were trained with the lower.
    turns = np.arctan2(steps[:, None], steps) / (2 * np.pi) - 1e-9
    return (np.rint(turns * ORIENTATIONS) % ORIENTATIONS).astype(np.uint8).ravel()


_NEAREST = _orientation_table()


def hog_levels(bgr: Array, cell: int) -> tuple[Array, Array]:
    """Features (rows, columns, 32) for the root filter, and at twice that resolution for the parts.

    Each level leaves out its outer ring of cells, which lack the neighbours to be normalised against.
    """
    strength, orientation = _gradients(np.ascontiguousarray(bgr), _NEAREST)
    coarse, fine = (_normalise(_histograms(strength, orientation, size)) for size in (cell, cell // 2))
    return coarse, fine


@njit(cache=True, nogil=True, fastmath=True)
def _gradients(bgr: Array, nearest: Array) -> tuple[Array, Array]:
    """Each pixel's gradient in the colour where it is strongest."""
    height, width, _ = bgr.shape
    lines = bgr.reshape(height, width * 3)
    strength = np.zeros((height, width), np.float32)
    orientation = np.zeros((height, width), np.uint8)
    count = max(width - 2, 0)
    squares, keys = np.empty(count * 3, np.int32), np.empty(count * 3, np.uint32)
    for y in range(1, height - 1):
        above, below, left, right = lines[y - 1, 3:], lines[y + 1, 3:], lines[y], lines[y, 6:]
        for i in range(count * 3):
            dx, dy = np.int32(right[i]) - np.int32(left[i]), np.int32(below[i]) - np.int32(above[i])
            squares[i] = dx * dx + dy * dy
            keys[i] = (dy + _STEEPEST) * (2 * _STEEPEST + 1) + dx + _STEEPEST
        strengths, orientations = strength[y, 1:], orientation[y, 1:]
        for x in range(count):
            square, key = squares[3 * x + 2], keys[3 * x + 2]
            for colour in (1, 0):
                other, other_key = squares[3 * x + colour], keys[3 * x + colour]
                key = other_key if other > square else key
                square = max(square, other)
            strengths[x], orientations[x] = np.sqrt(np.float32(square)), nearest[key]
    return strength, orientation


@njit(cache=True, nogil=True, fastmath=True)
def _histograms(strength: Array, orientation: Array, cell: int) -> Array:
    """Each pixel votes in its four nearest cells: first along its row, then the whole row up and down."""
    height, width = strength.shape
    rows, columns = round(height / cell), round(width / cell)
    height, width = min(height, rows * cell), min(width, columns * cell)
    # A ring of spare cells takes the votes that fall outside.
    histograms = np.zeros((rows + 2, (columns + 2) * ORIENTATIONS), np.float32)
    line = np.empty(histograms.shape[1], np.float32)
    places = (np.arange(width) + 0.5) / cell + 0.5
    lefts, shares = (np.floor(places) * ORIENTATIONS).astype(np.uint32), (places % 1).astype(np.float32)
    for y in range(height):
        line[:] = 0
        for x in range(width):
            slot, vote = np.uint32(lefts[x] + orientation[y, x]), strength[y, x] * shares[x]
            line[slot] += strength[y, x] - vote
            line[np.uint32(slot + ORIENTATIONS)] += vote
        place = (y + 0.5) / cell + 0.5
        upper, lower, share = histograms[int(place)], histograms[int(place) + 1], np.float32(place % 1)
        for i in range(len(line)):
            upper[i] += line[i] - line[i] * share
            lower[i] += line[i] * share
    return histograms.reshape(rows + 2, columns + 2, ORIENTATIONS)[1:-1, 1:-1].copy()


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _normalise(histograms: Array) -> Array:
    """Divides each cell by the energy of each of the four 2x2 blocks that hold it, clips, and sums."""
    rows, columns, _ = histograms.shape
    half, clip = ORIENTATIONS // 2, np.float32(CLIP)
    energy = np.zeros((rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            for o in range(half):
                energy[y, x] += (histograms[y, x, o] + histograms[y, x, o + half]) ** 2
    blocks = energy[1:, 1:] + energy[:-1, 1:] + energy[1:, :-1] + energy[:-1, :-1]
    scales = np.float32(1) / np.sqrt(blocks + np.float32(1e-4))
    features = np.zeros((max(rows - 2, 0), max(columns - 2, 0), CHANNELS), np.float32)
    for y in range(rows - 2):
        for x in range(columns - 2):
            votes, out = histograms[y + 1, x + 1], features[y, x]
            for block, scale in enumerate(
                (scales[y + 1, x + 1], scales[y, x + 1], scales[y + 1, x], scales[y, x])
            ):
                texture = np.float32(0)
                for o in range(ORIENTATIONS):
                    value = min(votes[o] * scale, clip)
                    out[o] += value * np.float32(0.5)
                    texture += value
                for o in range(half):
                    out[ORIENTATIONS + o] += min((votes[o] + votes[o + half]) * scale, clip) * np.float32(0.5)
                out[ORIENTATIONS + half + block] = texture * np.float32(1 / math.sqrt(ORIENTATIONS))
    return features
