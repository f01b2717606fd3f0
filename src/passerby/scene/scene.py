"""All that is known about one camera."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from passerby.compiling import Matrix, Plane, Size, compiled
from passerby.files import PathName
from passerby.geometry.boxes import Array, point_in
from passerby.scene.evidence import Evidence
from passerby.scene.file import read_parts, write_parts
from passerby.scene.floor import Floor
from passerby.scene.geometry import Geometry
from passerby.scene.regions import Regions, value_at
from passerby.settings import DetectorName


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """What `learn` found out about a camera.

    Attributes:
        background: The empty view, BGR. It spans the picture, and may have fewer pixels than `size`.
        detector: The detector that tracking uses unless told otherwise.
        model: The learned detector, as ONNX; empty for the other two.
        teacher: The Transformers name of the generic detector.
        name: What messages call this scene: its file, once loaded from one.
        floor: The map from the picture to metres. None where it is not known.
    """

    geometry: Geometry
    background: Array
    regions: Regions
    evidence: Evidence
    detector: DetectorName
    model: bytes
    teacher: str
    name: str = "the scene"
    floor: Floor | None = None

    def __repr__(self) -> str:
        (width, height), (low, high) = self.size, self.geometry.height_range
        people = f"people {low:.0f} to {high:.0f} px tall"
        return f"<Scene {self.name!r}: {width}x{height}, {people}, {self.detector} detector>"

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the footage it was learned from."""
        return self.geometry.size

    def regions_at(self, boxes: Array) -> Array:
        """The region in which each of these people stands."""
        return _regions_at(self.regions.labels, boxes, self.size)

    def save(self, path: PathName) -> None:
        """Writes the scene file, whole or not at all."""
        write_parts(path, vars(self))

    @staticmethod
    def load(path: PathName) -> "Scene":
        """Reads a scene file, or raises `SceneError`."""
        return Scene(**read_parts(path), name=str(path))


@compiled
def _regions_at(labels: Plane, boxes: Matrix, size: Size) -> Array:
    regions = np.empty(len(boxes), np.intp)
    for index, box in enumerate(boxes):
        x, y = point_in(box, 0.0, -0.5)
        regions[index] = value_at(labels, x, y, size)
    return regions


def scene_from(scene: Scene | PathName) -> Scene:
    """The scene itself, or the one in that file."""
    return Scene.load(scene) if isinstance(scene, str | PathLike) else scene
