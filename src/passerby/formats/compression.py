"""Tracks that have been gzipped, as log rotation does, are read like the others."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO

from passerby.errors import InputError

GZIP = ".gz"


@contextmanager
def reading(path: Path | zipfile.Path) -> Iterator[IO[bytes]]:
    """The content of `path`. Whatever goes wrong in reading it is an `InputError`."""
    try:
        with path.open("rb") as file:
            yield BufferedReader(
                gzip.GzipFile(fileobj=file) if path.suffix.lower() == GZIP else file, 1 << 18
            )  # type: ignore[type-var]
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"Cannot read {path}: it is cut off, damaged or not gzipped.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
