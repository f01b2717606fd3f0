"""The page of `passerby show`: what was learned about a camera, and an editor for its zones."""

import math
import os
import re
from typing import Any

import cv2
import numpy as np

from passerby.analytics import Zones
from passerby.geometry import boxes
from passerby.geometry.boxes import Array
from passerby.reports.editor import cell_centres, editor_start
from passerby.reports.rendering import overlay_uri, photo_uri, render
from passerby.reports.scripts import bundle
from passerby.scene import Scene
from passerby.scene.regions import look_up

MIN_PERSON_HEIGHT = 20  # pixels; [VB] leaves out anyone shorter

_MAP_SIDE = 640
_FIGURE_GRID = 24  # candidate places along the longer side
_SIDEWAYS = 45  # degrees of lean from which a figure looks like a mistake
_DARK, _LIGHT = (32, 18, 11), (255, 255, 255)  # BGR; colours are kept for the user's shapes
# The page has these figures elsewhere, and in files of version 1 the two counts differ.
_LEARNED_FROM = re.compile(r"^Learned from \d+ sightings of people in \d+ s\.")


def scene_page(scene: Scene, zones: Zones | None = None, *, title: str = "", video: str = "") -> str:
    """One HTML page that needs no network. Its editor starts with `zones`, and its command with `video`."""
    places = cell_centres(scene.size, _MAP_SIDE)
    labels = look_up(scene.regions.labels, places, scene.size)
    empty = look_up(scene.regions.empty, places, scene.size).astype(bool)
    heights = scene.geometry.height_at(places.reshape(-1, 2)).reshape(labels.shape)
    small, walked = heights < MIN_PERSON_HEIGHT, ~empty
    usual = heights[walked] if walked.any() else heights
    areas = [_rounded(walked & (labels == number)) for number in range(len(scene.regions.thresholds))]
    regions = [
        {"threshold": threshold, "specialised": specialised, "share": share, "middle": places[_deepest(area)]}
        for number, (area, threshold, specialised) in enumerate(
            zip(areas, scene.regions.thresholds, scene.regions.specialised, strict=True)
        )
        if (share := np.mean(walked & (labels == number)))
    ]
    borders = np.any([area > cv2.erode(area, None) for area in areas], axis=0)
    stripes = np.indices(small.shape).sum(axis=0) % 10 < 3
    figures = _figures(scene)
    advice = [_LEARNED_FROM.sub("Learned from little footage.", each) for each in scene.evidence.remarks]
    if (share := np.mean(usual < MIN_PERSON_HEIGHT)) > 0.05:
        advice.append(
            f"In {share:.0%} of the area where people walk, they are under {MIN_PERSON_HEIGHT} pixels tall "
            "and will often be missed. Draw lines elsewhere, or use the camera's larger stream."
        )
    return render(
        "scene.html",
        program=bundle("scene.js"),
        title=title,
        scene=scene,
        advice=advice,
        heights=(round(usual.min()), round(usual.max())),
        smallest=MIN_PERSON_HEIGHT,
        regions=regions,
        empty_share=empty.mean(),
        small_share=small.mean(),
        background=photo_uri(scene.background),
        figures=figures,
        sideways=any(abs(figure["lean"]) > _SIDEWAYS for figure in figures),
        walks=_arrows(scene),
        region_map=_tint(borders, _LIGHT, 230),
        empty_map=_tint(_rounded(empty), _DARK, 120),
        small_map=_tint(small & stripes, _DARK, 170),
        start=editor_start(scene.size, zones or Zones(), scene),
        video=video,
        system=os.name,
    )


def _rounded(mask: Array) -> Array:
    """Without the steps of a coarse map."""
    return cv2.medianBlur(mask.astype(np.uint8), 9)


def _deepest(area: Array) -> tuple[int, int]:
    """The row and column that lie farthest inside `area`."""
    depth = cv2.distanceTransform(np.pad(area, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return cv2.minMaxLoc(depth)[3][::-1]


def _tint(mask: Array, colour: tuple[int, int, int], opacity: int) -> str:
    picture = np.zeros((*mask.shape, 4), np.uint8)
    picture[mask > 0] = (*colour, opacity)
    return overlay_uri(picture)


def _arrows(scene: Scene) -> str:
    """An SVG path of all the walks, each with a head at its end."""
    strokes = []
    for walk in scene.evidence.walks:
        points = [complex(*point) for point in walk]
        back = np.exp(1j * np.angle(points[-2] - points[-1])) * max(scene.size) / 90
        strokes += [points, [points[-1] + back * turn for turn in (1 + 0.5j, 0, 1 - 0.5j)]]
    return "".join("M" + " ".join(f"{at.real:.1f},{at.imag:.1f}" for at in stroke) for stroke in strokes)


def _figures(scene: Scene) -> list[dict[str, Any]]:
    """Typical people, spread so that none hides another. Those where people walked are placed first."""
    feet = cell_centres(scene.size, _FIGURE_GRID).reshape(-1, 2)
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
