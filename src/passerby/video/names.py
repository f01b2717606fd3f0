"""What a source is called: which names are live, and how to show one without its password."""

import os
import re

Source = str | os.PathLike[str] | int


def is_live(source: Source) -> bool:
    """Whether `source` is a stream URL or a webcam, not a file or folder."""
    return isinstance(source, int) or bool(re.match(r"[a-z][a-z0-9+]*://|/dev/video", str(source), re.I))


def hide_passwords(text: str) -> str:
    """`text` with the password of every URL in it replaced by stars."""
    return re.sub(r"(://[^\s:/]*:)\S*@", r"\1***@", text)
