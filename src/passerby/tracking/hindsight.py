"""Holds results back for a moment, so that later frames can mend them.

Tracks reach back to their first sighting, gaps are bridged, and boxes are smoothed in both directions.
"""

from bisect import bisect_left
from collections import defaultdict, deque

import numpy as np

from passerby.geometry.boxes import CENTRE, SIZE, UP, Array
from passerby.people import People
from passerby.tracking.reporting import Moment
from passerby.tracking.track_state import Track
from passerby.tracking.tracker import MAX_BRIDGED_GAP, Tracker
from passerby.tracking.tracks import COAST_SECONDS
from passerby.video import Frame

POSITION_SECONDS = 0.33  # standard deviations of the smoothing
SIZE_SECONDS = 0.9
FIRST_DELAY = 0.5  # the delay grows from this, so that the first results come at once
# Frames are finished in groups, which costs far less than one by one.
RELEASE_FRAMES, RELEASE_SECONDS = 32, 2.0


class Paths:
    """The recent sightings of each track."""

    def __init__(self, longest_gap: float) -> None:
        self._longest_gap = longest_gap
        self._sightings: dict[Track, list[list[float]]] = {}

    def add(self, tracks: list[Track]) -> None:
        for track in tracks:
            self._sightings.setdefault(track, []).append([track.seen, *track.last_box, track.score])

    def extend(self, tracks: list[Track], time: float) -> None:
        """Carries `tracks` on to `time`, where the video ends, as they are expected to move."""
        for track in tracks:
            if track.seen < time:
                self._sightings.setdefault(track, []).append([time, *track.box_at(time), track.score])

    def at(self, times: Array, overhang: float) -> tuple[Array, Array, Array]:
        """Everyone present at `times`: the index of the time, the id, and (n, 7) box and score.

        People are present between two sightings, and for `overhang` seconds beside one.
        """
        by_id: dict[int, list[list[float]]] = defaultdict(list)
        for track, rows in self._sightings.items():
            if track.id:
                by_id[track.id] += rows
        parts = [(np.empty(0, np.intp), np.empty(0, np.int64), np.empty((0, 7)))]
        for identity, rows in sorted(by_id.items()):
            if rows[0][0] - overhang <= times[-1] and times[0] <= rows[-1][0] + overhang:
                path = np.array(rows)
                present = self._presence(path[:, 0], times, overhang)
                parts.append((present, np.full(len(present), identity), _smooth(path, times[present])))
        moments, ids, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(moments, kind="stable")
        return moments[order], ids[order], values[order]

    def forget_before(self, time: float) -> None:
        for track, rows in list(self._sightings.items()):
            del rows[: bisect_left(rows, [time - max(self._longest_gap, 2 * SIZE_SECONDS)])]
            if not rows:
                del self._sightings[track]

    def _presence(self, seen: Array, times: Array, overhang: float) -> Array:
        padded = np.concatenate([[-np.inf], seen, [np.inf]])
        following = np.searchsorted(padded, times)
        since, until = times - padded[following - 1], padded[following] - times
        return np.flatnonzero((since + until <= self._longest_gap) | (np.minimum(since, until) <= overhang))


def _smooth(path: Array, times: Array) -> Array:
    """Rows of box and score at `times`, from rows of time, box and score. Strong sightings count for more."""
    seen, values = path[:, 0], path[:, 1:].copy()
    lags = seen - seen[:, None]
    trust = values[:, 6] ** 2
    for columns, seconds in ((CENTRE, POSITION_SECONDS), (SIZE, SIZE_SECONDS)):
        # A local straight line, since a local mean would pull both ends of a walk inwards.
        weights = np.exp(lags * lags * (-0.5 / seconds**2)) * trust
        weights /= weights.sum(1, keepdims=True)
        mean = (weights * lags).sum(1, keepdims=True)
        centred = lags - mean
        variance = (weights * centred * centred).sum(1, keepdims=True) + (0.2 * seconds) ** 2
        values[:, columns] = (weights * (1 - mean * centred / variance)) @ values[:, columns]
    place = np.interp(times, seen, np.arange(len(seen)))
    before = place.astype(np.intp)
    after = np.minimum(before + 1, len(seen) - 1)
    rows = values[before] + (values[after] - values[before]) * (place - before)[:, None]
    rows[:, SIZE] = np.maximum(rows[:, SIZE], 1)
    rows[:, UP] /= np.maximum(np.hypot(rows[:, 4:5], rows[:, 5:6]), 1e-9)
    return rows


class Delay:
    """Gives frames to a tracker, and one `People` for each of them about `seconds` later."""

    def __init__(self, tracker: Tracker, seconds: float) -> None:
        self._tracker = tracker
        self._seconds = max(seconds, COAST_SECONDS + tracker.interval)  # any less, and tracks would flicker
        self._paths = Paths(longest_gap=self._seconds)
        self._waiting: deque[Moment] = deque()
        self._ready, self._group = 0, 1

    def step(self, frame: Frame) -> list[People]:
        """Tracks the next frame, and returns the results that have waited long enough."""
        tracker, waiting = self._tracker, self._waiting
        # A live source is flushed when it stalls. Flushing at every gap keeps a recording's results equal.
        finished = self.flush() if frame.gap >= MAX_BRIDGED_GAP else []
        self._paths.add(tracker.observe(frame))
        self._reach_back(tracker.sight.blind, tracker.sight.since)
        waiting.append(tracker.moment)
        while frame.time - waiting[self._ready].time > self._delay_at(waiting[self._ready].time):
            self._ready += 1
        if self._ready >= self._group or frame.time - waiting[0].time > self._seconds + RELEASE_SECONDS:
            finished += self._release(self._ready)
        return finished

    def flush(self) -> list[People]:
        """All the results that are left, where the video ends or breaks off."""
        if not self._waiting:
            return []
        self._paths.extend(self._tracker.present(), self._waiting[-1].time)
        return self._release(len(self._waiting))

    def _delay_at(self, time: float) -> float:
        return min(self._seconds, FIRST_DELAY + self._tracker.interval + 4 * time)

    def _reach_back(self, cause: str | None, since: float) -> None:
        """It takes a while to be sure that a camera is blind. The frames of that while were blind too."""
        for moment in reversed(self._waiting):
            if not cause or moment.blind or moment.time < since:
                break
            moment.blind = cause

    def _release(self, count: int) -> list[People]:
        moments = [self._waiting.popleft() for _ in range(count)]
        self._ready, self._group = 0, RELEASE_FRAMES
        times = np.array([moment.time for moment in moments])
        numbers, ids, rows = self._paths.at(times, overhang=0.6 * self._tracker.interval + 1e-6)
        self._paths.forget_before(moments[-1].time)
        return self._tracker.reporter.people(moments, numbers, ids, rows[:, :6], rows[:, 6])
