"""The view from one camera with its shapes, where people spent their time, and where they walked."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from passerby.analytics import Zones
from passerby.analytics.heat_map import MAX_PATHS, HeatMap
from passerby.analytics.zones import KINDS
from passerby.geometry.boxes import Array, right_of
from passerby.geometry.polylines import Points
from passerby.render.placement import Shape, place_labels
from passerby.reports.rendering import overlay_uri, photo_uri
from passerby.scene import Scene

_HEAT_CEILING = 99.5  # percentile of the visited places; one receptionist must not outshine every path
_LETTER = 1 / 32  # of the picture's longer side, which is 10 pixels on a phone
_MAX_NAMED, _MAX_NAME = 4, 10.0  # with more shapes, or a name of more font sizes, the labels are numbers


@dataclass(frozen=True)
class Map:
    """Lengths are in the picture's pixels.

    Attributes:
        legend: The kind and name of each shape, if their labels are numbers from 1.
        sampled: How many paths were drawn by lot, if not all are there.
    """

    size: tuple[int, int]
    font_size: float
    background: str | None
    heat: str | None
    paths: list[dict[str, str]]
    sampled: int | None
    outlines: dict[str, list[str]]
    arrows: list[str]
    labels: list[dict[str, Any]]
    legend: list[tuple[str, str]]


def draw_map(zones: Zones, heat_map: HeatMap, size: tuple[int, int] | None, scene: Scene | None) -> Map:
    """`size` is the picture's, if the tracks gave it."""
    size = size or zones.size or (scene.size if scene else _extent(zones, heat_map))
    drawn = {kind: getattr(zones, kind) for kind in KINDS}
    return replace(
        map_of(drawn, size, photo_uri(scene.background) if scene else None, heat_map.heat(size)),
        paths=[_path(leg) for points in heat_map.paths() for leg in _legs(points)],
        sampled=MAX_PATHS if heat_map.sampled else None,
    )


def map_of(
    drawn: Mapping[str, Mapping[str, Points]], size: tuple[int, int], background: str | None, heat: Array
) -> Map:
    """One without paths. `drawn` holds the shapes by their kind and name."""
    font_size = max(size) * _LETTER
    shapes = [(kind, name) for kind in ("lines", "zones") for name in drawn[kind]]
    numbered = len(shapes) > _MAX_NAMED or any(_width(name) > _MAX_NAME for _, name in shapes)
    texts = [str(number) if numbered else name for number, (_, name) in enumerate(shapes, 1)]
    arrows = [_arrow(points, font_size) for points in drawn["lines"].values()]
    places = place_labels(
        [
            Shape(
                drawn[kind][name],
                kind == "zones",
                ((_width(text) + 0.7) * font_size, 1.35 * font_size),
            )
            for (kind, name), text in zip(shapes, texts, strict=True)
        ],
        size,
        [(*arrow.min(axis=0), *np.ptp(arrow, axis=0)) for arrow in arrows if arrow.min() >= 0],
    )
    return Map(
        size=size,
        font_size=round(font_size, 1),
        background=background,
        heat=overlay_uri(_coloured(heat)) if heat.any() else None,
        paths=[],
        sampled=None,
        outlines={kind: list(map(_svg, drawn[kind].values())) for kind in ("ignore", "zones", "lines")},
        arrows=list(map(_svg, arrows)),
        labels=[
            {
                "kind": kind,
                "text": text,
                "box": np.round(place.box, 1).tolist(),
                "leader": None if place.leader is None else _svg(place.leader),
            }
            for (kind, _), text, place in zip(shapes, texts, places, strict=True)
            if place
        ],
        legend=shapes if numbered else [],
    )


def _extent(zones: Zones, heat_map: HeatMap) -> tuple[int, int]:
    corners = [point for points in (*zones.lines.values(), *zones.zones.values()) for point in points]
    width, height = np.max([heat_map.extent(), *corners], axis=0)
    return math.ceil(width), math.ceil(height)


def _width(text: str) -> float:
    """In font sizes, and on the generous side, as the reader's font is not known."""
    return sum(
        1.0
        if unicodedata.east_asian_width(letter) in "WF" or letter in "mwMW"
        else 0.75
        if letter.isupper()
        else 0.62
        for letter in text
    )


def _coloured(heat: Array) -> Array:
    level = np.minimum(heat / np.percentile(heat[heat > heat.max() / 1000], _HEAT_CEILING), 1) ** 0.6
    colours = cv2.applyColorMap((60 + 190 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return np.dstack([colours, (210 * np.clip(level * 4 - 0.1, 0, 1)).astype(np.uint8)])


def _legs(points: list[complex]) -> list[list[complex]]:
    """A walk there and back has two headings."""
    away = np.abs(np.subtract(points, points[0]))
    turn = int(away.argmax())
    return [points[: turn + 1], points[turn:]] if away[-1] < away[turn] / 2 else [points]


def _path(points: list[complex]) -> dict[str, str]:
    # Feet swing with every stride; a short average shows the way that was walked.
    between = (sum(three) / 3 for three in zip(points, points[1:], points[2:], strict=False))
    smooth = [points[0], *between, points[-1]]
    way = points[-1] - points[0]
    sideways, upways = "right" if way.real > 0 else "left", "down" if way.imag > 0 else "up"
    heading = sideways if abs(way.real) > abs(way.imag) else upways
    return {"points": _svg([(at.real, at.imag) for at in smooth]), "heading": heading}


def _arrow(points: Points, length: float) -> Array:
    """A triangle on the line's middle that points in."""
    start, end = np.array(points[(len(points) - 1) // 2 :][:2])
    along, middle = (end - start) * length / np.hypot(*(end - start)), (start + end) / 2
    return np.array([middle - 0.4 * along, middle + 0.75 * right_of(along), middle + 0.4 * along])


def _svg(points: Any) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
