"""A real camera above a flat floor, and the boxes that it makes of people.

Points in the picture are `centred`. The floor's origin is under the camera, and lengths are in metres.
"""

from functools import cached_property

import numpy as np

from passerby.geometry.boxes import Array

ADULT_HEIGHT = 1.70
# A walker's outline as level discs: each one's height, and its radius.
FEET, SHOULDERS, CROWN = (0.0, 0.12), (1.35, 0.23), (ADULT_HEIGHT - 0.02, 0.05)
_MIN_DIP = 1e-3  # radians; a trial camera may put someone's feet above its horizon


class Camera:
    """Is made from six numbers that a fit may vary freely, from a level view to one straight down.

    Attributes:
        slant: The stereographic projection of the direction of gravity: (0, 0) when the camera looks straight
            down, and (0, 1) when it is level and upright.
        focal: The focal length, in halves of the picture's longer side.
        height: Above the floor.
        bend: 0 for a lens that keeps lines straight, and about a third for a fisheye.
        girth: How much wider than usual people's boxes are. From straight above, this sets the scale.
    """

    def __init__(self, values: Array) -> None:
        self.slant, self.bend = values[:2], float(values[5])
        self.focal, self.height, self.girth = np.exp(values[2:5]).tolist()

    @cached_property
    def axes(self) -> Array:
        """Rows: the floor's x and y, which run like the picture's right and up, and gravity."""
        normal = np.r_[self.slant, 1]
        mirror = np.eye(3) - 2 * np.outer(normal, normal) / (normal @ normal)
        return mirror * [[1], [-1], [-1]]

    @property
    def tilt(self) -> float:
        """In degrees below level."""
        return float(90 - 2 * np.degrees(np.arctan(np.hypot(*self.slant))))

    @property
    def distortion(self) -> float:
        return -self.bend / self.focal**2

    @property
    def homography(self) -> Array:
        """As for `Floor`."""
        return np.diag([self.height, self.height, 1]) @ self.axes @ np.diag([1, 1, self.focal])

    def to_floor(self, points: Array) -> Array:
        rays = np.column_stack([points, 1 + self.distortion * _squares(points)]) @ self.homography.T
        return rays[:, :2] / np.maximum(rays[:, 2:], _MIN_DIP * self.focal)

    def to_picture(self, places: Array, above: float) -> Array:
        rays = places @ self.axes[:2] + (self.height - above) * self.axes[2]
        depth = rays[:, 2] + np.sqrt(rays[:, 2] ** 2 + 4 * self.bend * _squares(rays[:, :2]))
        return rays[:, :2] * (2 * self.focal / np.maximum(depth, 1e-6))[:, None]

    def adults(self, ends: Array, ups: Array) -> tuple[Array, Array, Array]:
        """For boxes with these lower ends: where an adult stands, the box's length, and feet to crown.

        From the side a box runs from the toes to the crown. From above, the shoulders hide one or both.
        """
        nearest = self.to_floor(ends)
        away = self.to_floor(ends + 1e-4 * ups) - nearest
        away /= np.sqrt(_squares(away))[:, None] + 1e-12
        out = np.einsum("ij,ij->i", nearest, away)
        behind = np.maximum(*(self.girth * radius - out * z / self.height for z, radius in (FEET, SHOULDERS)))
        places = nearest + behind[:, None] * away
        tops = [self.to_picture(places + self.girth * radius * away, z) for z, radius in (SHOULDERS, CROWN)]
        lengths = np.maximum(*(np.einsum("ij,ij->i", top - ends, ups) for top in tops))
        return places, lengths, tops[1] - ends


def _squares(vectors: Array) -> Array:
    return vectors[:, 0] ** 2 + vectors[:, 1] ** 2
