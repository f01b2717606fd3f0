"""Mends ids that were mixed up while people hid each other, once it is known how each walked on.

The tracker must decide just when least is seen of them. Here each path is followed from both of its ends, so
that at any moment there is a past and a future to compare, in place, speed, height and clothes.
"""

import math
from typing import NamedTuple

import numpy as np

from passerby.compiling import Matrix, Vector, Volume, compiled, inlined
from passerby.geometry.boxes import HEIGHT, Array
from passerby.tracking import clothing, kalman, track_state
from passerby.tracking.association import HEIGHT_SPREAD, IMPOSSIBLE, surprise
from passerby.tracking.sightings import COLOURS, ID, MARGIN, SCORE, TIME
from passerby.tracking.track_state import TRACK, Track

FUTURE_SECONDS = 1.0  # that must follow a moment before it is judged
MAX_GAP = 3.0  # seconds; over more, the tracker's own guess is as good
END_COST = 5.0  # of one path that ends and another that begins
MIN_GAIN = 0.5
MAX_OWN_COST = 30.0  # of a link that the tracker made, however unlikely
MAX_DEVIATIONS = 60.0  # squared; beyond it no likeness of clothes makes one person
MOTION_WEIGHT = 1.25
BEST_DETERMINANT = (kalman.POSITION_NOISE * 0.2) ** 2  # of the covariance of place and speed


class Exchange(NamedTuple):
    """After `time`, the path that had the id `giver` is `taker`'s.

    Attributes:
        mutual: Whether that of `taker` is then `giver`'s. If not, it is someone new.
    """

    time: float
    taker: int
    giver: int
    mutual: bool


def best_exchanges(paths: Array, since: float, until: float, usual: float) -> list[Exchange]:
    """Those between the two times that best explain `paths`, which are in the order of id and time.

    Nobody is in more than one.

    Args:
        usual: As for `clothing.cost`.
    """
    times, colours = np.unique(paths[:, TIME]), paths[:, COLOURS:].reshape(-1, 4, clothing.BANDS)
    offers = _offers(paths, colours, times[(times >= since) & (times <= until)], usual)
    chosen, involved = [], {0.0}
    for _, time, taker, giver, mutual in sorted(offers.tolist(), reverse=True):
        if involved.isdisjoint((taker, giver)):
            chosen.append(Exchange(time, int(taker), int(giver), bool(mutual)))
        involved |= {taker, giver}
    return chosen


@compiled
def _offers(paths: Matrix, colours: Volume, times: Vector, usual: float) -> Array:
    """For each person, a row of the gain and the `Exchange` by which they would gain most; or zeros."""
    starts = [row for row in range(len(paths)) if not row or paths[row, ID] != paths[row - 1, ID]]
    count = len(starts)
    starts.append(len(paths))
    pasts, futures = np.empty(len(paths) + 1, TRACK), np.empty(len(paths) + 1, TRACK)
    pasts[-1] = futures[-1] = np.zeros(1, TRACK)[0]  # nobody
    for person in range(count):
        first, end = starts[person], starts[person + 1]
        _follow(paths, colours, first, end, 1, pasts)
        _follow(paths, colours, end - 1, first - 1, -1, futures)
    offers, cuts, own = np.zeros((count, 5)), np.array(starts), np.empty(count)
    before, after = np.empty(count, np.intp), np.empty(count, np.intp)
    for time in times:
        for person in range(count):
            while cuts[person] < starts[person + 1] and paths[cuts[person], TIME] <= time:
                cuts[person] += 1
            before[person] = cuts[person] - 1 if cuts[person] > starts[person] else -1
            after[person] = cuts[person] if cuts[person] < starts[person + 1] else -1
            past, future = pasts[before[person]], futures[after[person]]
            own[person] = _may_link(past, future) * min(_link_cost(past, future, usual), MAX_OWN_COST)
        for taker in range(count):
            for giver in range(count):
                cost = _link_cost(pasts[before[taker]], futures[after[giver]], usual)
                if cost < 0 and taker != giver:
                    rest = _link_cost(pasts[before[giver]], futures[after[taker]], usual)
                    gain = own[taker] + own[giver] - cost - min(rest, 0.0)
                    if gain > max(offers[taker, 0], MIN_GAIN):
                        ids = paths[starts[taker], ID], paths[starts[giver], ID]
                        offers[taker] = gain, time, ids[0], ids[1], 1.0 * (rest < 0)
    return offers


@inlined
def _follow(paths: Array, colours: Array, first: int, end: int, way: int, states: Array) -> None:
    """Fills `states` with what is known of someone at each sighting. Going backwards, time is negative."""
    found = paths, paths[:, SCORE], paths[:, MARGIN], colours
    for row in range(first, end, way):
        time = way * paths[row, TIME]
        states[row] = states[-1 if row == first else row - way]
        if row == first:
            track_state.begin(states[row], found, row, paths[row, MARGIN], time)
        else:
            track_state.predict(states[row], time)
            track_state.update(states[row], found, row, paths[row, MARGIN], 0.0, time)


@inlined
def _may_link(past: Track, future: Track) -> bool:
    return past.sightings > 0 and future.sightings > 0 and -future.time - past.time <= MAX_GAP


@inlined
def _link_cost(past: Track, future: Track, usual: float) -> float:
    """Negative if these are more likely one person than two."""
    if not _may_link(past, future):
        return IMPOSSIBLE
    gap, height = -future.time - past.time, (past.box[HEIGHT] + future.box[HEIGHT]) / 2
    variance, covariance, speed_variance = kalman.spread(past, gap)
    variance, covariance = variance + future.variance, covariance - future.covariance
    speed_variance += future.speed_variance
    x, y = kalman.at(past, -future.time)
    determinant, deviations = variance * speed_variance - covariance**2, 0.0
    for step, turn in (future.box[0] - x, -future.vx - past.vx), (future.box[1] - y, -future.vy - past.vy):
        deviations += step**2 * speed_variance - 2 * step * turn * covariance + turn**2 * variance
    deviations /= determinant * height**2
    if deviations > MAX_DEVIATIONS:
        return IMPOSSIBLE
    place = MOTION_WEIGHT * surprise(deviations) + math.log(determinant / BEST_DETERMINANT) / 2
    size = surprise((math.log(future.box[HEIGHT] / past.box[HEIGHT]) / (HEIGHT_SPREAD * (1 + gap / 3))) ** 2)
    return place + size + clothing.cost(past.colours, future.colours, usual) - END_COST
