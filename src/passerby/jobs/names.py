"""Names that Passerby chooses for its outputs. None of them ever replaces a file."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from passerby.files import unused_paths
from passerby.jobs.outputs import TEXT_FORMATS
from passerby.video import is_live

_MAX_STEM_BYTES = 200  # leaves room for the endings in a name of 255


def default_paths(source: str, endings: Sequence[str]) -> list[Path]:
    """Files in the current folder, named after `source`. Any part of a URL may be secret, so none is used."""
    if is_live(source):
        return unused_paths(datetime.now().strftime("live-%Y%m%d-%H%M%S"), *endings)
    path = Path(source).absolute()
    stem = (path.resolve().name if path.is_dir() else path.stem).encode(errors="ignore")
    return unused_paths(stem[:_MAX_STEM_BYTES].decode(errors="ignore") or "video", *endings)


def live_path(path: Path) -> Path:
    """Live video cannot be tracked again, so what cannot be appended to goes beside an earlier file."""
    if path.suffix.lower() in TEXT_FORMATS:
        return path
    return unused_paths(path.with_suffix(""), path.suffix)[0]
