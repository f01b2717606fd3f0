"""What is known about each person, as one row of a table, and about one picture's detections."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from passerby.compiling import Matrix, Vector, Volume, compiled, inlined
from passerby.geometry.boxes import HEIGHT, WIDTH, Array
from passerby.tracking import clothing, kalman

SIZE_SECONDS = 0.6  # smoothing of the box
GROWTH_SECONDS, GROWTH_MEMORY = 1.0, 2.0  # to take up, and to give up, the rate at which someone comes nearer
RESIDUAL_SHARE = 0.6  # of the last detection's distance from the filter, which lags in a turn
WEAK_NOISE, WEAK_SIZE_RATE = 1.8, 0.4  # a detection under the threshold is usually of someone half hidden
HIDDEN_NOISE = 2.0
# Evidence is the sum of a track's margins. The ceiling keeps an old track from living on weak ones for long.
MAX_EVIDENCE, STEADY_EVIDENCE = 3.0, 1.5
MIN_COVER = 0.5  # of a box, for someone who is not seen to be taken as hidden behind others
REST_SECONDS = 0.2  # lets a steady track miss every other detection at the default interval

TRACK = np.dtype(
    [
        ("key", np.int64),  # every track has its own
        ("id", np.int64),  # 0 until there is enough evidence to publish it
        ("sightings", np.int64),
        ("from_above", np.int64),
        ("covered", np.int64),  # whether someone else has been in the way since the last sighting
        *[(name, float) for name in ("born", "seen", "score", "margin", "evidence", "first_x", "first_y")],
        *[(name, float) for name in ("growth", "residual_x", "residual_y")],
        *kalman.FIELDS,
        ("last_box", float, 6),
        *[(name, float, (4, clothing.BANDS)) for name in ("colours", "last_colours")],
    ]
)
Track = Any
TrackTable = Annotated[Array, TRACK, 1]
NO_TRACKS = np.zeros(0, TRACK)


class Candidates(NamedTuple):
    """One picture's detections, as parallel arrays. `margins` are scores less the local thresholds."""

    boxes: Array
    scores: Array
    margins: Array
    colours: Array


CandidateArrays = tuple[Matrix, Vector, Vector, Volume]


@inlined
def begin(track: Track, found: CandidateArrays, index: int, margin: float, time: float) -> None:
    box = found[0][index]
    kalman.begin(track, box, time)
    track.born, track.first_x, track.first_y, track.evidence = time, box[0], box[1], 0.0
    _note(track, found, index, margin, time)


@inlined
def update(
    track: Track, found: CandidateArrays, index: int, margin: float, hidden: float, time: float
) -> None:
    """Takes in a detection, of which the share `hidden` lies behind other people."""
    box, doubt = found[0][index], 1 + HIDDEN_NOISE * hidden
    kalman.correct(track, box[0], box[1], doubt * (1.0 if margin >= 0 else WEAK_NOISE))
    track.residual_x, track.residual_y = (box[0] - track.box[0]) / doubt, (box[1] - track.box[1]) / doubt
    rate = max(1 / (track.sightings + 1), 1 - math.exp((track.seen - time) / SIZE_SECONDS))
    rate *= (1.0 if margin >= 0 else WEAK_SIZE_RATE) / doubt
    track.growth += rate * math.log(box[HEIGHT] / track.box[HEIGHT]) / GROWTH_SECONDS
    for side in (WIDTH, HEIGHT):
        track.box[side] += rate * (box[side] - track.box[side])
    track.box[4], track.box[5] = box[4], box[5]
    _note(track, found, index, margin, time)


@inlined
def predict(track: Track, time: float) -> None:
    step = time - track.time
    kalman.predict(track, time)
    track.growth *= math.exp(-step / GROWTH_MEMORY)
    for side in (WIDTH, HEIGHT):
        track.box[side] *= math.exp(track.growth * step)


@inlined
def _note(track: Track, found: CandidateArrays, index: int, margin: float, time: float) -> None:
    boxes, scores, _, colours = found
    for column in range(6):
        track.last_box[column] = boxes[index, column]
    for channel in range(4):
        for band in range(clothing.BANDS):
            track.last_colours[channel, band] = colours[index, channel, band]
    clothing.blend(track.colours, colours[index])
    track.score, track.margin, track.seen = scores[index], margin, time
    track.evidence = min(track.evidence + margin, MAX_EVIDENCE)
    track.sightings, track.covered = track.sightings + 1, False


@inlined
def is_steady(track: Track, time: float) -> bool:
    return track.evidence >= STEADY_EVIDENCE and track.margin > 0 and time - track.seen < REST_SECONDS


@inlined
def expected_boxes(tracks: Array, time: float) -> Array:
    boxes = np.empty((len(tracks), 6))
    for index, track in enumerate(tracks):
        for column in range(2, 6):
            boxes[index, column] = track.box[column]
        boxes[index, 0], boxes[index, 1] = kalman.at(track, time)
    return boxes


@compiled
def boxes_at(tracks: TrackTable, time: float) -> Array:
    return expected_boxes(tracks, time)


@compiled
def reported_boxes(tracks: TrackTable, time: float) -> Array:
    """The best guess at each box, when there is no hindsight."""
    boxes = expected_boxes(tracks, time)
    for index, track in enumerate(tracks):
        boxes[index, 0] += RESIDUAL_SHARE * track.residual_x
        boxes[index, 1] += RESIDUAL_SHARE * track.residual_y
    return boxes
