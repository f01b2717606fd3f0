"""CVAT for video 1.1, with one track per person and rotated boxes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, groupby, pairwise
from operator import itemgetter

import numpy as np

from passerby.errors import OutputError
from passerby.files import PartialFile, PathName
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


class CvatOutput:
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
