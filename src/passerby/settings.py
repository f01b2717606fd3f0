"""What users may set: defaults, allowed ranges, and the one way in which settings are read and checked.

The commands import this for their options, so it loads nothing that would slow `--help`.
"""

import tomllib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from passerby.errors import InputError

T = TypeVar("T")

MAX_BYTES = 1 << 20  # of a TOML file

DEFAULT_TEACHER = "facebook/detr-resnet-50"
DEFAULT_INTERVAL = 0.16  # seconds between detections, in which a walker moves less than half their width
DEFAULT_HINDSIGHT = 3.0

# Each description completes "... must be".
DetectorName = Literal["learned", "generic", "dpm"]
DetectionInterval = Annotated[float, Meta(ge=0, le=1, description="from 0 to 1 second")]
Hindsight = Annotated[float, Meta(ge=0, le=10, description="from 0 to 10 seconds")]
Effort = Annotated[float, Meta(ge=0.05, le=20, description="from 0.05 to 20")]
Seed = Annotated[int, Meta(ge=0, description="a whole number from 0")]
Device = Annotated[str, Meta(pattern=r"^[a-z]+(:[0-9]+)?$", description="a name such as cpu, cuda:1 or mps")]

Progress = Callable[[str, float, float], None]
"""Called with a stage's name, how much of it is done, and how much there is."""


def check(value: T, kind: Any, name: str) -> T:
    """Returns `value` if it is of the `kind` of setting, and else raises an `InputError` about `name`."""
    try:
        # NumPy's numbers are not Python's.
        return msgspec.convert(value.item() if hasattr(value, "item") else value, kind)
    except msgspec.ValidationError:
        raise InputError(f"{name} must be {kind.__metadata__[0].description}, not {value}.") from None


def load_toml(path: str | PathLike[str], build: Callable[[dict[str, Any]], T]) -> T:
    """What `build` makes of the file's tables. Every `InputError`, also from `build`, names the file."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is too large: the limit is {MAX_BYTES >> 20} MB.")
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
