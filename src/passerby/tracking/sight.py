"""Whether a camera shows its scene: where the view lies, or why there is nothing to see."""

import logging
import math
from collections import Counter

import cv2
import numpy as np

from passerby.errors import SceneError
from passerby.geometry.boxes import Array
from passerby.scene.picture import GAIN_RANGE, Picture
from passerby.scene.sampling import BLACK
from passerby.tracking.flicker import Flicker
from passerby.tracking.freezing import Freezing
from passerby.tracking.stabilisation import Stabiliser, coarse, is_featureless, small_luma

log = logging.getLogger(__name__)

CHECK_SECONDS = 1.0, 5.0  # while the picture drifts, and while most of it stays as it was
SHAKE_SECONDS = 2.0  # every picture is checked for this long after the camera moved
BLIND_SECONDS = 2.5  # longer than someone takes to pass the lens, and shorter than the usual hindsight
WARNING_SECONDS = 10.0
MAX_NOISE = 12.0  # grey levels after the gain; from about 16 the detector begins to find people in it
MIN_CONTRAST = 0.22  # of the scene's, after the gain; with less, most people are missed
RESUME_STRICTNESS = 1.25  # so that a view at the limit does not come and go
DARK_SHARE = 0.3  # of the scene's brightness
DARK_COLOUR = 12  # levels of chroma; a blue card is as dim as a dark room
OTHER_VIEW_CHECKS = 10  # a stream may begin with a few smeared pictures

_WARNINGS = {
    "dark": "Since %.0f s the picture is too dark for %s. That counts as missing video.",
    "blank": "Since %.0f s the picture is blank, and not the view of %s. That counts as missing video.",
    "frozen": "Since %.0f s the picture of %s is frozen. That counts as missing video.",
    "moved": "Since %.0f s the view no longer matches %s. If the camera was moved, learn it again.",
}


class Sight:
    """Checks the view every few seconds, and at once when much of the picture changes.

    Attributes:
        blind: Why there is nothing to see, as in `People`.
        since: When that began, which is a little before it was certain.
        max_gain: The most that brightness can be multiplied by before noise looks like people.
        steady: Whether view and light are as at the last check.
    """

    def __init__(self, background: Picture, scene_name: str) -> None:
        self.blind: str | None = None
        self.since, self.max_gain = math.inf, GAIN_RANGE[1]
        self._scene_name = scene_name
        self._stabiliser, self._flicker = Stabiliser(background), Flicker()
        self._freezing = Freezing(self._flicker)
        self._brightness, self._contrast = _light(small_luma(background))
        self._gain, self.steady, self._settled = 1.0, False, False
        self._checked_at = self._time = -math.inf
        self._warned = False
        self._verdicts: Counter[str | None] = Counter()

    @property
    def shift(self) -> Array:
        """Where the scene's origin is seen now, in scene pixels."""
        return self._stabiliser.shift

    @property
    def view_changed(self) -> bool:
        return self.blind == "moved" and self._time - self.since >= WARNING_SECONDS

    def insist(self) -> None:
        """Raises `SceneError` if there has been another view, and never the scene's."""
        enough = min(OTHER_VIEW_CHECKS, self._verdicts.total() / 2)
        if not self._verdicts[None] and self._verdicts["moved"] > enough:
            raise SceneError(
                f"{self._scene_name} was learned from another camera, or this one has been moved. "
                "Learn a scene from this footage."
            )

    def look(self, picture: Picture, time: float, people: Array) -> bool:
        """Whether the picture can be tracked. Doubt stops that a moment before the camera is `blind`."""
        self._time = time
        self._flicker.update(picture)
        before, self.max_gain = (
            self.max_gain,
            min(max(MAX_NOISE / max(self._flicker.noise, 1), 1), GAIN_RANGE[1]),
        )
        noisier = self.max_gain < min(before, self._gain)
        waited = time - self._checked_at
        urgent = not self._settled or self._flicker.jolted or noisier or waited >= CHECK_SECONDS[1]
        self.steady = not (urgent or self._flicker.has_drifted(self._gain))
        due = urgent or (waited >= CHECK_SECONDS[0] and not self.steady)
        trouble = self._check(picture, time) if due else None
        if not trouble:
            self._freezing.update(picture.shifted(self.shift), time, people, self._gain)
            if not self._freezing.frozen:
                self.blind, self.since, self._warned = None, math.inf, False
                return True
            trouble, self.since = "frozen", min(self.since, math.nextafter(self._freezing.since, math.inf))
        self.since = min(self.since, time)
        if (
            self.blind
            or not self._verdicts[None]
            or trouble == "frozen"
            or time - self.since >= BLIND_SECONDS
        ):
            self.blind = trouble
        if time - self.since >= WARNING_SECONDS and not self._warned:
            self._warned = True
            log.warning(_WARNINGS[trouble], self.since, self._scene_name)
        return False

    def _check(self, picture: Picture, time: float) -> str | None:
        """Why this is not the scene's view, if it is not."""
        luma = small_luma(picture)
        brightness, contrast = _light(luma)
        self._gain = self._brightness / brightness
        strictness = RESUME_STRICTNESS if self.blind not in (None, "frozen") else 1.0
        visible = contrast * self.max_gain >= MIN_CONTRAST * strictness * self._contrast
        if visible and self._stabiliser.align(luma, time, strictness):
            trouble = None
        elif brightness < DARK_SHARE * self._brightness and _is_grey(picture):
            trouble = "dark"
        else:
            trouble = "moved" if visible and not is_featureless(luma) else "blank"
        self._verdicts[trouble] += 1
        self._checked_at = time
        self._settled = not trouble and time - self._stabiliser.moved_at > SHAKE_SECONDS
        self._flicker.mark()
        return trouble


def _light(luma: Array) -> tuple[float, float]:
    """The brightness above black, and the contrast, of a `small_luma`."""
    mean, deviation = cv2.meanStdDev(coarse(luma))
    return max(mean.item() - BLACK, 1), deviation.item()


def _is_grey(picture: Picture) -> bool:
    return all(abs(np.mean(plane[::16, ::16]) - 128) < DARK_COLOUR for plane in picture.planes[1:])
