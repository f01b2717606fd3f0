"""Finds, follows and counts people in video from fixed cameras."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from passerby.errors import (
    InputError,
    LearningError,
    MissingExtraError,
    OutputError,
    PasserbyError,
    SceneError,
    SourceError,
)

if TYPE_CHECKING:
    from passerby.analytics import Counter, Zones
    from passerby.formats.dataframes import to_pandas
    from passerby.formats.track_files import read_tracks
    from passerby.learning import learn
    from passerby.people import People
    from passerby.pipeline import count, track
    from passerby.scene import Scene
    from passerby.tracking import Tracker

logging.getLogger(__name__).addHandler(logging.NullHandler())  # the library never prints

# Loaded on first use, so that `passerby --help` does not wait for NumPy, OpenCV and FFmpeg.
_HOMES = {
    "Counter": "analytics",
    "People": "people",
    "Scene": "scene",
    "Tracker": "tracking",
    "Zones": "analytics",
    "count": "pipeline",
    "learn": "learning",
    "read_tracks": "formats.track_files",
    "to_pandas": "formats.dataframes",
    "track": "pipeline",
}

__all__ = [
    "Counter",
    "InputError",
    "LearningError",
    "MissingExtraError",
    "OutputError",
    "PasserbyError",
    "People",
    "Scene",
    "SceneError",
    "SourceError",
    "Tracker",
    "Zones",
    "count",
    "learn",
    "read_tracks",
    "to_pandas",
    "track",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passerby' has no attribute {name!r}")
    return getattr(import_module(f"passerby.{_HOMES[name]}"), name)
