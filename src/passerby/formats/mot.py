"""MOTChallenge rows, as tracks and as labels."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np

from passerby.analytics.records import Record
from passerby.errors import InputError
from passerby.formats.appending import Moment
from passerby.formats.labels import IGNORED_NAMES, Labels, people_among
from passerby.formats.rows import BLOCK, check_ids, equal_runs, sightings, with_quiet_frames
from passerby.formats.tables import MAX_NUMBER, STARTS_WITH_NUMBER, Row, split, table
from passerby.formats.text import TextWriter
from passerby.geometry import boxes
from passerby.geometry.boxes import Array
from passerby.geometry.ellipses import oriented
from passerby.people import PERSON_COLUMNS, People
from passerby.scene import Scene

# MOTChallenge's columns, in order, under the names that headers give them. The first six are required.
MOT_COLUMNS = (
    ("frame",),
    ("id",),
    ("left", "bb_left", "x"),
    ("top", "bb_top", "y"),
    ("width", "bb_width", "w"),
    ("height", "bb_height", "h"),
    ("score", "conf", "confidence", "flag"),
    ("class",),
    ("visibility",),
)
_MOT_DEFAULTS = (math.nan,) * 6 + (1.0, -1.0, -1.0)
# MOT16 and later. The look-alikes are people on vehicles, static people, distractors and reflections.
MOT_PEOPLE, MOT_LOOK_ALIKES, NO_CLASS = [1], [2, 7, 8, 12], -1


class MotWriter(TextWriter):
    """MOTChallenge rows, in which frames and pixels count from 1."""

    ID = re.compile(rb"\n\d+,(\d+),")

    def lines(self, people: People) -> str:
        if not len(people):
            return ""
        row = f"{people.frame + 1},%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1\n"
        rows = zip(people.ids.tolist(), people.xyxy.tolist(), people.scores.tolist(), strict=True)
        return "".join(
            [
                row % (person, left + 1, top + 1, right - left, bottom - top, score)
                for person, (left, top, right, bottom), score in rows
            ]
        )

    @staticmethod
    def moment(line: str) -> Moment:
        frame, *rest = line.split(",")
        if len(rest) != 9:
            raise ValueError(line)
        return Moment(int(frame) - 1, None, None)


def read_records(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    return with_quiet_frames(path, _mot_frames(path, fps, scene))


def read_labels(path: str | PathLike[str], by_class: bool) -> Labels:
    rows = np.concatenate([np.empty((0, 10)), *mot_rows(path)])
    if by_class:
        people, ignored = _mot_classes(Path(path))
        rows[np.isin(rows[:, 7], ignored), 6] = 0
        rows = rows[np.isin(rows[:, 7], [NO_CLASS, *people, *ignored])]
    corner = rows[:, 2:4] - 1
    boxes = np.column_stack([corner, corner + rows[:, 4:6]])
    return Labels.upright(rows[:, 0] - 1, rows[:, 1], boxes, rows[:, 6], rows[:, 9])


def _mot_classes(path: Path) -> tuple[list[int], list[int]]:
    """The classes that count, and the ignored ones. CVAT numbers its own, and lists them beside gt.txt."""
    listing = path.with_name("labels.txt")
    if path.name != "gt.txt" or not listing.is_file():
        return MOT_PEOPLE, MOT_LOOK_ALIKES
    try:
        names = listing.read_text(encoding="utf-8-sig", errors="replace").lower().strip().splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {listing}: {error.strerror}.") from error
    people, numbered = people_among(set(names), listing), list(enumerate(names, 1))
    return [n for n, name in numbered if name in people], [n for n, name in numbered if name in IGNORED_NAMES]


def mot_rows(path: str | PathLike[str]) -> Iterator[Array]:
    """A MOTChallenge file in blocks of shape (k, 10): the values of `MOT_COLUMNS`, then the line number.

    A missing score is 1. Class and visibility are -1 unless there are exactly nine columns: in a file of ten,
    those places hold world coordinates.
    """
    delimiter, lines = table(path)
    first = next(lines, None)
    if first is None:
        return
    top = Row(str(path), first[0], split(first[1], delimiter), delimiter)
    if any(STARTS_WITH_NUMBER.match(cell) for cell in top.cells):
        columns = {index: index for index in range(9 if len(top.cells) == 9 else 6 + (len(top.cells) > 6))}
        lines = chain([first], lines)
    else:
        columns = _named_columns(top)
    while block := list(islice(lines, BLOCK)):
        values = _parse_block(block, columns, top)
        _check_mot(values, top)
        yield values


def _named_columns(header: Row) -> dict[int, int]:
    """Where in the file each of `MOT_COLUMNS` is."""
    names = [cell.lower().strip("<>") for cell in header.cells]
    columns = {}
    for index, aliases in enumerate(MOT_COLUMNS):
        if places := [names.index(alias) for alias in aliases if alias in names]:
            columns[index] = places[0]
        elif math.isnan(_MOT_DEFAULTS[index]):
            raise header.error(
                f"there is no column named {aliases[0]!r}. "
                "MOTChallenge rows are frame,id,left,top,width,height,score."
            )
    return columns


def _parse_block(block: list[tuple[int, str]], columns: dict[int, int], top: Row) -> Array:
    numbers, texts = zip(*block, strict=True)
    values = np.tile((*_MOT_DEFAULTS, 0.0), (len(block), 1))
    values[:, -1] = numbers
    try:
        delimiter = top.delimiter.strip(" ") or None
        values[:, list(columns)] = np.loadtxt(
            texts, delimiter=delimiter, usecols=list(columns.values()), comments=None, quotechar='"', ndmin=2
        )
        widths = {text.count(top.delimiter) for text in texts}
        if len(widths) == 1 and (np.abs(values) < MAX_NUMBER).all():
            return values
    except ValueError:
        pass
    # Ten times slower, but it reads what spreadsheets write and names the line that is wrong.
    for index, (number, text) in enumerate(block):
        row = top._replace(line=number, cells=split(text, top.delimiter))
        if len(row.cells) > len(top.cells):
            raise row.error(f"it has {len(row.cells)} values, where line {top.line} has {len(top.cells)}.")
        for ours, theirs in columns.items():
            values[index, ours] = row.number(theirs, MOT_COLUMNS[ours][0])
    return values


def _check_mot(values: Array, top: Row) -> None:
    frames, ids = values[:, 0], values[:, 1]
    for wrong, problem in (
        ((frames % 1 != 0) | (frames < 1), "frame should be a whole number from 1."),
        (ids % 1 != 0, "id should be a whole number."),
        (values[:, 4:6].min(1) < 0, "width and height cannot be negative."),
    ):
        if wrong.any():
            raise top._replace(line=int(values[wrong.argmax(), -1])).error(problem)


def _mot_frames(path: Path, fps: float, scene: Scene | None) -> Iterator[Record]:
    for rows in _whole_frames(path):
        check_ids(rows[:, 1], rows[:, -1], Row(str(path), 0, []))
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
        table[:, 5:13], table[:, 13:15] = boxes.corners(people).reshape(-1, 8), boxes.feet(people)
        frames = (rows[:, 0] - 1).astype(int).tolist()
        for start, end in equal_runs(rows[:, :1]):
            yield Record(frames[start], frames[start] / fps, sightings(table[start:end]))


def _whole_frames(path: Path) -> Iterator[Array]:
    """Blocks of rows in frame order, with no frame split between two."""
    held = np.empty((0, 10))
    for block in mot_rows(path) if _is_in_order(path) else _sorted_blocks(path):
        rows = np.concatenate([held, block])
        cut = np.searchsorted(rows[:, 0], rows[-1, 0])
        if cut:
            yield rows[:cut]
        held = rows[cut:]
    if len(held):
        yield held


def _is_in_order(path: Path) -> bool:
    last = 0.0
    for block in mot_rows(path):
        if (np.diff(block[:, 0], prepend=last) < 0).any():
            return False
        last = block[-1, 0]
    return True


def _sorted_blocks(path: Path) -> list[Array]:
    """Label files often go by id. Only these are held in memory."""
    rows = np.concatenate(list(mot_rows(path)))
    return np.array_split(rows[np.argsort(rows[:, 0], kind="stable")], len(rows) // BLOCK + 1)
