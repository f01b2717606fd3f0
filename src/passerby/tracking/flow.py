"""How people who are seen from above have moved between two pictures, by optical flow.

From there one head is much like the next, so in a queue a detection alone does not say whose it is. But
nobody is hidden, and flow keeps hold of each.
"""

import cv2
import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, Array
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture

PERSON_PIXELS = 56  # of the largest
WINDOW = 11, 11
MAX_ROUND_TRIP = 1.0  # pixels by which a point may miss its start, once followed there and back
MIN_FOLLOWED = 0.4  # of a box's points
_POINTS = np.stack(np.meshgrid(*[np.linspace(-0.22, 0.22, 4)] * 2), -1).reshape(-1, 2)


class Flow:
    """Takes one camera's pictures in turn."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._zoom = min(PERSON_PIXELS / geometry.height_range[1], 1)
        self._size = round(geometry.size[0] * self._zoom), round(geometry.size[1] * self._zoom)
        self._before: Picture | None = None

    def steps(self, picture: Picture, boxes: Array) -> Array:
        """(n, 2): how far those in `boxes` have moved since the last picture. NaN where that is not known."""
        steps = np.full((len(boxes), 2), np.nan)
        if not self._geometry.round_radius:
            return steps
        before, self._before = self._before, picture
        steep = self._geometry.from_above(boxes[:, CENTRE])
        if before is None or not steep.any():
            return steps
        first, second = before.resampled(0, self._size), picture.resampled(0, self._size)
        start = (oriented.points_in(boxes[steep], _POINTS) * self._zoom).reshape(-1, 2).astype(np.float32)
        end, found, _ = cv2.calcOpticalFlowPyrLK(first, second, start, None, winSize=WINDOW)
        back = cv2.calcOpticalFlowPyrLK(second, first, end, None, winSize=WINDOW)[0]
        followed = ((found.ravel() > 0) & (np.hypot(*(back - start).T) < MAX_ROUND_TRIP)).reshape(
            -1, len(_POINTS)
        )
        moves = (end - start).reshape(*followed.shape, 2) / self._zoom
        for index, move, good in zip(np.flatnonzero(steep), moves, followed, strict=True):
            if good.mean() >= MIN_FOLLOWED:
                steps[index] = np.median(move[good], axis=0)
        return steps
