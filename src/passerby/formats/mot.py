"""MOTChallenge rows, as tracks and as labels."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from passerby.analytics.records import Record
from passerby.errors import InputError
from passerby.formats.appending import LinePosition
from passerby.formats.labels import IGNORED_NAMES, Labels, people_among
from passerby.formats.rows import BLOCK, check_ids, equal_runs, sightings, with_quiet_frames
from passerby.formats.tables import STARTS_WITH_NUMBER, File, Line, Row, numbers, table, text_lines
from passerby.formats.text import TextWriter
from passerby.geometry import boxes
from passerby.geometry.boxes import Array
from passerby.geometry.ellipses import oriented
from passerby.people import PERSON_COLUMNS, People
from passerby.scene import Scene

# MOTChallenge's columns, in order, with the other names that headers give them.
_COLUMNS = {
    "frame": (),
    "id": (),
    "left": ("bb_left", "x"),
    "top": ("bb_top", "y"),
    "width": ("bb_width", "w"),
    "height": ("bb_height", "h"),
    "score": ("conf", "confidence", "flag"),
    "class": (),
    "visibility": (),
}
_DEFAULTS = {"score": 1, "class": -1, "visibility": -1}
# MOT16 and later. People on vehicles, static people, distractors and reflections count neither way, and
# since MOT20 nor do prams and other vehicles with no motor. A file does not say which benchmark it is from.
_PEOPLE_CLASSES, _IGNORED_CLASSES, _NO_CLASS = [1], [2, 6, 7, 8, 12], -1


class MotWriter(TextWriter):
    """MOTChallenge rows, in which frames and pixels count from 1."""

    ID = re.compile(rb"\n\d+,(\d+),")

    def lines(self, people: People) -> str:
        row = f"{people.frame + 1},%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1\n"
        rows = zip(people.ids.tolist(), people.xyxy.tolist(), people.scores.tolist(), strict=True)
        return "".join(
            row % (person, left + 1, top + 1, right - left, bottom - top, score)
            for person, (left, top, right, bottom), score in rows
        )

    @staticmethod
    def moment(line: str) -> LinePosition:
        frame, *rest = line.split(",")
        if len(rest) != 9:
            raise ValueError(line)
        return LinePosition(int(frame) - 1, None, None)


def read_records(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    return with_quiet_frames(str(path), _frames(path, fps, scene))


def read_labels(path: File, listing: File, by_class: bool) -> Labels:
    """A gt.txt with a `listing` of labels is from CVAT, which numbers its own classes, and pixels from 0."""
    rows = np.concatenate([np.empty((0, 10)), *_blocks(path)])
    from_cvat = path.name == "gt.txt" and listing.is_file()
    if by_class:
        people, ignored = _listed_classes(listing) if from_cvat else (_PEOPLE_CLASSES, _IGNORED_CLASSES)
        rows[np.isin(rows[:, 7], ignored), 6] = 0
        rows = rows[np.isin(rows[:, 7], [_NO_CLASS, *people, *ignored])]
    corner = rows[:, 2:4] - (0 if from_cvat else 1)
    xyxy = np.column_stack([corner, corner + rows[:, 4:6]])
    return Labels.upright(rows[:, 0] - 1, rows[:, 1], xyxy, rows[:, 6], rows[:, 9])


def _listed_classes(listing: File) -> tuple[list[int], list[int]]:
    """The classes that count, and the ignored ones."""
    numbered = [(number, text.strip().lower()) for number, text in text_lines(listing)]
    people = people_among({name for _, name in numbered}, listing)
    return [n for n, name in numbered if name in people], [n for n, name in numbered if name in IGNORED_NAMES]


def _blocks(path: File) -> Iterator[Array]:
    """A MOTChallenge file in blocks of shape (k, 10): the values of `_COLUMNS`, then the line number.

    A missing score is 1. Class and visibility are -1 unless there are exactly nine columns: in a file of ten,
    those places hold world coordinates.
    """
    top, columns, lines = _columns(path)
    while block := list(islice(lines, BLOCK)):
        given = dict(zip(columns, numbers(block, top, columns, required=len(columns)).T, strict=True))
        filled = [given[name] if name in given else np.full(len(block), _DEFAULTS[name]) for name in _COLUMNS]
        values = np.column_stack([*filled, [number for number, _ in block]])
        _check(values, top)
        yield values


def _columns(path: File) -> tuple[Row, dict[str, int], Iterator[Line]]:
    """The first row, where each of `_COLUMNS` is, and the lines of numbers."""
    top, lines = table(path)
    if top.cells and not any(STARTS_WITH_NUMBER.match(cell) for cell in top.cells):
        return top, _named_columns(top.at(next(lines))), lines
    present = 9 if len(top.cells) == 9 else 6 + (len(top.cells) > 6)
    return top, dict(zip(_COLUMNS, range(present), strict=False)), lines


def _named_columns(header: Row) -> dict[str, int]:
    """Where in the file each of `_COLUMNS` is."""
    names = [cell.lower().strip("<>") for cell in header.cells]
    columns = {}
    for name, aliases in _COLUMNS.items():
        if places := [names.index(alias) for alias in (name, *aliases) if alias in names]:
            columns[name] = places[0]
        elif name not in _DEFAULTS:
            usual = "MOTChallenge rows are frame,id,left,top,width,height,score."
            raise header.error(f"there is no column named {name!r}. {usual}")
    return columns


def _check(values: Array, top: Row) -> None:
    frames, ids = values[:, 0], values[:, 1]
    for wrong, problem in (
        ((frames % 1 != 0) | (frames < 1), "frame should be a whole number from 1."),
        (ids % 1 != 0, "id should be a whole number."),
        (values[:, 4:6].min(1) < 0, "width and height cannot be negative."),
    ):
        if wrong.any():
            raise top._replace(line=int(values[wrong.argmax(), -1])).error(problem)


def _frames(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    for rows in _whole_frames(path):
        check_ids(rows[:, 1], rows[:, -1], str(path))
        by_id = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
        if (twice := (by_id[1:, :2] == by_id[:-1, :2]).all(axis=1)).any():
            frame, person, *_, line = by_id[twice.argmax() + 1].astype(int).tolist()
            raise InputError(f"{path}, line {line}: frame {frame} has id {person} twice.")
        table = np.empty((len(rows), len(PERSON_COLUMNS)))
        table[:, 0], table[:, -1] = rows[:, 1], rows[:, 6]
        table[:, 1:3] = rows[:, 2:4] - 1
        table[:, 3:5] = table[:, 1:3] + rows[:, 4:6]
        centres = (table[:, 1:3] + table[:, 3:5]) / 2
        up = scene.geometry.up_at(centres) if scene else np.tile((0.0, -1.0), (len(rows), 1))
        people = oriented(table[:, 1:5], up)
        table[:, 5:13] = boxes.corners(people).reshape(-1, 8)
        table[:, 13:15] = scene.geometry.feet_of(people) if scene else boxes.feet(people)
        frames = (rows[:, 0] - 1).astype(int).tolist()
        for start, end in equal_runs(rows[:, :1]):
            yield Record(frames[start], frames[start] / fps, sightings(table[start:end]))


def _whole_frames(path: Path) -> Iterator[Array]:
    """Blocks of rows in frame order, with no frame split between two."""
    held = np.empty((0, 10))
    for block in _blocks_in_order(path):
        rows = np.concatenate([held, block])
        cut = np.searchsorted(rows[:, 0], rows[-1, 0])
        if cut:
            yield rows[:cut]
        held = rows[cut:]
    if len(held):
        yield held


def _blocks_in_order(path: Path) -> Iterable[Array]:
    """Label files often go by id. Only these are held in memory."""
    last, (top, columns, lines) = 0.0, _columns(path)
    while block := list(islice(lines, BLOCK)):
        frames = numbers(block, top, {"frame": columns["frame"]}, required=1)[:, 0]
        if (np.diff(frames, prepend=last) < 0).any():
            rows = np.concatenate(list(_blocks(path)))
            return np.array_split(rows[np.argsort(rows[:, 0], kind="stable")], len(rows) // BLOCK + 1)
        last = frames[-1]
    return _blocks(path)
