"""Where people were, from their sightings before and after: gaps are bridged, and boxes are smoothed."""

import math

import numpy as np

from passerby.compiling import Matrix, Vector, compiled, inlined
from passerby.geometry.boxes import HEIGHT, WIDTH, Array, area, intersection
from passerby.tracking.sightings import COLUMNS, FROM_ABOVE, ID, SCORE, TIME, by_person, sightings_at
from passerby.tracking.track_state import MIN_COVER, reported_boxes
from passerby.tracking.tracks import Tracks
from passerby.tracking.untangling import best_exchanges

POSITION_SECONDS = 0.33  # standard deviations of the smoothing
SIZE_SECONDS = 0.9
HIDDEN_SECONDS, _HIDDEN_STEP = 1.0, 0.2  # how far a path is carried back behind other people
MAX_ROUNDS = 4  # of exchanges at one time, which bounds the cost in a crowd
_DEVIATIONS = 3.5  # beyond which a sighting counts for nothing


class Paths:
    """The recent sightings of each track."""

    def __init__(self, longest_gap: float) -> None:
        self._longest_gap = longest_gap
        self._sightings = [np.empty((0, COLUMNS))]
        self._renamed: dict[int, int] = {}  # from the tracker's ids, where those were mixed up

    def add(self, tracks: Array, time: float) -> None:
        """Takes in those of `tracks` that were detected at `time`."""
        rows = sightings_at(tracks, time)
        if self._renamed:
            rows[:, ID] = [self._renamed.get(each, each) for each in rows[:, ID].tolist()]
        self._sightings.append(rows)

    def extend(self, tracks: Array, time: float) -> None:
        """Carries `tracks` on to `time`, where the video ends, as they are expected to move."""
        unseen = tracks[tracks["seen"] < time]
        unseen["last_box"], unseen["seen"] = reported_boxes(unseen, time), time
        self.add(unseen, time)

    def untangle(self, since: float, until: float, tracks: Tracks) -> None:
        """Mends the mix-ups of ids between those times, also for what `tracks` will see later."""
        rows, known = self._rows(), tracks.ids()
        renamed = {each: self._renamed.get(each, each) for each in known}
        for _ in range(MAX_ROUNDS):
            paths = by_person(rows)
            # From above nobody is hidden, all look alike, and a crowd pushes people about.
            paths = paths[(paths[:, FROM_ABOVE] == 0) & (paths[:, TIME] > tracks.ended_at)]
            if not (exchanges := best_exchanges(paths, since, until, tracks.usual_difference)):
                break
            for time, taker, giver, mutual in exchanges:
                names = {giver: taker, taker: giver if mutual else tracks.new_id()}
                later = (rows[:, TIME] > time) & ((rows[:, ID] == taker) | (rows[:, ID] == giver))
                rows[later, ID] = np.where(rows[later, ID] == giver, taker, names[taker])
                renamed = {each: names.get(name, name) for each, name in renamed.items()}
        self._renamed = {each: name for each, name in renamed.items() if each != name}

    def at(self, times: Array, overhang: float) -> tuple[Array, Array, Array]:
        """Everyone present at the rising `times`: the index of the time, the id, and (n, 7) box and score.

        People are present between two sightings, and for `overhang` seconds beside one.
        """
        paths = by_person(self._rows())
        if len(hidden := _hidden_starts(paths, times[0])):
            paths = by_person(np.concatenate([paths, hidden]))
        moments, ids, values = _at(paths, times, self._longest_gap, overhang)
        order = moments.argsort(kind="stable")
        return moments[order], ids[order], values[order]

    def forget_before(self, time: float) -> None:
        rows = self._rows()
        self._sightings = [rows[rows[:, TIME] >= time - max(self._longest_gap, 2 * SIZE_SECONDS)]]

    def _rows(self) -> Array:
        self._sightings = [np.concatenate(self._sightings)]
        return self._sightings[0]


@compiled
def _hidden_starts(paths: Matrix, since: float) -> Array:
    """For each who came out from behind others after `since`, a sighting of where they had been before."""
    starts, count = np.empty_like(paths), 0
    for index, first in enumerate(paths):
        if first[TIME] <= since or (index and paths[index - 1, ID] == first[ID]):
            continue
        last = index
        while last + 1 < len(paths) and paths[last + 1, ID] == first[ID]:
            if paths[last + 1, TIME] > first[TIME] + HIDDEN_SECONDS:
                break
            last += 1
        seconds, guess, steps = paths[last, TIME] - first[TIME], first.copy(), 0
        while seconds > HIDDEN_SECONDS / 2 and steps < HIDDEN_SECONDS / _HIDDEN_STEP:
            for column in (0, 1, TIME):
                guess[column] -= (paths[last, column] - first[column]) * _HIDDEN_STEP / seconds
            if _cover(guess, paths) < MIN_COVER:
                break
            for column in range(len(guess)):
                starts[count, column] = guess[column]
            steps += 1
        count += steps > 0
    return starts[:count]


@inlined
def _cover(sighting: Array, paths: Array) -> float:
    """The share of a box that lies on the others who were seen at about that time."""
    covered, counted = 0.0, sighting[ID]
    for other in paths:
        if other[ID] not in (counted, sighting[ID]) and abs(other[TIME] - sighting[TIME]) < _HIDDEN_STEP:
            covered, counted = covered + intersection(sighting, other), other[ID]
    return covered / area(sighting)


@compiled
def _at(paths: Matrix, times: Vector, longest_gap: float, overhang: float) -> tuple[Array, Array, Array]:
    """`Paths.at`, person by person, for sightings in the order of id and then time."""
    starts, room = [0], 0
    for index in range(1, len(paths) + 1):
        if index == len(paths) or paths[index, ID] != paths[index - 1, ID]:
            first, last = _near(times, paths[starts[-1], TIME], paths[index - 1, TIME], overhang)
            starts.append(index)
            room += last - first
    moments, ids, values, count = np.empty(room, np.intp), np.empty(room, np.int64), np.empty((room, 7)), 0
    for person in range(len(starts) - 1):
        path, after = paths[starts[person] : starts[person + 1]], 0
        smoothed = np.full((len(path), 7), np.nan)
        for moment in range(*_near(times, path[0, TIME], path[-1, TIME], overhang)):
            while after < len(path) - 1 and path[after, TIME] < times[moment]:
                after += 1
            before = after - 1 if after and times[moment] < path[after, TIME] else after
            since, until = times[moment] - path[before, TIME], path[after, TIME] - times[moment]
            if since + until <= longest_gap or min(since, until) <= overhang:
                share = since / (since + until) if before < after else 0.0
                _mix(
                    values[count], _smoothed(path, before, smoothed), _smoothed(path, after, smoothed), share
                )
                moments[count], ids[count], count = moment, path[0, ID], count + 1
    return moments[:count], ids[:count], values[:count]


@inlined
def _near(times: Array, first: float, last: float, overhang: float) -> tuple[int, int]:
    """The range of `times` from a little before `first` to a little after `last`."""
    start = stop = 0
    for time in times:
        start, stop = start + (time < first - overhang), stop + (time <= last + overhang)
    return start, stop


@inlined
def _mix(row: Array, one: Array, other: Array, share: float) -> None:
    for column in range(7):
        row[column] = one[column] + (other[column] - one[column]) * share
    length = max(math.hypot(row[4], row[5]), 1e-9)
    row[WIDTH], row[HEIGHT] = max(row[WIDTH], 1.0), max(row[HEIGHT], 1.0)
    row[4], row[5] = row[4] / length, row[5] / length


@inlined
def _smoothed(path: Array, index: int, known: Array) -> Array:
    """The box and score of one sighting, which it keeps in `known`."""
    row = known[index]
    if math.isnan(row[0]):
        row[0], row[1] = _local_line(path, index, 0, POSITION_SECONDS)
        row[WIDTH], row[HEIGHT] = _local_line(path, index, WIDTH, SIZE_SECONDS)
        row[4], row[5], row[SCORE] = path[index, 4], path[index, 5], path[index, SCORE]
    return row


@inlined
def _local_line(path: Array, index: int, column: int, seconds: float) -> tuple[float, float]:
    """Fits a straight line to two columns, since a mean would pull both ends of a walk inwards.

    Strong sightings count for more.
    """
    total = lags = squares = a = b = lag_a = lag_b = 0.0
    for other in range(len(path)):
        lag = path[other, TIME] - path[index, TIME]
        if abs(lag) < _DEVIATIONS * seconds:
            weight = math.exp(-0.5 * (lag / seconds) ** 2) * path[other, SCORE] ** 2
            weighted_a, weighted_b = weight * path[other, column], weight * path[other, column + 1]
            total, lags, squares = total + weight, lags + weight * lag, squares + weight * lag**2
            a, b, lag_a, lag_b = (
                a + weighted_a,
                b + weighted_b,
                lag_a + lag * weighted_a,
                lag_b + lag * weighted_b,
            )
    mean = lags / total
    pull = mean / (squares / total - mean**2 + (0.2 * seconds) ** 2)
    return (a - pull * (lag_a - mean * a)) / total, (b - pull * (lag_b - mean * b)) / total
