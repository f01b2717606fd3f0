"""CVML, the format of CAVIAR's labels: upright boxes, each with the angle of the body's axis."""

import math
from dataclasses import replace

import numpy as np

from passerby.formats.labels import Labels
from passerby.formats.tables import File
from passerby.formats.xml_elements import XmlElement, elements
from passerby.geometry.boxes import SIZE
from passerby.geometry.ellipses import oriented

_BAG = "leaving object"  # its role


def read_labels(path: File) -> Labels:
    # Groups are asked for only so that the boxes inside them are not met on their own.
    found = (each for each in elements(path, {"object", "group"}) if each.element.tag == "object")
    people = (each for each in found if each.element.findtext(".//role", "").strip() != _BAG)
    rows = [_row(each) for each in people if each.within("frame") is not None]
    frames, ids, lines, angles, *xyxy = np.reshape(rows, (-1, 8)).T
    labels = Labels.upright(frames, ids, np.column_stack(xyxy), np.ones(len(rows)), lines)
    axes = np.column_stack([np.cos(angles), -np.sin(angles)])
    sizes = np.where(np.isnan(axes), labels.sizes, oriented(labels.xyxy, axes)[:, SIZE])
    return replace(labels, axes=axes, sizes=sizes)


def _row(person: XmlElement) -> tuple[float, ...]:
    """Frame, id, line, the axis in radians anticlockwise from the right, and the box."""
    box = person.element.find("box")
    if box is None:
        raise person.place.error("this object has no box.")
    x, y, width, height = (person.number(box.get(name), name) for name in ("xc", "yc", "w", "h"))
    if min(width, height) < 0:
        raise person.place.error("w and h cannot be negative.")
    degrees = person.element.findtext("orientation")
    angle = math.nan if degrees is None else math.radians(person.number(degrees, "orientation"))
    frame = person.whole_number(person.within("frame").get("number"), "the frame's number")
    id = person.whole_number(person.element.get("id"), "id")
    return frame, id, person.place.line, angle, x - width / 2, y - height / 2, x + width / 2, y + height / 2
