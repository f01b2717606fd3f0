"""The view with nobody in it, and what differs from it in each shot."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from passerby.errors import LearningError
from passerby.geometry.boxes import NO_BOXES, Array
from passerby.learning.footage import Footage, Shot, aligned_planes, plane_sizes, spread
from passerby.scene.picture import EXPOSURE_GRID, Picture, halve
from passerby.tracking import stabilisation
from passerby.tracking.foreground import fill_boxes

MEDIAN_SHOTS = 45
MAX_SHAKE = 0.025  # of the picture's width or height
MIN_STEADY_SHARE = 0.6
MAX_MASK_PIXELS = 520_000
MOTION_SECONDS = 1.0
CONTRAST_SHARE = 0.27  # of the view's spread of brightness: what a foreground pixel differs by, at least
NOISE_MULTIPLE = 6  # of the median difference
OWN_LIGHT_SHARE = 0.25  # a run whose own empty view differs in more of the picture was taken in other light


def steady(footage: Footage) -> None:
    """Undoes shake and changes of exposure in every shot; refuses footage from a moving camera."""
    median = median_view(footage.shots)
    reference, exposure = stabilisation.outline(median), median.resampled(0, EXPOSURE_GRID, rough=True)
    steady_shots = 0
    for shot in footage.shots:
        seen = stabilisation.outline(shot.picture)
        share = None if reference is None or seen is None else stabilisation.offset(reference, seen)
        steady_shots += seen is None or (share is not None and np.abs(share).max() <= MAX_SHAKE)
        if share is not None and stabilisation.has_moved(share):
            shot.picture = shot.picture.shifted(share * footage.size)
        shot.picture = shot.picture.exposed_like(exposure)
    if steady_shots < MIN_STEADY_SHARE * len(footage.shots):
        raise LearningError(
            "The view changes during this footage: the camera moves, or the sources show different cameras. "
            "Record a minute or more with one camera fixed in place, with no panning or zooming."
        )


def median_view(shots: Sequence[Shot], people: Mapping[Shot, Array] | None = None) -> Picture:
    """Each pixel's median, over the shots in which none of `people` covers it if there are any."""
    shots = spread(shots, MEDIAN_SHOTS)
    like = shots[0].picture
    planes = []
    for number, size in enumerate(plane_sizes(like)):
        stack = np.stack([shot.picture.resampled(number, size) for shot in shots], -1).astype(np.uint16)
        for index, shot in enumerate(shots):
            stack[..., index] += fill_boxes(
                np.zeros(size[::-1], np.uint16), (people or {}).get(shot, NO_BOXES), like.size, 256, 1.25
            )
        stack.sort()
        free = (stack < 256).sum(-1, keepdims=True)
        middle = np.where(free > 0, free, len(shots)) // 2
        planes.append(np.take_along_axis(stack, middle, -1)[..., 0].astype(np.uint8))
    return Picture(planes, like.size)


def painted_out(picture: Picture, people: Array) -> Picture:
    """The picture with `people` replaced by what surrounds them."""
    planes = [plane.copy() for plane in picture.planes]
    for plane in planes if len(people) else ():
        hole = fill_boxes(np.zeros_like(plane), people, picture.size, 1, grow=1.15)
        # Inpainting is slow on large holes, and its detail is made up anyway.
        small = [cv2.resize(a, None, fx=(f := min(1, 400 / max(a.shape))), fy=f) for a in (plane, hole)]
        filled = cv2.inpaint(small[0], cv2.dilate(small[1], None), 3, cv2.INPAINT_TELEA)
        cv2.copyTo(cv2.resize(filled, plane.shape[::-1]), hole, plane)
    return Picture(planes, picture.size)


class Subtraction:
    """The oracle's background subtraction. Having all the footage at hand, it compares with the median."""

    def __init__(self, footage: Footage, empty: Picture) -> None:
        planes = empty.planes
        while planes[0].size > MAX_MASK_PIXELS:
            planes = [halve(plane) for plane in planes]
        self._small = Picture(planes, empty.size)
        differences = [
            np.median(self._difference(shot.picture, self._small)) for shot in spread(footage.shots, 9)
        ]
        self.threshold = max(CONTRAST_SHARE * planes[0].std(), NOISE_MULTIPLE * min(differences), 4)
        self._moment_away = {
            shot: min(
                run, key=lambda other: (other is shot, abs(abs(other.time - shot.time) - MOTION_SECONDS))
            )
            for run in footage.runs
            for shot in run
        }
        self._packed: dict[tuple[Shot, Picture], Array] = {}
        self._views = [self._view_of(run, empty) for run in footage.runs]

    def background(self, shot: Shot) -> Picture:
        return self._views[shot.run]

    def mask(self, shot: Shot) -> Array:
        """uint8, 1 where the shot differs from the empty view."""
        return self._differs(shot, self.background(shot), self.threshold)

    def motion(self, shot: Shot) -> Array:
        """uint8, 1 where the shot differs from one a moment away. Light and furniture do not move so."""
        return self._differs(shot, self._moment_away[shot].picture, 0.7 * self.threshold)

    def _differs(self, shot: Shot, other: Picture, threshold: float) -> Array:
        if (shot, other) not in self._packed:
            mask = (self._difference(shot.picture, other) > threshold).view(np.uint8)
            self._packed[shot, other] = np.packbits(cv2.medianBlur(mask, 3), axis=1)
        return np.unpackbits(self._packed[shot, other], axis=1, count=self._small.planes[0].shape[1])

    def _view_of(self, run: list[Shot], empty: Picture) -> Picture:
        changed = (
            np.min([self._difference(shot.picture, empty) for shot in spread(run, 5)], 0) > self.threshold
        )
        return median_view(run) if changed.mean() > OWN_LIGHT_SHARE and len(run) > 10 else empty

    def _difference(self, picture: Picture, empty: Picture) -> Array:
        y, u, v = map(cv2.absdiff, aligned_planes(picture, self._small), aligned_planes(empty, self._small))
        return cv2.max(y, cv2.resize(cv2.add(u, v), y.shape[::-1]))
