"""Training tiles: real ones round the oracle's people, negatives from elsewhere, and pasted crowds."""

from typing import NamedTuple

import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, Array
from passerby.learning.augment.compositing import CANVAS, MIDDLE, SCALE_SPREAD, Composite
from passerby.learning.augment.cutouts import Cutout
from passerby.learning.augment.figures import draw_figure
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import balance
from passerby.learning.footage import Shot
from passerby.learning.network import SHAPE
from passerby.learning.oracle import Annotation
from passerby.learning.silhouettes import cut_by_edge, is_cropped
from passerby.learning.targets import CELLS, heat_and_boxes, unknown_cells
from passerby.learning.windows import shown
from passerby.scene import Scene
from passerby.scene.picture import Picture
from passerby.scene.regions import look_up
from passerby.scene.sampling import OUTSIDE
from passerby.scene.tiles import REACH
from passerby.tracking.search_points import places

# What a tile is centred on: a person, a look-alike, or any place at all.
KINDS = {"person": 0.6, "lookalike": 0.12, "anywhere": 0.28}
LEAN_SPREADS = 0.08, 0.35  # radians, from the side and from above
TEACHER_BONUS = 2.0
FIGURES, DRAWN_SHARE = 800, 0.5  # from above, so many tiles show only drawn people in the empty view
MAX_HIDDEN = 0.72  # of a person, beyond which the detector is not asked to find them
_CELL_STEPS = (CELLS.reshape(-1, 2) - MIDDLE) / (SHAPE.person, -SHAPE.person)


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
        self._usual_luma = float(np.median(self._stored.planes[0]))
        self._people = _anchors(notes, scene.size, rng)
        self._cropped = is_cropped(np.concatenate([note.people for note in notes.values()]), scene.size)
        anywhere = places(scene.geometry, REACH)
        self._figures = [draw_figure(rng) for _ in range(FIGURES if scene.geometry.round_radius else 0)]
        self._places = {"lookalike": lookalikes if len(lookalikes) else anywhere, "anywhere": anywhere}

    def make(self, count: int) -> Examples:
        pixels = np.empty((count, 6, SHAPE.height, SHAPE.width), np.uint8)
        targets = np.empty((count, 7, *CELLS.shape[:2]), np.float16)
        tiles = np.empty((count, 6))
        for index, kind in enumerate(self._rng.choice(list(KINDS), count, p=list(KINDS.values()))):
            shot, tiles[index] = self._draw(kind)
            pixels[index], targets[index] = self._example(shot, tiles[index, None])
        return Examples(pixels, targets, self._scene.regions_at(tiles))

    def _draw(self, kind: str) -> tuple[Shot, Array]:
        rng = self._rng
        if kind == "person" and self._people:
            shot, box = self._people[rng.integers(len(self._people))]
        else:
            boxes = self._places.get(kind, self._places["anywhere"])
            shot, box = self._shots[rng.integers(len(self._shots))], boxes[rng.integers(len(boxes))]
        height = box[HEIGHT] * np.exp(rng.normal(0, SCALE_SPREAD))
        centre = box[CENTRE] + rng.uniform(-0.45, 0.45, 2) * height
        # Where one place holds people of many sizes, a large person's legs must not pass for a small one.
        limb = height * rng.uniform(0.25, 0.45)
        if kind == "person" and rng.random() < 0.15 and limb > self._scene.geometry.height_range[0]:
            centre, height = oriented.points_in(box[None], rng.uniform(-0.4, 0.4, (1, 2)))[0, 0], limb
        steepness = self._scene.geometry.steepness_at(centre[None])[0]
        angle = np.arctan2(box[5], box[4]) + rng.normal(0, np.interp(steepness, (0, 1), LEAN_SPREADS))
        return shot, np.array([*centre, height, height, np.cos(angle), np.sin(angle)])

    def _example(self, shot: Shot, tile: Array) -> tuple[Array, Array]:
        rng, from_above = self._rng, self._scene.geometry.from_above(tile[:, CENTRE])[0]
        background = self._stored if rng.random() < 0.7 else self._subtraction.background(shot)
        if drawn := from_above and rng.random() < DRAWN_SHARE:
            picture, people = self._subtraction.background(shot), np.empty((0, 4))
            unknown = np.zeros(CELLS.shape[:2], bool)
        else:
            picture, (people, unknown) = shot.picture, self._labels(shot, tile)
        seen, empty = picture.cut(tile, SHAPE)[0], background.cut(tile, SHAPE)[0]
        outside = (seen == OUTSIDE).all(0) & (empty == OUTSIDE).all(0)

        composite, others = (
            Composite(seen, empty, people, rng),
            self._figures if from_above else self._cutouts,
        )
        if rng.random() < 0.25:
            composite.add_clutter()
        if others:
            if rng.random() < 0.15:
                composite.add_ghost(others[rng.integers(len(others))])
            if rng.random() < 0.15:
                composite.add_reflection(others[rng.integers(len(others))])
            count = rng.choice([0, 1, 2, 3, 5], p=[0.45, 0.25, 0.15, 0.1, 0.05])
            count = rng.choice([1, 2, 4, 10, 24]) if drawn else count
            chosen = [others[index] for index in rng.integers(len(others), size=count)]
            if from_above:
                composite.add_crowd(chosen)
            else:
                for cutout in chosen:
                    composite.add_person(cutout, self._usual_luma)
        if rng.random() < 0.12:
            composite.add_obstacle()
        if rng.random() < 0.05:
            outside |= _beyond_an_edge(rng)
        pixels, people, hidden = composite.finish(outside)
        return pixels, heat_and_boxes(people, hidden > MAX_HIDDEN, unknown, from_above)

    def _labels(self, shot: Shot, tile: Array) -> tuple[Array, Array]:
        """The people in a tile, and the cells that may hold someone else."""
        note = self._notes[shot]
        people, partial = (
            _in_tile(note.people, tile),
            cut_by_edge(note.people, self._scene.size) & (not self._cropped),
        )
        near = (np.abs(people[:, :2] - MIDDLE) < MIDDLE + people[:, 2:] / 2).all(1)
        people, partial = people[near], partial[near]
        cells = oriented.points_in(tile, _CELL_STEPS)[0]
        foreground, motion = (
            look_up(mask, cells, self._scene.size).reshape(CELLS.shape[:2])
            for mask in (self._subtraction.mask(shot), self._subtraction.motion(shot))
        )
        doubtful = np.concatenate([_in_tile(note.doubtful, tile), people[partial]])
        vouched = _in_tile(note.vouched(self._scene.geometry), tile)
        return people[~partial], unknown_cells(foreground, motion, people, doubtful, vouched)


def _anchors(
    notes: dict[Shot, Annotation], size: tuple[int, int], rng: np.random.Generator
) -> list[tuple[Shot, Array]]:
    """The people to centre tiles on. Someone who sits in one place all day must not crowd out the rest."""
    people = [(shot, box) for shot, note in notes.items() for box in note.people]
    if not people:
        return []
    weights = balance(np.array([box[CENTRE] for _, box in people]), size) ** 0.7
    # The student's own labels lack whoever it misses, which is mostly those in groups.
    weights *= 1 + TEACHER_BONUS * np.concatenate(
        [shown(note.examined, note.people) for note in notes.values()]
    )
    return [people[index] for index in rng.choice(len(people), 5 * len(people), p=weights / weights.sum())]


def _in_tile(boxes: Array, tile: Array) -> Array:
    """(n, 4): centre x, y, width and height in the tile's pixels."""
    right, up = oriented.offsets(tile, boxes)
    local = np.column_stack([right[0], -up[0], boxes[:, 2:4]]) * (SHAPE.person / tile[0, HEIGHT])
    local[:, :2] += MIDDLE
    return local


def _beyond_an_edge(rng: np.random.Generator) -> Array:
    outside = np.zeros(CANVAS[::-1], bool)
    np.rot90(outside, int(rng.integers(4)))[: rng.integers(8, 28)] = True
    return outside
