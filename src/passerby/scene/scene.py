"""All that is known about one camera."""

from dataclasses import dataclass
from os import PathLike
from typing import Literal

from passerby.boxes import Array
from passerby.scene.geometry import Geometry
from passerby.scene.regions import Regions

DetectorName = Literal["learned", "generic", "dpm"]


@dataclass(frozen=True)
class Evidence:
    """What a scene was learned from.

    Attributes:
        seconds: The length of the footage that was sampled.
        examples: How many sightings of people the oracle accepted.
        f_measure: The detector's agreement with the oracle on held-out frames, if one was trained.
        remarks: Plain advice, where the footage was thin.
    """

    seconds: float
    examples: int
    f_measure: float | None = None
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scene:
    """What `learn` found out about a camera.

    Attributes:
        background: The empty view, BGR. It spans the picture, and may have fewer pixels than `size`.
        detector: The detector that tracking uses unless told otherwise.
        model: The learned detector, as ONNX; empty for the other two.
        teacher: The Transformers name of the generic detector.
        name: What messages call this scene: its file, once loaded from one.
    """

    geometry: Geometry
    background: Array
    regions: Regions
    evidence: Evidence
    detector: DetectorName
    model: bytes
    teacher: str
    name: str = "the scene"

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the footage it was learned from."""
        return self.geometry.size

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the scene file, whole or not at all."""
        from passerby.scene.file import write_scene

        write_scene(self, path)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Scene":
        """Reads a scene file, or raises `SceneError`."""
        from passerby.scene.file import read_scene

        return read_scene(path)
