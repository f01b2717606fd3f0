"""Draws people, their trails, lines and zones with their running counts, and the time of day."""

import colorsys
from collections import deque

import cv2
import numpy as np

from passerby.analytics import Summary, Zones
from passerby.geometry.boxes import Array, right_of
from passerby.people import BLIND_CAUSES, People

TRAIL_SECONDS = 3.0
TRAIL_STEP_SECONDS = 0.18  # a point for every frame looks the same, and takes longer to draw than the rest


Colour = tuple[int, ...]  # BGR

_LINE, _ZONE, _IGNORED, _INK = (60, 220, 255), (255, 210, 90), (170, 170, 170), (20, 20, 20)
_CLOCK, _ALARM = (235, 235, 235), (110, 110, 255)
_GOLDEN_RATIO = 0.618  # as a step in hue, it keeps neighbouring ids far apart
_SUBPIXEL_BITS = 4  # without them, slow boxes judder
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Overlay:
    """`update` it with every frame's people; `draw` those frames that someone will see."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[list[float]]] = {}  # time and place on the scene

    def update(self, people: People) -> None:
        for person, feet in zip(people.ids.tolist(), (people.feet - people.shift).tolist(), strict=True):
            trail = self._trails.setdefault(person, deque())
            if not trail or people.time - trail[-1][0] >= TRAIL_STEP_SECONDS:
                trail.append([people.time, *feet])
        for person, trail in list(self._trails.items()):
            while trail and trail[0][0] < people.time - TRAIL_SECONDS:
                trail.popleft()
            if not trail:
                del self._trails[person]

    def draw(self, picture: Array, people: People, zones: Zones, totals: Summary) -> None:
        pen, (height, width) = _Pen(picture), picture.shape[:2]
        if people.blind:
            pen.label(f"Not counting. {BLIND_CAUSES[people.blind]}", width / 2, height / 2, _ALARM)
        else:
            self._draw_view(pen, people, zones, totals)
        if people.clock:
            pen.label(f"{people.clock:%Y-%m-%d %H:%M:%S}", 0, height, _CLOCK)

    def _draw_view(self, pen: "_Pen", people: People, zones: Zones, totals: Summary) -> None:
        shift = np.array(people.shift)
        for points in zones.ignore.values():
            pen.path(shift + points, _IGNORED, closed=True)
        for points in zones.zones.values():
            pen.path(shift + points, _ZONE, closed=True)
        for points in zones.lines.values():
            pen.counting_line(shift + points)
        ids = people.ids.tolist()
        for person, corners, feet in zip(ids, people.corners, people.feet, strict=True):
            pen.path(np.vstack([np.array(self._trails[person])[:, 1:] + shift, feet]), _colour(person))
            pen.path(corners, _colour(person), closed=True)
        for person, (left, top, right, _) in zip(ids, people.xyxy.tolist(), strict=True):
            pen.label(str(person), (left + right) / 2, top, _colour(person))
        for name, points in zones.zones.items():
            count, (x, y) = totals["zones"][name], shift + min(points, key=lambda point: point[::-1])
            pen.label(f"{name}: {count['occupancy']} inside, {count['visits']} in all", x, y, _ZONE)
        for name, points in zones.lines.items():
            count, (x, y) = totals["lines"][name], shift + min(points, key=lambda point: point[::-1])
            pen.label(f"{name}: {count['in']} in, {count['out']} out", x, y, _LINE)


def _colour(person: int) -> Colour:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(person * _GOLDEN_RATIO % 1, 0.6, 1))


class _Pen:
    """Strokes and letters in proportion to the picture."""

    def __init__(self, picture: Array) -> None:
        self._picture = picture
        self._unit = max(max(picture.shape[:2]) / 900, 0.7)
        self._stroke = round(1.8 * self._unit)

    def path(self, points: Array, colour: Colour, *, closed: bool = False) -> None:
        # OpenCV puts whole numbers at pixel centres.
        fixed = ((points - 0.5).clip(-1e5, 1e5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(self._picture, [fixed], closed, colour, self._stroke, cv2.LINE_AA, _SUBPIXEL_BITS)

    def counting_line(self, ends: Array) -> None:
        """With an arrow that points "in"."""
        along = (ends[1] - ends[0]) * (6 * self._unit / np.hypot(*(ends[1] - ends[0])))
        inward, middle = right_of(along), ends.mean(axis=0)
        tip = middle + 4 * inward
        self.path(ends, _LINE)
        self.path(np.array([middle, tip, tip - inward + along, tip, tip - inward - along]), _LINE)

    def label(self, text: str, x: float, y: float, colour: Colour) -> None:
        """A tag centred above (x, y), moved if need be to stay in the picture."""
        scale, weight, margin = 0.5 * self._unit, round(self._unit), round(2.5 * self._unit)
        (width, height), _ = cv2.getTextSize(text, _FONT, scale, weight)
        width, height = width + 2 * margin, height + 2 * margin
        left = max(min(round(x - width / 2), self._picture.shape[1] - width), 0)
        top = max(min(round(y - height), self._picture.shape[0] - height), 0)
        self._picture[top : top + height, left : left + width] = colour
        origin = (left + margin, top + height - margin - 1)
        cv2.putText(self._picture, text, origin, _FONT, scale, _INK, weight, cv2.LINE_AA)
