"""The page of `passerby show`: what was learned about a camera, and an editor for its zones."""

import math
from typing import Any

import cv2
import numpy as np

from passerby.analytics import Zones
from passerby.analytics.zones import KINDS
from passerby.geometry import boxes
from passerby.geometry.boxes import Array
from passerby.reports.rendering import overlay_uri, photo_uri, render
from passerby.scene import Scene
from passerby.scene.regions import look_up

MIN_PERSON_HEIGHT = 20  # pixels; [VB] leaves out anyone shorter
REGION_COLOURS = ("#38bdf8", "#a3e635", "#f472b6", "#facc15")

_MAP_SIDE = 640
_FIGURE_GRID = 24  # candidate places along the longer side


def scene_page(scene: Scene, zones: Zones | None = None, *, title: str = "") -> str:
    """One HTML page that needs no network. Its editor starts with `zones`."""
    zones = (zones or Zones()).fitted(scene.size)
    places = _grid(scene.size, _MAP_SIDE)
    labels = look_up(scene.regions.labels, places, scene.size)
    empty = look_up(scene.regions.empty, places, scene.size).astype(bool)
    heights = scene.geometry.height_at(places.reshape(-1, 2)).reshape(labels.shape)
    small, walked = heights < MIN_PERSON_HEIGHT, ~empty
    usual = heights[walked] if walked.any() else heights
    regions = [
        {"colour": REGION_COLOURS[number], "threshold": threshold, "specialised": specialised, "share": share}
        for number, (threshold, specialised) in enumerate(
            zip(scene.regions.thresholds, scene.regions.specialised, strict=True)
        )
        if (share := np.mean(walked & (labels == number)))
    ]
    advice = list(scene.evidence.remarks)
    if (share := np.mean(usual < MIN_PERSON_HEIGHT)) > 0.05:
        advice.append(
            f"In {share:.0%} of the area where people walk, they are under {MIN_PERSON_HEIGHT} pixels tall "
            "and will often be missed. Draw lines elsewhere, or use the camera's larger stream."
        )
    return render(
        "scene.html",
        script="editor.js",
        title=title,
        scene=scene,
        advice=advice,
        heights=(round(usual.min()), round(usual.max())),
        smallest=MIN_PERSON_HEIGHT,
        regions=regions,
        empty_share=empty.mean(),
        small_share=small.mean(),
        background=photo_uri(scene.background),
        figures=_figures(scene),
        region_map=overlay_uri(
            np.max([_tint(walked & (labels == n), c, 45) for n, c in enumerate(REGION_COLOURS)], axis=0)
        ),
        empty_map=overlay_uri(_tint(empty, "#0b1220", 120, edge=False)),
        small_map=overlay_uri(_tint(small, "#ef4444", 80)),
        editor={
            "size": scene.size,
            "shapes": [
                {"kind": kind, "name": name, "points": points}
                | ({"min_dwell": zones.min_dwell.get(name)} if kind == "zones" else {})
                for kind in KINDS
                for name, points in getattr(zones, kind).items()
            ],
        },
    )


def _grid(size: tuple[int, int], cells: int) -> Array:
    """(rows, columns, 2): the centres of square cells, `cells` of them along the longer side."""
    counts = [max(round(side * cells / max(size)), 1) for side in size]
    centres = [(np.arange(n) + 0.5) * side / n for n, side in zip(counts, size, strict=True)]
    return np.dstack(np.meshgrid(*centres))


def _tint(mask: Array, colour: str, opacity: int, *, edge: bool = True) -> Array:
    """BGRA, with the steps of a coarse map rounded off."""
    mask = cv2.medianBlur(mask.astype(np.uint8), 9)
    picture = np.zeros((*mask.shape, 4), np.uint8)
    picture[mask > 0] = (*bytes.fromhex(colour[1:])[::-1], opacity)
    if edge:
        picture[mask > cv2.erode(mask, None), 3] = 220
    return picture


def _figures(scene: Scene) -> list[dict[str, Any]]:
    """Typical people, spread so that none hides another. Those where people walked are placed first."""
    feet = _grid(scene.size, _FIGURE_GRID).reshape(-1, 2)
    empty = look_up(scene.regions.empty, feet, scene.size).astype(bool)
    people = scene.geometry.standing_at(feet)
    room = people.copy()
    room[:, boxes.SIZE] = np.maximum(room[:, boxes.SIZE] * (2.4, 1.15), max(scene.size) / 13)
    clash = boxes.intersections(room, room) > 0
    centres = people[:, boxes.CENTRE]
    free: Array = np.asarray(((centres > 0) & (centres < scene.size)).all(axis=1))
    figures = []
    for index in np.lexsort((-feet[:, 1], empty)):
        if free[index]:
            free &= ~clash[index]
            *_, height, up_x, up_y = people[index]
            lean = math.degrees(math.atan2(up_x, -up_y))
            figures.append(
                {"feet": feet[index].round(1), "height": height, "lean": lean, "guessed": empty[index]}
            )
    return figures
