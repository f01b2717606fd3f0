"""What a source is called: which names are live, and how to show one without its password."""

import os
import re
from pathlib import Path

Source = str | os.PathLike[str] | int
"""A video file, a folder of numbered images, a stream URL, or a webcam's number or device."""

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_WEBCAM = re.compile(r"[0-9]{1,2}|/dev/(video[0-9]+|v4l/.+)")

# People paste passwords unescaped, so one runs to the last @ before the next URL or line.
_LOGIN = re.compile(r"(:/+[^\n:/]*:)((?:(?!://).)*)")
_BARE_LOGIN = re.compile(r"^([^:]*:).*@", re.DOTALL)
# Some cameras take it as a parameter: /videostream.cgi?user=admin&pwd=x, /user=admin_password=x_channel=1.
_PARAMETER = re.compile(
    r"((?:pass(?:word|wd|phrase)?|pas|pwd|pw|token|secret|key|auth|sig(?:nature)?|[?&]p)=)[^&\s]+",
    re.IGNORECASE,
)


def is_url(source: Source) -> bool:
    return isinstance(source, str) and _URL.match(source) is not None


def is_live(source: Source) -> bool:
    """Whether `source` is a stream URL or a webcam. A file or folder called `0` wins over webcam 0."""
    if isinstance(source, int) or is_url(source):
        return True
    name = os.fspath(source)
    return _WEBCAM.fullmatch(name) is not None and not (name.isdigit() and Path(name).exists())


def hide_passwords(text: str) -> str:
    """`text` with the passwords and tokens of every URL in it replaced by stars."""
    return _PARAMETER.sub(r"\1***", _LOGIN.sub(_hide_login, text))


def _hide_login(match: re.Match[str]) -> str:
    _, at, place = match[2].rpartition("@")
    return f"{match[1]}***@{place}" if at else match[0]


def hide_mistyped_password(name: str) -> str:
    """The same for a name that may be a URL without its scheme, such as `admin:secret@camera/main`."""
    hidden = hide_passwords(name)
    return hidden if "***@" in hidden else _BARE_LOGIN.sub(r"\1***@", hidden)
