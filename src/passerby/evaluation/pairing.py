"""Which results file goes with which labels file and which video."""

import logging
from collections.abc import Collection, Iterable
from pathlib import Path

from passerby.errors import InputError
from passerby.formats.track_files import files_at
from passerby.video.filenames import VIDEO_SUFFIXES

log = logging.getLogger(__name__)

BOX_SUFFIXES = (".txt", ".csv", ".jsonl", ".xml", ".zip")


def pair_files(results: Path, truth: Path) -> dict[str, tuple[Path, Path]]:
    """Each clip's results and labels, by its name. Either may be a folder, whose files are paired by name."""
    result_files, candidates = files_at(results, BOX_SUFFIXES), files_at(truth, BOX_SUFFIXES)
    if not results.is_dir() and not truth.is_dir():
        return {results.stem: (results, truth)}
    marked = [file for file in candidates if _is_marked(file)]
    labels = _by_name(marked or candidates, truth)
    found = _by_name(set(result_files) - set(marked or candidates), results)
    if not labels:
        raise InputError(f"There are no labels files ({', '.join(BOX_SUFFIXES)}) in {truth}.")
    names = list(labels if results.is_dir() else found)
    if not names:
        raise InputError(f"{results} is not a results file. Those end in {', '.join(BOX_SUFFIXES)}.")
    pairs = {
        name: (_one(found, name, results, "results"), _one(labels, name, truth, "labels")) for name in names
    }
    if truth.is_dir() and (spare := sorted(found.keys() - pairs.keys())):
        log.warning("Left out %d result(s) with no labels in %s, such as %s.", len(spare), truth, spare[0])
    return pairs


def pair_videos(videos: Path, names: Collection[str]) -> dict[str, Path]:
    """Each clip's video: in `videos` under its name, or as MOTChallenge's NAME/img1, or `videos` itself."""
    by_name = _by_name(files_at(videos, VIDEO_SUFFIXES), videos)
    by_name |= {name: [images] for name in names if (images := videos / name / "img1").is_dir()}
    if len(names) == 1 and not (videos.is_dir() and by_name):
        return dict.fromkeys(names, videos)
    return {name: _one(by_name, name, videos, "video") for name in names}


def _is_marked(file: Path) -> bool:
    """NAME.gt.txt, or MOTChallenge's NAME/gt/gt.txt. Where there are such files, others are not labels."""
    return f".{file.stem.lower()}".endswith(".gt")


def _by_name(files: Iterable[Path], root: Path) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    for file in sorted(files):
        name = (file.relative_to(root) if root.is_dir() else Path(file.name)).with_suffix("")
        if name.name.lower() == "gt":
            name = name.parent.parent if name.parent.name == "gt" else name.parent
            name = name if name.name else Path(file.resolve().parent.parent.name)
        elif _is_marked(file):
            name = name.with_suffix("")
        names.setdefault(name.as_posix(), []).append(file)
    return names


def _one(by_name: dict[str, list[Path]], name: str, place: Path, kind: str) -> Path:
    files = by_name.get(name, [])
    files = [file for file in files if file.suffix.lower() != ".zip"] or files  # it has been unpacked
    if not files:
        raise InputError(f"{place} has no {kind} for the clip {name}. Files are paired by name.")
    if len(files) > 1:
        raise InputError(f"Both {files[0]} and {files[1]} could be the {kind} for {name}. Move one away.")
    return files[0]
