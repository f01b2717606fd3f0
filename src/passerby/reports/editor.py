"""What the editor of lines and zones starts from. The editor itself is in `templates/editor`."""

from typing import Any

import numpy as np

from passerby.analytics import Zones
from passerby.analytics.zones import KINDS
from passerby.geometry.boxes import CENTRE, HEIGHT, Array
from passerby.scene import Scene
from passerby.scene.regions import look_up

_BORDER = 1 / 40  # of the longer side; it lets a zone reach feet that are just outside the picture
_GROUND_CELLS = 48  # along the longer side


def editor_start(size: tuple[int, int], zones: Zones, scene: Scene | None = None) -> dict[str, Any]:
    """For the macro in `editor.html`, on a picture of `size`. With a `scene`, it warns of poor lines."""
    zones = zones.fitted(size)
    zoom = np.divide(size, scene.size if scene else size)
    walks = [zoom * walk for walk in scene.evidence.walks] if scene else []
    return {
        "size": size,
        "extent": _extent(size, walks),
        "shapes": [
            {"kind": kind, "name": name, "points": points}
            | ({"min_dwell": zones.min_dwell.get(name)} if kind == "zones" else {})
            for kind in KINDS
            for name, points in getattr(zones, kind).items()
        ],
        "ground": scene and {"cells": _cells(scene, zoom), "walks": [_whole(walk) for walk in walks]},
    }


def cell_centres(size: tuple[int, int], cells: int) -> Array:
    """(rows, columns, 2): the centres of square cells, `cells` of them along the longer side."""
    counts = [max(round(side * cells / max(size)), 1) for side in size]
    centres = [(np.arange(n) + 0.5) * side / n for n, side in zip(counts, size, strict=True)]
    return np.dstack(np.meshgrid(*centres))


def _extent(size: tuple[int, int], walks: list[Array]) -> list[int]:
    """Left, top, width and height of where shapes can be drawn. In a close view, feet are far outside."""
    sides = np.array(size)
    usual = np.quantile(np.concatenate(walks), (0.1, 0.9), axis=0) if walks else np.zeros((2, 2))
    low = usual[0].clip(-sides, 0) - _BORDER * max(size)
    high = usual[1].clip(sides, 2 * sides) + _BORDER * max(size)
    return _whole(np.r_[low, high - low])


def _cells(scene: Scene, zoom: Array) -> list[Any]:
    """As `advice.js` describes them."""
    grid = cell_centres(scene.size, _GROUND_CELLS)
    feet = grid.reshape(-1, 2)
    people = scene.geometry.standing_at(feet)
    to_middle = people[:, CENTRE] - scene.geometry.feet_of(people)
    walked = look_up(scene.regions.empty, feet, scene.size) == 0
    cells = np.column_stack([people[:, HEIGHT] * zoom.mean(), to_middle * zoom, walked])
    return _whole(cells.reshape(*grid.shape[:2], -1))


def _whole(values: Array) -> list[Any]:
    return values.round().astype(int).tolist()
