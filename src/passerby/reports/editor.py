"""What the editor of lines and zones starts from. The editor itself is in `templates/editor`."""

import math
from typing import Any

import msgspec
import numpy as np

from passerby.analytics import Zones
from passerby.analytics.zones import KINDS
from passerby.geometry.boxes import CENTRE, HEIGHT, Array
from passerby.scene import Scene
from passerby.scene.regions import look_up

_BORDER = 1 / 40  # of the longer side; it lets a zone reach feet that are just outside the picture
_BOX_HABITS = 0.05  # the share by which a detector's boxes may all be too loose or too tight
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
        ]
        + _measures(zones),
        "floor": scene and msgspec.to_builtins(scene.floor),
        "survey": _survey(scene),
        "ground": scene and {"cells": _cells(scene, zoom), "walks": [_whole(walk) for walk in walks]},
    }


def cell_centres(size: tuple[int, int], cells: int) -> Array:
    """(rows, columns, 2): the centres of square cells, `cells` of them along the longer side."""
    counts = [max(round(side * cells / max(size)), 1) for side in size]
    centres = [(np.arange(n) + 0.5) * side / n for n, side in zip(counts, size, strict=True)]
    return np.dstack(np.meshgrid(*centres))


def _measures(zones: Zones) -> list[dict[str, Any]]:
    if not (measure := zones.measure):
        return []
    kind = "length" if len(measure.points) == 2 else "corners"
    return [{"kind": kind, "points": measure.points, "metres": measure.metres}]


def _survey(scene: Scene | None) -> str:
    """Where the scene's metres come from, or what would give it some."""
    if not (scene and (survey := scene.evidence.survey)):
        again = ", or learn the scene again" if scene and scene.detector == "learned" else ""
        return "" if scene and scene.floor else f"For metres, measure four points on the floor{again}."
    if survey.doubt or None in (survey.height, survey.tilt, survey.speed):
        return str(survey)
    return (
        f"Judged by people's heights, the camera is {survey.height:.1f} m high and looks {survey.tilt:.0f}° "
        f"down, and people walk at {survey.speed:.1f} m/s. Distances may be {_likely(survey.error):.0%} out; "
        "one known length makes them better."
    )


def _likely(error: float | None) -> float:
    return math.hypot(error or 0, _BOX_HABITS)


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
