"""The part model behind the `Detector` protocol."""

import math
from collections.abc import Sequence
from os import PathLike

import cv2
import numpy as np

from passerby.detectors.dpm.cascade import search
from passerby.detectors.dpm.hog import CHANNELS
from passerby.detectors.dpm.model import read_model
from passerby.geometry.boxes import TYPICAL_ASPECT, Array
from passerby.scene.tiles import REACH, TileShape, to_bgr

PERSON = 140  # pixels, as in [VB] 3.5
FILL = 0.93  # the share of the window's height at which a person scores best
# Margins are the model's raw scores. Small, blurred people score lower than those it was trained on.
TRUSTED_MARGIN, WEAKEST_MARGIN = -1.0, -1.4
STEEPNESS = 4.0  # puts the weakest margin at a third of the threshold
SAME_PERSON = 0.4  # overlap of two windows


def score_of(margin: Array) -> Array:
    """The score from 0 to 1 for each margin."""
    return 1 / (1 + np.exp(STEEPNESS * (TRUSTED_MARGIN - margin)))


class DpmDetector:
    """Finds people with a model in OpenCV's format. Its first call compiles for some seconds, once ever.

    Args:
        model_path: Such as OpenCV's `inriaperson.xml`.
        person: The height that people are scaled to, in pixels. Time grows with its square.
        cell: The side of the root's cells, an even number of pixels. By default, the one at which the model's
            window best fits `person`: with the model's own 8 px, someone 140 px tall overflows it.
        weakest: The lowest margin to report. A lower one prunes less and is slower.
    """

    sees_background = False
    threshold = 0.5
    group_zoom = 1.0  # it searches one scale

    def __init__(
        self,
        model_path: str | PathLike[str],
        *,
        person: int = PERSON,
        cell: int | None = None,
        weakest: float = WEAKEST_MARGIN,
    ) -> None:
        model = read_model(model_path)
        rows = max(len(component.root) for component in model.components)
        columns = max(component.root.shape[1] // CHANNELS for component in model.components)
        cell = cell or 2 * max(round(person / FILL / rows / 2), 1)
        self.model, self._weakest = model._replace(cell=cell), weakest
        spare = math.ceil(2 * REACH * person / cell) + 2  # HOG loses a cell on each side
        self.shape = TileShape((columns + spare) * cell, (rows + spare) * cell, person)

    def detect(self, pixels: Sequence[Array] | Array, regions: Array) -> Array:
        found = [np.empty((0, 6))]
        for number, tile in enumerate(pixels):
            people = self.people_in(to_bgr(tile))
            found.append(np.column_stack([np.full(len(people), number), people]))
        return np.concatenate(found)

    def find_objects(self, pixels: Sequence[Array] | Array) -> Array:
        return self.detect(pixels, np.zeros(len(pixels)))[:, [*range(6), 5]]

    def people_in(self, bgr: Array) -> Array:
        """(n, 5) centre x, centre y, width, height and score, for an upright picture of any size."""
        windows = search(self.model, bgr, self._weakest)
        centres, sizes, scores = windows[:, :2], windows[:, 2:4], score_of(windows[:, 4])
        kept = cv2.dnn.NMSBoxes(np.column_stack([centres - sizes / 2, sizes]), scores, 0, SAME_PERSON)
        heights = sizes[:, 1] * FILL
        return np.column_stack([centres, heights * TYPICAL_ASPECT, heights, scores])[list(kept)]
