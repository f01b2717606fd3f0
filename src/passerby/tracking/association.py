"""Which detection continues which track. Costs are negative log likelihoods; lengths are person-heights."""

import math

import lap
import numpy as np

from passerby.compiling import Indices, Volume, compiled, inlined
from passerby.geometry.boxes import HEIGHT, Array, offset, overlap
from passerby.tracking import clothing
from passerby.tracking.kalman import POSITION_NOISE
from passerby.tracking.track_state import CandidateArrays, Candidates, Track, TrackTable

HEIGHT_SPREAD = 0.1  # of the logarithm, between a track and its detection
GATE = 0.9  # nobody is farther from where they are expected, unless the filter is unsure
PROVISIONAL_COST = 1.5  # so that a confirmed track wins a detection that both want
UNSEEN_COST = 2.0  # after a second, so that someone who is hidden does not take the box of whoever hides them
OVERLAP_WEIGHT = 3.0
MAX_COST, MAX_WEAK_COST, MAX_REJOIN_COST = 7.0, 3.0, 5.75
IMPOSSIBLE = 1e3
# Where someone comes back into sight: the error of the guess, and its growth for each second unseen.
REJOIN_SPREAD, REJOIN_DRIFT = 0.15, 0.2
COURSE_SECONDS = 6.0  # people who are hidden for long tend to have slowed or turned
TURN_SPREAD = 0.4  # of the velocity
# Whoever leaves faster than this, in person-heights a second, and stays away this long, has been out.
EXIT_SPEED, EXIT_SECONDS = 0.15, 0.7
_OFFSET = 20.0  # keeps all costs positive for the solver


class Association:
    """Weighs colours against how much one person's usually vary on this camera, in this light."""

    def __init__(self) -> None:
        self.usual = clothing.FIRST_USUAL

    def match(self, tracks: Array, found: Candidates) -> Array:
        """For each detection, the likeliest of `tracks`, which are where they are expected; or -1."""
        owners = _assign(_match_costs(tracks, found[:], self.usual), MAX_COST)
        self.usual = _usual_difference(tracks, found.colours, owners, self.usual)
        return owners

    def rejoin(self, unseen: Array, new: Array) -> Array:
        """For each of the `new` tracks, the `unseen` one that it continues, or -1."""
        return _assign(_rejoin_costs(unseen, new, self.usual), MAX_REJOIN_COST)


def _assign(cost: Array, limit: float) -> Array:
    """The row of each column in the optimal assignment, leaving out pairs that cost more than `limit`."""
    if not cost.size:
        return np.full(cost.shape[1], -1)
    columns = lap.lapjv(cost + _OFFSET, extend_cost=True, cost_limit=limit + _OFFSET, return_cost=False)[1]
    return columns.astype(np.intp)


@compiled
def _match_costs(tracks: TrackTable, found: CandidateArrays, usual: float) -> Array:
    boxes, _, margins, colours = found
    costs = np.full((len(tracks), len(boxes)), IMPOSSIBLE)
    for row, track in enumerate(tracks):
        expected, variance = track.box, track.variance + POSITION_NOISE**2
        handicap = (0.0 if track.id else PROVISIONAL_COST) + UNSEEN_COST * min(track.time - track.seen, 1.0)
        for column, box in enumerate(boxes):
            right, up = offset(expected, box)
            distance = (right**2 + up**2) / expected[HEIGHT] ** 2
            if distance <= max(GATE**2, 6 * variance):
                place = surprise(distance / variance) + math.log(variance / (2 * POSITION_NOISE**2))
                place += OVERLAP_WEIGHT * (0.5 - overlap(expected, box))
                size = surprise((math.log(box[HEIGHT] / expected[HEIGHT]) / HEIGHT_SPREAD) ** 2)
                clothes = clothing.cost(track.colours, colours[column], usual)
                weakness = MAX_COST - MAX_WEAK_COST if margins[column] < 0 else 0.0
                costs[row, column] = place + size + clothes + weakness + handicap
    return costs


@compiled
def _usual_difference(tracks: TrackTable, colours: Volume, owners: Indices, usual: float) -> float:
    """Takes into that running mean the differences between sightings of the same people."""
    total, weight = usual * clothing.USUAL_MEMORY, clothing.USUAL_MEMORY
    for index, owner in enumerate(owners):
        if owner >= 0:
            difference, seen = clothing.difference(tracks[owner].colours, colours[index])
            total, weight = total + difference * seen, weight + seen
    return max(total / weight, clothing.MIN_USUAL)


@compiled
def _rejoin_costs(unseen: TrackTable, new: TrackTable, usual: float) -> Array:
    costs = np.full((len(unseen), len(new)), IMPOSSIBLE)
    for row, old in enumerate(unseen):
        for column, track in enumerate(new):
            if track.born > old.seen and not _is_another_from_exit(old, track):
                costs[row, column] = _rejoin_cost(old, track) + clothing.cost(
                    old.colours, track.colours, usual
                )
    return costs


@inlined
def _is_another_from_exit(old: Track, new: Track) -> bool:
    """Whether `old` walked out of sight with nobody in the way, and `new` comes the other way: a doorway.

    Even if they are one person, they have been out, and both crossings count.
    """
    walking = (EXIT_SPEED * old.box[HEIGHT]) ** 2
    return (
        not old.covered
        and new.born - old.seen > EXIT_SECONDS
        and old.vx * new.vx + old.vy * new.vy < -walking
    )


@inlined
def _rejoin_cost(old: Track, new: Track) -> float:
    """How unlikely it is by place and size that `new` is `old`, back from behind something."""
    gap, height = new.born - old.seen, (old.box[HEIGHT] + new.box[HEIGHT]) / 2
    travel = gap / (1 + gap / COURSE_SECONDS) / 2
    dx = new.first_x - old.last_box[0] - (old.vx + new.vx) * travel
    dy = new.first_y - old.last_box[1] - (old.vy + new.vy) * travel
    spread = REJOIN_SPREAD + REJOIN_DRIFT * gap
    place = (dx**2 + dy**2) / (height * spread) ** 2 / 2 + math.log(spread / REJOIN_SPREAD)
    size = (math.log(new.box[HEIGHT] / old.box[HEIGHT]) / (HEIGHT_SPREAD * (1.5 + gap / 2))) ** 2 / 2
    turn = ((new.vx - old.vx) ** 2 + (new.vy - old.vy) ** 2) / height**2 / (TURN_SPREAD**2 * (1 + gap))
    return place + size + turn / 2


@inlined
def surprise(squared_deviations: float) -> float:
    """Like a Gaussian's negative log likelihood, with the heavy tails that half-hidden people give."""
    return 4 * math.log1p(squared_deviations / 8)
