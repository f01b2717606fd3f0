"""Tells one Passerby's tracks from another's, with no version number for anyone to remember."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Named by exception, so that new code counts until it is known not to.
_NO_BEARING_ON_TRACKS = {"cli", "evaluation", "jobs", "learning", "live", "render", "reports"}


@cache
def code_fingerprint() -> str:
    """Changes with the code that reads, tracks and writes. It is the same wherever that is installed."""
    digest = hashlib.sha256()
    for parts in sorted(path.relative_to(_PACKAGE).parts for path in _PACKAGE.rglob("*.py")):
        if parts[0] not in _NO_BEARING_ON_TRACKS:
            digest.update(_PACKAGE.joinpath(*parts).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
