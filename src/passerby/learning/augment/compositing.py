"""Draws people, ghosts, clutter and obstacles into a training tile. Boxes are centre x, y, width, height."""

import cv2
import numpy as np

from passerby.geometry.boxes import Array
from passerby.learning.augment.cutouts import Cutout, placed, recoloured
from passerby.learning.network import SHAPE
from passerby.scene.sampling import OUTSIDE

CANVAS = SHAPE.width, SHAPE.height
MIDDLE = np.array(CANVAS) / 2
SCALE_SPREAD = 0.15  # of the logarithm of heights
ELBOW_ROOM = 0.7  # person-heights between people who are seen from above


class Composite:
    """A tile and its background, on which things are drawn from back to front."""

    def __init__(self, seen: Array, empty: Array, people: Array, rng: np.random.Generator) -> None:
        self._seen, self._empty = (cv2.merge(list(a)).astype(np.float32) for a in (seen, empty))
        self._rng = rng
        self._people = list(people)
        self._hidden = [0.0] * len(people)

    def add_person(self, cutout: Cutout, usual_luma: float) -> None:
        rng = self._rng
        box = self._random_box(cutout)
        if self._people and rng.random() < 0.6:  # in front of a neighbour, as in a crowd
            behind = self._people[rng.integers(len(self._people))]
            box[2:] *= np.clip(behind[3] * rng.uniform(0.92, 1.2), 24, 44) / box[3]
            sideways = rng.choice([-1, 1]) * rng.uniform(0.25, 1.3) * behind[2]
            box[:2] = behind[:2] + (sideways, (behind[3] - box[3]) / 2 + abs(rng.normal(0, 0.3)) * behind[3])
        if rng.random() < 0.25:
            self._cast_shadow(cutout, box)
        layer = self._layer(cutout, box)
        if rng.random() < 0.5:  # the sun or shade of this place falls on them too
            softness = 3 if rng.random() < 0.5 else 15
            light = cv2.blur(self._seen[..., 0], (softness, softness)) / (usual_luma + 1)
            layer[..., 0] = np.minimum(layer[..., 0] * light.clip(0.4, 2.5) ** rng.uniform(0.5, 1.5), 240)
        self._draw(layer, self._seen, hides=True)
        self._people.append(box)
        self._hidden.append(0.0)

    def add_crowd(self, figures: list[Cutout]) -> None:
        """People who are seen from above, and so stand side by side. Shadows fall on the floor alone."""
        rng = self._rng
        standing: list[tuple[Cutout, Array]] = []
        for figure in figures:
            box = self._random_box(figure)
            box[:2] = MIDDLE + (box[:2] - MIDDLE) * (1.6 if standing else 1)
            if all(np.hypot(*(box - other)[:2]) > ELBOW_ROOM * SHAPE.person for other in self._people):
                standing.append((figure, box))
                self._people.append(box)
                self._hidden.append(0.0)
        for figure, box in standing:
            for _ in range(rng.integers(3)):
                self._cast_shadow(figure, box + (0, -box[3] / 2, 0, 0), softness=rng.uniform(0.5, 3))
        for figure, box in standing:
            layer = placed(figure.pixels, box, figure.aspect, CANVAS, rng.normal(0, 0.5), rng.random() < 0.5)
            self._draw(layer, self._seen, hides=False)

    def add_ghost(self, cutout: Cutout) -> None:
        """Someone who is in the background and has since left."""
        layer = self._layer(cutout, self._random_box(cutout))
        layer[..., 3] *= self._rng.uniform(0.4, 1)
        self._draw(layer, self._empty, hides=False)

    def add_reflection(self, cutout: Cutout) -> None:
        """A faint copy of someone, as in glass or on a wet floor, which is nobody."""
        rng, box = self._rng, self._random_box(cutout)
        layer = placed(
            cutout.pixels, box, cutout.aspect, CANVAS, np.pi * (rng.random() < 1 / 3), rng.random() < 0.5
        )
        layer[..., 3] *= rng.uniform(0.12, 0.33)
        self._draw(layer, self._seen, hides=False)

    def add_clutter(self) -> None:
        """A bag, a box, a patch of light or a scrawl: foreground that is nobody."""
        rng = self._rng
        layer = np.zeros((*CANVAS[::-1], 4), np.float32)
        centre = rng.uniform(0, 1, 2) * CANVAS
        for _ in range(rng.integers(1, 4)):
            colour = rng.uniform(16, 235), *rng.normal(128, 10, 2), 1
            place = centre + rng.normal(0, 4, 2)
            shape = place, np.exp(rng.uniform(np.log(3), np.log([22, 40]))), rng.normal(0, 25)
            match rng.integers(5):
                case 0:
                    cv2.polylines(layer, [(place + rng.normal(0, 9, (5, 2))).astype(np.int32)], False, colour)
                case 1 | 2:
                    cv2.ellipse(layer, shape, colour, -1)
                case _:
                    cv2.fillConvexPoly(layer, cv2.boxPoints(shape).astype(np.int32), colour)
        layer[..., 0] += cv2.resize(rng.normal(0, rng.uniform(0, 25), (12, 9)), CANVAS)
        self._draw(layer, self._seen, hides=True)

    def add_obstacle(self) -> None:
        """A post or a sign that is part of the scenery and stands in front."""
        rng = self._rng
        size = (rng.uniform(1.5, 5), 200) if rng.random() < 0.5 else rng.uniform(6, (30, 16))
        low = np.maximum(MIDDLE + rng.uniform(-16, 16, 2) - np.divide(size, 2), 0).astype(int)
        layer = np.dstack([self._empty, np.zeros(CANVAS[::-1], np.float32)])
        layer[low[1] : low[1] + round(size[1]), low[0] : low[0] + round(size[0]), 3] = 1
        self._draw(layer, self._seen, hides=True)

    def finish(self, outside: Array) -> tuple[Array, Array, Array]:
        """The (6, height, width) pixels, the people's boxes, and the share of each that is hidden."""
        pixels = np.concatenate([self._seen, self._empty], 2).clip(0, 255).astype(np.uint8).transpose(2, 0, 1)
        if outside.any():
            self._hide(outside)
            pixels[:, outside] = OUTSIDE
        return pixels, np.array(self._people).reshape(-1, 4), np.array(self._hidden)

    def _random_box(self, cutout: Cutout) -> Array:
        rng = self._rng
        height = SHAPE.person * np.exp(rng.normal(0, SCALE_SPREAD))
        return np.array(
            [*(MIDDLE + rng.uniform(-19, 19, 2)), height * cutout.aspect * rng.uniform(0.88, 1.15), height]
        )

    def _layer(self, cutout: Cutout, box: Array) -> Array:
        rng, pixels = self._rng, recoloured(cutout.pixels, self._rng)
        return placed(pixels, box, cutout.aspect, CANVAS, rng.normal(0, 0.05), rng.random() < 0.5)

    def _cast_shadow(self, cutout: Cutout, box: Array, softness: float = 0.1) -> None:
        lean = self._rng.choice([-1, 1]) * self._rng.uniform(0.9, np.pi)
        length = box[3] * self._rng.uniform(0.5, 1.5)
        centre = box[:2] + (np.sin(lean) * length / 2, box[3] / 2 - np.cos(lean) * length / 2)
        shadow = placed(
            cutout.pixels, np.array([*centre, 0.7 * box[2], length]), cutout.aspect, CANVAS, lean, False
        )
        shade = cv2.GaussianBlur(shadow[..., 3], (0, 0), softness)
        self._seen[..., 0] *= 1 - shade * self._rng.uniform(0.15, 0.6)

    def _draw(self, layer: Array, onto: Array, hides: bool) -> None:
        opacity = np.ascontiguousarray(layer[..., 3])
        cv2.blendLinear(cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), onto, opacity, 1 - opacity, onto)
        if hides:
            self._hide(opacity)

    def _hide(self, opacity: Array) -> None:
        for index, (x, y, width, height) in enumerate(self._people):
            rows = slice(max(round(y - 0.5 * height), 0), max(round(y + 0.4 * height), 0))
            body = opacity[rows, max(round(x - 0.3 * width), 0) : max(round(x + 0.3 * width), 0)]
            if body.size:
                self._hidden[index] += (1 - self._hidden[index]) * body.sum() / body.size
