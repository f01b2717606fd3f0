"""What was measured on the floor, to correct or replace the map that `learn` fitted."""

from dataclasses import dataclass

import numpy as np

from passerby.compiling import Size
from passerby.geometry.polylines import Points
from passerby.scene.floor import Floor


@dataclass(frozen=True)
class Measure:
    """Two `points` in pixels and the `metres` between them, or four and each one's (x, y) in metres."""

    points: Points
    metres: float | Points

    def applied(self, floor: Floor | None, size: Size) -> Floor | None:
        """A length sets the scale of `floor`. Four points replace it, but for what it knows of the lens.

        Args:
            size: That of the picture that the points are in.

        Raises:
            InputError: They do not fit a floor.
        """
        own_size = floor.size if floor else size
        points = np.multiply(self.points, np.divide(own_size, size))
        if isinstance(self.metres, float | int):
            return floor and floor.scaled(points, self.metres)
        return Floor.through(points, self.metres, own_size, floor.distortion if floor else 0.0)
