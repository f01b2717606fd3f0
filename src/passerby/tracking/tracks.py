"""Tracks: their births, updates and ends, and the association of detections with them."""

import math
from dataclasses import dataclass

import lap
import numpy as np

from passerby import boxes as oriented
from passerby.boxes import HEIGHT, NO_BOXES, Array
from passerby.tracking import clothing
from passerby.tracking.kalman import POSITION_NOISE, Kalman

SIZE_SECONDS = 0.4  # smoothing of the box
HEIGHT_SPREAD = 0.1  # of the logarithm, between a track and its detection
MOST_COST = 7.0
MOST_WEAK_COST = 3.0
IMPOSSIBLE = 1e3
GATE = 0.9  # person-heights

OVERLAP_STRICTNESS = 0.3
MOST_EVIDENCE, LEAST_EVIDENCE = 3.0, -2.0  # a track that lives on weak detections uses up its credit
CONFIRM_SIGHTINGS = 3
CONFIRM_EVIDENCE = 0.5  # summed excess of scores over the threshold
PROVISIONAL_SECONDS = 0.3  # unseen for longer, an unconfirmed track is dropped
EXPECTED_SECONDS = 1.5  # unseen for longer, a track is no longer looked for, only recognised
REMEMBER_SECONDS = 6.0
MOST_REJOIN_COST = 3.0
STEADY_EVIDENCE = 1.5
REST_SECONDS = 0.2
LONE_DISTANCE = 0.6, 1.0  # person-heights across and along


@dataclass(frozen=True)
class Candidates:
    """One picture's detections, as parallel arrays. `margins` are scores less the local thresholds."""

    boxes: Array
    scores: Array
    margins: Array
    colours: Array


class Track:
    """One person, from first sighting on. `id` is None until there is enough evidence to publish it."""

    def __init__(self, box: list[float], score: float, margin: float, colours: Array, time: float) -> None:
        self.id: int | None = None
        self.filter = Kalman(box[0], box[1], time)
        self.shape = box[2:]
        self.colours = colours
        self.first_box = self.last_box = box
        self.born = self.seen = time
        self.score, self.evidence, self.sightings = score, margin, 1
        self._margin = margin

    def is_steady(self, time: float) -> bool:
        return self.evidence >= STEADY_EVIDENCE and self._margin > 0 and time - self.seen < REST_SECONDS

    def box_at(self, time: float) -> list[float]:
        return [*self.filter.at(time), *self.shape]

    def update(self, box: list[float], score: float, margin: float, time: float) -> None:
        self.filter.correct(box[0], box[1], noise=1.0 if margin >= 0 else 1.8)
        self.sightings += 1
        elapsed = time - self.seen
        rate = max(1 / self.sightings, 1 - math.exp(-elapsed / SIZE_SECONDS)) * (1 if margin >= 0 else 0.4)
        width, height = self.shape[:2]
        self.shape = [width + rate * (box[2] - width), height + rate * (box[3] - height), *box[4:]]
        self.score, self._margin, self.seen, self.last_box = score, margin, time, box
        self.evidence = min(self.evidence + margin, MOST_EVIDENCE)


class Tracks:
    """All the tracks of one camera."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self.active: list[Track] = []
        self._lost: list[Track] = []
        self._last_id = 0
        self._clothes = clothing.Comparison()
        self._time = -math.inf

    def end_all(self) -> None:
        self.active, self._lost = [], []

    def predict(self, time: float) -> Array:
        """Moves on to `time`, and returns the boxes where active tracks are expected."""
        # At a low frame rate, a track is owed one more look however long ago it was seen.
        missed = max(self._time, time - REMEMBER_SECONDS / 2)
        active = []
        for track in self.active:
            patience = EXPECTED_SECONDS if track.id else PROVISIONAL_SECONDS
            if missed - track.seen < patience and track.evidence > LEAST_EVIDENCE:
                track.filter.predict(time)
                active.append(track)
            elif track.id and not self._is_leaving(track):
                self._lost.append(track)
        self._lost = [track for track in self._lost if time - track.seen < REMEMBER_SECONDS]
        self.active, self._time = active, time
        return boxes_at(active, time)

    def resting(self, expected: Array, time: float) -> Array:
        """Which active tracks can go without a tile this time: those surely seen just now, and alone."""
        steady = np.array([track.is_steady(time) for track in self.active], bool)
        if steady.any():
            right, up = np.abs(oriented.offsets(expected, expected)) / expected[:, HEIGHT, None]
            steady &= ((right < LONE_DISTANCE[0]) & (up < LONE_DISTANCE[1])).sum(1) == 1
        return steady

    def update(self, expected: Array, found: Candidates, time: float) -> None:
        """Continues tracks with any detection, and starts new ones from strong detections only."""
        pairs = self._associate(expected, found, time) if len(expected) else {}
        margins = found.margins
        known = [index for index, track in pairs.items() if self.active[track].id]
        if 0 < len(known) < len(margins):
            # A box on top of a known person is more often a second box on them than a second person.
            covered = oriented.intersections(found.boxes[known], found.boxes).max(0) / oriented.areas(
                found.boxes
            )
            covered[known] = 0
            margins = margins - OVERLAP_STRICTNESS * covered
        rows = zip(found.boxes.tolist(), found.scores.tolist(), margins.tolist(), strict=True)
        for index, (box, score, margin) in enumerate(rows):
            if index in pairs:
                self.active[pairs[index]].update(box, score, margin, time)
            elif margin >= 0:
                self.active.append(Track(box, score, margin, found.colours[index], time))
        self._confirm(time)

    def _associate(self, expected: Array, found: Candidates, time: float) -> dict[int, int]:
        """Maps detections to the likeliest tracks, which take on their colours."""
        right, up = oriented.offsets(expected, found.boxes)
        distance = (right**2 + up**2) / expected[:, HEIGHT, None] ** 2
        variance = np.array([[track.filter.variance] for track in self.active]) + POSITION_NOISE**2
        cost = _surprise(distance / variance) + np.log(variance / (2 * POSITION_NOISE**2))
        cost += _surprise((np.log(found.boxes[:, HEIGHT] / expected[:, HEIGHT, None]) / HEIGHT_SPREAD) ** 2)
        colours = _colours(self.active)
        difference, seen = clothing.differences(colours, found.colours)
        cost += self._clothes.cost(difference, seen)
        cost += [[0.0 if track.id else 1.5] for track in self.active]
        cost += (found.margins < 0) * (MOST_COST - MOST_WEAK_COST)
        cost[distance > np.maximum(GATE**2, 6 * variance)] = IMPOSSIBLE
        pairs = _assign(cost, MOST_COST)
        tracks, detections = list(pairs.values()), list(pairs)
        self._clothes.observe(difference[tracks, detections], seen[tracks, detections])
        for track, blended in zip(
            tracks, clothing.blend(colours[tracks], found.colours[detections]), strict=True
        ):
            self.active[track].colours = blended
        return pairs

    def _confirm(self, time: float) -> None:
        """Gives ids to the tracks that have earned one: that of someone who was lost nearby, or a new one."""
        ready = [
            track
            for track in self.active
            if not track.id and track.sightings >= CONFIRM_SIGHTINGS and track.evidence >= CONFIRM_EVIDENCE
        ]
        if not ready:
            return
        unseen = self._lost + [track for track in self.active if track.id and track.seen < time]
        pairs = {}
        if unseen:
            cost = self._clothes.cost(*clothing.differences(_colours(unseen), _colours(ready)))
            cost = cost + [[_rejoin_cost(old, new) for new in ready] for old in unseen]
            pairs = _assign(cost, MOST_REJOIN_COST)
        for index, track in enumerate(ready):
            if index in pairs:
                old = unseen[pairs[index]]
                track.id, track.colours = old.id, clothing.blend(old.colours, track.colours)
                (self._lost if old in self._lost else self.active).remove(old)
            else:
                track.id = self._last_id = self._last_id + 1

    def _is_leaving(self, track: Track) -> bool:
        """Whether someone was last seen walking out of the picture. Who comes back is a new visitor."""
        x, y = track.last_box[0] + track.filter.vx * 0.6, track.last_box[1] + track.filter.vy * 0.6
        margin = track.shape[0] / 2
        return not (margin < x < self._size[0] - margin and margin < y < self._size[1] - margin)


def boxes_at(tracks: list[Track], time: float) -> Array:
    return np.array([track.box_at(time) for track in tracks]) if tracks else NO_BOXES


def _colours(tracks: list[Track]) -> Array:
    return np.array([track.colours for track in tracks])


def _rejoin_cost(old: Track, new: Track) -> float:
    """How unlikely it is that `new` is `old`, back from behind something."""
    gap = new.born - old.seen
    if gap <= 0:
        return IMPOSSIBLE
    height = (old.shape[1] + new.shape[1]) / 2
    # People who are hidden for long tend to have slowed or turned.
    travel = gap / (1 + gap / 6) / 2
    dx = new.first_box[0] - old.last_box[0] - (old.filter.vx + new.filter.vx) * travel
    dy = new.first_box[1] - old.last_box[1] - (old.filter.vy + new.filter.vy) * travel
    spread = 0.15 + 0.2 * gap
    place = (dx**2 + dy**2) / (height * spread) ** 2 / 2 + math.log(spread / 0.15)
    size = (math.log(new.shape[1] / old.shape[1]) / (HEIGHT_SPREAD * (1.5 + gap / 2))) ** 2 / 2
    return place + size


def _surprise(squared_deviations: Array) -> Array:
    """Like a Gaussian's negative log likelihood, with the heavy tails that half-hidden people give."""
    return 4 * np.log1p(squared_deviations / 8)


def _assign(cost: Array, limit: float) -> dict[int, int]:
    """The optimal assignment of columns to rows, leaving out pairs that cost more than `limit`."""
    rows = lap.lapjv(cost - (least := min(cost.min(), 0)), extend_cost=True, cost_limit=limit - least)[2]
    return {column: row for column, row in enumerate(rows.tolist()) if row >= 0}
