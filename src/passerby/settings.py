"""What users may set: defaults, allowed ranges, and the one way in which settings are read and checked.

The commands import this for their options, so it loads nothing that would slow `--help`.
"""

import json
import re
import sys
import tomllib
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Meta

from passerby.errors import InputError

T = TypeVar("T")

MAX_BYTES = 1 << 20  # of a TOML file

DEFAULT_TEACHER = "facebook/detr-resnet-50"
DEFAULT_STALL_TIMEOUT = 300.0  # seconds; time enough for a sleeping disk, or a share that reconnects
DEFAULT_INTERVAL = 0.16  # seconds between detections, in which a walker moves less than half their width
DEFAULT_HINDSIGHT = 3.0

# Each description completes "... must be".
DetectorName = Literal["learned", "generic", "dpm"]
DetectionInterval = Annotated[float, Meta(ge=0, le=1, description="from 0 to 1 second")]
Hindsight = Annotated[float, Meta(ge=0, le=10, description="from 0 to 10 seconds")]
Effort = Annotated[float, Meta(ge=0.05, le=20, description="from 0.05 to 20")]
Seed = Annotated[int, Meta(ge=0, description="a whole number from 0")]
Device = Annotated[str, Meta(pattern=r"^[a-z]+(:[0-9]+)?\Z", description="a name such as cpu, cuda:1 or mps")]
FrameRate = Annotated[float, Meta(gt=0, le=sys.float_info.max, description="a number above 0")]
MinHeight = Annotated[float, Meta(ge=0, description="0 or more")]
WorkerCount = Annotated[int, Meta(ge=1, le=4096, description="a whole number from 1 to 4096")]
StallTimeout = Annotated[float, Meta(ge=5, le=86400, description="from 5 to 86400 seconds")]

_DESCRIPTIONS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}
_YES, _NO = ("1", "1.0", "true", "t", "yes", "y", "on"), ("0", "0.0", "false", "f", "no", "n", "off")

Progress = Callable[[str, float, float], None]
"""Called with a stage's name, how much of it is done, and how much there is."""


def check(value: T, kind: Any, name: str) -> T:
    """Returns `value` if it is of the `kind` of setting, and else raises an `InputError` about `name`."""
    try:
        # NumPy's numbers are not Python's.
        return msgspec.convert(value.item() if hasattr(value, "item") else value, kind)
    except msgspec.ValidationError:
        raise InputError(f"{name} must be {_description(kind)}, not {value}.") from None


def convert(document: Any, kind: type[T], *, key: str = "", lenient: bool = False) -> T:
    """`document` as a `kind`, or an `InputError` that names the key at fault. Its value may be a password.

    Structs and dicts are taken apart here, since msgspec's own messages leave out a dict's keys.

    Args:
        key: Where `document` lies in a larger one.
        lenient: Also take "8883" for a number and "yes" for true, unless a `Meta`'s extra says "strict".
    """
    bare, meta = _unwrap(kind)
    if isinstance(document, dict) and _is_struct(bare):
        fields = {field.encode_name: field for field in msgspec.structs.fields(bare)}
        # First, as an unknown key is often a misspelt one, and so the cause of a missing one.
        if unknown := [name for name in document if name not in fields]:
            raise InputError(f"{subkey(key, unknown[0])} is unknown. The keys here are: {', '.join(fields)}.")
        if missing := [name for name, field in fields.items() if field.required and name not in document]:
            raise InputError(f"{subkey(key, missing[0])} is missing.")
        values = {
            fields[name].name: convert(value, fields[name].type, key=subkey(key, name), lenient=lenient)
            for name, value in document.items()
        }
        return bare(**values)
    if isinstance(document, dict) and get_origin(bare) is dict:
        document = {
            name: convert(value, get_args(bare)[1], key=subkey(key, name), lenient=lenient)
            for name, value in document.items()
        }
    elif lenient and not (meta.extra or {}).get("strict"):
        document = _as_meant(document, bare)
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError:
        raise InputError(f"{key or 'it'} must be {_description(kind)}.") from None


def subkey(key: str, name: str) -> str:
    """The dotted key of `name` in the table `key`, as TOML spells it."""
    spelt = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
    return f"{key}.{spelt}" if key else spelt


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


def _unwrap(kind: Any) -> tuple[Any, Meta]:
    """The type without its `| None` and its `Meta`, and that `Meta`."""
    if get_origin(kind) in (Union, UnionType) and get_args(kind)[1:] == (NoneType,):
        kind = get_args(kind)[0]
    return (kind.__origin__, kind.__metadata__[-1]) if get_origin(kind) is Annotated else (kind, Meta())


def _is_struct(bare: Any) -> bool:
    return isinstance(bare, type(msgspec.Struct))


def _description(kind: Any) -> str:
    bare, meta = _unwrap(kind)
    if meta.description:
        return meta.description
    if get_origin(bare) is Literal:
        return f"one of {', '.join(map(str, get_args(bare)))}"
    if get_origin(bare) is dict or _is_struct(bare):
        return "a table, with a heading in square brackets"
    return _DESCRIPTIONS.get(bare, "of another type")


def _as_meant(value: Any, bare: Any) -> Any:
    if bare is bool and str(value).lower() in _YES + _NO:
        return str(value).lower() in _YES
    if bare in (int, float):
        with suppress(TypeError, ValueError, OverflowError):
            return int(number) if (number := float(value)).is_integer() else number
    return value
