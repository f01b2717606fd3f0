"""The page of `passerby audit`: a strip of pictures for each case, to be marked right or wrong."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from passerby.analytics import Counter, Event
from passerby.analytics.records import Record, to_people
from passerby.errors import InputError
from passerby.evaluation.audit import MOMENTS, Case, Cases, Strip
from passerby.geometry.boxes import Array, right_of
from passerby.render.blur import IgnoredArea, hide_people
from passerby.reports.rendering import moment, photo_uri, render
from passerby.scene import Scene
from passerby.video import Frame

_SIDE = 224  # pixels of each picture
_WINDOW = 2.8  # person-heights across it
_QUALITY = 78
_LINE, _PERSON = (59, 212, 255), (245, 216, 79)  # BGR
_DOUBTS = {
    "appeared": "first seen at the line",
    "vanished": "lost at the line",
    "turned": "turned back at the line",
}


class StripPictures:
    """Makes the pictures of `strips` from frames that come in the order of their times."""

    def __init__(self, strips: Sequence[Strip], counter: Counter, *, blur: bool, scene: Scene | None) -> None:
        self._strips, self._zones, self._size = strips, counter.zones, counter.size
        self._blur, self._scene = blur, scene
        self._pictures = [np.zeros((_SIDE, _SIDE * len(MOMENTS), 3), np.uint8) for _ in strips]
        self._uses: dict[float, list[tuple[int, int, Record]]] = defaultdict(list)
        for number, strip in enumerate(strips):
            for place, record in enumerate(strip.frames):
                self._uses[record.time].append((number, place, record))

    def add(self, time: float, frame: Frame) -> None:
        if self._size and frame.size != self._size:
            sizes = ["{}x{}".format(*size) for size in (frame.size, self._size)]
            raise InputError(
                f"The video is {sizes[0]} but the tracks are {sizes[1]}. Give the one that was tracked."
            )
        picture, uses = frame.bgr(), self._uses[time]
        if self._blur:
            around = {each.time: each for number, *_ in uses for each in self._strips[number].around}
            hide_people(picture, time, [to_people(each, None) for each in around.values()])
            for polygon in self._zones.ignored().fitted(frame.size):
                assert self._scene, "blurring an ignored area takes the height of the people in it"
                IgnoredArea(polygon + uses[0][2].shift, self._scene.geometry, frame.size).hide(picture)
        for number, place, record in uses:
            cut_out = self._cut_out(picture, self._strips[number], record)
            self._pictures[number][:, place * _SIDE : (place + 1) * _SIDE] = cut_out

    def finished(self) -> list[tuple[Case, Array]]:
        return [(strip.case, picture) for strip, picture in zip(self._strips, self._pictures, strict=True)]

    def _cut_out(self, picture: Array, strip: Strip, record: Record) -> Array:
        """The window stands still on the floor, so that the person is seen to move through it."""
        seen = [(each, person) for each in strip.around if (person := strip.person_in(each))]
        middle, side, feet = np.divide(picture.shape[1::-1], 2), float(max(picture.shape)), None
        if seen:
            then, person = min(seen, key=lambda pair: abs(pair[0].time - strip.case.time))
            moved = np.subtract(record.shift, then.shift)
            side, feet = _WINDOW * max(person.height, 16), person.feet + moved
            middle = np.mean(person.corners, axis=0) + moved
        corner, zoom = middle - side / 2, _SIDE / side
        fine = _SIDE * min(math.ceil(side / _SIDE), 8)  # cut in full detail, so that shrinking averages
        placing = np.column_stack([np.eye(2), -corner]) * fine / side
        window = cv2.resize(
            cv2.warpAffine(picture, placing, (fine, fine)), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA
        )

        def draw(points: Array, colour: tuple[int, ...], *, closed: bool = False) -> None:
            placed = ((points - corner) * zoom).clip(-1e8, 1e8).round().astype(np.int32)
            cv2.polylines(window, [placed], closed, colour, 2, cv2.LINE_AA)

        line = np.add(self._zones.lines[strip.case.name], record.shift)
        draw(line, _LINE)
        draw(_arrow(line, middle if feet is None else feet, side / 10), _LINE)
        if sighting := strip.person_in(record):
            draw(np.array(sighting.corners), _PERSON, closed=True)
        return window


def _arrow(line: Array, near: Array, length: float) -> Array:
    """A path that points "in", from the place on the line that is nearest to `near`."""
    starts, edges = line[:-1], np.diff(line, axis=0)
    feet = starts + edges * (((near - starts) * edges).sum(1) / (edges**2).sum(1)).clip(0, 1)[:, None]
    nearest = np.hypot(*(feet - near).T).argmin()
    along = edges[nearest] * length / np.hypot(*edges[nearest])
    inward = right_of(along)
    tip = feet[nearest] + inward
    return np.array([feet[nearest], tip, tip - (inward + along) / 3, tip, tip - (inward - along) / 3])


def audit_page(strips: Sequence[tuple[Case, Array]], cases: Cases, *, title: str, blurred: bool) -> str:
    """One HTML page that needs no network."""
    shown = [
        {
            "counted": isinstance(case, Event),
            "claim": f"Counted {case.direction}"
            if isinstance(case, Event)
            else f"Not counted: {_DOUBTS[case.doubt]}",
            "line": case.name,
            "when": moment(case.clock or case.time),
            "id": case.id,
            "picture": photo_uri(picture, _QUALITY),
        }
        for case, picture in strips
    ]
    key = hashlib.sha256(repr([case for case, _ in strips]).encode()).hexdigest()[:16]
    return render(
        "audit.html",
        script="audit.js",
        title=title,
        cases=cases,
        shown=shown,
        moments=MOMENTS,
        blurred=blurred,
        key=key,
    )
