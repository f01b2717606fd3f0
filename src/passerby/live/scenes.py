"""Which scene a camera is tracked with. One that was learned again never overwrites the user's file."""

import zlib
from pathlib import Path
from typing import NamedTuple

from passerby.errors import SceneError
from passerby.files import writing
from passerby.scene import Scene

_RELEARNED = "relearned-{}.scene"


class Version(NamedTuple):
    """A file as it is now."""

    path: Path
    changed: int
    size: int


def version_of(path: Path) -> Version | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return Version(path, status.st_mtime_ns, status.st_size)


def load_scene(path: Path) -> Scene:
    """A scene that can be watched with. One made for dpm cannot: a site has no setting for the model file."""
    scene = Scene.load(path)
    if scene.detector == "dpm":
        raise SceneError(
            f"{path} was made for dpm, which `watch` cannot use. Learn it again without --detector."
        )
    return scene


def fingerprint(scene: Path) -> str:
    try:
        return f"{zlib.crc32(scene.read_bytes()):08x}" if scene.is_file() else ""
    except OSError:
        return ""


def relearned_path(scene: Path, folder: Path) -> Path:
    """It is named for the scene that it succeeds, so that replacing or deleting that one ends its use."""
    return folder / _RELEARNED.format(fingerprint(scene))


def scene_in_use(scene: Path, folder: Path) -> Version | None:
    if (own := version_of(scene)) and any(folder.glob(_RELEARNED.format("*"))):
        return version_of(relearned_path(scene, folder)) or own
    return own


def save_relearned(new: Scene, scene: Path, folder: Path) -> None:
    new.save(path := relearned_path(scene, folder))
    for older in set(folder.glob(_RELEARNED.format("*"))) - {path}:
        with writing(older):
            older.unlink()
