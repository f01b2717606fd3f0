"""Sets each detection against what the scene knows of its place ([Ch] 4 and 5.3)."""

import numpy as np

from passerby.detectors.search import Detections
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, UP, Array
from passerby.geometry.polygons import inside
from passerby.scene import Scene
from passerby.scene.picture import Picture
from passerby.scene.regions import look_up
from passerby.tracking import clothing
from passerby.tracking.track_state import Candidates

EMPTY_AREA_STRICTNESS = 0.12  # of the way from the threshold to 1
ODD_HEIGHT_STRICTNESS = 0.3  # likewise, for a box that does not fit the scene model
USUAL_HEIGHTS = 0.5, 1.6  # times the expected one; children and seated people are within this

_NOBODY = Candidates(NO_BOXES, np.empty(0), np.empty(0), np.empty(0))


class Verifier:
    """Args:
    threshold: The detector's own, or None for those that the scene has for each region.
    """

    def __init__(self, scene: Scene, threshold: float | None) -> None:
        self._geometry, regions = scene.geometry, scene.regions
        thresholds = np.take(regions.thresholds, regions.labels) if threshold is None else threshold
        self._thresholds = thresholds + regions.empty * EMPTY_AREA_STRICTNESS * (1 - thresholds)

    def verify(
        self, found: Detections, picture: Picture, background: Picture, ignored: list[Array]
    ) -> Candidates:
        """Drops scenery and those who stand in the `ignored` polygons, which lie in the scene."""
        if not len(found.scores):
            return _NOBODY
        boxes, geometry = found.boxes.copy(), self._geometry
        boxes[:, UP] = geometry.up_at(boxes[:, CENTRE])
        feet = oriented.feet(boxes)
        thresholds = look_up(self._thresholds, feet, geometry.size)
        ratios = boxes[:, HEIGHT] / geometry.height_at(feet)
        odd = (ratios < USUAL_HEIGHTS[0]) | (ratios > USUAL_HEIGHTS[1])
        margins = found.scores - thresholds - odd * ODD_HEIGHT_STRICTNESS * (1 - thresholds)
        colours, scenery = clothing.describe(picture, background, boxes)
        keep = ~scenery
        for polygon in ignored:
            keep &= ~inside(polygon, geometry.feet_of(boxes))
        return Candidates(boxes[keep], found.scores[keep], margins[keep], colours[keep])
