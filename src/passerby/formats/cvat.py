"""CVAT for video 1.1, with one track per person and rotated boxes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, groupby, pairwise
from operator import itemgetter
from os import PathLike

import numpy as np

from passerby.errors import OutputError
from passerby.files import PartialFile, PathName
from passerby.formats.labels import IGNORED_NAMES, LabelledBox, Labels, box_rows, people_among
from passerby.formats.xml_elements import XmlElement, elements
from passerby.geometry.boxes import SIZE, Array, xyxy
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
            # CVAT stores the box before it is turned, clockwise, about its centre.
            corners = people.corners
            centres = (corners[:, 0] + corners[:, 2]) / 2
            across, down = (corners[:, 1] - corners[:, 0]).T, (corners[:, 3] - corners[:, 0]).T
            half = np.column_stack([np.hypot(*across), np.hypot(*down)]) / 2
            rotation = np.degrees(np.arctan2(-down[0], down[1])).round(2) % 360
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
        width, height = self._video.size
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


def read_labels(path: str | PathLike[str]) -> Labels:
    by_label: dict[str, list[LabelledBox]] = {}
    for box in elements(path, {"box"}):
        if "image" in box.within:
            raise box.error("this is CVAT for images, which has no tracks. Export it as CVAT for video.")
        if "track" in box.within and box.element.get("outside") != "1":
            by_label.setdefault(box.within["track"].get("label", "").lower(), []).append(_cvat_box(box))
    return _cvat_labels(box_rows(_cvat_people(by_label, path)))


def _cvat_box(record: XmlElement) -> LabelledBox:
    box = record.element
    left, top, right, bottom = (record.number(box.get(name), name) for name in ("xtl", "ytl", "xbr", "ybr"))
    if right < left or bottom < top:
        raise record.error("xbr and ybr cannot be less than xtl and ytl.")
    notes = {note.get("name", "").lower(): (note.text or "").lower() for note in box.iter("attribute")}
    ignored = any(notes.get(name) == "true" for name in IGNORED_NAMES)
    return LabelledBox(
        record.whole_number(box.get("frame"), "frame"),
        record.whole_number(record.within["track"].get("id"), "the track's id"),
        (left + right) / 2,
        (top + bottom) / 2,
        right - left,
        bottom - top,
        record.number(box.get("rotation", "0"), "rotation"),
        0.0 if ignored else record.number(notes.get("score") or "1", "score"),
        record.line,
    )


def _cvat_people(by_label: dict[str, list[LabelledBox]], path: str | PathLike[str]) -> list[LabelledBox]:
    people = [box for name in sorted(people_among(set(by_label), path)) for box in by_label[name]]
    return people + [
        box._replace(score=0) for name in sorted(IGNORED_NAMES) for box in by_label.get(name, [])
    ]


def _cvat_labels(rows: Array) -> Labels:
    """CVAT gives the box before it is turned clockwise about its centre. Its top edge is the head."""
    angles = np.radians(rows[:, 6])
    turned, lying = rows[:, 6] % 360 != 0, rows[:, 4] > rows[:, 5]
    angles += (turned & lying) * (np.pi / 2)
    sizes = np.where((turned & lying)[:, None], rows[:, 5:3:-1], rows[:, 4:6])
    boxes = np.column_stack([rows[:, 2:4], sizes, np.sin(angles), -np.cos(angles)])
    return Labels(
        frames=rows[:, 0].astype(np.int64),
        ids=rows[:, 1].astype(np.int64),
        xyxy=xyxy(boxes),
        scores=rows[:, 7],
        axes=np.where(turned[:, None], boxes[:, 4:], np.nan),
        sizes=boxes[:, SIZE],
        head_known=turned & ~lying,
        lines=rows[:, 8].astype(np.int64),
    )
