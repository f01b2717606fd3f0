"""The part of learning that trains nothing: the empty view, calibration, the oracle's labels, regions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike

import cv2
import numpy as np

from passerby.detectors.base import Teacher
from passerby.detectors.search import Detections
from passerby.geometry.boxes import NO_BOXES, Array
from passerby.learning.calibration import MIN_PEOPLE, calibrate, calibrate_from_labels
from passerby.learning.empty_view import Subtraction, median_view, painted_out
from passerby.learning.fitting import fit_geometry, fit_round_radius, looks_down
from passerby.learning.footage import Footage, Shot, nobody_recognised, spread
from passerby.learning.lookalikes import look_at_background, stirring
from passerby.learning.oracle import Annotation, Oracle, foreground_shares
from passerby.learning.regions import empty_areas, region_map
from passerby.learning.selection import choose_windows, foreground_tiles
from passerby.learning.silhouettes import cut_by_edge, is_cropped
from passerby.learning.steadying import steady
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture, halve
from passerby.scene.regions import Regions
from passerby.scene.tiles import to_bgr
from passerby.settings import Progress

TEACHER_PIXELS = 3e6, 5e6, 8e6  # each pass knows better where people are, and how tall
WALKING_MOTION = 0.35  # the share of a box that has changed a moment later
MIN_PERSON_HEIGHT = 26  # pixels that the stored background leaves to the smallest person, if the video does


@dataclass
class LabelledFootage:
    """What is known of the camera so far.

    Attributes:
        lookalikes: What the detector takes for people in the median view.
        notes: The labels of each shot.
        calibrated_by_user: Whether the geometry comes from the user's labels, and so stays as it is.
    """

    footage: Footage
    oracle: Oracle
    geometry: Geometry
    median: Picture
    lookalikes: Detections
    notes: dict[Shot, Annotation]
    calibrated_by_user: bool

    @property
    def people(self) -> Detections:
        notes = self.notes.values()
        return Detections(
            np.concatenate([n.people for n in notes]), np.concatenate([n.scores for n in notes])
        )

    def background(self) -> Array:
        """The empty view as BGR, with everyone who was detected in it painted out."""
        detected = self.lookalikes.scores >= self.oracle.detector.threshold
        planes = list(painted_out(self.median, self.lookalikes.boxes[detected]).planes)
        while (
            self.geometry.height_range[0] * planes[0].shape[1] / self.footage.size[0] >= 2 * MIN_PERSON_HEIGHT
        ):
            planes = [halve(plane) for plane in planes]
        return to_bgr(np.array([cv2.resize(plane, planes[0].shape[::-1]) for plane in planes]))

    def regions(self, rng: np.random.Generator) -> Regions:
        labels = region_map(self.people, self.lookalikes, self.geometry, rng)
        empty = empty_areas(self.background(), self.people.boxes, self.footage.size)
        count = int(labels.max()) + 1
        return Regions(labels, empty, (self.oracle.detector.threshold,) * count, (False,) * count)

    def refit_geometry(self) -> None:
        """Fits heights and shapes to those who walk: the rest may be seated, or half hidden by a desk."""
        subtraction, size = self.oracle.subtraction, self.footage.size
        people = np.concatenate(
            [NO_BOXES]
            + [
                note.people[foreground_shares(note.people, subtraction.motion(shot), size) >= WALKING_MOTION]
                for shot, note in self.notes.items()
                if len(note.people)
            ]
        )
        people = people[~cut_by_edge(people, size) | is_cropped(people, size)]
        if not self.calibrated_by_user and len(people) >= 5 * MIN_PEOPLE:
            radius = fit_round_radius(self.geometry, people) if looks_down(self.geometry) else 0.0
            self.geometry = replace(fit_geometry(self.geometry.up, people, size), round_radius=radius)


def label_footage(
    footage: Footage,
    detector: Teacher,
    labels: Sequence[str | PathLike[str]],
    effort: float,
    rng: np.random.Generator,
    progress: Progress,
) -> LabelledFootage:
    steady(footage)
    median = median_view(footage.shots, Subtraction(footage, median_view(spread(footage.shots, 15))).covered)
    oracle = Oracle(detector, Subtraction(footage, median), progress)
    geometry = (
        calibrate_from_labels(labels, footage, oracle, rng) if labels else calibrate(footage, oracle, rng)
    )

    lookalikes = look_at_background(detector, median, geometry, progress)
    detected = lookalikes.boxes[lookalikes.scores >= detector.threshold]
    standing = detected[stirring(detected, footage, oracle.subtraction)]
    if len(standing):
        oracle.subtraction = Subtraction(footage, painted_out(median, standing))

    notes = {shot: Annotation.blank() for shot in footage.shots}
    found = LabelledFootage(footage, oracle, geometry, median, lookalikes, notes, bool(labels))
    for number, pixels in enumerate(TEACHER_PIXELS, 1):
        proposed, promise = foreground_tiles(footage, oracle.subtraction, found.geometry, found.notes, rng)
        chosen = choose_windows(proposed, promise, pixels * effort, oracle, found.geometry, rng)
        oracle.annotate(found.notes, chosen, f"Labelling people, pass {number}", found.geometry)
        found.refit_geometry()
    if len(found.people.scores) < MIN_PEOPLE:
        raise nobody_recognised()
    return found
