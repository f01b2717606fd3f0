"""`zones.toml`: the lines, zones and ignored areas of one camera."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from passerby.errors import InputError
from passerby.geometry.outline import Points
from passerby.geometry.polygons import Polygons
from passerby.settings import load_toml

log = logging.getLogger(__name__)

KINDS = ("lines", "zones", "ignore")
MAX_SHAPES = 200
MAX_POINTS = 1000
FARTHEST = 1e6  # pixels; shapes may reach outside the picture, as feet do


@dataclass(frozen=True)
class Zones:
    """Named shapes, each a sequence of (x, y) in the video's pixels. Raises `InputError` for a bad one.

    Attributes:
        lines: Walk one on the screen from its first point to its last: "in" is to your right. It may bend.
        zones: Polygons whose visitors are counted and timed.
        ignore: Polygons in which nobody counts.
        size: The width and height of the picture they were drawn on, if that may not be the video's.
    """

    lines: Mapping[str, Points] = field(default_factory=dict)
    zones: Mapping[str, Points] = field(default_factory=dict)
    ignore: Mapping[str, Points] = field(default_factory=dict)
    size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            if not _is_point(self.size) or min(self.size) < 2:
                raise InputError("size must be the picture's [width, height] in pixels.")
            object.__setattr__(self, "size", tuple(self.size))
        if len(self.lines) + len(self.zones) + len(self.ignore) > MAX_SHAPES:
            raise InputError(f"there are more than {MAX_SHAPES} lines, zones and ignored areas.")
        for kind in KINDS:
            shapes = {name: _checked(kind, name, points) for name, points in getattr(self, kind).items()}
            object.__setattr__(self, kind, shapes)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Zones":
        """Reads a zones file. A mistake in it raises `InputError` with its key."""

        def build(document: dict[str, Any]) -> "Zones":
            size = document.pop("size", None)
            return cls(**{kind: _shapes(kind, tables) for kind, tables in document.items()}, size=size)

        return load_toml(path, build)

    def fitted(self, size: tuple[int, int]) -> "Zones":
        """The shapes scaled to a picture of `size`, such as the same camera's larger stream."""
        zoom = np.divide(size, self.size or size)
        shapes = {
            kind: {name: points * zoom for name, points in getattr(self, kind).items()} for kind in KINDS
        }
        zones = Zones(**shapes, size=size) if (zoom != 1).any() else self
        zones.warn_if_outside(size)
        return zones

    def ignored(self) -> Polygons:
        """The ignored areas as `Tracker` takes them."""
        return Polygons(self.ignore.values(), self.size)

    def warn_if_outside(self, size: tuple[int, int]) -> None:
        """Points out shapes that were probably drawn on a larger picture than the video's."""
        for kind in KINDS:
            for name, points in getattr(self, kind).items():
                if (np.min(points, axis=0) > size).any() or (np.max(points, axis=0) < 0).any():
                    log.warning("%s lies outside the picture, which is %dx%d.", _key(kind, name), *size)


def _key(kind: str, name: str) -> str:
    return f"{kind}.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else json.dumps(name, ensure_ascii=False)}"


def _shapes(kind: str, tables: Any) -> dict[str, Any]:
    if kind not in KINDS:
        raise InputError(f"{kind!r} is unknown. Use [lines.NAME], [zones.NAME] or [ignore.NAME].")
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f"each shape under '{kind}' needs a table of its own, headed [{kind}.NAME].")
    for name, table in tables.items():
        if unknown := [key for key in table if key != "points"]:
            raise InputError(f"{_key(_key(kind, name), unknown[0])} is unknown. A shape has only 'points'.")
        if "points" not in table:
            raise InputError(f"{_key(kind, name)}.points is missing.")
    return {name: table["points"] for name, table in tables.items()}


def _checked(kind: str, name: str, points: Any) -> Points:
    key = f"{_key(kind, name)}.points"
    if not name.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise InputError(f"{_key(kind, name)} needs a name that is not blank and has no control characters.")
    if not isinstance(points, list | tuple | np.ndarray) or len(points) > MAX_POINTS:
        raise InputError(f"{key} must be a list of up to {MAX_POINTS} points, as in [[10, 20], [30, 40]].")
    path: list[tuple[float, float]] = []
    for number, point in enumerate(points, 1):
        if not _is_point(point):
            raise InputError(f"{key}: point {number} must be [x, y] in pixels, not {point!r:.60}.")
        if (place := (float(point[0]), float(point[1]))) not in path[-1:]:
            path.append(place)
    if kind != "lines" and len(path) > 1 and path[0] == path[-1]:
        path.pop()
    if kind == "lines" and len(path) < 2:
        raise InputError(f"{key} needs at least 2 different points.")
    if kind != "lines" and (len(path) < 3 or np.linalg.matrix_rank(np.subtract(path, path[0])) < 2):
        raise InputError(f"{key} needs at least 3 corners that are not in one straight line.")
    if np.abs(path).max() <= 1:
        raise InputError(f"{key} look like fractions of the picture. Give them in pixels.")
    return tuple(path)


def _is_point(point: Any) -> bool:
    return (
        isinstance(point, list | tuple | np.ndarray)
        and len(point) == 2
        and all(isinstance(value, int | float | np.number) and not isinstance(value, bool) for value in point)
        and all(abs(value) <= FARTHEST for value in point)
    )
