"""From an upright box back to the leaning person inside it."""

import numpy as np

from passerby.geometry.boxes import TYPICAL_ASPECT, Array


def oriented(xyxy: Array, up: Array) -> Array:
    """The inverse of `boxes.xyxy`, given each person's axis (n, 2).

    An ellipse of width W and length L at an angle θ fills a box of w by h where L² + W² = h² + w² and
    (L² - W²) cos 2θ = h² - w². Near 45° the second equation says nothing, and a typical build takes over.
    """
    centres, squares = (xyxy[:, :2] + xyxy[:, 2:]) / 2, (xyxy[:, 2:] - xyxy[:, :2]) ** 2
    total, lean = squares.sum(1), up[:, 1] ** 2 - up[:, 0] ** 2
    typical, doubt = total * (1 - TYPICAL_ASPECT**2) / (1 + TYPICAL_ASPECT**2), 0.2 * (1 - lean**2)
    excess = ((squares[:, 1] - squares[:, 0]) * lean + typical * doubt) / (lean**2 + doubt)
    sides = np.sqrt(np.maximum(np.column_stack([total - excess, total + excess]) / 2, 0))
    return np.column_stack([centres, sides, up])
