"""Writing files without losing any: checks made before long work, and `NAME.partial` renamed when whole."""

import errno
import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BufferedRandom, FileIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, Protocol

from filelock import lock_descriptor

from passerby.errors import OutputError

PathName = str | os.PathLike[str]

MIN_FREE_BYTES = 1 << 20  # with less, even a scene or a minute of tracks would not fit

_only_a_part = ContextVar("only_a_part", default=False)


class DiskFullError(OutputError):
    """There is no room now, but there may be later."""


def partial_path(path: PathName) -> Path:
    """Where `path` is written until it is whole. A link is written through, not replaced."""
    return Path(f"{os.path.realpath(path)}.partial")


@contextmanager
def writing(path: PathName, errors: type[Exception] = OSError) -> Iterator[None]:
    """Turns `errors`, by default the system's, into an `OutputError` that names `path`."""
    try:
        yield
    except errors as error:
        kind = DiskFullError if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) else OutputError
        raise kind(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from error


@contextmanager
def only_a_part(cut_short: bool) -> Iterator[None]:
    """If the work was `cut_short`, files that are finished in this block keep the name `NAME.partial`."""
    token = _only_a_part.set(cut_short)
    try:
        yield
    finally:
        _only_a_part.reset(token)


def check_suffix(path: PathName, suffixes: Collection[str]) -> str:
    """The suffix of `path` in lower case, which must be one of `suffixes`."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise OutputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    return suffix


def check_room(path: PathName, room: int) -> None:
    """Raises unless `room` bytes are free where `path` would go."""
    with writing(path):
        usage = shutil.disk_usage(partial_path(path).parent)
    if usage.free < room < usage.total:  # mounted buckets report a total of 0
        raise DiskFullError(f"Cannot write {path}: the disk is full.")


def check_outputs(
    outputs: Iterable[PathName], inputs: Iterable[object] = (), room: int = MIN_FREE_BYTES
) -> None:
    """Raises unless every output can be written without harming an input. Changes nothing on disk.

    Inputs that are not existing files, such as URLs and None, are passed over.
    """
    read = {_identity(path) for path in inputs if isinstance(path, str | os.PathLike)} - {None}
    written: set[object] = set()
    for path in outputs:
        with writing(path):
            target = Path(os.path.realpath(path))
            if read & {_identity(target), _identity(partial_path(path))}:
                raise OutputError(f"Cannot write {path}: it is also an input.")
            if (key := _identity(target) or target) in written:
                raise OutputError(f"Cannot write {path}: it is given as an output twice.")
            written.add(key)
            _check_writable(path, target)
            check_room(path, room)


def unused_paths(stem: PathName, *endings: str) -> list[Path]:
    """`stem` with each ending; or `stem-2`, `stem-3` and so on, until none would replace anything."""

    def taken(path: Path) -> bool:
        return os.path.lexists(path) or os.path.lexists(partial_path(path))

    stems = (f"{stem}-{number}" if number > 1 else f"{stem}" for number in count(1))
    choices = ([Path(each + ending) for ending in endings] for each in stems)
    return next(paths for paths in choices if not any(map(taken, paths)))


def open_exclusively(path: Path, name: PathName) -> BinaryIO:
    """Opens `path` to read and write, unchanged, unless another run is writing it. Errors call it `name`."""
    with writing(name):
        file = _LockableFile(path)
    with suppress(OSError):  # some network file systems have no locks
        if not lock_descriptor((file.stand_in or file).fileno(), blocking=False):
            file.close()
            raise OutputError(f"Cannot write {name}: another run is writing it.")
    return BufferedRandom(file)


class _LockableFile(FileIO):
    """Windows's locks keep out readers too. So a stand-in is locked there, which not even a crash leaves."""

    stand_in: FileIO | None = None

    def __init__(self, path: Path) -> None:
        super().__init__(path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666))
        if sys.platform == "win32":
            self.stand_in = FileIO(os.open(f"{path}.passerby-lock", os.O_RDWR | os.O_CREAT | os.O_TEMPORARY))

    def close(self) -> None:
        if self.stand_in:
            self.stand_in.close()
        super().close()


class PartialFile:
    """A file that is written as `NAME.partial`, and replaces `NAME` only when it is whole and on disk."""

    def __init__(self, path: PathName, room: int = MIN_FREE_BYTES) -> None:
        check_outputs([path], room=room)
        self.path = path
        self.partial = partial_path(path)
        self.file = open_exclusively(self.partial, path)
        with writing(path):
            self.file.truncate()
            target = self.partial.with_suffix("")
            if target.exists():
                with suppress(PermissionError):  # FAT and some shares have no modes
                    shutil.copymode(target, self.partial)

    def finish(self) -> None:
        with writing(self.path):
            with self.file:
                self.file.flush()
                os.fsync(self.file.fileno())
            if not _only_a_part.get():
                self.partial.replace(self.partial.with_suffix(""))

    def abandon(self, *, keep: bool = False) -> None:
        """Leaves `NAME` as it was. With `keep`, the partial file stays if there is anything in it."""
        with suppress(OSError):
            self.file.close()
        with suppress(OSError):
            if not (keep and self.partial.stat().st_size):
                self.partial.unlink()

    @contextmanager
    def closing(self, complete: bool = True) -> Iterator[BinaryIO]:
        """For the last writes. The file is finished if `complete` and they go well, and else abandoned."""
        try:
            with writing(self.path):
                yield self.file
            if complete:
                self.finish()
        except BaseException:
            self.abandon()
            raise
        if not complete:
            self.abandon()


def write_whole(path: PathName, content: str | bytes) -> None:
    """Writes `path` whole or not at all; text as UTF-8."""
    with PartialFile(path, room=len(content)).closing() as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def write_json_somehow(path: Path, text: bytes) -> None:
    """`write_whole`, but with no room for a second copy, the old file's own blocks are written over."""
    try:
        write_whole(path, text)
    except DiskFullError:
        if not path.exists():
            raise
        with writing(path), path.open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            # It grows first, by spaces: if even they do not fit, it is still the JSON that it was.
            file.write(b" " * (len(text) - size))
            file.flush()
            file.seek(0)
            file.write(text.ljust(size))
            file.flush()
            os.fsync(file.fileno())


def append_whole(file: BinaryIO, content: bytes) -> None:
    """Adds all of `content` or none, past the buffer, so that more can be added after a failure."""
    descriptor = file.fileno()
    end = os.lseek(descriptor, 0, os.SEEK_END)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    except OSError:
        os.ftruncate(descriptor, end)
        raise


class Closable(Protocol):
    def close(self, *, complete: bool) -> None:
        """Publishes the result if `complete`. If not, leaves any earlier result alone, and does not raise."""


def close_all(outputs: Iterable[Closable], *, complete: bool) -> None:
    """Closes every output, even if one of them fails, and then raises the first failure."""
    failures = []
    for output in outputs:
        try:
            output.close(complete=complete)
        except OutputError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _identity(path: PathName) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _check_writable(path: PathName, target: Path) -> None:
    partial = partial_path(path)
    with suppress(FileNotFoundError, NotADirectoryError):
        partial.lstat()  # which raises for a name that is too long
    if not target.parent.is_dir():
        raise OutputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    if target.exists() and not target.is_file():
        kind = "folder" if target.is_dir() else "device or pipe"
        raise OutputError(f"Cannot write {path}: it is a {kind}.")
    if target.exists() and not os.access(target, os.W_OK):
        raise OutputError(f"Cannot write {path}: it is read-only.")
    if partial.is_symlink() or (partial.exists() and not partial.is_file()):
        raise OutputError(f"Cannot write {path}: {partial.name} is in the way.")
    with TemporaryFile(dir=target.parent, buffering=0) as probe:
        probe.write(b"\n")
