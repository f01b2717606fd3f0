"""Holds results back for a moment, so that later frames can mend them.

Tracks reach back to their first sighting, mixed-up ids are mended, gaps are bridged, and boxes are smoothed
in both directions.
"""

from collections import deque

import numpy as np

from passerby.people import People
from passerby.tracking.paths import Paths
from passerby.tracking.reporting import Moment
from passerby.tracking.tracker import MAX_BRIDGED_GAP, Tracker
from passerby.tracking.tracks import COAST_SECONDS
from passerby.tracking.untangling import FUTURE_SECONDS
from passerby.video import Frame

FIRST_DELAY = 0.5  # the delay grows from this, so that the first results come at once
# Frames are finished in groups, which costs far less than one by one.
RELEASE_FRAMES, RELEASE_SECONDS = 32, 2.0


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
        if len(tracks := tracker.observe(frame)):
            self._paths.add(tracks, frame.time)
        self._reach_back(tracker.sight.blind, tracker.sight.since)
        waiting.append(tracker.moment)
        while frame.time - waiting[self._ready].time > self._delay_at(waiting[self._ready].time):
            self._ready += 1
        if self._ready >= self._group or frame.time - waiting[0].time > self._seconds + RELEASE_SECONDS:
            self._untangle(frame.time - FUTURE_SECONDS)
            finished += self._release(self._ready)
        return finished

    def flush(self) -> list[People]:
        """All the results that are left, where the video ends or breaks off."""
        if not self._waiting:
            return []
        self._untangle(self._waiting[-1].time)
        self._paths.extend(self._tracker.present(), self._waiting[-1].time)
        return self._release(len(self._waiting))

    def _untangle(self, until: float) -> None:
        self._paths.untangle(self._waiting[0].time, until, self._tracker.tracks)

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
