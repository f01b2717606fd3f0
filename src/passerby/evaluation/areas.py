"""The areas in which boxes count neither way."""

import json
from pathlib import Path

from passerby.analytics import Zones
from passerby.errors import InputError
from passerby.files import PathName
from passerby.geometry.boxes import Array


def read_areas(path: PathName, size: tuple[int, int] | None = None) -> list[Array]:
    """The polygons of a `.json` list, or a zones file's `[ignore.NAME]` fitted to a picture of `size`."""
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
