"""Follows a camera that shakes or is nudged, and notices one that shows another view."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby.geometry.boxes import Array
from passerby.scene.picture import Picture, halve

OUTLINE_SIZE = 160, 120
MIN_MATCH = 0.08  # correlation: other cameras reach 0.04, and the same one in hard sun and a crowd 0.2
MIN_MIDDLE_MATCH = 0.05  # the same for the middle rows, where a packed crowd leaves 0.1
FAR_MATCH = 1.7  # times the best match within a nudge; a better one farther off is a camera that has turned
FAINT_EDGE = 0.4  # of the picture's contrast; fainter edges count for less
MIN_CONTRAST = 5.0  # grey levels; a darker or blanker picture is not to be learned from
MAX_NUDGE = 0.1  # of the picture's width or height
STILL = 0.2  # outline pixels; smaller shifts are within the error of the estimate
CAPTION_SHARE = 1 / 6  # of the height, at the top and the bottom: where cameras write the time and their name
MIN_DETAIL = 0.2  # the share of a real view that has some; text on a card and colour bars have less
DETAIL_LEVELS, DETAIL_CONTRAST = 2.0, 0.1  # what counts as detail: grey levels, and a share of the contrast
SNOW = 0.45  # noise alone keeps less than this of its contrast when it is made coarse

_REACH = round(OUTLINE_SIZE[0] * MAX_NUDGE), round(OUTLINE_SIZE[1] * MAX_NUDGE)
_NEAR = np.ix_(np.arange(-_REACH[1], _REACH[1] + 1), np.arange(-_REACH[0], _REACH[0] + 1))
# The picture's own border, and bars along it, look alike on every camera.
_WINDOW = np.minimum(cv2.createHanningWindow(OUTLINE_SIZE, cv2.CV_32F) * 20, 1)


class Outline(NamedTuple):
    """The edges' directions, which stay when light changes their contrast and sign, and their spectrum."""

    edges: Array
    spectrum: Array


def middle(image: Array) -> Array:
    """The rows without captions, which stay or tick on whatever becomes of the picture."""
    margin = int(len(image) * CAPTION_SHARE)
    return image[margin : len(image) - margin]


def small_luma(picture: Picture) -> Array:
    """The picture's brightness at `OUTLINE_SIZE`."""
    width, height = OUTLINE_SIZE
    return halve(picture.resampled(0, (2 * width, 2 * height), rough=True))


def coarse(luma: Array) -> Array:
    """The middle of a `small_luma` in cells of four by four, which average noise away."""
    return halve(halve(middle(luma).astype(np.float32)))


def is_featureless(luma: Array) -> bool:
    """Whether a `small_luma` is of no view at all: a cover, a card with a few words, colour bars or snow."""
    cells = coarse(luma)
    contrast = float(cells.std())
    bends = (np.abs(np.diff(cells, 2, axis)) > DETAIL_LEVELS + DETAIL_CONTRAST * contrast for axis in (0, 1))
    return bool(min(map(np.mean, bends)) < MIN_DETAIL or contrast < SNOW * middle(luma).std())


def outline(picture: Picture) -> Outline | None:
    """None for a picture with next to no contrast."""
    luma = small_luma(picture)
    return outline_of(luma) if cv2.meanStdDev(luma)[1].item() >= MIN_CONTRAST else None


def outline_of(luma: Array) -> Outline:
    contrast = max(cv2.meanStdDev(luma)[1].item(), 0.1)
    dx, dy = cv2.Sobel(luma, cv2.CV_32F, 1, 0), cv2.Sobel(luma, cv2.CV_32F, 0, 1)
    xx, yy = dx * dx, dy * dy
    scale = _WINDOW / (xx + yy + (FAINT_EDGE * contrast) ** 2)
    doubled = cv2.merge([(xx - yy) * scale, 2 * dx * dy * scale])  # at twice the angle, the sign is gone
    doubled -= cv2.blur(doubled, (7, 7))
    return Outline(doubled, cv2.dft(doubled) / np.float32(cv2.norm(doubled) + 1e-6))


def offset(reference: Outline, seen: Outline, strictness: float = 1.0) -> Array | None:
    """How far outline `seen` lies from `reference`, as shares of the picture; None if it is another view."""
    product = cv2.mulSpectrums(seen.spectrum, reference.spectrum, 0, conjB=True)
    surface = cv2.idft(product, flags=cv2.DFT_SCALE)[..., 0]
    _, match, _, peak = cv2.minMaxLoc(surface[_NEAR])
    x, y = peak[0] - _REACH[0], peak[1] - _REACH[1]
    if match < MIN_MATCH * strictness or surface.max() > FAR_MATCH * match:
        return None
    ours, theirs = middle(np.roll(seen.edges, (-y, -x), (0, 1))), middle(reference.edges)
    if np.vdot(ours, theirs) <= MIN_MIDDLE_MATCH * strictness * cv2.norm(ours) * cv2.norm(theirs):
        return None
    before, after = surface[[y, y - 1], [x - 1, x]], surface[[y, y + 1], [x + 1, x]]
    # The peak is a cone rather than a parabola.
    fraction = np.clip((after - before) / (2 * (match - np.minimum(before, after)) + 1e-9), -1, 1)
    return np.add((x, y), fraction) / OUTLINE_SIZE


def has_moved(share: Array) -> bool:
    return bool(np.abs(share * OUTLINE_SIZE).max() > STILL)


class Stabiliser:
    """How the camera's pictures lie against the scene's.

    Attributes:
        shift: Where the scene's origin is seen now, in scene pixels.
        moved_at: When that last changed.
    """

    def __init__(self, background: Picture) -> None:
        self.shift, self.moved_at = np.zeros(2), -np.inf
        self._size, self._learned = background.size, outline(background)
        # The last outline that matched carries the view through light that the scene never saw.
        self._recent: tuple[Outline, Array] | None = None

    def align(self, luma: Array, time: float, strictness: float = 1.0) -> bool:
        """Finds the scene's view in a `small_luma`, and returns whether it is there."""
        if self._learned is None:
            return True
        seen = outline_of(luma)
        share = offset(self._learned, seen, strictness)
        if share is None and self._recent and not is_featureless(luma):
            further = offset(self._recent[0], seen, strictness)
            share = None if further is None else self._recent[1] + further * has_moved(further)
        if share is None or np.abs(share).max() > MAX_NUDGE:
            return False
        if has_moved(share - self.shift / self._size):
            self.shift, self.moved_at = share * self._size * has_moved(share), time
        self._recent = seen, self.shift / self._size
        return True
