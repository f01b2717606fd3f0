"""Which found boxes touch which labels, and one-to-one matchings among such pairs.

Only pairs that overlap are ever held, so time and memory follow the number of boxes.
"""

from itertools import pairwise
from typing import NamedTuple

import lap
import numpy as np

from passerby.errors import InputError
from passerby.formats.labels import Labels
from passerby.geometry.boxes import Array

MAX_PER_FRAME = 2000
_PAIRS_AT_ONCE = 1_000_000  # bounds memory
_MATCHED_AT_ONCE = 500  # the solver's time grows faster than its input, so frames go to it in small batches


class Pairs(NamedTuple):
    """Parallel arrays, in order of frame: the index of a label, of a found box, and their IoU."""

    frames: Array
    truth: Array
    found: Array
    overlaps: Array

    def only(self, chosen: Array) -> "Pairs":
        return Pairs(*(column[chosen] for column in self))


def overlapping(truth: Labels, found: Labels) -> Pairs:
    """Both must be in order of frame."""
    starts = np.searchsorted(found.frames, truth.frames)
    counts = np.searchsorted(found.frames, truth.frames, "right") - starts
    for side in (truth, found):
        crowded = side.frames[MAX_PER_FRAME:] == side.frames[:-MAX_PER_FRAME]
        if crowded.any():
            frame = side.frames[crowded.argmax()] + 1
            raise InputError(f"Frame {frame} has over {MAX_PER_FRAME:,} boxes, too many to evaluate.")
    batches = []
    for labels in np.array_split(np.arange(len(truth)), counts.sum() // _PAIRS_AT_ONCE + 1):
        each = counts[labels]
        rows = np.repeat(labels, each)
        columns = np.arange(len(rows)) + np.repeat(starts[labels] - each.cumsum() + each, each)
        # Most pairs are far apart, and this test costs a tenth of the IoU.
        near = (truth.xyxy[rows, 0] < found.xyxy[columns, 2]) & (found.xyxy[columns, 0] < truth.xyxy[rows, 2])
        rows, columns = rows[near], columns[near]
        overlaps = _iou(truth.xyxy[rows], found.xyxy[columns])
        batches.append(Pairs(truth.frames[rows], rows, columns, overlaps).only(overlaps > 0))
    return Pairs(*map(np.concatenate, zip(*batches, strict=True)))


def _iou(a: Array, b: Array) -> Array:
    shared = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).clip(0).prod(1)
    union = (a[:, 2:] - a[:, :2]).prod(1) + (b[:, 2:] - b[:, :2]).prod(1) - shared
    return shared / np.maximum(union, 1e-12)


def contested(pairs: Pairs) -> Array:
    """Whether each pair shares its label or its found box with another."""
    return (np.bincount(pairs.truth)[pairs.truth] > 1) | (np.bincount(pairs.found)[pairs.found] > 1)


def best_in_each_frame(pairs: Pairs, weights: Array) -> Array:
    """Whether each pair is in its frame's heaviest matching."""
    chosen = ~contested(pairs)
    rest = np.flatnonzero(~chosen)
    frames = pairs.frames[rest]
    cuts = np.unique(np.searchsorted(frames, frames[::_MATCHED_AT_ONCE]))
    for start, end in pairwise([*cuts.tolist(), len(rest)]):
        batch = rest[start:end]
        chosen[batch] = heaviest_matching(pairs.truth[batch], pairs.found[batch], weights[batch])
    return chosen


def heaviest_matching(left: Array, right: Array, weights: Array) -> Array:
    """Whether each edge is in the matching of greatest weight. Edges are distinct and weigh more than 0."""
    if not len(weights):
        return np.zeros(0, bool)
    left, right = (np.unique(side, return_inverse=True)[1] for side in (left, right))
    lefts, rights = left.max() + 1, right.max() + 1
    # The solver matches everyone, so each node gets a stand-in to stay single with. The stand-ins of a
    # matched pair take each other.
    rows = np.concatenate([left, np.arange(lefts + rights), lefts + right])
    columns = np.concatenate([right, rights + np.arange(lefts), np.arange(rights), rights + left])
    costs = np.ones(len(rows))
    costs[: len(weights)] -= weights / weights.max()
    order = np.lexsort((columns, rows))
    row_starts = np.searchsorted(rows[order], np.arange(lefts + rights + 1))
    partners, _ = lap.lapmod(lefts + rights, costs[order], row_starts, columns[order], return_cost=False)
    return partners[left] == right
