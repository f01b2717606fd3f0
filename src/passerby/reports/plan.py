"""The floor from above: the camera's view laid flat, with the heat map and the shapes on it."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby.analytics import Zones
from passerby.analytics.heat_map import HeatMap, heat_of
from passerby.analytics.ruler import Ruler
from passerby.analytics.zones import KINDS
from passerby.geometry.boxes import Array
from passerby.reports.maps import Map, map_of
from passerby.reports.rendering import photo_uri
from passerby.scene import Scene

_SIDE = 720  # pixels
_MARGIN = 2.0  # metres round where people were
_STRAYS = 0.01  # the share of their time that may lie beyond each edge
_SPACINGS = 1, 2, 5, 10, 50, 100, 1000  # metres
_MAX_SQUARES = 24
_DIMMING = 0.55  # as the other maps' backgrounds are
_UNSEEN = 38, 22, 15  # BGR


class Plan(NamedTuple):
    """`grid` is an SVG path of squares that are `spacing` metres wide."""

    map: Map
    grid: str
    spacing: int


def draw_plan(zones: Zones, heat_map: HeatMap, ruler: Ruler, scene: Scene | None) -> Plan | None:
    """None if nobody was seen on the floor."""
    floor, (feet, seconds) = ruler.floor, heat_map.cells()
    places = floor.to_metres(ruler.own_pixels(feet))
    if not (known := ~np.isnan(places[:, 0])).any():
        return None
    places, seconds = places[known], seconds[known]
    low, high = np.quantile(places, (_STRAYS, 1 - _STRAYS), axis=0, weights=seconds, method="inverted_cdf")
    middle, sides = (low + high) / 2, high - low + 2 * _MARGIN
    sides = np.maximum(sides, sides[::-1] * (1, 0.5))  # no strip is too narrow for its labels
    width, height = (sides * _SIDE / sides.max()).round().astype(int).tolist()
    # Whichever way four measured points have their axes, the plan is no mirror image.
    zoom = np.array([1, np.sign(np.linalg.det(floor.homography))]) * _SIDE / sides.max()
    origin = np.array([width, height]) / 2 - middle * zoom

    def outline(kind: str, points: Array) -> list[tuple[float, float]]:
        on_floor = floor.outline(ruler.own_pixels(points), closed=kind != "lines")
        return (origin + zoom * on_floor[~np.isnan(on_floor[:, 0])]).tolist()

    shapes = {
        kind: {
            name: at for name, points in getattr(zones, kind).items() if len(at := outline(kind, points)) > 1
        }
        for kind in KINDS
    }
    background = None
    if scene:
        cells = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).reshape(-1, 2) + 0.5
        pixels = floor.to_pixels((cells - origin) / zoom) / floor.size * scene.background.shape[1::-1] - 0.5
        background = photo_uri(_laid_flat(scene.background, pixels.reshape(height, width, 2)))
    spots = origin + zoom * places
    shown = ((spots >= 0) & (spots < (width, height))).all(axis=1)
    heat = heat_of(spots[shown], seconds[shown], (width, height))
    spacing = next((each for each in _SPACINGS if sides.max() <= each * _MAX_SQUARES), _SPACINGS[-1])
    step = spacing * zoom[0]
    grid = [f"M{x:.1f},0V{height}" for x in np.arange(origin[0] % step, width, step)]
    grid += [f"M0,{y:.1f}H{width}" for y in np.arange(origin[1] % step, height, step)]
    return Plan(map_of(shapes, (width, height), background, heat), "".join(grid), spacing)


def _laid_flat(picture: Array, pixels: Array) -> Array:
    sources = np.nan_to_num(pixels, nan=-9).clip(-9, max(picture.shape) + 9).astype(np.float32)
    dimmed = cv2.convertScaleAbs(picture, alpha=_DIMMING)
    return cv2.remap(dimmed, sources, None, cv2.INTER_LINEAR, borderValue=_UNSEEN)
