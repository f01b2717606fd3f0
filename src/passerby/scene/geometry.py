"""The scene model of [VB] 3.2: how tall people are and which way is up, as polynomials of position."""

from dataclasses import dataclass

import numpy as np

from passerby.geometry.boxes import TYPICAL_ASPECT, Array


def monomials(points: Array, size: tuple[int, int]) -> Array:
    """(n, 6): 1, x, y, xx, xy, yy, with x and y from the picture's centre in halves of its longer side."""
    terms = np.ones((len(points), 6))
    terms[:, 1:3] = (points - (size[0] / 2, size[1] / 2)) * (2 / max(size))
    terms[:, 3:5] = terms[:, 1:3] * terms[:, 1:2]
    terms[:, 5] = terms[:, 2] ** 2
    return terms


@dataclass(frozen=True, eq=False)
class Geometry:
    """Positions and heights are in pixels of a picture of `size`.

    Attributes:
        size: Width and height of the footage that the scene was learned from.
        up: (6, 2) coefficients of the up vector. Its components are fitted, since an angle would wrap.
        height: (6,) coefficients of the height of someone whose feet are at a position. Seen from eye level,
            all heads and waists line up, and only the feet tell near from far.
        height_range: Limits that keep the polynomial sane far from where people were seen.
    """

    size: tuple[int, int]
    up: Array
    height: Array
    height_range: tuple[float, float]

    def up_at(self, points: Array) -> Array:
        """(n, 2) unit vectors. Straight under the camera, where there is no up, the picture's is used."""
        up = monomials(points, self.size) @ self.up - (0, 1e-9)
        return up / np.maximum(np.hypot(up[:, :1], up[:, 1:]), 1e-12)

    def height_at(self, feet: Array) -> Array:
        low, high = self.height_range
        return np.minimum(np.maximum(monomials(feet, self.size) @ self.height, low), high)

    def boxes_at(self, centres: Array, heights: Array) -> Array:
        """Upright people of the given heights, as oriented boxes."""
        return np.column_stack([centres, heights * TYPICAL_ASPECT, heights, self.up_at(centres)])

    def standing_at(self, feet: Array) -> Array:
        """The oriented boxes of typical people with their feet at these points."""
        heights = self.height_at(feet)
        return self.boxes_at(feet + self.up_at(feet) * heights[:, None] / 2, heights)
