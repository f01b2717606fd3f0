"""Reading saved tracks, a file or a folder of them, in flat memory."""

import logging
import sys
from collections.abc import Collection, Iterable, Iterator
from datetime import date, datetime, timedelta
from os import PathLike
from pathlib import Path

from passerby.analytics.records import Record, to_people
from passerby.errors import InputError
from passerby.files import PathName
from passerby.formats import csv, jsonl, mot
from passerby.formats.compression import GZIP
from passerby.formats.joining import FileRecords, Joiner, joined_length
from passerby.people import People
from passerby.scene import Scene, scene_from
from passerby.settings import Progress
from passerby.video.filenames import natural_key

log = logging.getLogger(__name__)

AnyTracks = PathName | Iterable[People]  # or the table of `to_pandas`, which is iterable too


def read_tracks(
    path: AnyTracks, fps: float | None = None, scene: Scene | PathName | None = None
) -> Iterator[People]:
    """The frames of a `.jsonl`, `.csv` or MOTChallenge `.txt` file, or of its `.partial` or `.gz`.

    A folder gives the frames of its `.jsonl` files, as one run with frames and ids that carry on.
    In place of a path, it also takes the table of `to_pandas`, or what `track` yields.

    Args:
        fps: The frame rate, which MOTChallenge rows need and the other formats ignore.
        scene: Which way is up, to find the feet in MOTChallenge's boxes. Without it they are at the bottom.
    """
    if isinstance(path, str | PathLike):
        return _with_sizes(read_records(Path(path), fps, scene_from(scene) if scene else None))
    if (pandas := sys.modules.get("pandas")) and isinstance(path, pandas.DataFrame):
        return _with_sizes(csv.read_dataframe(path))
    if not isinstance(path, Iterable):
        raise _not_tracks(type(path).__name__)
    return map(_as_people, path)


def _as_people(frame: object) -> People:
    if not isinstance(frame, People):
        raise _not_tracks(f"a series of {type(frame).__name__}")
    return frame


def _not_tracks(given: str) -> InputError:
    return InputError(f"Tracks must be a path, what `track` yields or a table from `to_pandas`, not {given}.")


def _with_sizes(records: Iterator[Record]) -> Iterator[People]:
    """Only the first line of a run says how large the picture is, and where the floor lies."""
    size = floor = None
    for record in records:
        if record.size:
            size, floor = record.size, record.floor
        yield to_people(record, size, floor)


def read_records(
    path: Path,
    fps: float | None,
    scene: Scene | None,
    progress: Progress | None = None,
    joiner: Joiner | None = None,
    days: tuple[date | None, date | None] = (None, None),
) -> Iterator[Record]:
    """The frames of the file at `path`, or of the files under it as one run.

    Args:
        joiner: For a caller who wants to know which file each part of that run came from.
        days: The first and last that matter. Files of a folder that are clear of them are not read.
    """
    files = files_at(path, [".jsonl", GZIP])
    if not path.is_dir():
        return _read_file(path, fps, scene)
    files, start = _in_order(_finished(files, path), *days)

    def each_file() -> Iterator[FileRecords]:
        for done, file in enumerate(files, 1):
            yield file, jsonl.read_records(file)
            if progress and len(files) > 1:
                progress("Counting", done, len(files))

    return (joiner or Joiner()).join(each_file(), start)


def _read_file(path: Path, fps: float | None, scene: Scene | None) -> Iterator[Record]:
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
    return Path(path.name.lower().removesuffix(GZIP).removesuffix(".partial")).suffix


def name_of(path: Path) -> str:
    """What the tracks are called, without the endings that tell their format."""
    return path.name if path.is_dir() else Path(path.name.removesuffix(GZIP).removesuffix(".partial")).stem


def files_at(path: Path, suffixes: Collection[str]) -> list[Path]:
    """`path` itself, or the files in and under it that have one of `suffixes` and are not hidden."""
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file or folder.")
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.suffix.lower() in suffixes and file.is_file())
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts)]


def _finished(found: list[Path], folder: Path) -> list[Path]:
    plain = {file for file in found if file.suffix.lower() == ".jsonl"}
    zipped = (file for file in found if file.name.lower().endswith(".jsonl" + GZIP))
    files = [*plain, *(file for file in zipped if file.with_suffix("") not in plain)]  # `gzip -k` keeps both
    if not files:
        raise InputError(f"There are no .jsonl tracks files in {folder}.")
    if unfinished := sum(1 for _ in folder.rglob("*.jsonl.partial")):
        log.warning("Left out %d unfinished .partial file(s) in %s.", unfinished, folder)
    return files


def _in_order(
    files: list[Path], first_day: date | None, last_day: date | None
) -> tuple[list[Path], datetime | None]:
    """By their clocks. One without follows the one before it by name or, with none before, leads the rest.

    Also returns when such leading ones start.
    """
    by_name = sorted(files, key=lambda file: natural_key(str(file)))
    clocks = {file: first.clock for file in by_name if (first := next(jsonl.read_records(file), None))}
    timeless = [file for file, clock in clocks.items() if not clock]
    if len(timeless) == len(clocks):
        return timeless, None
    if timeless:
        log.warning(
            "%d file(s), such as %s, have no clock. Each is taken to adjoin its neighbour by name.",
            len(timeless),
            timeless[0],
        )
    leading, placed, start = [], {}, None
    for file, clock in clocks.items():
        if start := clock or start:
            placed[file] = start
        else:
            leading.append(file)
    lead = joined_length((file, jsonl.read_records(file)) for file in leading) if leading else timedelta()
    ordered = sorted(placed, key=lambda file: placed[file].timestamp())
    # A file from either side stays, as it may reach into the days, and shows that the recorder was running.
    earlier = [
        n for n, file in enumerate(ordered) if clocks[file] and placed[file].date() < (first_day or date.min)
    ]
    later = [n for n, file in enumerate(ordered) if placed[file].date() > (last_day or date.max)]
    kept = ordered[max(earlier, default=0) : min(later, default=len(ordered)) + 1]
    return kept if earlier else [*leading, *kept], placed[ordered[0]] - lead
