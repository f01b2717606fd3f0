"""Refuses files that cover the same time: copies, or several cameras, whose sum would be a wrong count."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from passerby.errors import InputError

# Seconds. Names are cut to whole seconds, and recorders begin a file a little before whatever set them off.
_ROUNDING, _LEAD_IN = 2.0, 10.0


class Span(NamedTuple):
    """A tracks file, with the clocks of its first and last frame."""

    file: Path
    start: datetime
    end: datetime


def check_follows(before: Span, file: Path, start: datetime) -> None:
    """Raises `InputError` if `file` starts well before the end of the one `before`."""
    length, overlap = (before.end.timestamp() - moment.timestamp() for moment in (before.start, start))
    if overlap > max(_ROUNDING, min(_LEAD_IN, length / 2)) and not _comes_twice(start):
        raise InputError(
            f"{file} starts {overlap:.0f} s before {before.file} ends, so people could be counted twice. "
            "Move a copy, or another camera's tracks, out of the folder. If they are parts of one recording, "
            "give all its videos to one `passerby track`."
        )


def _comes_twice(moment: datetime) -> bool:
    """The night that the clocks go back, a file's name does not say which of two hours it means."""
    local = moment.astimezone().replace(tzinfo=None)
    return local.replace(fold=0).timestamp() != local.replace(fold=1).timestamp()
