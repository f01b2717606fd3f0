"""Follows a camera that shakes or is nudged, and notices one that shows another view."""

import logging

import cv2
import numpy as np

from passerby.errors import SceneError
from passerby.geometry.boxes import Array
from passerby.scene.picture import Picture, halve

log = logging.getLogger(__name__)

OUTLINE_SIZE = 160, 120
MIN_MATCH = 0.08  # correlation: other cameras reach 0.04, and the same one in hard sun and a crowd 0.2
FAINT_EDGE = 0.4  # of the picture's contrast; fainter edges count for less
MIN_CONTRAST = 5.0  # grey levels; a darker or blanker picture says nothing about the view
MAX_NUDGE = 0.1  # of the picture's width or height
STILL = 0.2  # outline pixels; smaller shifts are within the error of the estimate
CHECK_SECONDS = 1.0
SHAKE_SECONDS = 2.0  # every picture is checked for this long after the camera moved
FIRST_CHECKS, FIRST_SECONDS = 3, 1.5  # a stream may begin with a few smeared pictures
CHANGED_SECONDS = 10.0

_REACH = round(OUTLINE_SIZE[0] * MAX_NUDGE), round(OUTLINE_SIZE[1] * MAX_NUDGE)
_NEAR = np.ix_(np.arange(-_REACH[1], _REACH[1] + 1), np.arange(-_REACH[0], _REACH[0] + 1))
# The picture's own border, and bars along it, look alike on every camera.
_WINDOW = np.minimum(cv2.createHanningWindow(OUTLINE_SIZE, cv2.CV_32F) * 20, 1)


def outline(picture: Picture) -> Array | None:
    """The spectrum of the edges' directions, which stay when light changes their contrast and sign."""
    width, height = OUTLINE_SIZE
    luma = halve(picture.resampled(0, (2 * width, 2 * height), rough=True))
    contrast = cv2.meanStdDev(luma)[1].item()
    if contrast < MIN_CONTRAST:
        return None
    dx, dy = cv2.Sobel(luma, cv2.CV_32F, 1, 0), cv2.Sobel(luma, cv2.CV_32F, 0, 1)
    xx, yy = dx * dx, dy * dy
    scale = _WINDOW / (xx + yy + (FAINT_EDGE * contrast) ** 2)
    doubled = cv2.merge([(xx - yy) * scale, 2 * dx * dy * scale])  # at twice the angle, the sign is gone
    doubled -= cv2.blur(doubled, (7, 7))
    return cv2.dft(doubled) / np.float32(cv2.norm(doubled) + 1e-6)


def correlate(reference: Array, seen: Array) -> tuple[Array, float]:
    """The shift, in outline pixels, at which two outlines agree best, and their correlation there."""
    surface = cv2.idft(cv2.mulSpectrums(seen, reference, 0, conjB=True), flags=cv2.DFT_SCALE)[..., 0]
    _, match, _, peak = cv2.minMaxLoc(surface[_NEAR])
    x, y = peak[0] - _REACH[0], peak[1] - _REACH[1]
    before, after = surface[[y, y - 1], [x - 1, x]], surface[[y, y + 1], [x + 1, x]]
    # The peak is a cone rather than a parabola.
    return (x, y) + np.clip((after - before) / (2 * (match - np.minimum(before, after)) + 1e-9), -1, 1), match


def offset(reference: Array, seen: Array) -> Array | None:
    """How far outline `seen` lies from `reference`, as shares of the picture; None if it is another view."""
    shift, match = correlate(reference, seen)
    return shift / OUTLINE_SIZE if match >= MIN_MATCH else None


def has_moved(share: Array) -> bool:
    return bool(np.abs(share * OUTLINE_SIZE).max() > STILL)


class Stabiliser:
    """How the camera's pictures lie against the scene's.

    Attributes:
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
        self._failed_checks, self._first_failed_at = 0, np.inf

    @property
    def in_doubt(self) -> bool:
        """Whether pictures have been checked, and none was of the scene's view."""
        return self._recent is None and self._failed_checks > 0

    def insist(self) -> None:
        if self.in_doubt:
            raise SceneError(
                f"{self._scene_name} was learned from another camera, or this one has been moved. "
                "Learn a scene from this footage."
            )

    def align(self, picture: Picture, time: float) -> Picture:
        """The picture with its shake undone. Raises `SceneError` if the first ones are of another view."""
        if time >= self._due and self._learned is not None:
            if (seen := outline(picture)) is not None:
                self._check(seen, self._learned, picture.size, time)
            calm = self._recent is not None and time - self._moved_at > SHAKE_SECONDS
            self._due = time + CHECK_SECONDS if calm else time
        return picture.shifted(self.shift)

    def _check(self, seen: Array, learned: Array, size: tuple[int, int], time: float) -> None:
        share = offset(learned, seen)
        if share is None and self._recent and (further := offset(self._recent[0], seen)) is not None:
            share = self._recent[1] + further * has_moved(further)
        if share is None or np.abs(share).max() > MAX_NUDGE:
            self._note_mismatch(time)
            return
        if has_moved(share - self.shift / size):
            self.shift, self._moved_at = share * size * has_moved(share), time
        self._recent, self._matched_at, self.changed = (seen, self.shift / size), time, False
        self._failed_checks = 0

    def _note_mismatch(self, time: float) -> None:
        self._failed_checks += 1
        if self._recent is None:
            self._first_failed_at = min(self._first_failed_at, time)
            if self._failed_checks >= FIRST_CHECKS and time - self._first_failed_at >= FIRST_SECONDS:
                self.insist()
        elif not self.changed and self._failed_checks * CHECK_SECONDS >= CHANGED_SECONDS:
            self.changed = True
            message = "Since %.0f s the view no longer matches %s. If the camera was moved, learn it again."
            log.warning(message, self._matched_at, self._scene_name)
