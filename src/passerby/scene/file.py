"""The scene file: a zip of versioned JSON, PNGs and ONNX. The reader trusts none of it."""

import io
import json
import struct
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import cv2
import msgspec
import numpy as np
from msgspec import Meta, Struct

from passerby.errors import SceneError
from passerby.files import PathName, write_whole
from passerby.geometry.boxes import Array
from passerby.scene.evidence import Evidence, Share
from passerby.scene.floor import Floor
from passerby.scene.geometry import Geometry
from passerby.scene.network import MAX_MODEL_BYTES, check_network
from passerby.scene.regions import MAX_REGIONS, Regions
from passerby.settings import DetectorName

VERSION = 2

MAX_FILE_BYTES = 64 << 20
MAX_PARTS = 32
MAX_JSON_BYTES = 64 << 10
MAX_PNG_PIXELS = 4096 * 4096
MIN_SIDE, MAX_SIDE = 16, 16384
# The tracker sweeps the picture with tiles a person high, so tiny people would make for endless tiles.
MIN_HEIGHT = 8
MAX_HEIGHTS_ACROSS = 400
MAX_SIDES_TALL = 8

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_Side = Annotated[int, Meta(ge=MIN_SIDE, le=MAX_SIDE)]
_Coefficient = Annotated[float, Meta(ge=-1e9, le=1e9)]
_SIX = Meta(min_length=6, max_length=6)


class _Header(Struct):
    format: Literal["passerby-scene"]
    version: Annotated[int, Meta(ge=1)]


class _Geometry(Struct):
    size: tuple[_Side, _Side]
    up: Annotated[list[tuple[_Coefficient, _Coefficient]], _SIX]
    height: Annotated[list[_Coefficient], _SIX]
    height_range: tuple[float, float]
    round_radius: Annotated[float, Meta(ge=0, le=1e9)] = 0.0  # since version 2


class _Regions(Struct):
    thresholds: Annotated[tuple[Share, ...], Meta(max_length=MAX_REGIONS)]
    specialised: tuple[bool, ...]


class _SceneJson(_Header):
    detector: DetectorName
    teacher: str
    geometry: _Geometry
    regions: _Regions
    evidence: Evidence
    floor: Floor | None = None  # since version 2


_Part = TypeVar("_Part", bound=_Header)


def write_parts(path: PathName, scene: dict[str, Any]) -> None:
    """Writes a scene, given by its attributes, whole or not at all. The same one gives the same bytes."""
    regions = scene["regions"]
    described = {
        "format": "passerby-scene",
        "version": VERSION,
        "detector": scene["detector"],
        "teacher": scene["teacher"],
        "geometry": asdict(scene["geometry"]),
        "regions": {"thresholds": regions.thresholds, "specialised": regions.specialised},
        "evidence": asdict(scene["evidence"]),
        "floor": msgspec.to_builtins(scene["floor"]),
    }
    parts = {
        # Not indented: with a line for each number, the walks would outgrow MAX_JSON_BYTES.
        "scene.json": json.dumps(described, default=lambda array: array.tolist()).encode(),
        "background.png": cv2.imencode(".png", scene["background"])[1].tobytes(),
        "regions.png": cv2.imencode(".png", regions.labels.astype(np.uint8))[1].tobytes(),
        "empty.png": cv2.imencode(".png", regions.empty.astype(np.uint8) * 255)[1].tobytes(),
        "detector.onnx": scene["model"],
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, part in parts.items():
            if part:
                entry = zipfile.ZipInfo(name)  # dated 1980, not now
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, part)
    write_whole(path, content.getvalue())


def read_parts(path: PathName) -> dict[str, Any]:
    """A scene's attributes. Raises `SceneError`."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SceneError(f"Cannot read the scene {path}: {error.strerror}.") from error
    if not content.startswith(b"PK"):
        raise SceneError(f"{path} is not a scene file. Make one with: passerby learn")
    try:
        return _parse(content, str(path))
    except ValueError as error:
        raise SceneError(f"The scene {path} is damaged: {error}.") from error


def _parse(content: bytes, name: str) -> dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    # Counted before zipfile makes an object of each.
    if content.count(b"PK\x01\x02") > MAX_PARTS:
        raise ValueError(f"it has more than {MAX_PARTS} parts")
    text = _unzip(content, "scene.json", MAX_JSON_BYTES)
    if (version := _decode(text, _Header).version) > VERSION:
        raise SceneError(
            f"The scene {name} is from a newer Passerby (file version {version}, and this one reads "
            f"{VERSION}). Upgrade Passerby, or learn the scene again."
        )
    described = _decode(text, _SceneJson)
    if not all(map(str.isprintable, (described.teacher, *described.evidence.remarks))):
        raise ValueError("its text holds control characters")  # which a terminal would obey
    geometry = _geometry(described.geometry)
    if described.floor and described.floor.size != geometry.size:
        raise ValueError("its floor and its geometry differ in size")
    return {
        "geometry": geometry,
        "background": _background(content),
        "regions": _regions(described.regions, content),
        "evidence": described.evidence,
        "detector": described.detector,
        "model": _model(content) if described.detector == "learned" else b"",
        "teacher": described.teacher,
        "floor": described.floor,
    }


def _decode(text: bytes, kind: type[_Part]) -> _Part:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"scene.json: {error}") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError("scene.json is not JSON") from error


def _geometry(stored: _Geometry) -> Geometry:
    side, (low, high) = max(stored.size), stored.height_range
    least, most = max(MIN_HEIGHT, side / MAX_HEIGHTS_ACROSS), MAX_SIDES_TALL * side
    if not least <= low <= high <= most:
        raise ValueError(f"its people must be {least:g} to {most} pixels tall, not {low:g} to {high:g}")
    return Geometry(
        stored.size, np.array(stored.up), np.array(stored.height), stored.height_range, stored.round_radius
    )


def _background(content: bytes) -> Array:
    background = _png(content, "background.png", cv2.IMREAD_COLOR)
    if min(background.shape[:2]) < MIN_SIDE:
        raise ValueError(f"background.png is under {MIN_SIDE} pixels a side")
    return background


def _regions(stored: _Regions, content: bytes) -> Regions:
    labels = _png(content, "regions.png", cv2.IMREAD_GRAYSCALE)
    empty = _png(content, "empty.png", cv2.IMREAD_GRAYSCALE) > 0
    if not labels.max() < len(stored.thresholds) == len(stored.specialised):
        raise ValueError("its parts disagree on the number of regions")
    if empty.shape != labels.shape:
        raise ValueError("regions.png and empty.png differ in size")
    return Regions(labels, empty, stored.thresholds, stored.specialised)


def _model(content: bytes) -> bytes:
    model = _unzip(content, "detector.onnx", MAX_MODEL_BYTES)
    check_network(model)
    return model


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
    png = _unzip(content, name, MAX_FILE_BYTES)
    if not png.startswith(_PNG_SIGNATURE + b"\0\0\0\rIHDR") or len(png) < 33:
        raise ValueError(f"{name} is not a PNG")
    width, height = struct.unpack_from(">II", png, 16)
    if not 0 < width * height <= MAX_PNG_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(f"{name} is {width}x{height}, and the limit is {MAX_PNG_PIXELS:,} pixels")
    picture = cv2.imdecode(np.frombuffer(_pixel_chunks(png, name), np.uint8), mode)
    if picture is None:
        raise ValueError(f"{name} cannot be decoded")
    return picture


def _pixel_chunks(png: bytes, name: str) -> bytearray:
    """`png` without its text, profiles and animation, all of which can unpack to far more than the pixels."""
    kept, start = bytearray(_PNG_SIGNATURE), len(_PNG_SIGNATURE)
    for _ in range(MAX_FILE_BYTES // 1024):
        end = start + 12 + int.from_bytes(png[start : start + 4])
        kind, body = png[start + 4 : start + 8], png[start + 4 : end - 4]
        if end > len(png) or zlib.crc32(body) != int.from_bytes(png[end - 4 : end]):
            break
        if kind in (b"IHDR", b"PLTE", b"IDAT", b"IEND"):
            kept += png[start:end]
        if kind == b"IEND":
            return kept
        start = end
    raise ValueError(f"{name} cannot be decoded")
