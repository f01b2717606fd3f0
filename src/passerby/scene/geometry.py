"""The scene model of [VB] 3.2: how tall people are and which way is up, as polynomials of position."""

from dataclasses import dataclass

import numpy as np

from passerby.compiling import Numbers, Size, inlined
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, TYPICAL_ASPECT, UP, Array

STEEP_ASPECTS = 0.45, 0.65  # between these, the view of a person turns from the side to the top


@inlined
def polynomial(c: Array, x: Numbers, y: Numbers, size: Size) -> Numbers:
    """Of 1, x, y, xx, xy, yy, with x and y from the picture's centre in halves of its longer side."""
    x, y = (2 * x - size[0]) / max(size), (2 * y - size[1]) / max(size)
    return c[0] + c[1] * x + c[2] * y + c[3] * x * x + c[4] * x * y + c[5] * y * y


def monomials(points: Array, size: Size) -> Array:
    """(n, 6): the terms of `polynomial` at each point."""
    return polynomial(np.eye(6), points[:, :1], points[:, 1:], size)


@inlined
def up_direction(up: Array, x: Numbers, y: Numbers, size: Size) -> tuple[Numbers, Numbers]:
    """A unit vector. Straight under the camera, where there is no up, the picture's is used."""
    up_x, up_y = polynomial(up[:, 0], x, y, size), polynomial(up[:, 1], x, y, size) - 1e-9
    length = np.maximum(np.hypot(up_x, up_y), 1e-12)
    return up_x / length, up_y / length


@inlined
def usual_height(height: Array, limits: tuple[float, float], x: Numbers, y: Numbers, size: Size) -> Numbers:
    return np.minimum(np.maximum(polynomial(height, x, y, size), limits[0]), limits[1])


@dataclass(frozen=True, eq=False)
class Geometry:
    """Positions and heights are in pixels of a picture of `size`.

    Attributes:
        size: Width and height of the footage that the scene was learned from.
        up: (6, 2) coefficients of the up vector. Its components are fitted, since an angle would wrap.
        height: (6,) coefficients of the height of someone whose feet are at a position. Seen from eye level,
            all heads and waists line up, and only the feet tell near from far.
        height_range: Limits that keep the polynomial sane far from where people were seen.
        round_radius: Straight under a camera people are round, and the up vector has no length. Where it has
            this length they are half as wide as they are long. 0 if the camera never looks down so steeply.
    """

    size: tuple[int, int]
    up: Array
    height: Array
    height_range: tuple[float, float]
    round_radius: float = 0.0

    def up_at(self, points: Array) -> Array:
        return np.column_stack(up_direction(self.up, points[:, 0], points[:, 1], self.size))

    def height_at(self, feet: Array) -> Array:
        return usual_height(self.height, self.height_range, feet[:, 0], feet[:, 1], self.size)

    def aspect_at(self, centres: Array) -> Array:
        """A typical person's width over their height: 1 straight under the camera."""
        if not self.round_radius:
            return np.full(len(centres), TYPICAL_ASPECT)
        lengths = np.linalg.norm(monomials(centres, self.size) @ self.up, axis=1)
        return np.maximum(self.round_radius / (self.round_radius + lengths), TYPICAL_ASPECT)

    def steepness_at(self, centres: Array) -> Array:
        """From 0, where people are seen from the side, to 1, where they are seen from above."""
        return np.interp(self.aspect_at(centres), STEEP_ASPECTS, (0, 1))

    def from_above(self, centres: Array) -> Array:
        return self.steepness_at(centres) > 0.5

    def feet_of(self, boxes: Array) -> Array:
        """Where people stand: at the end of their box from the side, and under its middle from above."""
        if not self.round_radius:
            return oriented.feet(boxes)
        centres = boxes[:, CENTRE]
        lengths = boxes[:, HEIGHT] * (1 - self.aspect_at(centres) * self.steepness_at(centres))
        return centres - boxes[:, UP] * lengths[:, None] / 2

    def boxes_at(self, centres: Array, heights: Array) -> Array:
        """Upright people of the given heights, as oriented boxes."""
        return np.column_stack([centres, heights * self.aspect_at(centres), heights, self.up_at(centres)])

    def standing_at(self, feet: Array) -> Array:
        """The oriented boxes of typical people with their feet at these points."""
        heights = self.height_at(feet)
        return self.boxes_at(feet + self.up_at(feet) * heights[:, None] / 2, heights)
