"""CVAT for video 1.1, with one track per person and rotated boxes.

CVAT turns a video as its metadata says, but does not stretch non-square pixels: boxes are in stored pixels.
It gives each box as it is before being turned, clockwise about its centre. The top edge is the head.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby, pairwise
from operator import itemgetter

import numpy as np

from passerby.errors import OutputError
from passerby.files import PartialFile, PathName
from passerby.formats.labels import IGNORED_NAMES, Labels, people_among
from passerby.formats.tables import File
from passerby.formats.xml_elements import XmlElement, elements
from passerby.geometry.boxes import CENTRE, HEIGHT, SIZE, UP, WIDTH, corners, from_corners, right_of, xyxy
from passerby.people import People
from passerby.video import Video

_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <size>{frames}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{last}</stop_frame>
      <labels><label><name>person</name><type>rectangle</type><attributes/></label></labels>
      <original_size><width>{width}</width><height>{height}</height></original_size>
    </task>
  </meta>
"""
# CVAT keeps only the key frames of what it imports.
_BOX = (
    '    <box frame="%d" outside="%d" occluded="0" keyframe="1" '
    'xtl="%.2f" ytl="%.2f" xbr="%.2f" ybr="%.2f" rotation="%.2f" z_order="0"/>\n'
)


class CvatWriter:
    """The format lists boxes person by person, so they wait in a temporary database, not in memory."""

    def __init__(self, path: PathName, video: Video) -> None:
        self._output, self._video = PartialFile(path), video
        self._frames = 0
        self._boxes = sqlite3.connect("")
        self._boxes.execute("CREATE TABLE boxes (person, frame, xtl, ytl, xbr, ybr, rotation)")

    def write(self, people: People) -> None:
        if len(people):
            boxes = from_corners(people.corners * np.divide(self._video.stored_size, self._video.size))
            centres, half = boxes[:, CENTRE], boxes[:, SIZE] / 2
            rotation = np.degrees(np.arctan2(boxes[:, 4], -boxes[:, 5])).round(2) % 360
            rows = np.column_stack([people.ids, centres - half, centres + half, rotation]).tolist()
            try:
                self._boxes.executemany(f"INSERT INTO boxes VALUES (?, {self._frames}, ?, ?, ?, ?, ?)", rows)
            except sqlite3.OperationalError as error:
                raise self._no_room(error) from error
        self._frames += 1

    def close(self, *, complete: bool) -> None:
        with closing(self._boxes), self._output.closing(complete) as file:
            if complete:
                try:
                    file.writelines(line.encode() for line in self._lines())
                except sqlite3.OperationalError as error:
                    raise self._no_room(error) from error

    def _lines(self) -> Iterator[str]:
        width, height = self._video.stored_size
        yield _HEAD.format(frames=self._frames, last=self._frames - 1, width=width, height=height)
        boxes = self._boxes.execute("SELECT * FROM boxes ORDER BY person, frame")
        for person, track in groupby(boxes, itemgetter(0)):
            yield f'  <track id="{int(person)}" label="person" source="auto">\n'
            for (_, frame, *box), following in pairwise(chain(track, [(person, self._frames)])):
                yield _BOX % (frame, 0, *box)
                if following[1] > frame + 1:  # or CVAT would carry the box on
                    yield _BOX % (frame + 1, 1, *box)
            yield "  </track>\n"
        yield "</annotations>\n"

    def _no_room(self, error: sqlite3.Error) -> OutputError:
        return OutputError(f"Cannot write {self._output.path}: in the temporary folder, {error}.")


def read_labels(path: File, size: tuple[int, int] | None) -> Labels:
    """Given `size`, the boxes are scaled to it from the picture that the file names."""
    by_label: dict[str, list[tuple[float, ...]]] = {}
    zoom = np.ones(2)
    for each in elements(path, {"box", "original_size"}):
        if each.element.tag == "original_size":
            drawn_on = [each.number(each.element.findtext(side), side) for side in ("width", "height")]
            zoom = np.divide(size, drawn_on) if size and min(drawn_on) > 0 else zoom
        elif each.within("image") is not None:
            raise each.place.error("this is CVAT for images, with no tracks. Export it as CVAT for video.")
        elif (track := each.within("track")) is not None and each.element.get("outside") != "1":
            by_label.setdefault(track.get("label", "").lower(), []).append(_row(each, track.get("id")))
    rows = [row for name in sorted(people_among(set(by_label), path)) for row in by_label[name]]
    rows += [(0, *row[1:]) for name in sorted(IGNORED_NAMES) for row in by_label.get(name, [])]
    scores, frames, ids, lines, degrees, *unturned = np.reshape(rows, (-1, 9)).T
    angles, turned = np.radians(degrees), degrees % 360 != 0
    boxes = from_corners(corners(np.column_stack([*unturned, np.sin(angles), -np.cos(angles)])) * zoom)
    lying = turned & (boxes[:, WIDTH] > boxes[:, HEIGHT])  # drawn on its side, so either end may be the head
    boxes[lying, SIZE], boxes[lying, UP] = boxes[lying, SIZE][:, ::-1], right_of(boxes[lying, UP])
    labels = Labels.upright(frames, ids, xyxy(boxes), scores, lines)
    axes = np.where(turned[:, None], boxes[:, UP], np.nan)
    return replace(labels, axes=axes, sizes=boxes[:, SIZE], head_known=turned & ~lying)


def _row(box: XmlElement, track_id: str | None) -> tuple[float, ...]:
    """Score, frame, id, line, rotation in degrees, centre x and y, width and height."""
    element = box.element
    left, top, right, bottom = (box.number(element.get(name), name) for name in ("xtl", "ytl", "xbr", "ybr"))
    if right < left or bottom < top:
        raise box.place.error("xbr and ybr cannot be less than xtl and ytl.")
    notes = {note.get("name", "").lower(): (note.text or "").lower() for note in element.iter("attribute")}
    ignored = any(notes.get(name) == "true" for name in IGNORED_NAMES)
    return (
        0 if ignored else box.number(notes.get("score") or "1", "score"),
        box.whole_number(element.get("frame"), "frame"),
        box.whole_number(track_id, "the track's id"),
        box.place.line,
        box.number(element.get("rotation", "0"), "rotation"),
        *((left + right) / 2, (top + bottom) / 2, right - left, bottom - top),
    )
