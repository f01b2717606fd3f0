"""Labelled people from MOTChallenge, CVML and CVAT for video files."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from passerby import tables
from passerby.boxes import SIZE, Array, xyxy
from passerby.ellipses import oriented
from passerby.errors import InputError
from passerby.evaluation.xml_records import Record, records
from passerby.people import People

# MOT16 and later. The look-alikes are people on vehicles, static people, distractors and reflections.
MOT_PEOPLE, MOT_LOOK_ALIKES, NO_CLASS = [1], [2, 7, 8, 12], -1
CVAT_PEOPLE = {"person", "people", "pedestrian", "human"}
CVAT_IGNORED = {"ignore", "ignored"}
CVML_BAG = "leaving object"
EDGE = 1.0  # a box this many pixels from the picture's edge may be cut off by it


@dataclass(frozen=True, eq=False)
class Labels:
    """The boxes of one clip, labelled or found, as parallel arrays. Frames and pixels count from 0.

    Attributes:
        frames, ids: (n,) integers.
        xyxy: (n, 4) tight upright boxes, on which overlap is measured.
        scores: (n,) confidence. A label with 0 is ignored: finding it counts neither way.
        axes: (n, 2) unit vectors along each body, or NaN where the file gives none.
        sizes: (n, 2) width across and length along that axis.
        head_known: (n,) whether the axis points at the head, rather than at either end.
        lines: (n,) where in its file each box is, or 0.
    """

    frames: Array
    ids: Array
    xyxy: Array
    scores: Array
    axes: Array
    sizes: Array
    head_known: Array
    lines: Array

    @classmethod
    def upright(
        cls, frames: Array, ids: Array, xyxy: Array, scores: Array, lines: Array | int = 0
    ) -> "Labels":
        """Plain boxes, with no axis."""
        count = len(frames)
        return cls(
            frames.astype(np.int64),
            ids.astype(np.int64),
            xyxy,
            scores,
            axes=np.full((count, 2), np.nan),
            sizes=xyxy[:, 2:] - xyxy[:, :2],
            head_known=np.zeros(count, bool),
            lines=np.broadcast_to(lines, count).astype(np.int64),
        )

    @classmethod
    def from_people(cls, frames: Iterable[People]) -> "Labels":
        """What `track` yields, ready to be evaluated."""
        columns = [(np.empty(0), np.empty(0), np.empty((0, 4)), np.empty(0))]
        columns += [(np.full(len(p), p.frame), p.ids, p.xyxy, p.scores) for p in frames if len(p)]
        return cls.upright(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Array | slice) -> "Labels":
        return Labels(*(getattr(self, field.name)[index] for field in fields(self)))


def read_labels(path: str | PathLike[str], *, by_class: bool = True) -> Labels:
    """Reads CVML or CVAT for video (`.xml`), Passerby's own `.jsonl` or `.csv`, or else MOTChallenge.

    Args:
        by_class: Whether to heed MOTChallenge's class column. Trackers fill it with numbers of their own.
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".xml":
        return _read_xml(path)
    if suffix == ".jsonl" or (suffix == ".csv" and _has_right_column(path)):
        return _read_tracks(path)
    return _read_mot(path, by_class)


def labelled_people(
    path: str | PathLike[str], size: tuple[int, int] | None = None
) -> tuple[Array, Array, Array]:
    """The people to calibrate from. Given the picture's `size`, those whom its edge cuts off are left out.

    Returns:
        Oriented boxes (n, 6); whether each `up` is known to point at the head; and whether it is known to lie
        along the body at all. Where it is not, it is the picture's own up.
    """
    labels = read_labels(path)
    usable = (labels.scores != 0) & (labels.sizes.min(1) > 0)
    if size:
        usable &= (labels.xyxy[:, :2] > EDGE).all(1) & (labels.xyxy[:, 2:] < np.subtract(size, EDGE)).all(1)
    labels = labels[usable]
    if not len(labels):
        inside = f" inside a {size[0]}x{size[1]} picture" if size else ""
        raise InputError(f"{path} labels no people{inside}.")
    axis_known = ~np.isnan(labels.axes[:, 0])
    up = np.where(axis_known[:, None], labels.axes, (0.0, -1.0))
    centres = (labels.xyxy[:, :2] + labels.xyxy[:, 2:]) / 2
    return np.column_stack([centres, labels.sizes, up]), labels.head_known, axis_known


def _has_right_column(path: str | PathLike[str]) -> bool:
    header = next(tables.rows(path), None)
    return header is not None and "right" in map(str.lower, header.cells)


def _read_tracks(path: str | PathLike[str]) -> Labels:
    from passerby.analytics import read_tracks

    return Labels.from_people(read_tracks(path))


def _read_mot(path: str | PathLike[str], by_class: bool) -> Labels:
    rows = np.concatenate([np.empty((0, 10)), *tables.mot_rows(path)])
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
    people, numbered = _people_among(set(names), listing), list(enumerate(names, 1))
    return [n for n, name in numbered if name in people], [n for n, name in numbered if name in CVAT_IGNORED]


class _Box(NamedTuple):
    frame: int
    id: int
    x: float
    y: float
    width: float
    height: float
    degrees: float
    score: float
    line: int


def _read_xml(path: str | PathLike[str]) -> Labels:
    cvml: list[_Box] = []
    cvat: dict[str, list[_Box]] = {}
    known = False
    # Groups are asked for only so that the boxes inside them are not met on their own.
    for record in records(path, {"object", "group", "box", "version"}):
        tag = record.element.tag
        known |= "dataset" in record.within or "annotations" in record.within
        if tag == "object" and "frame" in record.within:
            if record.element.findtext(".//role", "").strip() != CVML_BAG:
                cvml.append(_cvml_box(record))
        elif tag == "box" and "image" in record.within:
            raise record.error("this is CVAT for images, which has no tracks. Export it as CVAT for video.")
        elif tag == "box" and "track" in record.within and record.element.get("outside") != "1":
            cvat.setdefault(record.within["track"].get("label", "").lower(), []).append(_cvat_box(record))
    if not known:
        raise InputError(f"{path} holds neither CVML nor CVAT for video labels.")
    return _cvml_labels(_as_array(cvml)) if cvml else _cvat_labels(_as_array(_cvat_people(cvat, path)))


def _as_array(boxes: list[_Box]) -> Array:
    return np.array(boxes, float).reshape(-1, len(_Box._fields))


def _cvml_box(record: Record) -> _Box:
    box = record.element.find("box")
    if box is None:
        raise record.error("this object has no box.")
    x, y, width, height = (record.number(box.get(name), name) for name in ("xc", "yc", "w", "h"))
    if min(width, height) < 0:
        raise record.error("w and h cannot be negative.")
    angle = record.element.findtext("orientation")
    degrees = math.nan if angle is None else record.number(angle, "orientation")
    frame = record.whole_number(record.within["frame"].get("number"), "the frame's number")
    identity = record.whole_number(record.element.get("id"), "id")
    return _Box(frame, identity, x, y, width, height, degrees, 1.0, record.line)


def _cvml_labels(rows: Array) -> Labels:
    """CVML gives the upright box, and the body's axis in degrees anticlockwise from the right."""
    centres, extents, angles = rows[:, 2:4], rows[:, 4:6], np.radians(rows[:, 6])
    upright = np.column_stack([centres - extents / 2, centres + extents / 2])
    axes = np.column_stack([np.cos(angles), -np.sin(angles)])
    return Labels(
        frames=rows[:, 0].astype(np.int64),
        ids=rows[:, 1].astype(np.int64),
        xyxy=upright,
        scores=rows[:, 7],
        axes=axes,
        sizes=np.where(np.isnan(angles)[:, None], extents, oriented(upright, axes)[:, SIZE]),
        head_known=np.zeros(len(rows), bool),
        lines=rows[:, 8].astype(np.int64),
    )


def _cvat_box(record: Record) -> _Box:
    box = record.element
    left, top, right, bottom = (record.number(box.get(name), name) for name in ("xtl", "ytl", "xbr", "ybr"))
    if right < left or bottom < top:
        raise record.error("xbr and ybr cannot be less than xtl and ytl.")
    notes = {note.get("name", "").lower(): (note.text or "").lower() for note in box.iter("attribute")}
    ignored = any(notes.get(name) == "true" for name in CVAT_IGNORED)
    return _Box(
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


def _people_among(labels: set[str], path: str | PathLike[str]) -> set[str]:
    """The labels with a usual name for people; failing those, the only label."""
    names = labels - CVAT_IGNORED
    if len(names) > 1 and not names & CVAT_PEOPLE:
        raise InputError(f"{path} has the labels {', '.join(sorted(names))}. Name the people's one 'person'.")
    return names & CVAT_PEOPLE or names


def _cvat_people(by_label: dict[str, list[_Box]], path: str | PathLike[str]) -> list[_Box]:
    people = [box for name in sorted(_people_among(set(by_label), path)) for box in by_label[name]]
    return people + [box._replace(score=0) for name in sorted(CVAT_IGNORED) for box in by_label.get(name, [])]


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
