"""What is known about one person, and about one picture's detections."""

import math
from dataclasses import dataclass

import numpy as np

from passerby.geometry.boxes import NO_BOXES, Array
from passerby.tracking.kalman import Kalman

SIZE_SECONDS = 0.4  # smoothing of the box
WEAK_NOISE, WEAK_SIZE_RATE = 1.8, 0.4  # a detection under the threshold is usually of someone half hidden
HIDDEN_NOISE = 2.0
# Evidence is the sum of a track's margins. The ceiling keeps an old track from living on weak ones for long.
MAX_EVIDENCE, STEADY_EVIDENCE = 3.0, 1.5
REST_SECONDS = 0.2  # lets a steady track miss every other detection at the default interval


@dataclass(frozen=True)
class Candidates:
    """One picture's detections, as parallel arrays. `margins` are scores less the local thresholds."""

    boxes: Array
    scores: Array
    margins: Array
    colours: Array


class Track:
    """One person, from first sighting on. `id` is None until there is enough evidence to publish it."""

    def __init__(self, box: list[float], score: float, margin: float, colours: Array, time: float) -> None:
        self.id: int | None = None
        self.filter = Kalman(box[0], box[1], time)
        self.shape = box[2:]
        self.colours = colours
        self.first_box = self.last_box = box
        self.born = self.seen = time
        self.score, self.evidence, self.sightings = score, margin, 1
        self._margin = margin

    def is_steady(self, time: float) -> bool:
        return self.evidence >= STEADY_EVIDENCE and self._margin > 0 and time - self.seen < REST_SECONDS

    def box_at(self, time: float) -> list[float]:
        return [*self.filter.at(time), *self.shape]

    def update(self, box: list[float], score: float, margin: float, hidden: float, time: float) -> None:
        """Takes in a detection, of which the share `hidden` lies behind other people."""
        doubt = 1 + HIDDEN_NOISE * hidden
        self.filter.correct(box[0], box[1], noise=doubt * (1.0 if margin >= 0 else WEAK_NOISE))
        self.sightings += 1
        elapsed = time - self.seen
        rate = max(1 / self.sightings, 1 - math.exp(-elapsed / SIZE_SECONDS))
        rate *= (1 if margin >= 0 else WEAK_SIZE_RATE) / doubt
        width, height = self.shape[:2]
        self.shape = [width + rate * (box[2] - width), height + rate * (box[3] - height), *box[4:]]
        self.score, self._margin, self.seen, self.last_box = score, margin, time, box
        self.evidence = min(self.evidence + margin, MAX_EVIDENCE)


def boxes_at(tracks: list[Track], time: float) -> Array:
    return np.array([track.box_at(time) for track in tracks]) if tracks else NO_BOXES
