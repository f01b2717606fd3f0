"""Follows a camera that shakes or is nudged, and notices one that shows another view."""

import logging

import cv2
import numpy as np

from passerby.boxes import Array
from passerby.errors import SceneError
from passerby.scene.picture import Picture

log = logging.getLogger(__name__)

OUTLINE_SIZE = 160, 120
LEAST_MATCH = 0.14  # of phase correlation's peak
LEAST_CONTRAST = 5.0  # grey levels; a darker or blanker picture says nothing about the view
MOST_NUDGE = 0.1  # of the picture's width or height
STILL = 0.3  # outline pixels; smaller shifts are within the error of the estimate
CHECK_SECONDS = 0.5
SHAKE_SECONDS = 2.0  # every picture is checked for this long after the camera moved
FIRST_CHECKS = 3
CHANGED_SECONDS = 10.0

_WINDOW = cv2.createHanningWindow(OUTLINE_SIZE, cv2.CV_32F) ** 0.5


def outline(picture: Picture) -> Array | None:
    """Where the picture's edges are, whatever their contrast or sign, so that light matters little."""
    width, height = OUTLINE_SIZE
    luma = picture.resampled(0, (2 * width, 2 * height), rough=True)
    luma = cv2.resize(luma, OUTLINE_SIZE, interpolation=cv2.INTER_AREA)
    if cv2.meanStdDev(luma)[1].item() < LEAST_CONTRAST:
        return None
    edges = cv2.magnitude(cv2.Sobel(luma, cv2.CV_32F, 1, 0), cv2.Sobel(luma, cv2.CV_32F, 0, 1))
    edges /= cv2.blur(edges, (9, 9)) + 8
    return (edges - cv2.mean(edges)[0]) * _WINDOW


def offset(reference: Array, seen: Array) -> Array | None:
    """How far outline `seen` lies from `reference`, as shares of the picture; None if it is another view."""
    shift, match = cv2.phaseCorrelate(reference, seen)
    share = np.array(shift) / OUTLINE_SIZE
    return share if match >= LEAST_MATCH and np.abs(share).max() <= MOST_NUDGE else None


def has_moved(share: Array) -> bool:
    return bool(np.abs(share * OUTLINE_SIZE).max() > STILL)


class View:
    """Attributes:
    shift: Where the scene's origin is seen now, in scene pixels.
    changed: Whether the camera has been showing something else for a while.
    """

    def __init__(self, background: Picture, scene_name: str) -> None:
        self.shift = np.zeros(2)
        self.changed = False
        self._scene_name = scene_name
        self._learned = outline(background)
        # The last outline that matched carries the view through light that the scene never saw.
        self._recent: tuple[Array, Array] | None = None
        self._due = self._moved_at = self._matched_at = -np.inf
        self._failed_checks = 0

    def align(self, picture: Picture, time: float) -> None:
        """Sets `picture.shift`. Raises `SceneError` if the first pictures are not of the scene's view."""
        if time >= self._due and self._learned is not None:
            if (seen := outline(picture)) is not None:
                self._check(seen, self._learned, picture.size, time)
            calm = self._recent is not None and time - self._moved_at > SHAKE_SECONDS
            self._due = time + CHECK_SECONDS if calm else time
        picture.shift = self.shift

    def _check(self, seen: Array, learned: Array, size: tuple[int, int], time: float) -> None:
        share = offset(learned, seen)
        if share is None and self._recent and (further := offset(self._recent[0], seen)) is not None:
            share = self._recent[1] + further * has_moved(further)
        if share is None or np.abs(share).max() > MOST_NUDGE:
            self._note_mismatch(time)
            return
        if has_moved(share - self.shift / size):
            self.shift, self._moved_at = share * size * has_moved(share), time
        self._recent, self._matched_at, self.changed = (seen, self.shift / size), time, False
        self._failed_checks = 0

    def _note_mismatch(self, time: float) -> None:
        self._failed_checks += 1
        if self._recent is None:
            if self._failed_checks >= FIRST_CHECKS:
                raise SceneError(
                    f"{self._scene_name} was learned from another camera, or this one has been moved. "
                    "Learn a scene from this footage."
                )
        elif not self.changed and self._failed_checks * CHECK_SECONDS >= CHANGED_SECONDS:
            self.changed = True
            log.warning(
                "Since %.0f s the view no longer matches %s. If the camera was moved, learn it again.",
                self._matched_at,
                self._scene_name,
            )
