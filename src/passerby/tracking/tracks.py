"""The life of tracks: born provisional, confirmed with an id, lost, found again or ended."""

import math
from itertools import compress

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import HEIGHT, Array
from passerby.tracking import clothing
from passerby.tracking.association import Association
from passerby.tracking.track_state import STEADY_EVIDENCE, Candidates, Track, boxes_at

OVERLAP_STRICTNESS = 0.3  # added to the threshold of a box that lies wholly on a known person
CONFIRM_SIGHTINGS = 3  # enough for a speed, by which a lost person is recognised
CONFIRM_EVIDENCE, MIN_EVIDENCE = 0.5, -2.0
PROVISIONAL_SECONDS = 0.3  # unseen for longer, an unconfirmed track is dropped
EXPECTED_SECONDS = 1.5  # unseen for longer, a track is no longer looked for, only recognised
REMEMBER_SECONDS = 6.0  # and after this it is forgotten
COAST_SECONDS = 0.3  # a missed person is still reported for this long, where they are expected
MIN_COVER = 0.5  # and for longer, while this share of their box lies behind others
LEAVING_SECONDS = 0.6  # someone lost this near to the picture's edge has left
LONE_DISTANCE = 0.6, 1.0  # person-heights across and along, within which two people could be confused


class Tracks:
    """All the tracks of one camera."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self.active: list[Track] = []
        self._lost: list[Track] = []
        self._last_id = 0
        self._association = Association()
        self._time = -math.inf

    def end_all(self) -> None:
        self.active, self._lost = [], []

    def boxes(self) -> Array:
        """Where the active tracks were last expected or seen."""
        return boxes_at(self.active, self._time)

    def predict(self, time: float, steps: Array) -> Array:
        """Moves on to `time`, and returns the boxes where active tracks are expected.

        Args:
            steps: How far each was seen to move since the last time, or NaN.
        """
        # At a low frame rate, a track is owed one more look however long ago it was seen.
        missed = max(self._time, time - REMEMBER_SECONDS / 2)
        active = []
        for track, (dx, dy) in zip(self.active, steps.tolist(), strict=True):
            if not math.isnan(dx):
                track.filter.steer(dx, dy, time)
            patience = EXPECTED_SECONDS if track.id else PROVISIONAL_SECONDS
            if missed - track.seen < patience and track.evidence > MIN_EVIDENCE:
                track.filter.predict(time)
                active.append(track)
            elif track.id and not self._is_leaving(track):
                self._lost.append(track)
        self._lost = [track for track in self._lost if time - track.seen < REMEMBER_SECONDS]
        self.active, self._time = active, time
        return boxes_at(active, time)

    def present(self, time: float) -> list[Track]:
        """The confirmed tracks that were seen a moment before `time`, and those behind them, by id."""
        known = [track for track in self.active if track.id]
        shown = [track for track in known if time - track.seen < COAST_SECONDS]
        unseen = [track for track in known if track not in shown and track.evidence > STEADY_EVIDENCE]
        if shown and unseen:
            boxes = boxes_at(unseen, time)
            covered = oriented.intersections(boxes, boxes_at(shown, time)).sum(1) / oriented.areas(boxes)
            shown += compress(unseen, covered > MIN_COVER)
        return sorted(shown, key=lambda track: track.id or 0)

    def someone_hidden(self, time: float) -> bool:
        """Whether a known person was just looked for in vain. That is when ids get mixed up."""
        return any(track.id and track.seen < time and not track.is_steady(time) for track in self.active)

    def resting(self, expected: Array, time: float) -> Array:
        """Which active tracks can go without a tile this time: those surely seen just now, and alone."""
        steady = np.array([track.is_steady(time) for track in self.active], bool)
        if steady.any():
            right, up = np.abs(oriented.offsets(expected, expected)) / expected[:, HEIGHT, None]
            steady &= ((right < LONE_DISTANCE[0]) & (up < LONE_DISTANCE[1])).sum(1) == 1
        return steady

    def update(self, expected: Array, found: Candidates, time: float) -> None:
        """Continues tracks with any detection, and starts new ones from strong detections only."""
        if not len(found.scores):
            return
        pairs = self._association.match(self.active, expected, found)
        if matched := [self.active[track] for track in pairs.values()]:
            blended = clothing.blend(
                np.array([track.colours for track in matched]), found.colours[list(pairs)]
            )
            for track, colours in zip(matched, blended, strict=True):
                track.colours = colours
        margins = found.margins
        known = [index for index, track in pairs.items() if self.active[track].id]
        shares = oriented.intersections(found.boxes, found.boxes) / oriented.areas(found.boxes)[:, None]
        if 0 < len(known) < len(margins):
            # A box on top of a known person is more often a second box on them than a second person.
            covered = shares[:, known].max(1)
            covered[known] = 0
            margins = margins - OVERLAP_STRICTNESS * covered
        hidden = np.minimum((shares * _nearer(found.boxes)).sum(1), 1).tolist()
        rows = zip(found.boxes.tolist(), found.scores.tolist(), margins.tolist(), strict=True)
        for index, (box, score, margin) in enumerate(rows):
            if index in pairs:
                self.active[pairs[index]].update(box, score, margin, hidden[index], time)
            elif margin >= 0:
                self.active.append(Track(box, score, margin, found.colours[index], time))
        self._confirm(time)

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
        pairs = self._association.rejoin(unseen, ready)
        for index, track in enumerate(ready):
            if index in pairs:
                old = unseen[pairs[index]]
                track.id, track.colours = old.id, clothing.blend(old.colours, track.colours)
                (self._lost if old in self._lost else self.active).remove(old)
            else:
                track.id = self._last_id = self._last_id + 1

    def _is_leaving(self, track: Track) -> bool:
        """Whether someone was last seen walking out of the picture. Who comes back is a new visitor."""
        x = track.last_box[0] + track.filter.vx * LEAVING_SECONDS
        y = track.last_box[1] + track.filter.vy * LEAVING_SECONDS
        margin = track.shape[0] / 2
        return not (margin < x < self._size[0] - margin and margin < y < self._size[1] - margin)


def _nearer(boxes: Array) -> Array:
    """(n, n): whether the second of each two is nearer to the camera: their feet are lower."""
    halves = boxes[:, HEIGHT] / 2
    return oriented.offsets(boxes, boxes)[1] - halves < -halves[:, None] - 1e-6
