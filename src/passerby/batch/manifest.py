"""The record, kept in a results folder, of which recording and settings each result came from."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from passerby.batch.discovery import SourceFile, Stamp, stamp
from passerby.errors import OutputError
from passerby.files import open_exclusively, writing

log = logging.getLogger(__name__)

FILE_NAME = ".passerby-batch"
_HEADER = b'{"passerby-batch": 1}\n'


class ManifestLine(NamedTuple):
    """One line of the manifest. Until the result is made, an entry only reserves its name."""

    result: str
    source: str
    source_stamp: Stamp
    settings: str = ""
    result_stamp: Stamp = (0, 0)


class Manifest:
    """Appended to as results arrive, so that a run may be killed at any time. Later lines overrule earlier.

    It is locked while open: one run at a time writes to a folder.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._file = open_exclusively(folder / FILE_NAME, folder)
        self._entries: dict[str, ManifestLine] = {}  # by result, ignoring case as some file systems do
        self._read()

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def assign(self, recordings: Sequence[SourceFile], root: Path) -> Iterator[Path | OutputError]:
        """Each recording's result, or an error where a file of the user's own is in the way.

        A recording keeps its name from run to run however it is asked for, also after it has been moved,
        and never takes another's.
        """
        by_source = {entry.source: entry for entry in self._entries.values()}
        by_look = {(Path(source).name, entry.source_stamp): entry for source, entry in by_source.items()}
        for recording in recordings:
            entry = by_source.get(recording.identity)
            if entry is None:
                twin = by_look.pop((recording.path.name, recording.stamp), None)
                if twin and not os.path.lexists(twin.source):
                    entry = twin._replace(source=recording.identity)
                elif os.path.lexists(self._folder / (name := self._free_name(recording, root))):
                    yield OutputError(f"{self._folder / name} is not from `batch`, so it is not replaced.")
                    continue
                else:
                    entry = ManifestLine(name, recording.identity, recording.stamp)
                self._append(entry)
            yield self._folder / entry.result

    def is_done(self, recording: SourceFile, result: Path, settings: str) -> bool:
        try:
            entry = self._entry(recording, result, settings)
        except OSError:
            return False
        return self._entries[entry.result.casefold()] == entry

    def mark_done(self, recording: SourceFile, result: Path, settings: str) -> None:
        try:
            entry = self._entry(recording, result, settings)
        except OSError:
            raise OutputError(f"{result} has not appeared. Do all workers share this folder?") from None
        self._append(entry)

    def _entry(self, recording: SourceFile, result: Path, settings: str) -> ManifestLine:
        name = result.relative_to(self._folder).as_posix()
        return ManifestLine(name, recording.identity, recording.stamp, settings, stamp(result))

    def _free_name(self, recording: SourceFile, root: Path) -> str:
        path = recording.path
        stem = (path if path.is_dir() else path.with_suffix("")).relative_to(root).as_posix()
        usual = f"{stem}.jsonl"
        if (owner := self._entries.get(usual.casefold())) is None:
            return usual
        if Path(owner.source).parent == Path(recording.identity).parent:
            stem += path.suffix
        elif root.name:
            stem = f"{root.name}/{stem}"
        names = (f"{stem}-{number}.jsonl" if number > 1 else f"{stem}.jsonl" for number in count(1))
        name = next(name for name in names if name.casefold() not in self._entries)
        log.warning("The result of %s is %s, as %s is that of %s.", path, name, usual, owner.source)
        return name

    def _read(self) -> None:
        with writing(self._folder):
            header = self._file.readline()
            if not header:
                self._file.write(_HEADER)
                self._file.flush()
            elif header != _HEADER:
                self._file.close()
                raise OutputError(f"{self._folder / FILE_NAME} is damaged, or from a newer Passerby.")
            line = b"\n"
            for line in self._file:
                with suppress(
                    ValueError, msgspec.ValidationError
                ):  # a crash tore it: that result is made again
                    entry = msgspec.convert(json.loads(line), ManifestLine)
                    if not (Path(entry.result).anchor or ".." in Path(entry.result).parts):
                        self._entries[entry.result.casefold()] = entry
            if not line.endswith(b"\n"):
                self._file.write(b"\n")

    def _append(self, entry: ManifestLine) -> None:
        self._entries[entry.result.casefold()] = entry
        with writing(self._folder / FILE_NAME):
            self._file.write(json.dumps(entry).encode() + b"\n")
            self._file.flush()
