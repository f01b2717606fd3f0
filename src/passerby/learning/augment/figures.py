"""Drawn people, as they look from above. Real ones are seldom labelled well enough there to be cut out."""

import cv2
import numpy as np

from passerby.geometry.boxes import Array
from passerby.learning.augment.cutouts import Cutout, clothes_colour
from passerby.learning.silhouettes import SHAPE

MAX_LEAN = 0.3  # person-heights by which the head is seen above the middle, away from the camera's foot
GLARE = 0.35  # at most; it turns black to grey
_ROWS, _COLUMNS = np.mgrid[: SHAPE.height, : SHAPE.width] + 0.5
# Each pixel's place from the middle, in person-heights, as a complex number: a product then turns it.
_PLACES = ((_COLUMNS - SHAPE.width / 2 + 1j * (_ROWS - SHAPE.height / 2)) / SHAPE.person).astype(np.complex64)


def draw_figure(rng: np.random.Generator) -> Cutout:
    """Someone who faces any way, from the feet up to the head."""
    canvas = np.zeros((*_PLACES.shape, 4), np.float32)
    facing, up = np.exp(2j * np.pi * rng.random()), -1j * MAX_LEAN * rng.random()
    side, stride = 1j * facing, rng.uniform(-0.3, 0.3) * (rng.random() < 0.6)
    broad, deep = rng.uniform(0.33, 0.46), rng.uniform(0.22, 0.34)
    trousers, top = _cloth(rng), _cloth(rng)

    def blob(centre: complex, along: float, across: float, cloth: Array, light: float = 1.0) -> None:
        _paint(canvas, centre, facing, (along, across), cloth, light, rng)

    for way in (-1, 1):
        for share in np.linspace(1, 0.2, 4).tolist():
            leg = way * (0.09 * side + stride * share * facing) - up * (0.5 + share)
            blob(leg, 0.11 - 0.04 * share, 0.1 - 0.04 * share, trousers, 0.9 - 0.2 * share)
    for share in (1.0, 0.5, 0.0):
        blob(up * (0.4 - share), deep, broad * (1 - 0.25 * share), top, 1 - 0.2 * share)
    for way in (-1, 1):
        blob(way * (0.8 * broad * side - 0.4 * stride * facing), rng.uniform(0.1, 0.22), 0.08, top, 0.9)
    if rng.random() < 0.25:
        blob(-facing * deep + 0.1 * up, rng.uniform(0.09, 0.14), rng.uniform(0.14, 0.2), _cloth(rng))
    head, radius = up + facing * rng.uniform(0, 0.12), rng.uniform(0.15, 0.22)
    skin = _cloth(rng, np.array([rng.uniform(70, 200), 117, 141]))
    blob(head + 0.05 * facing - 0.15 * up, radius, 0.75 * radius, skin)
    hair = _cloth(rng, np.array([20 + 150 * rng.random() ** 2.5, 125, 131]))
    blob(head, 1.1 * radius, 0.95 * radius, [hair, hair, hair, top, _cloth(rng), skin][rng.integers(6)])
    canvas[..., 0] += (250 - canvas[..., 0]) * GLARE * rng.random() ** 2
    return Cutout(canvas, 1.0)


def _cloth(rng: np.random.Generator, colour: Array | None = None) -> Array:
    """(height, width, 3) YUV with folds. Clothes, which have no given `colour`, may be striped too."""
    folds = rng.normal(0, rng.uniform(0.02, 0.2), rng.integers(4, 16, 2))
    light = 1 + cv2.resize(folds, _PLACES.shape[::-1], interpolation=cv2.INTER_CUBIC)
    if colour is None and rng.random() < 0.2:
        light *= 1 + rng.uniform(0.1, 0.5) * np.sin((_PLACES * complex(*rng.normal(0, 30, 2))).real)
    cloth = np.tile(clothes_colour(rng) if colour is None else colour, (*_PLACES.shape, 1))
    cloth[..., 0] *= light
    return cloth


def _paint(
    canvas: Array,
    centre: complex,
    facing: complex,
    radii: tuple[float, float],
    cloth: Array,
    light: float,
    rng: np.random.Generator,
) -> None:
    """An ellipse that darkens towards its rim, as something rounded does under a lamp."""
    places = (_PLACES - centre) / facing
    reach = np.hypot(places.real / radii[0], places.imag / radii[1])
    opacity = np.clip((1 - reach) * min(radii) * SHAPE.person + 0.5, 0, 1)
    layer = np.dstack([cloth, np.ones_like(reach)])
    layer[..., 0] = np.minimum(
        layer[..., 0] * light * (1.1 - rng.uniform(0, 0.4) * np.minimum(reach, 1) ** 3), 250
    )
    # Beside the figure the colour is that of its rim, or scaling it would draw a green fringe.
    blend = np.where(canvas[..., 3] > 0, opacity, 1)[..., None]
    canvas[..., :3] += (layer[..., :3] - canvas[..., :3]) * blend
    canvas[..., 3] = np.maximum(canvas[..., 3], opacity)
