"""One clip's found boxes beside its labels, less all that counts neither way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from passerby.evaluation.matching import Pairs, best_in_each_frame, overlapping
from passerby.formats.labels import Labels
from passerby.geometry.boxes import Array
from passerby.geometry.polygons import inside

MATCH = 0.5 - 1e-12  # the IoU at which a box finds a label; exactly a half must not be lost to rounding
MATCH_IGNORED = 0.3  # ignored labels are often partly hidden or cut off, and so are boxed loosely


@dataclass(frozen=True, eq=False)
class Clip:
    """`truth` and `found` are the boxes that count, in order of frame, with ids renumbered from 0."""

    truth: Labels
    found: Labels
    ignored: Labels  # the labels that do not count
    pairs: Pairs  # every overlap between `truth` and `found`


def compare(truth: Labels, found: Labels, *, ignore: Sequence[Array] = (), min_height: float = 0) -> Clip:
    """Sets aside flagged labels, and boxes centred in an `ignore` polygon or under `min_height` pixels.

    A found box is set aside with the ignored label that it matches, and kept if it matches one that counts.
    """
    truth, found = (side[np.argsort(side.frames, kind="stable")] for side in (truth, found))
    counted = (truth.scores != 0) & ~_out_of_bounds(truth, ignore, min_height)
    kept = ~_out_of_bounds(found, ignore, min_height)
    pairs = overlapping(truth, found)
    if not (counted.all() and kept.all()):
        matched = pairs.only(best_in_each_frame(pairs, pairs.overlaps))
        kept[matched.found[counted[matched.truth] & (matched.overlaps >= MATCH)]] = True
        kept[matched.found[~counted[matched.truth] & (matched.overlaps >= MATCH_IGNORED)]] = False
        pairs = pairs.only(counted[pairs.truth] & kept[pairs.found])
        pairs = pairs._replace(truth=counted.cumsum()[pairs.truth] - 1, found=kept.cumsum()[pairs.found] - 1)
    return Clip(_renumbered(truth[counted]), _renumbered(found[kept]), truth[~counted], pairs)


def _out_of_bounds(boxes: Labels, ignore: Sequence[Array], min_height: float) -> Array:
    # Under an overhead camera people lie every way, so height is the longer side.
    out = boxes.sizes.max(1) < min_height
    centres = (boxes.xyxy[:, :2] + boxes.xyxy[:, 2:]) / 2
    for polygon in ignore:
        near = np.flatnonzero(((centres >= polygon.min(0)) & (centres <= polygon.max(0))).all(1))
        out[near] |= inside(polygon, centres[near])
    return out


def _renumbered(boxes: Labels) -> Labels:
    """A negative id marks a detection that belongs to no track, so each of those gets its own."""
    ids = np.where(boxes.ids < 0, -1 - np.arange(len(boxes)), boxes.ids)
    return replace(boxes, ids=np.unique(ids, return_inverse=True)[1])
