"""OpenCV's file format for cascaded deformable part models."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from passerby.detectors.dpm.hog import CHANNELS
from passerby.errors import InputError
from passerby.geometry.boxes import Array

MAX_FILE_BYTES = 20_000_000  # bytes; OpenCV's own are under 2 MB
WHERE_TO_GET = (
    "Debian's opencv-doc package has one: /usr/share/doc/opencv-doc/examples/dpm/data/inriaperson.xml"
)


class Component(NamedTuple):
    """One pose of the mixture. A rough filter is a filter projected onto the features' principal components.

    Attributes:
        root, rough_root: (rows, columns x channels).
        parts, rough_parts: (n, rows, columns x channels), for features at twice the root's resolution.
        anchors: (n, 2) x and y of each part at rest, in part cells from the root's corner.
        springs: (n, 4) the cost of moving a part by (-dx, -dy), as weights of dx², dx, dy² and dy.
        order: (2n + 2,) the filter of each stage: -1 for the root, else a part. The rough ones come first.
        floors: (2n + 2, 2) per stage, the least score after the part's move, and after its filter.
    """

    root: Array
    rough_root: Array
    parts: Array
    rough_parts: Array
    anchors: Array
    springs: Array
    order: Array
    floors: Array
    bias: float


class Model(NamedTuple):
    """Attributes:
    cell: The side of the root's cells, in pixels.
    projection: (32, k) the principal components of the features.
    threshold: The score above which the cascade's floors are meant to lose nobody.
    """

    cell: int
    projection: Array
    components: tuple[Component, ...]
    threshold: float


def read_model(path: str | PathLike[str]) -> Model:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_BYTES // 10**6} MB")
        return _model(ElementTree.parse(path).getroot())
    except OSError as error:
        raise InputError(f"Cannot read the DPM model {path}: {error.strerror}. {WHERE_TO_GET}") from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not an OpenCV DPM model: {error}. {WHERE_TO_GET}") from error


def _model(file: ElementTree.Element) -> Model:
    cell, threshold = int(_numbers(file, "SBin")[0]), float(_numbers(file, "ScoreThreshold")[0])
    counts = _numbers(file, "NumParts").astype(int)
    projection = _array(_child(file, "PCAcoeff"))
    _require(cell in range(2, 33, 2), "SBin should be even and at most 32")
    _require(projection.ndim == 2 and len(projection) == CHANNELS, f"PCAcoeff should have {CHANNELS} rows")
    _require(counts.min() > 0, "each component needs a part")
    roots, rough_roots, floors, orders, octaves = (
        _arrays(file, name, len(counts))
        for name in ("RootFilters", "RootPCAFilters", "PrunThreshold", "PartOrder", "LocationWeight")
    )
    parts, rough_parts, anchors, springs = (
        _arrays(file, name, counts.sum())
        for name in ("PartFilters", "PartPCAFilters", "Anchor", "Deformation")
    )
    components = []
    for index, end in enumerate(counts.cumsum()):
        own = slice(end - counts[index], end)
        _require(len({part.shape for part in parts[own]}) == 1, "its parts differ in size")
        component = Component(
            roots[index],
            rough_roots[index],
            np.stack(parts[own]),
            np.stack(rough_parts[own]),
            np.stack(anchors[own]).astype(np.int64),
            np.stack(springs[own]),
            orders[index].astype(np.int64) - 1,
            floors[index].reshape(-1, 2),
            # The middle weight is for the octave whose parts have half-size cells, as they do here.
            float(_numbers(file, "Bias")[index] + octaves[index][1]),
        )
        _check(component, projection.shape[1])
        components.append(component)
    return Model(cell, projection, tuple(components), threshold)


def _check(component: Component, rough_channels: int) -> None:
    """The cascade is compiled without bounds checks, so everything that it indexes by is checked here."""
    root, rough_root, parts, rough_parts, anchors, springs, order, floors, _ = component
    _require(root.ndim == 2 and parts.ndim == 3, "a filter is not a matrix")
    for full, rough in ((root, rough_root), (parts, rough_parts)):
        columns, spare = divmod(full.shape[-1], CHANNELS)
        expected = (*full.shape[:-1], columns * rough_channels)
        _require(not spare and rough.shape == expected, "a filter and its PCA filter differ in size")
    _require(anchors.shape == (len(parts), 2) and anchors.min() >= 0, "Anchor is wrong")
    _require(springs.shape == (len(parts), 4), "Deformation is wrong")
    _require(len(floors) == 2 * len(parts) + 2, "PrunThreshold is wrong")
    passes = [sorted(half) for half in np.array_split(order, 2)]
    _require(passes == [list(range(-1, len(parts)))] * 2 and order[0] == -1, "PartOrder is wrong")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _child(element: ElementTree.Element, name: str) -> ElementTree.Element:
    child = element.find(name)
    if child is None:
        raise ValueError(f"it has no {name}")
    return child


def _numbers(element: ElementTree.Element, name: str) -> Array:
    return _array(_child(element, name))


def _arrays(file: ElementTree.Element, name: str, count: int) -> list[Array]:
    items = _child(file, name)
    _require(len(items) == count, f"{name} should have {count} entries")
    return [_array(item) for item in items]


def _array(element: ElementTree.Element) -> Array:
    if element.get("type_id") == "opencv-matrix":
        return _numbers(element, "data").reshape(int(_numbers(element, "rows")[0]), -1)
    values = np.array((element.text or "").split(), np.float32)
    _require(len(values) and np.isfinite(values).all(), f"<{element.tag}> should hold numbers")
    return values
