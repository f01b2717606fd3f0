"""Who is who across the cut between two files, and how the files lie in time.

Each file had a tracker of its own, and its name gives its start only to the second. Both are settled by where
people are, how tall and how fast. Lengths are in person-heights.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import lap
import numpy as np

from passerby.analytics.counter import HIDDEN
from passerby.analytics.records import Record
from passerby.geometry.boxes import Array
from passerby.video.overlap import NAME_ERROR

_STEP = 0.1  # seconds; paths are compared at this spacing, and starts tried at it
_PACE_SECONDS = 0.4  # speed is measured from this long before to this long after
# Two trackers put one person this far apart, and more for each second that neither of them saw.
_SPREAD, _DRIFT = 0.15, 0.25
_PACE_SPREAD, _HEIGHT_SPREAD = 0.4, 0.15  # of the speed, and of the height's logarithm
_MAX_COST = 8.0  # in negative log likelihood; beyond it they are two people
# Most files simply follow each other, and trackers err alike for everyone at a file's ends. So another
# start must be likelier by this much for each person.
_PLAIN_CUT = 2.0


class Seam(NamedTuple):
    """How the later file joins the earlier.

    Attributes:
        lag: Added to the later file's times, gives the earlier one's.
        cut: The earlier file's frames count up to this time of theirs, and the later one's after it.
        ids: From the later file's ids to the earlier one's.
    """

    lag: float
    cut: float
    ids: dict[int, int]


class _Trajectories:
    """Everyone in some frames, as (people, steps) arrays. `first` and `last` are when each was seen."""

    def __init__(self, records: Sequence[Record]) -> None:
        rows: dict[int, list[tuple[float, complex, float]]] = defaultdict(list)
        for record in records:
            shift = complex(*record.shift)
            for each in record.people:
                rows[each.id].append((record.time, complex(*each.feet) - shift, max(each.height, 1.0)))
        self.ids, self.start, self.end = list(rows), records[0].time, records[-1].time
        self.first, self.last = (np.array([path[n][0] for path in rows.values()]) for n in (0, -1))
        share = np.linspace(0, 1, round(min(self.end - self.start, 60) / _STEP) + 2)
        self._values = np.empty((len(rows), len(share), 3), complex)
        for values, path in zip(self._values, rows.values(), strict=True):
            seen, feet, heights = map(np.array, zip(*path, strict=True))
            times = seen[0] + share * (seen[-1] - seen[0])
            early, late = (
                np.maximum(times - _PACE_SECONDS, seen[0]),
                np.minimum(times + _PACE_SECONDS, seen[-1]),
            )
            walked = np.interp(late, seen, feet) - np.interp(early, seen, feet)
            values[:, 0], values[:, 1] = (
                np.interp(times, seen, feet),
                walked / np.maximum(late - early, _STEP),
            )
            values[:, 2] = np.interp(times, seen, heights)

    def at(self, times: Array) -> tuple[Array, Array, Array]:
        """Feet, velocity and height at (people, k) `times`, each within that person's own."""
        share = (times - self.first[:, None]) / np.maximum(self.last - self.first, 1e-9)[:, None]
        steps = np.rint(share * (self._values.shape[1] - 1)).astype(int)
        values = self._values[np.arange(len(self.ids))[:, None], steps]
        return values[..., 0], values[..., 1], values[..., 2].real


def find_seam(before: Sequence[Record], after: Sequence[Record], lag: float, plain: float | None) -> Seam:
    """Joins the last frames of one file to the first of the next.

    Args:
        lag: As the clocks have it.
        plain: The lag if one file simply follows the other, and None if the clocks rule that out.
    """
    old, new = _Trajectories(before), _Trajectories(after)
    tried = [] if plain is None else [(plain, _PLAIN_CUT * (1 + len(before[-1].people)))]
    if lag != plain:
        errors = np.arange(-NAME_ERROR, NAME_ERROR + _STEP / 2, _STEP).round(6).tolist()
        tried += [(lag + error, -abs(error)) for error in errors]
    if old.ids and new.ids and len(tried) > 1:
        tried = [(each, bonus + _agreement(old, new, each)) for each, bonus in tried]
    lag = max(tried, key=lambda each: each[1])[0]
    # A tracker is at its worst in its first and last seconds, so an overlap is cut in the middle.
    cut = min((old.end + new.start + lag) / 2, old.end)
    pairs = _pairs(old, new, lag, cut) if old.ids and new.ids else ()
    return Seam(lag, cut, {new.ids[column]: old.ids[row] for row, column, _ in pairs})


def _agreement(old: _Trajectories, new: _Trajectories, lag: float) -> float:
    start = min(new.start + lag, old.end)
    cuts = np.linspace(start, old.end, 5)[1:-1].tolist() if start < old.end else [start]
    return sum(_MAX_COST - cost for cut in cuts for *_, cost in _pairs(old, new, lag, cut)) / len(cuts)


def _pairs(
    old: _Trajectories, new: _Trajectories, lag: float, cut: float
) -> Iterable[tuple[int, int, float]]:
    """Those who are one person, each pair compared as near to `cut` as both were seen."""
    old_first, old_last, new_first, new_last = (
        old.first[:, None],
        old.last[:, None],
        new.first + lag,
        new.last + lag,
    )
    moment = np.minimum(np.maximum(np.maximum(old_first, new_first), cut), np.minimum(old_last, new_last))
    left, found = moment.clip(old_first, old_last), moment.clip(new_first, new_last)
    feet, pace, height = old.at(left)
    new_feet, new_pace, new_height = (values.T for values in new.at((found - lag).T))
    unseen, size = found - left, (height + new_height) / 2
    spread = _SPREAD + _DRIFT * np.abs(unseen)
    cost = (np.abs(new_feet - feet - (pace + new_pace) / 2 * unseen) / size / spread) ** 2 / 2
    cost += (np.abs(new_pace - pace) / size / _PACE_SPREAD) ** 2 / 2
    cost += (np.log(new_height / height) / _HEIGHT_SPREAD) ** 2 / 2 + 2 * np.log(spread / _SPREAD)
    hole = np.maximum(new_first, cut) - np.minimum(old_last, cut)  # in the tracks as they will be joined
    cost[(old_first > cut) | (new_last <= cut) | (hole > HIDDEN)] = 2 * _MAX_COST
    columns = lap.lapjv(cost, extend_cost=True, cost_limit=_MAX_COST)[1].tolist()
    return [(row, column, cost[row, column]) for row, column in enumerate(columns) if column >= 0]
