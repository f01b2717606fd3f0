"""Holds results back for a moment, so that later frames can mend them.

Tracks reach back to their first sighting, gaps are bridged, and boxes are smoothed in both directions.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from passerby.errors import SourceError
from passerby.geometry.boxes import CENTRE, SIZE, UP, Array
from passerby.people import People
from passerby.tracking.track_state import Track
from passerby.tracking.tracker import COAST_SECONDS, Tracker, in_video
from passerby.video import Frame

POSITION_SECONDS = 0.25  # standard deviations of the smoothing
SIZE_SECONDS = 0.6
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


class _Waiting(NamedTuple):
    """All that is kept of a frame; the picture is not."""

    number: int
    time: float
    clock: datetime | None
    gap: float
    size: tuple[int, int]
    shift: Array


def with_hindsight(frames: Iterable[Frame], tracker: Tracker, seconds: float) -> Iterator[People]:
    """One `People` a frame, about `seconds` behind the decoder."""
    seconds = max(seconds, COAST_SECONDS + tracker.interval)  # any less, and steady tracks would flicker
    paths = Paths(longest_gap=seconds)
    waiting: deque[_Waiting] = deque()
    first_delay = FIRST_DELAY + tracker.interval
    ready = 0
    released = False
    failure = None
    try:
        for frame in frames:
            paths.add(tracker.observe(frame))
            waiting.append(
                _Waiting(frame.index, frame.time, frame.clock, frame.gap, frame.size, tracker.shift)
            )
            while frame.time - waiting[ready].time > min(seconds, first_delay + 4 * waiting[ready].time):
                ready += 1
            if (
                ready >= (RELEASE_FRAMES if released else 1)
                or frame.time - waiting[0].time > seconds + RELEASE_SECONDS
            ):
                yield from _release(waiting, ready, paths, tracker)
                ready, released = 0, True
    except SourceError as error:
        failure = error  # the frames before it still get their results
    if waiting:
        paths.extend(tracker.present(), waiting[-1].time)
        yield from _release(waiting, len(waiting), paths, tracker)
    if failure:
        raise failure


def _release(waiting: deque[_Waiting], count: int, paths: Paths, tracker: Tracker) -> Iterator[People]:
    frames = [waiting.popleft() for _ in range(count)]
    moments, ids, rows = paths.at(
        np.array([frame.time for frame in frames]), overhang=0.6 * tracker.interval + 1e-6
    )
    paths.forget_before(frames[-1].time)
    shifts = np.array([frame.shift for frame in frames])[moments]
    xyxy, corners, feet = in_video(rows[:, :6], shifts, tracker.zoom)
    ends = np.searchsorted(moments, np.arange(count + 1)).tolist()
    for frame, first, last in zip(frames, ends, ends[1:], strict=False):
        part = slice(first, last)
        arrays = ids[part], xyxy[part], corners[part], feet[part], rows[part, 6]
        yield People(frame.number, frame.time, *arrays, frame.clock, frame.gap, frame.size)
