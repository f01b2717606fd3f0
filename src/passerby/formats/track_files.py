"""Reading saved tracks, a file or a folder of them, in flat memory."""

import logging
import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from passerby.analytics.records import Record, to_people
from passerby.errors import InputError
from passerby.files import PathName
from passerby.formats import csv, jsonl, mot
from passerby.formats.overlap import Span, check_follows
from passerby.people import People
from passerby.scene import Scene, scene_from
from passerby.settings import Progress
from passerby.video.filenames import natural_key

log = logging.getLogger(__name__)

FORMATS = (".jsonl", ".csv", ".txt")


def read_tracks(
    path: PathName, fps: float | None = None, scene: Scene | PathName | None = None
) -> Iterator[People]:
    """The frames of a `.jsonl`, `.csv` or MOTChallenge `.txt` file, or of the `.partial` of one.

    A folder gives the frames of its `.jsonl` files, in order. Frame numbers and ids start again in each.

    Args:
        fps: The frame rate, which MOTChallenge rows need and the other formats ignore.
        scene: Which way is up, to find the feet in MOTChallenge's boxes. Without it they are at the bottom.
    """
    return _with_sizes(chain.from_iterable(read_runs(Path(path), fps, scene_from(scene) if scene else None)))


def _with_sizes(records: Iterator[Record]) -> Iterator[People]:
    """Only the first line of a run says how large the picture is."""
    size = None
    for record in records:
        yield to_people(record, size := record.size or size)


def read_runs(
    path: Path, fps: float | None, scene: Scene | None, progress: Progress | None = None
) -> Iterator[Iterator[Record]]:
    """The frames of each file at or under `path`. Each is a run of its own, since ids start again in each."""
    files = tracks_files(path)
    before: Span | None = None

    def frames_of(file: Path) -> Iterator[Record]:
        nonlocal before
        start = record = None
        for record in read_records(file, fps, scene):
            if not start and (start := record.clock) and before:
                check_follows(before, file, start)
            yield record
        if start and record and record.clock:
            before = Span(file, start, record.clock)

    for done, file in enumerate(files, 1):
        yield frames_of(file)
        if progress and len(files) > 1:
            progress("Counting", done, len(files))


def read_records(path: Path, fps: float | None, scene: Scene | None) -> Iterator[Record]:
    if format_of(path) == ".jsonl":
        return jsonl.read_records(path)
    if format_of(path) == ".csv":
        return csv.read_records(path)
    if format_of(path) != ".txt":
        raise InputError(
            f"{path} is not a tracks file: those end in .jsonl, .csv or .txt, and `track` writes them."
        )
    if fps is None:
        raise InputError(f"{path} has frame numbers but no times. Give the video's frame rate with --fps.")
    if not 1e-3 <= fps <= 1e4:
        raise InputError(f"--fps must be from 0.001 to 10000, not {fps:g}.")
    return mot.read_records(path, fps, scene)


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".partial")).suffix


def tracks_files(path: Path) -> list[Path]:
    """`path` itself, or the finished `.jsonl` files in and under it: by their clocks, or else by name."""
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file or folder.")
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*.jsonl")
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"There are no .jsonl tracks files in {path}.")
    if unfinished := sum(1 for _ in path.rglob("*.jsonl.partial")):
        log.warning("Left out %d unfinished .partial file(s) in %s.", unfinished, path)
    files.sort(key=lambda file: natural_key(str(file)))
    firsts = {file: first for file in files if (first := next(jsonl.read_records(file), None))}
    clocks = {file: first.clock.timestamp() for file, first in firsts.items() if first.clock}
    if clocks and (timeless := firsts.keys() - clocks.keys()):
        log.warning("%s has no clock times, so the files are counted end to end without any.", min(timeless))
    return sorted(
        firsts, key=lambda file: clocks.get(file, -math.inf)
    )  # the first decides whether clocks are used
