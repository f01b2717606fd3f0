"""CVML, the format of CAVIAR's labels."""

import math
from os import PathLike

import numpy as np

from passerby.formats.labels import LabelledBox, Labels, box_rows
from passerby.formats.xml_elements import XmlElement, elements
from passerby.geometry.boxes import SIZE, Array
from passerby.geometry.ellipses import oriented

CVML_BAG = "leaving object"


def read_labels(path: str | PathLike[str]) -> Labels:
    # Groups are asked for only so that the boxes inside them are not met on their own.
    found = (each for each in elements(path, {"object", "group"}) if each.element.tag == "object")
    people = (each for each in found if each.element.findtext(".//role", "").strip() != CVML_BAG)
    return _cvml_labels(box_rows([_cvml_box(each) for each in people if "frame" in each.within]))


def _cvml_box(record: XmlElement) -> LabelledBox:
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
    return LabelledBox(frame, identity, x, y, width, height, degrees, 1.0, record.line)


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
