"""The life of tracks: born provisional, confirmed with an id, lost, found again or ended."""

import math

import numpy as np

from passerby.compiling import Indices, Matrix, Size, compiled, inlined
from passerby.geometry.boxes import HEIGHT, WIDTH, Array, area, intersection, is_nearer, offset
from passerby.tracking import clothing, kalman, track_state
from passerby.tracking.association import Association
from passerby.tracking.track_state import (
    MIN_COVER,
    NO_TRACKS,
    STEADY_EVIDENCE,
    TRACK,
    CandidateArrays,
    Candidates,
    Track,
    TrackTable,
    boxes_at,
    expected_boxes,
    is_steady,
)

OVERLAP_STRICTNESS = 0.4  # added to the threshold of a box that lies wholly on a known person
CONFIRM_SIGHTINGS = 3  # enough for a speed, by which a lost person is recognised
CONFIRM_EVIDENCE, MIN_EVIDENCE = 0.35, -2.0
PROMISING_MARGIN = 0.05
WALKING_SPEED = 0.5  # person-heights a second, at which someone who is lost may have moved on
PROVISIONAL_SECONDS = 0.3  # unseen for longer, an unconfirmed track is dropped
EXPECTED_SECONDS = 1.5  # unseen for longer, a track is no longer looked for, only recognised
REMEMBER_SECONDS = 6.0  # and after this it is forgotten
COAST_SECONDS = 0.3  # a missed person is still reported for this long, and for longer behind others
LEAVING_SECONDS = 0.6  # someone lost this near to the picture's edge has left
LONE_DISTANCE = 0.6, 1.0  # person-heights across and along, within which two people could be confused
TOUCHING_DISTANCE = 0.42, 0.75  # and within which their boxes meet
ELBOW_ROOM = 0.55, 0.7  # person-heights that a known and a new person keep from others, seen from above


class Tracks:
    """All the tracks of one camera.

    Attributes:
        active: The table of those that are looked for.
        ended_at: When all tracks last ended. Nobody who is seen later continues one of them.
    """

    def __init__(self, size: Size) -> None:
        self._size = size
        self.active = self._lost = NO_TRACKS
        self._last_id = self._last_key = 0
        self._association = Association()
        self._time = self.ended_at = -math.inf

    def end_all(self) -> None:
        self.active = self._lost = NO_TRACKS
        self.ended_at = self._time

    @property
    def usual_difference(self) -> float:
        """As `clothing.cost` takes it."""
        return self._association.usual

    def ids(self) -> list[int]:
        """Those that may yet be seen again."""
        return [each for table in (self.active, self._lost) for each in table["id"].tolist() if each]

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def boxes(self) -> Array:
        """Where the active tracks were last expected or seen."""
        return boxes_at(self.active, self._time)

    def predict(self, time: float, steps: Array) -> Array:
        """Moves on to `time`, and returns the boxes where active tracks are expected.

        Args:
            steps: How far each was seen to move since the last time, or NaN.
        """
        # At a low frame rate, a track is owed one more look however long ago it was seen.
        missed, self._time = max(self._time, time - REMEMBER_SECONDS / 2), time
        kept, lost = _predict(self.active, steps, missed, time, self._size)
        if len(lost):
            self._lost = _joined(self._remembered(), self.active.take(lost))
        if len(kept) < len(self.active):
            self.active = self.active.take(kept)
        return self.boxes()

    def present(self, time: float) -> Array:
        """The confirmed tracks that were seen a moment before `time`, and those behind them, by id."""
        return self.active.take(_present(self.active, time))

    def someone_unsure(self) -> bool:
        """Whether someone is new, or was just looked for in vain, which is when ids get mixed up."""
        return _someone_unsure(self.active, self._time)

    def needing_tiles(self, hurried: bool) -> tuple[Array, Array]:
        """The boxes of those to look for who are alone, and of those in groups.

        Whoever was surely seen just now is left out, unless they are about to be confused with someone. In a
        `hurried` look, that someone must be in doubt.
        """
        return _needing_tiles(self.active, self._time, hurried)

    def update(self, found: Candidates) -> None:
        """Continues tracks with any detection, and starts new ones from strong detections only."""
        if not len(found.scores):
            return
        owners = self._association.match(self.active, found)
        born = np.zeros(len(owners), TRACK)
        births = _update(self.active, found[:], owners, self._time, born, self._last_key)
        if births:
            self.active, self._last_key = _joined(self.active, born[:births]), self._last_key + births
        if len(ready := _ready(self.active, self._lost, self._time)):
            self._confirm(ready)

    def _confirm(self, ready: Array) -> None:
        """Gives ids to the tracks that have earned one: that of someone who was lost nearby, or a new one."""
        active, lost = self.active, self._remembered()
        unseen = _joined(lost, active[(active["id"] > 0) & (active["seen"] < self._time)])
        olds = self._association.rejoin(unseen, active.take(ready))
        self._last_id = _inherit(active, ready, unseen, olds, self._last_id)
        for key in unseen["key"][olds[olds >= 0]].tolist():
            active, lost = active[active["key"] != key], lost[lost["key"] != key]
        self.active, self._lost = active, lost

    def _remembered(self) -> Array:
        return self._lost[self._time - self._lost["seen"] < REMEMBER_SECONDS]


def _joined(first: Array, second: Array) -> Array:
    """Five times as fast as concatenating the records, whose fields NumPy would compare one by one."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(TRACK)


@compiled
def _predict(
    tracks: TrackTable, steps: Matrix, missed: float, time: float, size: Size
) -> tuple[Array, Array]:
    """Returns which tracks go on, and which are lost but may be found again."""
    kept, lost = np.zeros(len(tracks), np.bool_), np.zeros(len(tracks), np.bool_)
    for index, track in enumerate(tracks):
        if not math.isnan(steps[index, 0]):
            kalman.steer(track, steps[index, 0], steps[index, 1], time)
            track.from_above = True
        patience = EXPECTED_SECONDS if track.id else PROVISIONAL_SECONDS
        if missed - track.seen < patience and track.evidence > MIN_EVIDENCE and not _is_double(track, tracks):
            track_state.predict(track, time)
            kept[index] = True
            track.covered |= _cover(track, tracks, missed) > MIN_COVER / 2
        else:
            # From above nobody is hidden and all look alike, so whoever is not seen has gone.
            lost[index] = track.id > 0 and not (track.from_above or _is_leaving(track, size))
    return kept.nonzero()[0], lost.nonzero()[0]


@inlined
def _is_double(track: Track, tracks: Array) -> bool:
    """From above, nobody stands where someone else does. Of two such tracks, the better known goes on."""
    room, double = ELBOW_ROOM[0] if track.id else ELBOW_ROOM[1], False
    for other in tracks:
        if track.from_above and other.sightings > track.sightings and other.seen >= track.seen:
            (x, y), (other_x, other_y) = kalman.at(track, track.seen), kalman.at(other, track.seen)
            double |= math.hypot(x - other_x, y - other_y) < room * other.box[HEIGHT]
    return double


@inlined
def _is_leaving(track: Track, size: Size) -> bool:
    """Whether someone was last seen walking out of the picture. Who comes back is a new visitor."""
    x, y = track.last_box[0] + track.vx * LEAVING_SECONDS, track.last_box[1] + track.vy * LEAVING_SECONDS
    margin = track.box[WIDTH] / 2
    return not (margin < x < size[0] - margin and margin < y < size[1] - margin)


@compiled
def _present(tracks: TrackTable, time: float) -> Array:
    shown, count = np.empty(len(tracks), np.intp), 0
    for index, track in enumerate(tracks):
        coasting, known = _is_coasting(track, time), track.id > 0 and track.evidence > STEADY_EVIDENCE
        if coasting or (known and _cover(track, tracks, time) > MIN_COVER):
            place = count
            while place and tracks[shown[place - 1]].id > track.id:
                shown[place], place = shown[place - 1], place - 1
            shown[place], count = index, count + 1
    return shown[:count]


@inlined
def _cover(track: Track, tracks: Array, time: float) -> float:
    """The share of someone's box that lies on the others who are in sight."""
    covered = 0.0
    for other in tracks:
        if other.key != track.key and _is_coasting(other, time):
            covered += intersection(track.box, other.box)
    return covered / area(track.box)


@inlined
def _is_coasting(track: Track, time: float) -> bool:
    return track.id > 0 and time - track.seen < COAST_SECONDS


@compiled
def _someone_unsure(tracks: TrackTable, time: float) -> bool:
    unsure = False
    for track in tracks:
        hidden = track.id > 0 and track.seen < time and not is_steady(track, time)
        unsure |= hidden or (not track.id and track.seen == time and track.margin > PROMISING_MARGIN)
    return unsure


@compiled
def _needing_tiles(tracks: TrackTable, time: float, hurried: bool) -> tuple[Array, Array]:
    needed, grouped = np.empty(len(tracks), np.bool_), np.zeros(len(tracks), np.bool_)
    for index, track in enumerate(tracks):
        needed[index] = not is_steady(track, time)
        for other in tracks:
            if other.key != track.key and _is_within(track.box, other.box, LONE_DISTANCE):
                grouped[index] = True
                needed[index] |= not is_steady(other, time)
                needed[index] |= not hurried and _is_within(track.box, other.box, TOUCHING_DISTANCE)
    boxes = expected_boxes(tracks, time)
    return boxes[needed & ~grouped], boxes[needed & grouped]


@inlined
def _is_within(box: Array, other: Array, distance: tuple[float, float]) -> bool:
    right, up = offset(box, other)
    return abs(right) < distance[0] * box[HEIGHT] and abs(up) < distance[1] * box[HEIGHT]


@compiled
def _update(
    tracks: TrackTable, found: CandidateArrays, owners: Indices, time: float, born: TrackTable, last_key: int
) -> int:
    """Returns how many rows of `born` it has filled."""
    boxes, _, margins, _ = found
    births = 0
    for index, box in enumerate(boxes):
        on_known = hidden = 0.0
        for other in range(len(boxes)):
            share = intersection(box, boxes[other]) / area(box)
            hidden += share if is_nearer(boxes[other], box) else 0.0
            if owners[other] >= 0 and tracks[owners[other]].id:
                on_known = max(on_known, share)
        # A box on top of a known person is more often a second box on them than a second person.
        owner, margin = owners[index], margins[index] - OVERLAP_STRICTNESS * on_known
        if owner >= 0:
            track = tracks[owner]
            track_state.update(
                track, found, index, margins[index] if track.id else margin, min(hidden, 1.0), time
            )
        elif margin >= 0:
            track_state.begin(born[births], found, index, margin, time)
            born[births].key = last_key + births + 1
            births += 1
    return births


@compiled
def _ready(tracks: TrackTable, lost: TrackTable, time: float) -> Array:
    """Which of `tracks` have just earned an id. Whoever could be someone lost waits to show their speed."""
    ready = np.zeros(len(tracks), np.bool_)
    for index, track in enumerate(tracks):
        if track.id or track.seen < time or track.evidence < CONFIRM_EVIDENCE:
            continue
        early = True
        for others in (tracks, lost):
            for other in others:
                gap = time - other.seen
                if other.id and (0 < gap < REMEMBER_SECONDS or other.from_above):
                    reach = LONE_DISTANCE[0] + WALKING_SPEED * gap
                    early &= not _is_within(track.box, other.last_box, (reach, reach))
        ready[index] = early or track.sightings >= CONFIRM_SIGHTINGS
    return ready.nonzero()[0]


@compiled
def _inherit(tracks: TrackTable, ready: Indices, unseen: TrackTable, olds: Indices, last_id: int) -> int:
    """Gives each of the `ready` tracks the id and colours of its old one, or a new id. Returns the last."""
    for index, old in enumerate(olds):
        track = tracks[ready[index]]
        if old >= 0:
            track.id = unseen[old].id
            clothing.blend(track.colours, unseen[old].colours)
        else:
            track.id = last_id = last_id + 1
    return last_id
