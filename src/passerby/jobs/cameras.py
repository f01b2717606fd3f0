"""Which zones file and scene go with which camera's tracks."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from passerby.errors import InputError
from passerby.formats.stored_counts import folder_of
from passerby.formats.track_files import name_of


class CameraFiles(NamedTuple):
    tracks: Path
    zones: Path | None
    scene: Path | None


def pair_cameras(
    tracks: Sequence[Path], zones: Sequence[Path], scenes: Sequence[Path]
) -> dict[str, CameraFiles]:
    """By the cameras' names, which are those of their tracks or, if two are alike, of the folders above."""
    paths = [(folder_of(path) or path).resolve() for path in tracks]
    for number, path in enumerate(paths):
        for other, given in zip(paths[:number], tracks, strict=False):
            if path.is_relative_to(other) or other.is_relative_to(path):
                raise InputError(
                    f"{given} and {tracks[number]} hold the same tracks, which would count twice."
                )
    names = [name_of(path) for path in paths]
    if len(set(names)) < len(names):
        names = [path.parent.name for path in paths]
    if len(set(names)) < len(names):
        names = [path.relative_to(os.path.commonpath(paths)).as_posix() for path in paths]
    files = zip(tracks, _for_each(names, zones, "--zones"), _for_each(names, scenes, "--scene"), strict=True)
    return {name: CameraFiles(*each) for name, each in zip(names, files, strict=True)}


def _for_each(cameras: list[str], files: Sequence[Path], option: str) -> Sequence[Path | None]:
    """Files go by their names if each is a camera's, and otherwise by their order."""
    by_name = {file.stem: file for file in files}
    if len(by_name) == len(files) and by_name.keys() <= set(cameras):
        return [by_name.get(camera) for camera in cameras]
    if len(files) != len(cameras):
        raise InputError(
            f"There are {len(files)} {option} for {len(cameras)} camera(s): {', '.join(cameras)}. Give one "
            "each, in that order, or name each as its camera. One camera's files go in one folder."
        )
    return files
