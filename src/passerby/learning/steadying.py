"""Brings all the shots into one frame of reference, and one exposure."""

import cv2
import numpy as np

from passerby.errors import LearningError
from passerby.learning.empty_view import Subtraction, median_view
from passerby.learning.footage import Footage, Shot
from passerby.scene.picture import EXPOSURE_GRID, Picture
from passerby.scene.sampling import BLACK
from passerby.tracking import stabilisation

REFERENCE_SHOTS = 9
MIN_DRIFT, MAX_DRIFT = 0.005, 0.05  # of the picture's width or height
MIN_STEADY_SHARE, MAX_OTHER_VIEW_SHARE = 0.3, 0.3
CROWD_MOTION = 0.2  # the share of the picture that has changed a moment later
MIN_HIGHLIGHTS, MAX_GAIN = 120, 3.0  # grey levels above black, and the gain that may bring them there


def steady(footage: Footage) -> None:
    """Undoes shake, drift and changes of exposure in every shot; refuses footage from a moving camera."""
    shots = footage.shots
    # Where the camera drifts, the median of all shots is a blur, but that of a few in a row is not.
    _align(shots, median_view(shots[len(shots) // 2 :][:REFERENCE_SHOTS]), MIN_DRIFT)
    median = median_view(shots)
    steady_shots = _align(shots, median, 0)
    # A crowd may fill the picture for long. Unlike another view, it never keeps still.
    subtraction = Subtraction(footage, median)
    elsewhere = [
        shot for shot in shots if shot not in steady_shots and subtraction.motion(shot).mean() < CROWD_MOTION
    ]
    if len(steady_shots) < MIN_STEADY_SHARE * len(shots) or len(elsewhere) > MAX_OTHER_VIEW_SHARE * len(
        shots
    ):
        raise LearningError(
            "The view changes during this footage: the camera moves, or the sources show different cameras. "
            "Record a minute or more with one camera fixed in place, with no panning or zooming."
        )
    exposure = median.resampled(0, EXPOSURE_GRID, rough=True)
    # Dim footage is learned as if it were well lit, since the teacher and every threshold expect that.
    gain = np.clip(MIN_HIGHLIGHTS / max(np.percentile(exposure, 98) - BLACK, 1), 1, MAX_GAIN)
    exposure = cv2.convertScaleAbs(exposure, alpha=gain, beta=BLACK * (1 - gain))
    for shot in shots:
        shot.picture = shot.picture.exposed_like(exposure)


def _align(shots: list[Shot], view: Picture, least: float) -> set[Shot]:
    """Shifts the shots that lie over `least` of a picture from `view`. Returns those that lie near it."""
    reference, near = stabilisation.outline(view), set()
    for shot in shots:
        picture = shot.picture.shifted(np.zeros(2))
        seen = stabilisation.outline(picture)
        share = None if reference is None or seen is None else stabilisation.offset(reference, seen)
        if seen is None or (share is not None and np.abs(share).max() <= MAX_DRIFT):
            near.add(shot)
        if share is not None:
            moved = stabilisation.has_moved(share) and np.abs(share).max() > least
            shot.picture = picture.shifted(share * picture.size * moved)
    return near
