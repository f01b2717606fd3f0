"""Training tiles: real ones round the oracle's people, negatives from elsewhere, and pasted crowds."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby import boxes as oriented
from passerby.boxes import CENTRE, HEIGHT, Array
from passerby.learning.cutouts import Cutout, placed, recoloured
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import balance
from passerby.learning.footage import Shot
from passerby.learning.network import SHAPE
from passerby.learning.oracle import Annotation
from passerby.learning.silhouettes import cut_by_edge
from passerby.learning.targets import CELLS, heat_and_boxes, unknown_cells
from passerby.scene import Scene
from passerby.scene.picture import OUTSIDE, Picture
from passerby.scene.regions import look_up
from passerby.scene.tiles import REACH
from passerby.tracking.proposals import places

# What a tile is centred on: a person, a tile that the oracle examined, a look-alike, or any place at all.
KINDS = {"person": 0.5, "examined": 0.06, "lookalike": 0.12, "anywhere": 0.32}
SCALE_SPREAD, LEAN_SPREAD = 0.15, 0.08
MOST_HIDDEN = 0.72  # of a person, beyond which the detector is not asked to find them
_CANVAS = SHAPE.width, SHAPE.height
_MIDDLE = np.array(_CANVAS) / 2
_CELL_STEPS = (CELLS.reshape(-1, 2) - _MIDDLE) / (SHAPE.person, -SHAPE.person)


class Examples(NamedTuple):
    """Parallel arrays: uint8 tiles with their backgrounds, maps from `heat_and_boxes`, and regions."""

    pixels: Array
    targets: Array
    regions: Array


class ExampleMaker:
    def __init__(
        self,
        scene: Scene,
        notes: dict[Shot, Annotation],
        subtraction: Subtraction,
        cutouts: list[Cutout],
        lookalikes: Array,
        rng: np.random.Generator,
    ) -> None:
        self._scene, self._notes, self._subtraction = scene, notes, subtraction
        self._cutouts, self._rng = cutouts, rng
        self._shots = list(notes)
        self._stored = Picture.from_bgr(scene.background, scene.size)
        self._anchors = {
            "person": _varied([(shot, box) for shot, note in notes.items() for box in note.people], rng),
            "examined": _varied([(shot, box) for shot, note in notes.items() for box in note.examined], rng),
        }
        anywhere = places(scene.geometry, REACH)
        self._places = {"lookalike": lookalikes if len(lookalikes) else anywhere, "anywhere": anywhere}

    def make(self, count: int) -> Examples:
        pixels = np.empty((count, 6, SHAPE.height, SHAPE.width), np.uint8)
        targets = np.empty((count, 7, *CELLS.shape[:2]), np.float16)
        tiles = np.empty((count, 6))
        for index, kind in enumerate(self._rng.choice(list(KINDS), count, p=list(KINDS.values()))):
            shot, tiles[index] = self._draw(kind)
            pixels[index], targets[index] = self._example(shot, tiles[index, None])
        return Examples(
            pixels, targets, look_up(self._scene.regions.labels, oriented.feet(tiles), self._scene.size)
        )

    def _draw(self, kind: str) -> tuple[Shot, Array]:
        rng = self._rng
        if anchors := self._anchors.get(kind):
            shot, box = anchors[rng.integers(len(anchors))]
        else:
            boxes = self._places.get(kind, self._places["anywhere"])
            shot, box = self._shots[rng.integers(len(self._shots))], boxes[rng.integers(len(boxes))]
        height = box[HEIGHT] * np.exp(rng.normal(0, SCALE_SPREAD))
        centre = box[CENTRE] + rng.uniform(-0.45, 0.45, 2) * height
        # Where one place holds people of many sizes, a large person's legs must not pass for a small one.
        limb = height * rng.uniform(0.25, 0.45)
        if kind == "person" and rng.random() < 0.15 and limb > self._scene.geometry.height_range[0]:
            centre, height = oriented.points_in(box[None], rng.uniform(-0.4, 0.4, (1, 2)))[0, 0], limb
        angle = np.arctan2(box[5], box[4]) + rng.normal(0, LEAN_SPREAD)
        return shot, np.array([*centre, height, height, np.cos(angle), np.sin(angle)])

    def _example(self, shot: Shot, tile: Array) -> tuple[Array, Array]:
        rng, note = self._rng, self._notes[shot]
        background = self._stored if rng.random() < 0.7 else self._subtraction.background(shot)
        seen, empty = shot.picture.cut(tile, SHAPE)[0], background.cut(tile, SHAPE)[0]
        people, partial = _in_tile(note.people, tile), cut_by_edge(note.people, self._scene.size)
        near = (np.abs(people[:, :2] - _MIDDLE) < _MIDDLE + people[:, 2:] / 2).all(1)
        people, partial = people[near], partial[near]
        cells = oriented.points_in(tile, _CELL_STEPS)[0]
        foreground, motion = (
            look_up(mask, cells, self._scene.size).reshape(CELLS.shape[:2])
            for mask in (self._subtraction.mask(shot), self._subtraction.motion(shot))
        )
        doubtful = np.concatenate([_in_tile(note.doubtful, tile), people[partial]])
        unknown = unknown_cells(foreground, motion, people, doubtful, _in_tile(note.examined, tile))
        outside = (seen == OUTSIDE).all(0) & (empty == OUTSIDE).all(0)

        stage = _Stage(seen, empty, people[~partial], rng)
        if rng.random() < 0.25:
            stage.add_clutter()
        if self._cutouts:
            if rng.random() < 0.15:
                stage.add_ghost(self._cutouts[rng.integers(len(self._cutouts))])
            for _ in range(rng.choice([0, 1, 2, 3, 5], p=[0.45, 0.25, 0.15, 0.1, 0.05])):
                stage.add_person(self._cutouts[rng.integers(len(self._cutouts))])
        if rng.random() < 0.12:
            stage.add_obstacle()
        if rng.random() < 0.05:
            outside |= _beyond_an_edge(rng)
        pixels, people, hidden = stage.finish(outside)
        return pixels, heat_and_boxes(people, hidden > MOST_HIDDEN, unknown)


class _Stage:
    """A tile and its background, on which things are drawn from back to front."""

    def __init__(self, seen: Array, empty: Array, people: Array, rng: np.random.Generator) -> None:
        self._seen, self._empty = (cv2.merge(list(a)).astype(np.float32) for a in (seen, empty))
        self._rng = rng
        self._people = list(people)
        self._hidden = [0.0] * len(people)

    def add_person(self, cutout: Cutout) -> None:
        rng = self._rng
        box = self._random_box(cutout)
        if self._people and rng.random() < 0.6:  # in front of a neighbour, as in a crowd
            behind = self._people[rng.integers(len(self._people))]
            box[2:] *= np.clip(behind[3] * rng.uniform(0.92, 1.2), 24, 44) / box[3]
            sideways = rng.choice([-1, 1]) * rng.uniform(0.25, 1.3) * behind[2]
            box[:2] = behind[:2] + (sideways, (behind[3] - box[3]) / 2 + abs(rng.normal(0, 0.3)) * behind[3])
        if rng.random() < 0.2:
            self._cast_shadow(cutout, box)
        self._draw(self._layer(cutout, box), self._seen, hides=True)
        self._people.append(box)
        self._hidden.append(0.0)

    def add_ghost(self, cutout: Cutout) -> None:
        """Someone who is in the background and has since left."""
        layer = self._layer(cutout, self._random_box(cutout))
        layer[..., 3] *= self._rng.uniform(0.4, 1)
        self._draw(layer, self._empty, hides=False)

    def add_clutter(self) -> None:
        """A bag, a box, a patch of light or a scrawl: foreground that is nobody."""
        rng = self._rng
        layer = np.zeros((*_CANVAS[::-1], 4), np.float32)
        centre = rng.uniform(0, 1, 2) * _CANVAS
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
        layer[..., 0] += cv2.resize(rng.normal(0, rng.uniform(0, 25), (12, 9)), _CANVAS)
        self._draw(layer, self._seen, hides=True)

    def add_obstacle(self) -> None:
        """A post or a sign that is part of the scenery and stands in front."""
        rng = self._rng
        size = (rng.uniform(1.5, 5), 200) if rng.random() < 0.5 else rng.uniform(6, (30, 16))
        low = np.maximum(_MIDDLE + rng.uniform(-16, 16, 2) - np.divide(size, 2), 0).astype(int)
        layer = np.dstack([self._empty, np.zeros(_CANVAS[::-1], np.float32)])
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
            [*(_MIDDLE + rng.uniform(-19, 19, 2)), height * cutout.aspect * rng.uniform(0.88, 1.15), height]
        )

    def _layer(self, cutout: Cutout, box: Array) -> Array:
        rng = self._rng
        return placed(
            recoloured(cutout.pixels, rng),
            box,
            cutout.aspect,
            _CANVAS,
            rng.normal(0, 0.05),
            rng.random() < 0.5,
        )

    def _cast_shadow(self, cutout: Cutout, box: Array) -> None:
        lean, length = (
            self._rng.choice([-1, 1]) * self._rng.uniform(0.9, 3),
            box[3] * self._rng.uniform(0.5, 1.5),
        )
        centre = box[:2] + (np.sin(lean) * length / 2, box[3] / 2 - np.cos(lean) * length / 2)
        shadow = placed(
            cutout.pixels, np.array([*centre, 0.7 * box[2], length]), cutout.aspect, _CANVAS, lean, False
        )
        self._seen[..., 0] *= 1 - shadow[..., 3] * self._rng.uniform(0.15, 0.6)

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


def _varied(anchors: list[tuple[Shot, Array]], rng: np.random.Generator) -> list[tuple[Shot, Array]]:
    """Draws from `anchors`, so that someone who sits in one place all day does not crowd out the rest."""
    if not anchors:
        return []
    weights = balance(np.array([box[CENTRE] for _, box in anchors]), anchors[0][0].picture.size) ** 0.7
    return [anchors[index] for index in rng.choice(len(anchors), 5 * len(anchors), p=weights / weights.sum())]


def _in_tile(boxes: Array, tile: Array) -> Array:
    """(n, 4): centre x, y, width and height in the tile's pixels."""
    right, up = oriented.offsets(tile, boxes)
    local = np.column_stack([right[0], -up[0], boxes[:, 2:4]]) * (SHAPE.person / tile[0, HEIGHT])
    local[:, :2] += _MIDDLE
    return local


def _beyond_an_edge(rng: np.random.Generator) -> Array:
    outside = np.zeros(_CANVAS[::-1], bool)
    np.rot90(outside, rng.integers(4))[: rng.integers(8, 28)] = True
    return outside
