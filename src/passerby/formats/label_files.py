"""Reading labels in any format."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from passerby.errors import InputError
from passerby.files import PathName
from passerby.formats import csv, cvat, cvml, mot
from passerby.formats.labels import Labels
from passerby.formats.tables import File
from passerby.formats.track_files import read_tracks
from passerby.formats.xml_elements import elements
from passerby.geometry.boxes import Array

EDGE = 1.0  # a box this many pixels from the picture's edge may be cut off by it
MAX_UNPACKED = 500 << 20  # bytes of one file in a ZIP: some three million boxes
_EXPORTED = ("annotations.xml", "gt/gt.txt", "gt/labels.txt")  # what is read of CVAT's ZIPs


def read_labels(path: PathName, *, by_class: bool = True, size: tuple[int, int] | None = None) -> Labels:
    """Reads CVML or CVAT for video (`.xml`), CVAT's `.zip`, our own `.jsonl` or `.csv`, or else MOTChallenge.

    Args:
        by_class: Whether to heed MOTChallenge's class column. Trackers fill it with numbers of their own.
        size: The picture's, as a player shows it. CVAT for video is scaled to it.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return _read_zip(path, by_class, size)
    if suffix == ".jsonl" or (suffix == ".csv" and csv.is_tracks_table(path)):
        return Labels.from_people(read_tracks(path))
    if suffix == ".xml":
        return _read_xml(path, size)
    return mot.read_labels(path, path.parent / "labels.txt", by_class)


def _read_xml(path: File, size: tuple[int, int] | None) -> Labels:
    first = next(elements(path, {"object", "group", "box", "version"}), None)
    if first and first.within("dataset") is not None:
        return cvml.read_labels(path)
    if first and first.within("annotations") is not None:
        return cvat.read_labels(path, size)
    raise InputError(f"{path} holds neither CVML nor CVAT for video labels.")


def _read_zip(path: Path, by_class: bool, size: tuple[int, int] | None) -> Labels:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in (each for each in archive.infolist() if each.filename in _EXPORTED):
                # Only with these methods does `zipfile` never unpack more than the size that is declared.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(f"{path} is not compressed as CVAT does it. Unpack it first.")
                if member.file_size > MAX_UNPACKED:
                    raise InputError(f"{path} holds over {MAX_UNPACKED >> 20} MB of labels. Unpack it first.")
            xml, rows, listing = (zipfile.Path(archive, name) for name in _EXPORTED)
            if not xml.exists() and not rows.exists():
                raise InputError(f"{path} is not CVAT's export of CVAT for video 1.1 or MOT 1.1.")
            return _read_xml(xml, size) if xml.exists() else mot.read_labels(rows, listing, by_class)
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error


def labelled_people(path: PathName, size: tuple[int, int] | None = None) -> tuple[Array, Array, Array]:
    """The people to calibrate from. Given the picture's `size`, those whom its edge cuts off are left out.

    Returns:
        Oriented boxes (n, 6); whether each `up` is known to point at the head; and whether it is known to lie
        along the body at all. Where it is not, it is the picture's own up.
    """
    labels = read_labels(path, size=size)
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
