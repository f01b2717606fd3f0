"""The kinds of light that a camera has seen, such as day, infrared and snow, and footage of each."""

import math
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import msgspec
import numpy as np
from msgspec import Struct

from passerby.files import write_whole, writing
from passerby.geometry.boxes import Array
from passerby.live.status import Thumbnail

THUMBNAILS = 10  # that must agree on a light
MAX_LIGHTS = 6
_FOLDER, _FILE = "footage", "lighting.json"
_CLIP = re.compile(r"\d+\.(learn|check)\.mp4(\.partial)?")
_SIZE = 16, 12  # too few pixels to show anyone
_STEADY_SHARE = 0.8
# Tracking and learning make up for dimness, so what counts is what is left after this gain.
_HIGHLIGHTS, _MAX_GAIN = 120, 3.0
_BRIGHTNESS_RATIO, _COLOUR_RATIO, _MIN_LIKENESS = 2.0, 2.5, 0.5
_COLOUR_NOISE = 1.5  # levels of chroma in a grey picture


def pixels_of(picture: Array) -> bytes:
    small = cv2.resize(picture, _SIZE, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_BGR2YUV).tobytes()


def alike(one: bytes, other: bytes) -> bool:
    """Whether brightness, colourfulness and the pattern of light and dark are all about the same."""
    (luma, colour), (other_luma, other_colour) = _measured(one), _measured(other)
    brightness = abs(math.log(luma.mean() / other_luma.mean()))
    ours, theirs = luma - luma.mean(), other_luma - other_luma.mean()
    return bool(
        brightness < math.log(_BRIGHTNESS_RATIO)
        and abs(math.log(colour / other_colour)) < math.log(_COLOUR_RATIO)
        and ours @ theirs >= _MIN_LIKENESS * np.linalg.norm(ours) * np.linalg.norm(theirs)
    )


def steady_lighting(thumbnails: deque[Thumbnail]) -> bytes | None:
    """What the last `THUMBNAILS` have in common. At dusk, or behind a crowd, that is nothing."""
    if len(thumbnails) < THUMBNAILS:
        return None
    pixels = [each.pixels for each in thumbnails]
    median = np.median([np.frombuffer(each, np.uint8) for each in pixels], axis=0).astype(np.uint8).tobytes()
    return median if sum(alike(each, median) for each in pixels) >= _STEADY_SHARE * len(pixels) else None


def _measured(pixels: bytes) -> tuple[Array, float]:
    yuv = np.frombuffer(pixels, np.uint8).reshape(-1, 3).astype(float)
    gain = np.clip(_HIGHLIGHTS / max(np.percentile(yuv[:, 0], 98), 1), 1, _MAX_GAIN)
    return (yuv[:, 0] + 1) * gain, gain * np.abs(yuv[:, 1:] - 128).mean() + _COLOUR_NOISE


class Lighting(Struct):
    """It is `tried` once a scene has been learned in it, whether or not that was any better."""

    pixels: bytes
    found: float
    tried: bool = False


class _LightingFile(Struct):
    scene: str
    lights: list[Lighting]


class LightingConditions:
    """Those of one camera. They begin anew with its scene's `background` when that is another `scene`.

    Attributes:
        all: A light is known by its place here.
    """

    def __init__(self, camera_folder: Path, scene: str, background: Array | None = None) -> None:
        self._folder, self._scene = camera_folder / _FOLDER, scene
        self.all: list[Lighting] = []
        with suppress(OSError, msgspec.DecodeError):
            saved = msgspec.json.decode((self._folder / _FILE).read_bytes(), type=_LightingFile)
            self.all = saved.lights if saved.scene == scene else []
        if not self.all:
            forget_lighting(camera_folder)
            self.all = [] if background is None else [Lighting(pixels_of(background), 0.0, tried=True)]

    def recognise(self, pixels: bytes, now: float) -> int | None:
        """The light's number. A new one is added if there is room."""
        known = next((number for number, each in enumerate(self.all) if alike(pixels, each.pixels)), None)
        if known is None and len(self.all) < MAX_LIGHTS:
            known = len(self.all)
            self.all.append(Lighting(pixels, now))
            self.save()
        return known

    def clips(self, number: int) -> tuple[Path, Path]:
        """One to learn from, and one to judge by."""
        return self._folder / f"{number}.learn.mp4", self._folder / f"{number}.check.mp4"

    def filmed(self) -> list[int]:
        return [number for number in range(len(self.all)) if all(map(Path.exists, self.clips(number)))]

    def mark_tried(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.all[number].tried = True
        self.save()

    def save(self) -> None:
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
        write_whole(self._folder / _FILE, msgspec.json.encode(_LightingFile(self._scene, self.all)))


def delete_footage(camera_folder: Path, before: float = math.inf) -> None:
    """Only clips that were filmed here. The user may keep recordings in a folder of the same name."""
    paths: list[Path] = []
    with suppress(OSError):
        paths += (camera_folder / _FOLDER).iterdir()
    for path in paths:
        with suppress(OSError):
            if _CLIP.fullmatch(path.name) and path.stat().st_mtime < before:
                path.unlink()


def forget_lighting(camera_folder: Path) -> None:
    delete_footage(camera_folder)
    with suppress(OSError):
        (camera_folder / _FOLDER / _FILE).unlink()
