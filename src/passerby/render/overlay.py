"""Draws people, their trails, lines and zones with their running counts, and the time of day."""

import colorsys
import re
from collections import deque
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from passerby.analytics import Summary, Zones
from passerby.geometry.boxes import Array, right_of
from passerby.people import BLIND_CAUSES, People
from passerby.render.lettering import lettering
from passerby.render.placement import Place, Shape, place_labels

TRAIL_SECONDS = 3.0
TRAIL_STEP_SECONDS = 0.18  # a point for every frame looks the same, and takes longer to draw than the rest


Colour = tuple[int, ...]  # BGR

# Neighbouring shapes differ in colour, so that it is plain whose a caption is.
_LINES = ((60, 220, 255), (200, 150, 255), (120, 255, 190), (70, 150, 255), (245, 245, 245), (110, 110, 255))
_ZONES = ((255, 210, 90), (255, 150, 200), (130, 220, 80), (255, 160, 120), (230, 255, 170), (255, 120, 255))
_IGNORED, _INK = (170, 170, 170), (20, 20, 20)
_CLOCK, _ALARM = (235, 235, 235), (110, 110, 255)
_GOLDEN_RATIO = 0.618  # as a step in hue, it keeps neighbouring ids far apart
_SUBPIXEL_BITS = 4  # without them, slow boxes judder
_MAX_NAME = 24  # letters
_WIDEST_CLOCK = "0000-00-00 00:00:00"


class _Caption(NamedTuple):
    """A shape's name and counts."""

    name: str
    counts: str
    colour: Colour


class Overlay:
    """`update` it with every frame's people; `draw` those frames that someone will see."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[list[float]]] = {}  # time and place on the scene
        self._placed_for: object = None
        self._places: list[Place | None] = []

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
        for points, colour in zip(zones.zones.values(), cycle(_ZONES)):
            pen.path(shift + points, colour, closed=True)
        for points, colour in zip(zones.lines.values(), cycle(_LINES)):
            pen.counting_line(shift + points, colour)
        ids = people.ids.tolist()
        for person, corners, feet in zip(ids, people.corners, people.feet, strict=True):
            pen.path(np.vstack([np.array(self._trails[person])[:, 1:] + shift, feet]), _colour(person))
            pen.path(corners, _colour(person), closed=True)
        for person, (left, top, right, _) in zip(ids, people.xyxy.tolist(), strict=True):
            pen.label(str(person), (left + right) / 2, top, _colour(person))
        captions = _captions(zones, totals)
        places = self._place(pen, zones, captions)
        placed = [(caption, place) for caption, place in zip(captions, places, strict=True) if place]
        for caption, place in placed:
            if place.leader is not None:
                pen.path(place.leader + shift, caption.colour)
        for caption, place in placed:
            pen.caption(caption, place, shift)

    def _place(self, pen: "_Pen", zones: Zones, captions: list[_Caption]) -> list[Place | None]:
        """Each has room for its counts to grow to a further digit, so that labels seldom move."""
        rooms = [
            each._replace(counts=re.sub(r"\d+", lambda n: "0" * max(len(n[0]), 2), each.counts))
            for each in captions
        ]
        if self._placed_for != (wanted := (zones, rooms, pen.size)):
            outlines = [(points, True) for points in zones.zones.values()]
            outlines += [(points, False) for points in zones.lines.values()]
            shapes = [
                Shape(*outline, pen.size_of(room)) for outline, room in zip(outlines, rooms, strict=True)
            ]
            width, height = pen.size_of(_Caption("", _WIDEST_CLOCK, _CLOCK))
            self._places = place_labels(shapes, pen.size, [(0, pen.size[1] - height, width, height)])
            self._placed_for = wanted
        return self._places


def _captions(zones: Zones, totals: Summary) -> list[_Caption]:
    """The zones' and then the lines'."""
    return [
        _Caption(
            name if len(name) <= _MAX_NAME else name[: _MAX_NAME - 3] + "...",
            pattern.format_map(totals[kind][name]),
            colour,
        )
        for kind, pattern, colours in (
            ("zones", ": {occupancy} inside, {visits} in all", _ZONES),
            ("lines", ": {in} in, {out} out", _LINES),
        )
        for name, colour in zip(getattr(zones, kind), cycle(colours))
    ]


@lru_cache(maxsize=1024)
def _tag(caption: _Caption, font_size: int) -> Array:
    """The name is lettered apart, or one that runs from right to left would take the counts with it."""
    ink = np.hstack([lettering(text, font_size) for text in caption[:2] if text])
    ink = np.pad(ink, ((0, 0), (font_size // 4,) * 2))[..., None] / 255
    return (ink * _INK + (1 - ink) * caption.colour).astype(np.uint8)


def _colour(person: int) -> Colour:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(person * _GOLDEN_RATIO % 1, 0.6, 1))


class _Pen:
    """Strokes and letters in proportion to the picture."""

    def __init__(self, picture: Array) -> None:
        self._picture = picture
        self._unit = max(max(picture.shape[:2]) / 900, 0.7)
        self._stroke, self._font_size = round(1.8 * self._unit), round(15 * self._unit)
        self.size = picture.shape[1], picture.shape[0]

    def path(self, points: Array, colour: Colour, *, closed: bool = False) -> None:
        # OpenCV puts whole numbers at pixel centres.
        fixed = ((points - 0.5).clip(-1e5, 1e5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(self._picture, [fixed], closed, colour, self._stroke, cv2.LINE_AA, _SUBPIXEL_BITS)

    def counting_line(self, ends: Array, colour: Colour) -> None:
        """With an arrow that points "in"."""
        along = (ends[1] - ends[0]) * (6 * self._unit / np.hypot(*(ends[1] - ends[0])))
        inward, middle = right_of(along), ends.mean(axis=0)
        tip = middle + 4 * inward
        self.path(ends, colour)
        self.path(np.array([middle, tip, tip - inward + along, tip, tip - inward - along]), colour)

    def label(self, text: str, x: float, y: float, colour: Colour) -> None:
        """A tag centred above (x, y), moved if need be to stay in the picture."""
        tag = _tag(_Caption("", text, colour), self._font_size)
        self._paste(tag, x - tag.shape[1] / 2, y - tag.shape[0])

    def size_of(self, caption: _Caption) -> tuple[int, int]:
        height, width, _ = _tag(caption, self._font_size).shape
        return width, height

    def caption(self, caption: _Caption, place: Place, shift: Array) -> None:
        """It fills all of its place, and so reaches its shape or its leader."""
        tag, (left, top, width, _) = _tag(caption, self._font_size), place.box
        spare = max(round(width) - tag.shape[1], 0)
        tag = cv2.copyMakeBorder(tag, 0, 0, spare // 2, spare - spare // 2, cv2.BORDER_REPLICATE)
        self._paste(tag, left + shift[0], top + shift[1])

    def _paste(self, tag: Array, x: float, y: float) -> None:
        tag = tag[: self.size[1], : self.size[0]]
        height, width, _ = tag.shape
        left, top = max(min(round(x), self.size[0] - width), 0), max(min(round(y), self.size[1] - height), 0)
        self._picture[top : top + height, left : left + width] = tag
