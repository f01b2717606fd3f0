"""The colours of a person's clothes, which tell neighbours apart. They are forgotten when the track ends.

Colours are arrays of shape (..., 4, BANDS): scaled log luma, U and V of each band, and how well it was seen.
"""

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import HEIGHT, WIDTH, Array
from passerby.scene.picture import Picture

BANDS = 8  # from hair to shins
SEEN = 3
MIN_CONTRAST = 9.0  # grey levels from the empty view; a box that differs less is scenery
PLAIN_LEVELS = 4.0  # a pattern fainter than this is noise
MAX_LIKENESS = 0.8  # to the empty view's pattern; a box with more is scenery in other light
FIRST_USUAL, MIN_USUAL, USUAL_MEMORY = 1.1, 0.6, 60.0
NEUTRAL = 1.9  # times the usual difference, which speaks neither for nor against one person
MAX_DOUBT = 4.0  # so that a step into sunlight alone cannot end a track
WEIGHT = 3.0  # against place and height
LIGHT_SHARE = 0.5  # of a change common to all bands, which is put down to walking into other light
MEMORY = 12.0  # sightings

_POINTS = np.array([(x, y) for y in np.linspace(0.44, -0.4, BANDS * 3) for x in np.linspace(-0.24, 0.24, 5)])
_CENTRALITY = np.exp(-((_POINTS[:, 0] / 0.22) ** 2)).astype(np.float32)
_CENTRALITY /= _CENTRALITY.sum() / BANDS
_IN_BAND = np.eye(BANDS, dtype=np.float32).repeat(len(_POINTS) // BANDS, 0)
_SPREAD = np.array([0.16, 2.5, 2.5], np.float32)[:, None, None]  # between two sightings of one person


def describe(picture: Picture, background: Picture, boxes: Array) -> tuple[Array, Array]:
    """The colours in each box, and whether it only shows the empty view, in the same light or another."""
    points = oriented.points_in(boxes, _POINTS)
    seen, empty = picture.colours_at(points), background.colours_at(points)
    contrast = np.abs(seen - empty).sum(0)
    scenery = (contrast @ _CENTRALITY < BANDS * MIN_CONTRAST) | (likeness(seen[0], empty[0]) > MAX_LIKENESS)
    weights = (
        np.minimum(contrast / (2 * MIN_CONTRAST), 1) ** 2 * _CENTRALITY * _unhidden(boxes, points) + 1e-5
    )
    colours = np.empty((4, len(boxes), BANDS), np.float32)
    colours[SEEN] = weights @ _IN_BAND
    seen[0] = np.log(seen[0] + 10)
    colours[:SEEN] = (seen * weights) @ _IN_BAND / (colours[SEEN] * _SPREAD)
    return colours.transpose(1, 0, 2), scenery


def _unhidden(boxes: Array, points: Array) -> Array:
    """(n, k): false at the points that lie behind someone else, who is nearer if their feet are lower."""
    right, up = oriented.offsets(boxes, boxes)
    widths, heights = boxes[:, WIDTH], boxes[:, HEIGHT]
    touching = (np.abs(right) < 0.25 * widths[:, None] + 0.4 * widths) & (
        up + heights / 2 > -heights[:, None] / 2
    )
    far, near = np.nonzero(touching & (up - heights / 2 < -heights[:, None] / 2))
    visible = np.ones(points.shape[:2], bool)
    if len(far):
        across = _POINTS[:, 0] * widths[far, None] - right[far, near, None]
        along = _POINTS[:, 1] * heights[far, None] - up[far, near, None]
        clear = (np.abs(across) > 0.4 * widths[near, None]) | (np.abs(along) > 0.5 * heights[near, None])
        np.logical_and.at(visible, far, clear)
    return visible


def blend(known: Array, new: Array) -> Array:
    """The running mean of colours, band by band, as far as each was seen."""
    total = known[..., SEEN:, :] + new[..., SEEN:, :]
    mixed = known + (new - known) * (new[..., SEEN:, :] / total)
    mixed[..., SEEN:, :] = np.minimum(total, MEMORY)
    return mixed


class Comparison:
    """Weighs colours against how much one person's usually vary on this camera, in this light."""

    def __init__(self) -> None:
        self._usual = FIRST_USUAL

    def cost(self, difference: Array, seen: Array) -> Array:
        """Negative where colours speak for one person, positive for two, and 0 if little was seen."""
        return WEIGHT * seen * np.minimum(difference / self._usual - NEUTRAL, MAX_DOUBT)

    def observe(self, difference: Array, seen: Array) -> None:
        """Takes in the differences between sightings of the same people."""
        mean = (difference @ seen + self._usual * USUAL_MEMORY) / (seen.sum() + USUAL_MEMORY)
        self._usual = max(float(mean), MIN_USUAL)


def differences(a: Array, b: Array) -> tuple[Array, Array]:
    """Two (n, m) arrays: the mean difference of the bands that both sides show, and their share."""
    a = a[:, None]
    seen = np.minimum(np.minimum(a[..., SEEN:, :], b[..., SEEN:, :]), 1)
    total = seen.sum(-1, keepdims=True) + 1e-3
    changes = a[..., :SEEN, :] - b[..., :SEEN, :]
    changes -= LIGHT_SHARE * (changes * seen).sum(-1, keepdims=True) / total
    return (np.log1p(changes**2) * seen).sum((-2, -1)) / total[..., 0, 0], total[..., 0, 0] / BANDS


def likeness(a: Array, b: Array) -> Array:
    """The correlation of each row of grey levels in `a` with that in `b`; near 0 where either is plain."""
    a, b = (rows - rows.sum(1, keepdims=True) / rows.shape[1] for rows in (a, b))
    plain = a.shape[1] * PLAIN_LEVELS**2
    return (a * b).sum(1) / np.sqrt(((a * a).sum(1) + plain) * ((b * b).sum(1) + plain))
