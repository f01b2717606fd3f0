"""HOTA, CLEAR MOT, IDF1, the precision-recall curve and [VB]'s lost tracks, as TrackEval counts them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from passerby.evaluation.clip import MATCH, Clip
from passerby.evaluation.matching import Pairs, best_in_each_frame, contested, heaviest_matching
from passerby.geometry.boxes import Array

ALPHAS = np.arange(1, 20) / 20  # the IoU thresholds that HOTA averages over
LOST_FRAMES = 20  # [VB] 4.3
MAX_CURVE_POINTS = 200  # in a file or on a page
_CONTINUITY = 1000  # outweighs any overlap, so that a match from the frame before is kept


class Curve(NamedTuple):
    """Precision and recall, from 0 to 1, of the boxes that score at least each threshold. Highest first."""

    thresholds: Array
    precision: Array
    recall: Array

    @property
    def f_measure(self) -> Array:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)

    @property
    def average_precision(self) -> float:
        """The area under the curve once its dips are filled, as in PASCAL VOC from 2010."""
        filled = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(filled @ np.diff(self.recall, prepend=0))

    def thinned(self) -> "Curve":
        """At most `MAX_CURVE_POINTS` of it, with both ends and the best F-measure."""
        if len(self.thresholds) <= MAX_CURVE_POINTS:
            return self
        evenly = np.linspace(0, len(self.thresholds) - 1, MAX_CURVE_POINTS - 1).astype(int)
        kept = np.union1d(evenly, [self.f_measure.argmax()])
        return Curve(*(column[kept] for column in self))


@dataclass(frozen=True, eq=False)
class Score:
    """The counts behind every figure, for one clip or several.

    Attributes:
        labels, boxes: How many of each count.
        tracks, lost_tracks: Labelled tracks long enough to be lost, and those that were.
        identity_hits: Boxes that find the one labelled track that their own is paired with.
        hota_hits, hota_association: Per `ALPHAS`, the matches, and the sum of their tracks' agreement.
        labels_found, boxes_right: Per label and per box, whether CLEAR MOT matched it.
        boxes_switched: Per box, whether its person had another id when last matched.
        scores, ranked_right: Per box, its score and whether it finds a label that no higher box took.
    """

    labels: int
    boxes: int
    tracks: int
    lost_tracks: int
    identity_hits: int
    hota_hits: Array
    hota_association: Array
    labels_found: Array
    boxes_right: Array
    boxes_switched: Array
    scores: Array
    ranked_right: Array

    @classmethod
    def total(cls, scores: Sequence["Score"]) -> "Score":
        per_box = {"labels_found", "boxes_right", "boxes_switched", "scores", "ranked_right"}
        columns = {field.name: [getattr(score, field.name) for score in scores] for field in fields(cls)}
        totals: dict[str, Any] = {
            n: np.concatenate(c) if n in per_box else sum(c) for n, c in columns.items()
        }
        return cls(**totals)

    @property
    def switches(self) -> int:
        return int(self.boxes_switched.sum())

    def curve(self) -> Curve:
        order = np.argsort(-self.scores)
        scores, right = self.scores[order], self.ranked_right[order].cumsum()
        ends = np.flatnonzero(np.diff(scores, append=-np.inf))
        return Curve(scores[ends], right[ends] / (ends + 1), right[ends] / max(self.labels, 1))

    def hota_curves(self) -> dict[str, Array]:
        """HOTA and its detection and association accuracies, from 0 to 1, at each of `ALPHAS`."""
        detection = self.hota_hits / np.maximum(self.labels + self.boxes - self.hota_hits, 1)
        association = self.hota_association / np.maximum(self.hota_hits, 1)
        return {"HOTA": np.sqrt(detection * association), "DetA": detection, "AssA": association}

    def figures(self) -> dict[str, float | None]:
        """Rates in percent, then counts. A rate with nothing to be a share of is None."""
        hits, curve = int(self.labels_found.sum()), self.curve()
        false_alarms = self.boxes - hits
        best = curve.f_measure.argmax() if self.boxes else None
        return {
            **{name: _percent(hota.mean(), bool(self.labels)) for name, hota in self.hota_curves().items()},
            "MOTA": _percent(hits - false_alarms - self.switches, self.labels),
            "IDF1": _percent(2 * self.identity_hits, self.labels + self.boxes),
            "precision": _percent(hits, self.boxes or bool(self.labels)),
            "recall": _percent(hits, self.labels),
            "AP": _percent(curve.average_precision, bool(self.labels)),
            "best_F": _percent(curve.f_measure.max(initial=0), bool(self.labels)),
            "best_threshold": None if best is None else round(float(curve.thresholds[best]), 4),
            "lost": _percent(self.lost_tracks, self.tracks),
            "lost_tracks": self.lost_tracks,
            "tracks": self.tracks,
            "labels": self.labels,
            "misses": self.labels - hits,
            "false_alarms": false_alarms,
            "id_switches": self.switches,
        }


def _percent(part: float, whole: float) -> float | None:
    return round(100 * float(part) / whole, 2) if whole else None


def measure(clip: Clip) -> Score:
    close = clip.pairs.only(clip.pairs.overlaps >= MATCH)
    matched = close.only(_clear_matches(clip, close))
    labels_found, boxes_right = np.zeros(len(clip.truth), bool), np.zeros(len(clip.found), bool)
    labels_found[matched.truth] = boxes_right[matched.found] = True
    return Score(
        len(clip.truth),
        len(clip.found),
        *_lost_tracks(clip, labels_found),
        _identity_hits(clip, close),
        *_hota(clip),
        labels_found,
        boxes_right,
        _switched(clip, matched),
        clip.found.scores,
        _ranked_right(clip, close),
    )


def _couples(clip: Clip, pairs: Pairs) -> tuple[Array, Array, Array]:
    """The distinct couples of a labelled and a found track among `pairs`, and the couple of each pair."""
    base = max(len(clip.found), 1)
    keys = clip.truth.ids[pairs.truth] * base + clip.found.ids[pairs.found]
    distinct, couple = np.unique(keys, return_inverse=True)
    return distinct // base, distinct % base, couple


def _clear_matches(clip: Clip, close: Pairs) -> Array:
    """Frame by frame, the matching that keeps most of the last one, and then has the most overlap."""
    couple = _couples(clip, close)[2]
    # TrackEval passes over frames in which either side is empty, so a match carries across those.
    steps = np.searchsorted(np.intersect1d(clip.truth.frames, clip.found.frames), close.frames)
    chosen = ~contested(close)
    open_pairs = np.flatnonzero(~chosen)
    cuts = np.flatnonzero(np.diff(steps[open_pairs], prepend=-1, append=-1))
    for start, end in pairwise(cuts.tolist()):
        batch = open_pairs[start:end]
        step = steps[batch[0]]
        before = slice(*np.searchsorted(steps, (step - 1, step)))
        last = set(couple[before][chosen[before]].tolist())
        weights = close.overlaps[batch] + [_CONTINUITY * (each in last) for each in couple[batch].tolist()]
        chosen[batch] = heaviest_matching(close.truth[batch], close.found[batch], weights)
    return chosen


def _switched(clip: Clip, matched: Pairs) -> Array:
    people, tracks = clip.truth.ids[matched.truth], clip.found.ids[matched.found]
    order = np.argsort(people, kind="stable")
    switched = np.zeros(len(clip.found), bool)
    switched[matched.found[order[1:]]] = (np.diff(people[order]) == 0) & (np.diff(tracks[order]) != 0)
    return switched


def _lost_tracks(clip: Clip, labels_found: Array) -> tuple[int, int]:
    """A track is lost if it goes unmatched in `LOST_FRAMES` of its labelled frames in a row."""
    order = np.argsort(clip.truth.ids, kind="stable")
    people, found = clip.truth.ids[order], labels_found[order]
    runs = (found | (np.diff(people, prepend=-1) != 0)).cumsum()[~found]
    lost = np.unique(people[~found][np.bincount(runs)[runs] >= LOST_FRAMES])
    return int((np.bincount(people) >= LOST_FRAMES).sum()), len(lost)


def _identity_hits(clip: Clip, close: Pairs) -> int:
    people, tracks, couple = _couples(clip, close)
    shared = np.bincount(couple)
    return int(shared[heaviest_matching(people, tracks, shared)].sum())


def _hota(clip: Clip) -> tuple[Array, Array]:
    """Boxes are matched by their overlap times how well their whole tracks align (Luiten et al., 2021)."""
    pairs = clip.pairs
    people, tracks, couple = _couples(clip, pairs)
    lengths = np.bincount(clip.truth.ids)[people] + np.bincount(clip.found.ids)[tracks]
    rivalry = sum(np.bincount(side, pairs.overlaps)[side] for side in (pairs.truth, pairs.found))
    likely = np.bincount(couple, pairs.overlaps / (rivalry - pairs.overlaps))
    chosen = best_in_each_frame(pairs, (likely / (lengths - likely))[couple] * pairs.overlaps)
    hits, association = np.zeros((2, len(ALPHAS)))
    for index, alpha in enumerate(ALPHAS):
        shared = np.bincount(couple[chosen & (pairs.overlaps >= alpha - 1e-12)], minlength=len(lengths))
        hits[index], association[index] = shared.sum(), (shared**2 / (lengths - shared)).sum()
    return hits, association


def _ranked_right(clip: Clip, close: Pairs) -> Array:
    """From the highest score down, each box takes the free label that it overlaps most."""
    right, taken = np.zeros(len(clip.found), bool), set()
    shared = contested(close)
    right[close.found[~shared]] = True
    rest = close.only(shared)
    rest = rest.only(np.lexsort((-rest.overlaps, -clip.found.scores[rest.found])))
    for label, box in zip(rest.truth.tolist(), rest.found.tolist(), strict=True):
        if not right[box] and label not in taken:
            right[box] = True
            taken.add(label)
    return right
