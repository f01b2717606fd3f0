"""The colours of a person's clothes, which tell neighbours apart. They are forgotten when the track ends.

Colours are arrays of shape (4, BANDS): scaled log luma, U and V of each band, and how well it was seen.
"""

import math

import numpy as np

from passerby.compiling import Matrix, Vector, Volume, compiled, inlined
from passerby.geometry.boxes import HEIGHT, WIDTH, Array, is_nearer, offset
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

_POINTS = np.array([(x, y) for y in np.linspace(0.43, -0.39, BANDS * 2) for x in np.linspace(-0.24, 0.24, 5)])
_CENTRALITY = np.exp(-((_POINTS[:, 0] / 0.22) ** 2))
_CENTRALITY /= _CENTRALITY.sum() / BANDS
_PER_BAND = len(_POINTS) // BANDS
_SPREAD = 0.16, 2.5, 2.5  # between two sightings of one person
_LOG_LUMA = np.log(np.arange(256) + 10.0)


def describe(picture: Picture, background: Picture, boxes: Array) -> tuple[Array, Array]:
    """The colours in each box, and whether it only shows the empty view, in the same light or another."""
    return _describe(picture.colours_in(boxes, _POINTS), background.colours_in(boxes, _POINTS), boxes)


@compiled
def _describe(seen: Volume, empty: Volume, boxes: Matrix) -> tuple[Array, Array]:
    colours, scenery = np.zeros((len(boxes), 4, BANDS)), np.empty(len(boxes), np.bool_)
    for index in range(len(boxes)):
        ours, theirs, bands, visible = seen[index], empty[index], colours[index], _unhidden(boxes, index)
        mean_contrast = 0.0
        for point in range(len(_POINTS)):
            contrast, band = 0.0, point // _PER_BAND
            for channel in range(SEEN):
                contrast += abs(ours[channel, point] - theirs[channel, point])
            mean_contrast += contrast * _CENTRALITY[point] / BANDS
            weight = min(contrast / (2 * MIN_CONTRAST), 1.0) ** 2 * _CENTRALITY[point] * visible[point] + 1e-5
            bands[0, band] += weight * _LOG_LUMA[int(ours[0, point])]
            bands[1, band] += weight * ours[1, point]
            bands[2, band] += weight * ours[2, point]
            bands[SEEN, band] += weight
        for channel in range(SEEN):
            for band in range(BANDS):
                bands[channel, band] /= bands[SEEN, band] * _SPREAD[channel]
        scenery[index] = mean_contrast < MIN_CONTRAST or _likeness(ours[0], theirs[0]) > MAX_LIKENESS
    return colours, scenery


@inlined
def _unhidden(boxes: Array, index: int) -> Array:
    """False at the points of one box that lie behind someone else."""
    box, visible = boxes[index], np.ones(len(_POINTS), np.bool_)
    for other in boxes:
        right, up = offset(box, other)
        if abs(right) < 0.25 * box[WIDTH] + 0.4 * other[WIDTH] and is_nearer(other, box):
            for point in range(len(_POINTS)):
                across, along = _POINTS[point, 0] * box[WIDTH] - right, _POINTS[point, 1] * box[HEIGHT] - up
                visible[point] &= abs(across) > 0.4 * other[WIDTH] or abs(along) > 0.5 * other[HEIGHT]
    return visible


@inlined
def blend(known: Array, new: Array) -> None:
    """Keeps in `known` the running mean of colours, band by band, as far as each was seen."""
    for band in range(BANDS):
        total = known[SEEN, band] + new[SEEN, band]
        for channel in range(SEEN):
            known[channel, band] += (new[channel, band] - known[channel, band]) * new[SEEN, band] / total
        known[SEEN, band] = min(total, MEMORY)


@inlined
def difference(a: Array, b: Array) -> tuple[float, float]:
    """The mean difference of the bands that both sides show, and their share."""
    total, surprise = 1e-3, 0.0
    for band in range(BANDS):
        total += _seen_in_both(a, b, band)
    for channel in range(SEEN):
        light = 0.0
        for band in range(BANDS):
            light += LIGHT_SHARE * (a[channel, band] - b[channel, band]) * _seen_in_both(a, b, band) / total
        for band in range(BANDS):
            change = a[channel, band] - b[channel, band] - light
            surprise += math.log(1 + change**2) * _seen_in_both(a, b, band)
    return surprise / total, total / BANDS


@inlined
def _seen_in_both(a: Array, b: Array, band: int) -> float:
    return min(a[SEEN, band], b[SEEN, band], 1.0)


@inlined
def cost(a: Array, b: Array, usual: float) -> float:
    """Negative where colours speak for one person, positive for two, and 0 if little was seen.

    Args:
        usual: The `difference` between sightings of one person on this camera, in this light.
    """
    apart, seen = difference(a, b)
    return WEIGHT * seen * min(apart / usual - NEUTRAL, MAX_DOUBT)


@inlined
def _likeness(a: Array, b: Array) -> float:
    mean_a, mean_b, shared = a.sum() / len(a), b.sum() / len(b), 0.0
    own_a = own_b = len(a) * PLAIN_LEVELS**2
    for point in range(len(a)):
        shared += (a[point] - mean_a) * (b[point] - mean_b)
        own_a, own_b = own_a + (a[point] - mean_a) ** 2, own_b + (b[point] - mean_b) ** 2
    return shared / math.sqrt(own_a * own_b)


@compiled
def likeness(a: Vector, b: Vector) -> float:
    """The correlation of two rows of grey levels; near 0 where either is plain."""
    return _likeness(a, b)
