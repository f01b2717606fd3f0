"""The scene file: a zip of versioned JSON, PNGs and ONNX. The reader trusts none of it."""

import io
import json
import struct
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np

from passerby.boxes import Array
from passerby.errors import SceneError
from passerby.files import PathName, write_whole
from passerby.scene.geometry import Geometry
from passerby.scene.regions import MOST_REGIONS, Regions
from passerby.scene.scene import DetectorName, Evidence, Scene

FORMAT = "passerby-scene"
VERSION = 1

MOST_FILE_BYTES = 64 << 20
MOST_PARTS = 32
MOST_MANIFEST_BYTES = 64 << 10
MOST_MODEL_BYTES = 8 << 20
MOST_PNG_PIXELS = 4096 * 4096
SIDE_RANGE = (16, 16384)
# The tracker sweeps the picture with tiles a person high, so tiny people would make for endless tiles.
LEAST_HEIGHT = 8
MOST_HEIGHTS_ACROSS = 400
MOST_COEFFICIENT = 1e9

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def write_scene(scene: Scene, path: PathName) -> None:
    """Writes `scene` whole or not at all. The same scene always gives the same bytes."""
    geometry, regions = scene.geometry, scene.regions
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "detector": scene.detector,
        "teacher": scene.teacher,
        "geometry": asdict(geometry),
        "regions": {"thresholds": regions.thresholds, "specialised": regions.specialised},
        "evidence": asdict(scene.evidence),
    }
    parts = {
        "scene.json": json.dumps(manifest, indent=1, default=lambda array: array.tolist()).encode(),
        "background.png": cv2.imencode(".png", scene.background)[1].tobytes(),
        "regions.png": cv2.imencode(".png", regions.labels.astype(np.uint8))[1].tobytes(),
        "empty.png": cv2.imencode(".png", regions.empty.astype(np.uint8) * 255)[1].tobytes(),
        "detector.onnx": scene.model,
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, part in parts.items():
            if part:
                entry = zipfile.ZipInfo(name)  # dated 1980, not now
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, part)
    write_whole(path, content.getvalue())


def read_scene(path: PathName) -> Scene:
    """Reads a scene file, or raises `SceneError`."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise SceneError(f"Cannot read the scene {path}: {error.strerror}.") from error
    if not content.startswith(b"PK"):
        raise SceneError(f"{path} is not a scene file. Make one with: passerby learn")
    try:
        return _parse(content, str(path))
    except ValueError as error:
        raise SceneError(f"The scene {path} is damaged: {error}.") from error


def _parse(content: bytes, name: str) -> Scene:
    if len(content) > MOST_FILE_BYTES:
        raise ValueError(f"it is larger than {MOST_FILE_BYTES >> 20} MiB")
    # Counted before zipfile makes an object of each.
    if content.count(b"PK\x01\x02") > MOST_PARTS:
        raise ValueError(f"it has more than {MOST_PARTS} parts")
    manifest = _Manifest(_unzip(content, "scene.json", MOST_MANIFEST_BYTES))
    if manifest.get("format", str) != FORMAT:
        raise ValueError(f"its format is not {FORMAT}")
    if (version := manifest.get("version", int)) > VERSION:
        raise SceneError(
            f"The scene {name} is from a newer Passerby (file version {version}, and this one reads "
            f"{VERSION}). Upgrade Passerby, or learn the scene again."
        )
    if version != VERSION:
        raise ValueError(f"there is no version {version}")
    detector = manifest.get("detector", str)
    if detector not in get_args(DetectorName):
        raise ValueError(f"detector must be one of {', '.join(get_args(DetectorName))}")
    return Scene(
        geometry=_geometry(manifest),
        background=_png(content, "background.png", cv2.IMREAD_COLOR),
        regions=_regions(manifest, content),
        evidence=_evidence(manifest),
        detector=detector,
        model=_model(content) if detector == "learned" else b"",
        teacher=manifest.get("teacher", str),
        name=name,
    )


class _Manifest:
    """Checked access to `scene.json` by dotted key. Importing pydantic would take longer than the load."""

    def __init__(self, text: bytes) -> None:
        try:
            self._root = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError("scene.json is not JSON") from error

    def get(self, key: str, *kinds: type) -> Any:
        value = self._root
        for step in key.split("."):
            if not isinstance(value, dict) or step not in value:
                raise ValueError(f"{key} is missing")
            value = value[step]
        return self._checked(key, value, kinds)

    def items(self, key: str, *kinds: type) -> tuple[Any, ...]:
        return tuple(self._checked(key, item, kinds) for item in self.get(key, list))

    def numbers(self, key: str, shape: tuple[int, ...], low: float, high: float) -> Array:
        array = np.array(self.get(key, int, float, list), dtype=object)
        if array.shape != shape or not all(type(x) in (int, float) and low <= x <= high for x in array.flat):
            amount = f"{' by '.join(map(str, shape))} numbers" if shape else "a number"
            raise ValueError(f"{key} must be {amount} from {low:g} to {high:g}")
        return array.astype(float)

    @staticmethod
    def _checked(key: str, value: object, kinds: tuple[type, ...]) -> Any:
        if type(value) not in kinds:
            raise ValueError(f"{key} has the wrong type")
        if isinstance(value, str) and not value.isprintable():  # text reaches terminals and pages
            raise ValueError(f"{key} holds control characters")
        return value


def _geometry(manifest: _Manifest) -> Geometry:
    width, height = manifest.numbers("geometry.size", (2,), *SIDE_RANGE).astype(int).tolist()
    side = max(width, height)
    least = max(LEAST_HEIGHT, side / MOST_HEIGHTS_ACROSS)
    low, high = manifest.numbers("geometry.height_range", (2,), least, 8 * side).tolist()
    if low > high:
        raise ValueError("geometry.height_range is backwards")
    return Geometry(
        size=(width, height),
        up=manifest.numbers("geometry.up", (6, 2), -MOST_COEFFICIENT, MOST_COEFFICIENT),
        height=manifest.numbers("geometry.height", (6,), -MOST_COEFFICIENT, MOST_COEFFICIENT),
        height_range=(low, high),
    )


def _regions(manifest: _Manifest, content: bytes) -> Regions:
    specialised = manifest.items("regions.specialised", bool)
    if not 1 <= len(specialised) <= MOST_REGIONS:
        raise ValueError(f"there must be 1 to {MOST_REGIONS} regions")
    thresholds = manifest.numbers("regions.thresholds", (len(specialised),), 0, 1)
    labels = _png(content, "regions.png", cv2.IMREAD_GRAYSCALE)
    if labels.max() >= len(specialised):
        raise ValueError("regions.png names a region that has no threshold")
    empty = _png(content, "empty.png", cv2.IMREAD_GRAYSCALE) > 0
    if empty.shape != labels.shape:
        raise ValueError("regions.png and empty.png differ in size")
    return Regions(labels, empty, tuple(thresholds.tolist()), specialised)


def _evidence(manifest: _Manifest) -> Evidence:
    measured = manifest.get("evidence.f_measure", int, float, type(None)) is not None
    return Evidence(
        seconds=float(manifest.numbers("evidence.seconds", (), 0, 1e12)),
        examples=int(manifest.numbers("evidence.examples", (), 0, 1e12)),
        f_measure=float(manifest.numbers("evidence.f_measure", (), 0, 1)) if measured else None,
        remarks=manifest.items("evidence.remarks", str),
    )


def _model(content: bytes) -> bytes:
    return _unzip(content, "detector.onnx", MOST_MODEL_BYTES)


def _unzip(content: bytes, name: str, most_bytes: int) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entry = archive.getinfo(name)
            # zipfile inflates no more than it is asked for, but unpacks bzip2 and LZMA without limit.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError
            with archive.open(entry) as file:
                part = file.read(most_bytes + 1)
    except KeyError:
        raise ValueError(f"{name} is missing") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} cannot be unzipped") from error
    if len(part) > most_bytes:
        raise ValueError(f"{name} is larger than {most_bytes >> 10} KiB")
    return part


def _png(content: bytes, name: str, mode: int) -> Array:
    png = _unzip(content, name, MOST_FILE_BYTES)
    if not png.startswith(_PNG_SIGNATURE + b"\0\0\0\rIHDR") or len(png) < 33:
        raise ValueError(f"{name} is not a PNG")
    width, height = struct.unpack_from(">II", png, 16)
    if not 0 < width * height <= MOST_PNG_PIXELS or max(width, height) > SIDE_RANGE[1]:
        raise ValueError(f"{name} is {width}x{height}, and the limit is {MOST_PNG_PIXELS:,} pixels")
    picture = cv2.imdecode(np.frombuffer(_pixel_chunks(png, name), np.uint8), mode)
    if picture is None:
        raise ValueError(f"{name} cannot be decoded")
    return picture


def _pixel_chunks(png: bytes, name: str) -> bytearray:
    """`png` without its text, profiles and animation, all of which can unpack to far more than the pixels."""
    kept, start = bytearray(png[:33]), 33
    for _ in range(MOST_FILE_BYTES // 1024):
        end = start + 12 + int.from_bytes(png[start : start + 4])
        kind, body = png[start + 4 : start + 8], png[start + 4 : end - 4]
        if end > len(png) or zlib.crc32(body) != int.from_bytes(png[end - 4 : end]):
            break
        if kind in (b"PLTE", b"IDAT", b"IEND"):
            kept += png[start:end]
        if kind == b"IEND":
            return kept
        start = end
    raise ValueError(f"{name} cannot be decoded")
