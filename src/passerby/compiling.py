"""Loops that Numba compiles once and keeps on disk. Only a process that runs one of them loads Numba.

A `compiled` function takes exactly the types that it is annotated with, so nothing is compiled in the middle
of a stream. It checks no index.
"""

import hashlib
import inspect
import logging
import sys
from collections import deque
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from threading import RLock
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

log = logging.getLogger(__name__)

# An array's type, its dimensions, and perhaps "read-only" or "contiguous".
Vector = Annotated[NDArray[Any], np.float64, 1]
Matrix = Annotated[NDArray[Any], np.float64, 2]
Volume = Annotated[NDArray[Any], np.float64, 3]
Indices = Annotated[NDArray[Any], np.intp, 1]
Flags = Annotated[NDArray[Any], np.bool_, 1]
Plane = Annotated[NDArray[Any], np.uint8, 2, "read-only"]
Canvas = Annotated[NDArray[Any], np.uint8, 2]
Size = tuple[int, int]
Numbers = Any
"""One number in compiled code, and an array of any shape in NumPy."""

_PACKAGES = "detectors", "geometry", "scene", "tracking"  # those that hold compiled code and its constants
_OPTIONS = {"error_model": "numpy", "fastmath": {"arcp", "contract", "nsz", "reassoc"}}
_BLAS = "scipy.linalg.cython_blas"

Function = TypeVar("Function", bound=Callable[..., Any])
_loaders: list[Any] = []
_unregistered: list[Callable[..., Any]] = []
_lock = RLock()


def inlined(function: Function) -> Function:
    """Lets compiled code call a function, which stays plain Python for other callers.

    It may make or return an array only if it is annotated to return `Array`. Otherwise Numba is told not to
    count references in it, which for a pixel costs ten times as much as the work.
    """
    _unregistered.append(function)
    return function


def compiled(function: Function) -> Function:
    """Compiles a function, for Python to call with arguments by position."""
    load = cache(lambda: _compile(function))
    _loaders.append(load)
    return cast(Function, wraps(function)(lambda *arguments: load()(*arguments)))


def compile_all() -> None:
    """Does now what the first calls would."""
    with _lock:
        loads = (load() for load in _loaders if not load.cache_info().currsize)
        if any(function.stats.cache_misses for function in loads):
            log.warning("Compiling for this computer, which takes about half a minute the first time.")
            deque(loads, maxlen=0)


def _compile(function: Callable[..., Any]) -> Any:
    with _lock:
        numba = _numba()
        while _unregistered:
            helper = _unregistered.pop()
            allocates = inspect.signature(helper).return_annotation == NDArray[Any]
            numba.extending.register_jitable(_nrt=allocates, **_OPTIONS)(helper)
        signature = tuple(_type(each.annotation) for each in inspect.signature(function).parameters.values())
        function.__qualname__ = f"{function.__name__}_{_fingerprint()}"
        try:
            return numba.njit(signature, cache=True, **_OPTIONS)(function)
        except (RuntimeError, OSError):  # neither the installation nor the user's cache can be written to
            return numba.njit(signature, **_OPTIONS)(function)


@cache
def _numba() -> Any:
    import numba

    # Numba would import SciPy, for a faster `np.convolve`. That doubles its start-up.
    hidden = sys.modules.setdefault(_BLAS, None) is None  # type: ignore[arg-type]
    try:
        import numba.np.arraymath
    finally:
        if hidden:
            del sys.modules[_BLAS]
    return numba


def _type(annotation: Any) -> Any:
    numba, parts = _numba(), get_args(annotation)
    if get_origin(annotation) is Annotated:
        _, dtype, dimensions, *flags = parts
        layout, readonly = "C" if "contiguous" in flags else "A", "read-only" in flags
        return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, layout, readonly=readonly)
    if get_origin(annotation) is tuple:
        return numba.types.Tuple([_type(part) for part in parts])
    return numba.extending.as_numba_type(annotation)


@cache
def _fingerprint() -> str:
    """Goes into the names in Numba's cache, which by itself overlooks a change in another file."""
    here = Path(__file__)
    files = [here, *sorted(file for package in _PACKAGES for file in here.with_name(package).glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]
