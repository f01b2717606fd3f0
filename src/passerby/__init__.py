"""Finds, follows and counts people in video from fixed cameras."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from passerby.errors import InputError as InputError
from passerby.errors import LearningError as LearningError
from passerby.errors import MissingExtraError as MissingExtraError
from passerby.errors import OutputError as OutputError
from passerby.errors import PasserbyError as PasserbyError
from passerby.errors import SceneError as SceneError
from passerby.errors import SourceError as SourceError

if TYPE_CHECKING:
    from passerby.analytics import Counter as Counter
    from passerby.analytics import Zones as Zones
    from passerby.counting import count as count
    from passerby.formats.dataframes import to_pandas as to_pandas
    from passerby.formats.pedpy import to_pedpy as to_pedpy
    from passerby.formats.track_files import read_tracks as read_tracks
    from passerby.learning import learn as learn
    from passerby.people import People as People
    from passerby.pipeline import track as track
    from passerby.scene import Scene as Scene
    from passerby.tracking import Tracker as Tracker

logging.getLogger(__name__).addHandler(logging.NullHandler())  # the library never prints

# Loaded on first use, so that `passerby --help` does not wait for NumPy, OpenCV and FFmpeg.
_HOMES = {
    "Counter": "analytics",
    "People": "people",
    "Scene": "scene",
    "Tracker": "tracking",
    "Zones": "analytics",
    "count": "counting",
    "learn": "learning",
    "read_tracks": "formats.track_files",
    "to_pandas": "formats.dataframes",
    "to_pedpy": "formats.pedpy",
    "track": "pipeline",
}
__all__ = [*_HOMES, *(name for name in dir() if name.endswith("Error"))]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passerby' has no attribute {name!r}")
    return getattr(import_module(f"passerby.{_HOMES[name]}"), name)
