"""Which detection continues which track. Costs are negative log likelihoods; lengths are person-heights."""

import math

import lap
import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import HEIGHT, Array
from passerby.tracking import clothing
from passerby.tracking.kalman import POSITION_NOISE
from passerby.tracking.track_state import Candidates, Track

HEIGHT_SPREAD = 0.1  # of the logarithm, between a track and its detection
GATE = 0.9  # nobody is farther from where they are expected, unless the filter is unsure
PROVISIONAL_COST = 1.5  # so that a confirmed track wins a detection that both want
UNSEEN_COST = 2.0  # after a second, so that someone who is hidden does not take the box of whoever hides them
OVERLAP_WEIGHT = 3.0
MAX_COST, MAX_WEAK_COST, MAX_REJOIN_COST = 7.0, 3.0, 5.0
IMPOSSIBLE = 1e3
# Where someone comes back into sight: the error of the guess, and its growth for each second unseen.
REJOIN_SPREAD, REJOIN_DRIFT = 0.15, 0.2
COURSE_SECONDS = 6.0  # people who are hidden for long tend to have slowed or turned


class Association:
    def __init__(self) -> None:
        self._clothes = clothing.Comparison()

    def match(self, tracks: list[Track], expected: Array, found: Candidates) -> dict[int, int]:
        """Maps detections to the likeliest of `tracks`."""
        if not tracks:
            return {}
        right, up = oriented.offsets(expected, found.boxes)
        distance = (right**2 + up**2) / expected[:, HEIGHT, None] ** 2
        variance = np.array([[track.filter.variance] for track in tracks]) + POSITION_NOISE**2
        cost = _surprise(distance / variance) + np.log(variance / (2 * POSITION_NOISE**2))
        cost += _surprise((np.log(found.boxes[:, HEIGHT] / expected[:, HEIGHT, None]) / HEIGHT_SPREAD) ** 2)
        difference, seen = clothing.differences(_colours(tracks), found.colours)
        cost += self._clothes.cost(difference, seen)
        cost += OVERLAP_WEIGHT * (0.5 - oriented.iou(expected, found.boxes))
        cost += [[_handicap(track)] for track in tracks]
        cost += (found.margins < 0) * (MAX_COST - MAX_WEAK_COST)
        cost[distance > np.maximum(GATE**2, 6 * variance)] = IMPOSSIBLE
        pairs = _assign(cost, MAX_COST)
        rows, columns = list(pairs.values()), list(pairs)
        self._clothes.observe(difference[rows, columns], seen[rows, columns])
        return pairs

    def rejoin(self, unseen: list[Track], new: list[Track]) -> dict[int, int]:
        """Maps `new` tracks to the `unseen` ones that they continue."""
        if not unseen:
            return {}
        cost = self._clothes.cost(*clothing.differences(_colours(unseen), _colours(new)))
        return _assign(
            cost + [[_rejoin_cost(old, track) for track in new] for old in unseen], MAX_REJOIN_COST
        )


def _handicap(track: Track) -> float:
    return (0.0 if track.id else PROVISIONAL_COST) + UNSEEN_COST * min(track.filter.time - track.seen, 1.0)


def _colours(tracks: list[Track]) -> Array:
    return np.array([track.colours for track in tracks])


def _rejoin_cost(old: Track, new: Track) -> float:
    """How unlikely it is that `new` is `old`, back from behind something."""
    gap = new.born - old.seen
    if gap <= 0:
        return IMPOSSIBLE
    height = (old.shape[1] + new.shape[1]) / 2
    travel = gap / (1 + gap / COURSE_SECONDS) / 2
    dx = new.first_box[0] - old.last_box[0] - (old.filter.vx + new.filter.vx) * travel
    dy = new.first_box[1] - old.last_box[1] - (old.filter.vy + new.filter.vy) * travel
    spread = REJOIN_SPREAD + REJOIN_DRIFT * gap
    place = (dx**2 + dy**2) / (height * spread) ** 2 / 2 + math.log(spread / REJOIN_SPREAD)
    size = (math.log(new.shape[1] / old.shape[1]) / (HEIGHT_SPREAD * (1.5 + gap / 2))) ** 2 / 2
    return place + size


def _surprise(squared_deviations: Array) -> Array:
    """Like a Gaussian's negative log likelihood, with the heavy tails that half-hidden people give."""
    return 4 * np.log1p(squared_deviations / 8)


def _assign(cost: Array, limit: float) -> dict[int, int]:
    """The optimal assignment of columns to rows, leaving out pairs that cost more than `limit`."""
    rows = lap.lapjv(cost - (least := min(cost.min(), 0)), extend_cost=True, cost_limit=limit - least)[2]
    return {column: row for column, row in enumerate(rows.tolist()) if row >= 0}
