"""Trajectories for PedPy: the text format of the Jülich pedestrian data archive, and PedPy's own table."""

import math
from typing import TYPE_CHECKING

import numpy as np

from passerby.errors import InputError, optional_library
from passerby.files import PartialFile, PathName, writing
from passerby.formats.track_files import AnyTracks, read_tracks
from passerby.geometry.boxes import Array
from passerby.people import People
from passerby.video import Video

if TYPE_CHECKING:
    import pedpy

NO_METRES = "PedPy needs metres, and there are none in {}. `passerby show` says how to get them."


class _EvenFrames:
    """PedPy takes a frame's number for its time, so frames are numbered by time, also over a gap."""

    def __init__(self) -> None:
        self._last = -1

    def rows(self, people: People, rate: float) -> Array:
        """Id, frame, x and y. A frame that comes too soon for a number of its own is left out."""
        frame = math.floor(people.time * rate + 0.5)
        if people.positions is None or frame <= self._last:
            return np.empty((0, 4))
        self._last = frame
        rows = np.column_stack([people.ids, np.full(len(people), frame), people.positions])
        return rows[~np.isnan(rows[:, 2])]


class PedPyWriter:
    def __init__(self, path: PathName, video: Video) -> None:
        self._path, self._output, self._video = path, PartialFile(path), video
        self._frames, self._rate = _EvenFrames(), 0.0

    def write(self, people: People) -> None:
        head = ""
        if not self._rate:  # a live source only tells it with its first frame
            self._rate = round(self._video.rate, 4)
            head = f"# framerate: {self._rate} fps\n# id frame x/m y/m\n"
        rows = self._frames.rows(people, self._rate)
        with writing(self._path):
            self._output.file.write((head + "%d %d %.3f %.3f\n" * len(rows) % (*rows.flat,)).encode())

    def close(self, *, complete: bool) -> None:
        with self._output.closing(complete):
            pass


def to_pedpy(tracks: AnyTracks) -> "pedpy.TrajectoryData":
    """Needs `pedpy`. Takes what `read_tracks` does, and raises `InputError` if that has no positions."""
    library, pandas = optional_library("pedpy"), optional_library("pandas")
    frames, seconds, steps, before = [], 0.0, 0, None
    for people in read_tracks(tracks):
        if before is not None and not people.gap and people.time > before.time:
            seconds, steps = seconds + people.time - before.time, steps + 1
        if len(before := people):
            frames.append(people)
    rate, even = round(steps / seconds, 4) if steps else 1.0, _EvenFrames()
    rows = np.concatenate([np.empty((0, 4)), *(even.rows(people, rate) for people in frames)])
    if not len(rows):
        raise InputError(NO_METRES.format("these tracks"))
    table = pandas.DataFrame(rows, columns=["id", "frame", "x", "y"]).astype({"id": int, "frame": int})
    return library.TrajectoryData(data=table, frame_rate=rate)
