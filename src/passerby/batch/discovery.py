"""Finds the recordings that files, folders and patterns stand for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from passerby.files import PathName
from passerby.video import hide_passwords, is_live
from passerby.video.filenames import ANNOTATED_ENDING, IMAGE_SUFFIXES, VIDEO_SUFFIXES

Stamp = tuple[int, int]


def stamp(path: Path) -> Stamp:
    """Size and time of change, which stand for the content: reading months of video again would take days."""
    statuses = [each.stat() for each in path.iterdir()] if path.is_dir() else [path.stat()]
    return sum(each.st_size for each in statuses), max((each.st_mtime_ns for each in statuses), default=0)


class SourceFile(NamedTuple):
    """Attributes:
    path: Absolute, as the user reaches it.
    identity: The same whichever links lead to its folder.
    """

    path: Path
    identity: str
    stamp: Stamp


@dataclass
class Found:
    """Attributes:
    root: The deepest folder that holds all that was asked for. Results mirror what lies below it.
    problems: One message for each thing that was asked for and cannot be had.
    passed_over: How many files in the folders are not recordings.
    """

    recordings: list[SourceFile] = field(default_factory=list)
    root: Path = field(default_factory=Path)
    problems: list[str] = field(default_factory=list)
    passed_over: int = 0


def find_recordings(sources: Iterable[PathName]) -> Found:
    """Each recording once, in the order of their paths."""
    found = Found()
    recordings: dict[str, SourceFile] = {}
    bases = set()
    for source in map(str, sources):
        for base, path in _expand(source, found):
            identity = str(path.parent.resolve() / path.name)
            try:
                recordings.setdefault(identity, SourceFile(path, identity, stamp(path)))
                bases.add(base)
            except OSError as error:
                found.problems.append(f"Cannot read {path}: {error.strerror}.")
    found.recordings = sorted(recordings.values())
    if bases:
        found.root = Path(os.path.commonpath(bases))
    return found


def _absolute(path: PathName) -> Path:
    """Without any "..", which would lead a result out of its folder; links keep their names."""
    return Path(path).resolve() if ".." in Path(path).parts else Path(path).absolute()


def _expand(source: str, found: Found) -> Iterator[tuple[Path, Path]]:
    """The recordings for one argument, each with the folder below which their names differ."""
    if is_live(source):
        found.problems.append(f"{hide_passwords(source)} is live. Use `passerby watch` or `passerby track`.")
        return
    base = None
    matches = [source]
    if not os.path.lexists(source):
        source = os.path.expanduser(source)  # noqa: PTH111 - pathlib raises for an unknown user
        base = _absolute(Path(*takewhile(lambda part: glob.escape(part) == part, Path(source).parts[:-1])))
        matches = sorted(glob.glob(source, recursive=True))  # noqa: PTH207 - pathlib takes no absolute pattern
    count = 0
    for match in map(_absolute, matches):
        for path in _search(match, found) if match.is_dir() else [match]:
            count += 1
            yield base or (match.parent if path == match else match), path
    if not count:
        found.problems.append(f"There is no video {'in' if matches else 'at'} {source}.")


def _search(folder: Path, found: Found) -> list[Path]:
    """The videos below `folder`. Numbered images count only without any: beside videos they are previews."""

    def complain(error: OSError) -> None:
        found.problems.append(f"Cannot read {error.filename}: {error.strerror}.")

    videos: list[Path] = []
    image_folders: list[Path] = []
    visited: set[Path] = set()
    files = 0
    for place, folders, names in os.walk(folder, onerror=complain, followlinks=True):
        if (real := Path(place).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_shown, folders))
        names = list(filter(_is_shown, names))
        files += len(names)
        videos += [Path(place, name) for name in names if _is_recording(name)]
        if sum(map(_is_numbered_image, names)) > 1:
            image_folders.append(Path(place))
    if videos:
        found.passed_over += files - len(videos)
    return videos or image_folders


def _is_recording(name: str) -> bool:
    """Only folders are searched by name. An annotated copy would count its people a second time."""
    return name.lower().endswith(VIDEO_SUFFIXES) and not name.lower().endswith(ANNOTATED_ENDING)


def _is_numbered_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and re.search("[0-9]", name) is not None


def _is_shown(name: str) -> bool:
    """Hidden names, and the bins and previews that Windows and NAS boxes add, would count people twice."""
    return not name.startswith(".") and name not in {"@eaDir", "#recycle", "#snapshot", "$RECYCLE.BIN"}
