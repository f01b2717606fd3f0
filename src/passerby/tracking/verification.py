"""Sets each detection against what the scene knows of its place ([Ch] 4 and 5.3)."""

import numpy as np

from passerby.compiling import Matrix, Size, Vector, compiled
from passerby.detectors.search import Detections
from passerby.geometry.boxes import HEIGHT, NO_BOXES, Array, point_in
from passerby.geometry.polygons import inside
from passerby.scene import Scene
from passerby.scene.geometry import up_direction, usual_height
from passerby.scene.picture import Picture
from passerby.scene.regions import value_at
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
        geometry = self._geometry
        model = geometry.up, geometry.height, geometry.height_range, geometry.size
        boxes, margins = _margins(found.boxes, found.scores, self._thresholds, *model)
        colours, dropped = clothing.describe(picture, background, boxes)
        for polygon in ignored:
            dropped |= inside(polygon, geometry.feet_of(boxes))
        candidates = Candidates(boxes, found.scores, margins, colours)
        return (
            Candidates(*(each[~dropped] for each in candidates)) if np.count_nonzero(dropped) else candidates
        )


@compiled
def _margins(
    found: Matrix,
    scores: Vector,
    thresholds: Matrix,
    up: Matrix,
    height: Vector,
    height_range: tuple[float, float],
    size: Size,
) -> tuple[Array, Array]:
    """The boxes, leaning as people do where they are, and by how much each score passes its threshold."""
    boxes, margins = found.copy(), np.empty(len(found))
    for index, box in enumerate(boxes):
        box[4], box[5] = up_direction(up, box[0], box[1], size)
        x, y = point_in(box, 0.0, -0.5)
        threshold = value_at(thresholds, x, y, size)
        if (
            not USUAL_HEIGHTS[0]
            <= box[HEIGHT] / usual_height(height, height_range, x, y, size)
            <= USUAL_HEIGHTS[1]
        ):
            threshold += ODD_HEIGHT_STRICTNESS * (1 - threshold)
        margins[index] = scores[index] - threshold
    return boxes, margins
