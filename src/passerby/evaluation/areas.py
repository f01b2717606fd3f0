"""The areas in which boxes count neither way."""

import json
from os import PathLike
from pathlib import Path

from passerby.errors import InputError
from passerby.geometry.boxes import Array


def read_areas(path: str | PathLike[str], size: tuple[int, int] | None = None) -> list[Array]:
    """The polygons of a `.json` list, or a zones file's `[ignore.NAME]` fitted to a picture of `size`."""
    from passerby.analytics import Zones

    if Path(path).suffix.lower() != ".json":
        zones = Zones.load(path)
        areas = Zones(ignore=zones.ignore, size=zones.size)
        return (areas.fitted(size) if size else areas).ignored()
    try:
        polygons = json.loads(Path(path).read_bytes())
        if not isinstance(polygons, list):
            raise InputError("it should be a list of polygons, each a list of [x, y].")
        return Zones(ignore={str(number): points for number, points in enumerate(polygons, 1)}).ignored()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def picture_size(box_files: tuple[Path, Path], video: Path | None) -> tuple[int, int] | None:
    """That of a clip, if its results, labels or video tell. Of the box formats, only `.jsonl` does."""
    from passerby.formats.track_files import read_records

    for path in box_files:
        first = next(read_records(path, None, None), None) if path.suffix.lower() == ".jsonl" else None
        if first and first.size:
            return first.size
    if video is None:
        return None
    from passerby.video import Video

    with Video(video, fps=25) as opened:  # any rate will do, and with one there is no warning about it
        return opened.size
