"""The part of learning that trains nothing: the empty view, calibration, the oracle's labels, regions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike

import cv2
import numpy as np

from passerby.detectors.base import Teacher
from passerby.detectors.search import Detections
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, NO_BOXES, UP, Array
from passerby.learning.blobs import blobs_in, is_long
from passerby.learning.calibration import MIN_PEOPLE, calibrate, calibrate_from_labels
from passerby.learning.empty_view import Subtraction, median_view, painted_out
from passerby.learning.fitting import fit_geometry, up_along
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

TEACHER_PIXELS = 5e6, 8e6, 11e6  # each pass knows better where people are, and how tall
MIN_BLOB_FIT = 0.4  # intersection over union with a walker's box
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
        people, size = np.concatenate([NO_BOXES, *self._walkers().values()]), self.footage.size
        people = people[~cut_by_edge(people, size) | is_cropped(people, size)]
        # From above, the oracle takes whatever has the expected size, so its labels cannot tell that size.
        measured = np.count_nonzero(~self.geometry.from_above(people[:, CENTRE]))
        if not self.calibrated_by_user and measured >= max(5 * MIN_PEOPLE, len(people) / 2):
            self.geometry = fit_geometry(self.geometry.up, people, size)

    def refit_lean(self, rng: np.random.Generator) -> None:
        """Fits up to the blobs that proved to be walkers: the first fit had glints and shadows too."""
        if self.calibrated_by_user:
            return
        geometry, walkers = self.geometry, self._walkers()
        shots, blobs = blobs_in(list(walkers), self.oracle.subtraction)
        fits = np.array(
            [oriented.iou(b[None], walkers[s]).max(initial=0) for s, b in zip(shots, blobs, strict=True)]
        )
        blobs = blobs[(fits > MIN_BLOB_FIT) & is_long(blobs) & ~geometry.from_above(blobs[:, CENTRE])]
        if len(blobs) < 3 * MIN_PEOPLE:
            return
        up = up_along(blobs, geometry.size, rng)
        agreement = (
            replace(geometry, up=up).up_at(blobs[:, CENTRE]) * geometry.up_at(blobs[:, CENTRE])
        ).sum()
        self.geometry = replace(geometry, up=up * np.sign(agreement))
        for note in self.notes.values():
            note.people[:, UP] = self.geometry.up_at(note.people[:, CENTRE])

    def _walkers(self) -> dict[Shot, Array]:
        motion, size = self.oracle.subtraction.motion, self.footage.size
        return {
            shot: note.people[foreground_shares(note.people, motion(shot), size) >= WALKING_MOTION]
            for shot, note in self.notes.items()
            if len(note.people)
        }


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
        if number < len(TEACHER_PIXELS):
            found.refit_lean(rng)
        found.refit_geometry()
    if len(found.people.scores) < MIN_PEOPLE:
        raise nobody_recognised()
    return found
