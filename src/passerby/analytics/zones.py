"""`zones.toml`: the lines, zones and ignored areas of one camera, and what was measured on its floor."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from passerby.errors import InputError
from passerby.files import PathName
from passerby.geometry.polygons import Polygons
from passerby.geometry.polylines import Points
from passerby.scene import Scene
from passerby.scene.floor import MAX_METRES, Floor
from passerby.scene.measure import Measure
from passerby.settings import convert, load_toml, subkey

log = logging.getLogger(__name__)

KINDS = ("lines", "zones", "ignore")
MAX_SHAPES = 200
MAX_POINTS = 1000
MAX_COORDINATE = 1e6  # pixels; shapes may reach outside the picture, as feet do

_Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_Corner = Annotated[tuple[_Coordinate, _Coordinate], Meta(description="[x, y] in pixels")]
_A_LIST_OF_POINTS = f"a list of up to {MAX_POINTS} points, as in [[10, 20], [30, 40]]"
_Corners = Annotated[list[Any], Meta(max_length=MAX_POINTS, description=_A_LIST_OF_POINTS)]
_Side = Annotated[float, Meta(ge=2, le=MAX_COORDINATE)]
_Size = Annotated[tuple[_Side, _Side], Meta(description="the picture's [width, height] in pixels")]
_Dwell = Annotated[float, Meta(ge=0, le=86400, description="seconds, from 0 to 86400")]
_Length = Annotated[float, Meta(ge=0.01, le=MAX_METRES, description="the length, from 0.01 to 10000")]
_Metres = Annotated[float, Meta(ge=-MAX_METRES, le=MAX_METRES)]
_FOUR_PLACES = "[x, y] for each of the four points, within 10000 of 0"
_Places = Annotated[
    tuple[tuple[_Metres, _Metres], ...], Meta(min_length=4, max_length=4, description=_FOUR_PLACES)
]


class _ShapeTable(Struct):
    points: Any


class _ZoneTable(_ShapeTable):
    min_dwell: Any = None


class _MeasureTable(_ShapeTable):
    metres: Any


_HEADED = Meta(description="one table for each shape, headed [lines.NAME], [zones.NAME] or [ignore.NAME]")
_ShapeTables = Annotated[dict[str, Annotated[_ShapeTable, _HEADED]], _HEADED]
_ZoneTables = Annotated[dict[str, Annotated[_ZoneTable, _HEADED]], _HEADED]


class _ZonesFile(Struct):
    """The file's tables. `Zones` checks their values, which may also come from Python."""

    size: Any = None
    lines: _ShapeTables = {}
    zones: _ZoneTables = {}
    ignore: _ShapeTables = {}
    measure: _MeasureTable | None = None


@dataclass(frozen=True)
class Zones:
    """Named shapes, each a sequence of (x, y) in the video's pixels. Raises `InputError` for a bad one.

    Attributes:
        lines: Walk one on the screen from its first point to its last: "in" is to your right. It may bend.
        zones: Polygons whose visitors are counted and timed.
        ignore: Polygons in which nobody counts.
        size: The width and height of the picture they were drawn on, if that may not be the video's.
        min_dwell: By a zone's name, the seconds that someone must stay in it to count as a visit.
        measure: A known length, or four known points. It needs `size`.
    """

    lines: Mapping[str, Points] = field(default_factory=dict)
    zones: Mapping[str, Points] = field(default_factory=dict)
    ignore: Mapping[str, Points] = field(default_factory=dict)
    size: tuple[int, int] | None = None
    min_dwell: Mapping[str, float] = field(default_factory=dict)
    measure: Measure | None = None
    _warned_at: set[tuple[int, int]] = field(default_factory=set, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.size is not None:
            object.__setattr__(self, "size", tuple(map(round, _converted(self.size, _Size, "size"))))
        if len(self.lines) + len(self.zones) + len(self.ignore) > MAX_SHAPES:
            raise InputError(f"there are more than {MAX_SHAPES} lines, zones and ignored areas.")
        for kind in KINDS:
            shapes = {name: _checked(kind, name, points) for name, points in getattr(self, kind).items()}
            object.__setattr__(self, kind, shapes)
        least = {}
        for name, seconds in self.min_dwell.items():
            if name not in self.zones:
                raise InputError(f"there is a min_dwell for {name!r}, but no such zone.")
            least[name] = _converted(seconds, _Dwell, f"{subkey('zones', name)}.min_dwell")
        object.__setattr__(self, "min_dwell", least)
        if self.measure:
            object.__setattr__(self, "measure", _checked_measure(self.measure, self.size))

    @classmethod
    def load(cls, path: PathName) -> "Zones":
        """Reads a zones file. A mistake in it raises `InputError` with its key."""

        def build(document: dict[str, Any]) -> "Zones":
            file = convert(document, _ZonesFile)
            points = {kind: {name: t.points for name, t in getattr(file, kind).items()} for kind in KINDS}
            least = {name: t.min_dwell for name, t in file.zones.items() if t.min_dwell is not None}
            measure = Measure(file.measure.points, file.measure.metres) if file.measure else None
            return cls(**points, size=file.size, min_dwell=least, measure=measure)

        return load_toml(path, build)

    def fitted(self, size: tuple[int, int]) -> "Zones":
        """The shapes scaled to a picture of `size`, such as the same camera's larger stream.

        Points out, once, shapes that miss the picture: they were probably drawn on a larger one.
        """
        zoom = np.divide(size, self.size or size)
        shapes = {
            kind: {name: points * zoom for name, points in getattr(self, kind).items()} for kind in KINDS
        }
        zones = self
        if (zoom != 1).any():
            measure = self.measure and replace(self.measure, points=(self.measure.points * zoom).tolist())
            zones = Zones(**shapes, size=size, min_dwell=self.min_dwell, measure=measure)
        if (size := (size[0], size[1])) not in self._warned_at:
            for kind in KINDS:
                for name, points in shapes[kind].items():
                    if (points.min(0) > size).any() or (points.max(0) < 0).any():
                        log.warning("%s lies outside the picture, which is %dx%d.", subkey(kind, name), *size)
        self._warned_at.add(size)
        zones._warned_at.add(size)
        return zones

    def floor(self, fitted: Floor | None) -> Floor | None:
        """The `fitted` one as the measure corrects it. Raises `InputError` if the two do not go together."""
        return _applied(self.measure, fitted, self.size) if self.measure and self.size else fitted

    def measured(self, scene: Scene) -> Scene:
        """`scene` with the `floor` that the measure gives it, for `track` and `Tracker`."""
        if not self.measure:
            return scene
        if not (floor := self.floor(scene.floor)):
            log.warning("No metres: %s has no floor for a length to scale. Measure four points.", scene.name)
        return replace(scene, floor=floor)

    def ignored(self) -> Polygons:
        """The ignored areas as `Tracker` takes them. It fits them to its frames."""
        return Polygons(self.ignore.values(), self.size)


def zones_from(zones: Zones | PathName | None) -> Zones:
    return zones if isinstance(zones, Zones) else Zones.load(zones) if zones else Zones()


def _converted(value: Any, kind: Any, key: str) -> Any:
    """Shapes from Python may hold NumPy's arrays and numbers."""
    plain = msgspec.to_builtins(value, enc_hook=lambda odd: odd.tolist() if hasattr(odd, "tolist") else None)
    return convert(plain, kind, key=key)


def _corners(points: Any, key: str) -> list[tuple[float, float]]:
    numbered = enumerate(_converted(points, _Corners, key), 1)
    return [_converted(point, _Corner, f"{key}: point {number}") for number, point in numbered]


def _checked_measure(given: Measure, size: tuple[int, int] | None) -> Measure:
    points = _corners(given.points, "measure.points")
    if len(points) not in (2, 4) or len(set(points)) < len(points):
        raise InputError("measure.points must be the 2 ends of a length, or 4 different points on the floor.")
    if not size:
        raise InputError(
            "a measure needs the size of the picture that it was drawn on: size = [width, height]."
        )
    metres = _converted(given.metres, _Length if len(points) == 2 else _Places, "measure.metres")
    _applied(measure := Measure(tuple(points), metres), None, size)
    return measure


def _applied(measure: Measure, floor: Floor | None, size: tuple[int, int]) -> Floor | None:
    try:
        return measure.applied(floor, size)
    except InputError as error:
        raise InputError(f"The measure cannot be used: {error}") from None


def _checked(kind: str, name: str, points: Any) -> Points:
    key = f"{subkey(kind, name)}.points"
    if not name.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise InputError(f"{subkey(kind, name)} needs a name that is not blank, with no control characters.")
    path = [point for point, _ in groupby(_corners(points, key))]  # without repeats
    if kind != "lines" and len(path) > 1 and path[0] == path[-1]:
        path.pop()
    if kind == "lines" and len(path) < 2:
        raise InputError(f"{key} needs at least 2 different points.")
    if kind != "lines" and (len(path) < 3 or np.linalg.matrix_rank(np.subtract(path, path[0])) < 2):
        raise InputError(f"{key} needs at least 3 corners that are not in one straight line.")
    if np.abs(path).max() <= 1:
        raise InputError(f"{key} look like fractions of the picture. Give them in pixels.")
    return tuple(path)
