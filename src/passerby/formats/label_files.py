"""Reading labels in any format."""

from os import PathLike
from pathlib import Path

import numpy as np

from passerby.errors import InputError
from passerby.formats import csv, cvat, cvml, mot
from passerby.formats.labels import Labels
from passerby.formats.track_files import read_tracks
from passerby.formats.xml_elements import elements
from passerby.geometry.boxes import Array

EDGE = 1.0  # a box this many pixels from the picture's edge may be cut off by it


def read_labels(path: str | PathLike[str], *, by_class: bool = True) -> Labels:
    """Reads CVML or CVAT for video (`.xml`), Passerby's own `.jsonl` or `.csv`, or else MOTChallenge.

    Args:
        by_class: Whether to heed MOTChallenge's class column. Trackers fill it with numbers of their own.
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".xml":
        first = next(elements(path, {"object", "group", "box", "version"}), None)
        if first and "dataset" in first.within:
            return cvml.read_labels(path)
        if first and "annotations" in first.within:
            return cvat.read_labels(path)
        raise InputError(f"{path} holds neither CVML nor CVAT for video labels.")
    if suffix == ".jsonl" or (suffix == ".csv" and csv.is_tracks_table(path)):
        return Labels.from_people(read_tracks(path))
    return mot.read_labels(path, by_class)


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
