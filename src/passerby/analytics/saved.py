"""Reading saved tracks, a file or a folder of them, in flat memory."""

import codecs
import logging
import math
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import msgspec

from passerby.analytics.records import Record, to_people
from passerby.analytics.rows import csv_records, mot_records
from passerby.errors import InputError
from passerby.file_names import natural_key
from passerby.people import JSON_LINES_VERSION, People
from passerby.scene import Scene

log = logging.getLogger(__name__)

FORMATS = (".jsonl", ".csv", ".txt")
LONGEST_LINE = 4 << 20  # bytes: some 20,000 people in one frame


def read_tracks(
    path: str | PathLike[str], fps: float | None = None, scene: Scene | None = None
) -> Iterator[People]:
    """The frames of a `.jsonl`, `.csv` or MOTChallenge `.txt` file, or of the `.partial` of one.

    Args:
        fps: The frame rate, which MOTChallenge rows need and the other formats ignore.
        scene: Which way is up, to find the feet in MOTChallenge's boxes. Without it they are at the bottom.
    """
    return map(to_people, read_records(Path(path), fps, scene))


def read_records(path: Path, fps: float | None, scene: Scene | None) -> Iterator[Record]:
    if format_of(path) == ".jsonl":
        return _json_records(path)
    if format_of(path) == ".csv":
        return csv_records(path)
    if format_of(path) != ".txt":
        raise InputError(
            f"{path} is not a tracks file: those end in .jsonl, .csv or .txt, and `track` writes them."
        )
    if fps is None:
        raise InputError(f"{path} has frame numbers but no times. Give the video's frame rate with --fps.")
    if not 1e-3 <= fps <= 1e4:
        raise InputError(f"--fps must be from 0.001 to 10000, not {fps:g}.")
    return mot_records(path, fps, scene)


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
    firsts = {file: first for file in files if (first := next(_json_records(file), None))}
    clocks = {file: first.clock.timestamp() for file, first in firsts.items() if first.clock}
    if clocks and (timeless := firsts.keys() - clocks.keys()):
        log.warning("%s has no clock times, so the files are counted end to end without any.", min(timeless))
    return sorted(
        firsts, key=lambda file: clocks.get(file, -math.inf)
    )  # the first decides whether clocks are used


def _is_cut_off(line: bytes, error: Exception) -> bool:
    """A killed run leaves half a line, and a power cut may leave zeros."""
    unended = line[:1] in b"{\0" and not line.endswith(b"\n") and b"\r" not in line
    return unended and not isinstance(error, msgspec.ValidationError)


def _json_records(path: Path) -> Iterator[Record]:
    decode = msgspec.json.Decoder(Record, strict=False).decode
    try:
        with path.open("rb", buffering=1 << 18) as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
                try:
                    record = decode(line.removeprefix(codecs.BOM_UTF8))
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                    if not line.removeprefix(codecs.BOM_UTF8).strip():
                        continue
                    if len(line) == LONGEST_LINE:
                        raise InputError(
                            f"{path}, line {number}: it is over {LONGEST_LINE >> 20} MB long."
                        ) from None
                    if _is_cut_off(line, error):
                        log.warning("%s is cut off in line %d, which was left out.", path, number)
                        return
                    raise InputError(
                        f"{path}, line {number}: not a frame of tracks in UTF-8: {error}."
                    ) from None
                if record.version > JSON_LINES_VERSION:
                    raise InputError(f"{path} was written by a newer Passerby. Upgrade to read it.")
                yield record
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
