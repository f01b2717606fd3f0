"""Labelled people, whichever format they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from passerby.errors import InputError
from passerby.formats.tables import File
from passerby.geometry.boxes import Array
from passerby.people import People

PEOPLE_NAMES = {"person", "people", "pedestrian", "human"}
IGNORED_NAMES = {"ignore", "ignored"}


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
    def upright(cls, frames: Array, ids: Array, xyxy: Array, scores: Array, lines: Array | int = 0) -> Self:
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
    def from_people(cls, frames: Iterable[People]) -> Self:
        """What `track` yields, ready to be evaluated."""
        columns = [(np.empty(0), np.empty(0), np.empty((0, 4)), np.empty(0))]
        columns += [(np.full(len(p), p.frame), p.ids, p.xyxy, p.scores) for p in frames if len(p)]
        return cls.upright(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Array | slice) -> "Labels":
        return Labels(*(getattr(self, field.name)[index] for field in fields(self)))


def people_among(labels: set[str], path: File) -> set[str]:
    """The labels with a usual name for people; failing those, the only label."""
    names = labels - IGNORED_NAMES
    if len(names) > 1 and not names & PEOPLE_NAMES:
        raise InputError(f"{path} has the labels {', '.join(sorted(names))}. Name the people's one 'person'.")
    return names & PEOPLE_NAMES or names
