"""Reading the TOML files that users write."""

import tomllib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from passerby.errors import InputError

T = TypeVar("T")

MOST_BYTES = 1 << 20


def load_toml(path: str | PathLike[str], build: Callable[[dict[str, Any]], T]) -> T:
    """What `build` makes of the file's tables. Every `InputError`, also from `build`, names the file."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path} is too large: the limit is {MOST_BYTES >> 20} MB.")
        document = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    try:
        return build(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
