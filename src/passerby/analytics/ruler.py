"""Pixels of one video to metres, one point at a time."""

import numpy as np

from passerby.analytics.zones import Zones
from passerby.geometry.boxes import Array
from passerby.geometry.polylines import Points
from passerby.scene.floor import MIN_NEARNESS, Floor, on_floor


class Ruler:
    """A floor, for a picture of `size` that may not be its own."""

    def __init__(self, floor: Floor, size: tuple[int, int] | None) -> None:
        self.floor = floor
        width, height = size or floor.size
        self.zoom = floor.size[0] / width, floor.size[1] / height

    def place(self, at: complex) -> complex | None:
        """As `Floor.to_metres`, which for one point takes ten times as long."""
        floor, (across, down) = self.floor, self.zoom
        x, y, nearness = on_floor(
            floor.homography, floor.distortion, at.real * across, at.imag * down, floor.size
        )
        return complex(x, y) / nearness if nearness > MIN_NEARNESS else None

    def own_pixels(self, points: Points | Array) -> Array:
        """The video's pixels as the floor's."""
        return np.multiply(points, self.zoom)

    def areas(self, zones: Zones) -> dict[str, float | None]:
        """In square metres. None for a zone that reaches the horizon."""
        return {name: self.floor.area(self.own_pixels(points)) for name, points in zones.zones.items()}
