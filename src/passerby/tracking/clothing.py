"""The colours of a person's clothes, which tell neighbours apart. They are forgotten when the track ends."""

import numpy as np

from passerby import boxes as oriented
from passerby.boxes import Array
from passerby.scene.picture import Picture

PLAIN_LEVELS = 4.0
LEAST_CONTRAST = 9.0  # grey levels from the empty view
MOST_LIKENESS = 0.8
BANDS = 6  # from shoulders to shins
_POINTS = np.array([(x, y) for y in np.linspace(0.33, -0.36, BANDS * 3) for x in (-0.18, -0.06, 0.06, 0.18)])
_CHANNEL_SPREAD = np.array([0.22, 3.5, 3.5], np.float32)[:, None, None]  # log luma, U, V


def describe(picture: Picture, background: Picture, boxes: Array) -> tuple[Array, Array]:
    """Returns (n, 3 * BANDS) colours, scaled to one person's usual variation, and (n,) whether each box
    only shows the empty view, in the same light or another."""
    points = oriented.points_in(boxes, _POINTS)
    seen = picture.colours_at(points)
    empty = background.colours_at(points)
    contrast = np.abs(seen - empty).sum((0, 2)) / len(_POINTS)
    scenery = (contrast < LEAST_CONTRAST) | (likeness(seen[0], empty[0]) > MOST_LIKENESS)
    bands = seen.reshape(3, len(boxes), BANDS, -1).sum(3) * (BANDS / len(_POINTS))
    bands[0] = np.log(bands[0] + 10)
    return (bands / _CHANNEL_SPREAD).transpose(1, 0, 2).reshape(len(boxes), -1), scenery


def likeness(a: Array, b: Array) -> Array:
    """The correlation of each row of grey levels in `a` with that in `b`; near 0 where either is plain."""
    a, b = (rows - rows.sum(1, keepdims=True) / rows.shape[1] for rows in (a, b))
    plain = a.shape[1] * PLAIN_LEVELS**2
    return (a * b).sum(1) / np.sqrt(((a * a).sum(1) + plain) * ((b * b).sum(1) + plain))


def difference(a: Array, b: Array) -> Array:
    """(n, m): about 1 between two sightings of one person. One hidden band cannot outweigh the rest."""
    return np.log1p((a[:, None] - b) ** 2).sum(2) * (2 / a.shape[1])
