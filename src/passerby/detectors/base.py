"""What every detector offers: upright tiles in, people out."""

from collections.abc import Sequence
from typing import Protocol

from passerby.geometry.boxes import Array
from passerby.scene.tiles import TileShape


class Detector(Protocol):
    """Finds people of about one height, upright, in small tiles.

    Attributes:
        shape: The tiles it wants.
        sees_background: Whether it wants the empty view beside each tile.
        threshold: The score from which a detection is trusted, where the scene has none tuned for it.
    """

    shape: TileShape
    sees_background: bool
    threshold: float

    def detect(self, pixels: Array, regions: Array) -> Array:
        """Finds people in tiles.

        Args:
            pixels: (n, 3, height, width) uint8 video-range YUV; three more planes if `sees_background`.
            regions: (n,) the region that each tile lies in.

        Returns:
            (m, 6) rows of tile number, centre x, centre y, width and height in tile pixels, and a score
            from 0 to 1. Weak detections, down to about a third of `threshold`, are included.
        """
        ...


class Teacher(Detector, Protocol):
    """A pretrained detector, which also takes tiles that each have a size of their own.

    Attributes:
        group_zoom: How much larger it should see people who overlap.
    """

    group_zoom: float

    def find_objects(self, pixels: Sequence[Array] | Array) -> Array:
        """As `detect`, for objects of any class. A seventh column scores that there is one at all."""
        ...
