"""Times of day, from the command line, file names and metadata. One without an offset is local time."""

import re
from datetime import datetime

from passerby.errors import InputError

# Recorders whose clock was never set write 1904 or 1970, and long serial numbers can look like dates.
_IN_NAME = re.compile(
    r"(?<![0-9])(20[0-9]{2})[-_.]?([01][0-9])[-_.]?([0-3][0-9])(?:[-_. T]{0,3}| at )"
    r"([0-2][0-9])[-_.:h]?([0-5][0-9])[-_.:m]?([0-5][0-9])(?:[._]?([0-9]{3}))?(?![0-9])(Z(?![a-zA-Z]))?"
)
_YEARS = range(1971, 3000)


def parse_start(text: str) -> datetime:
    """Reads ISO 8601, such as `2026-03-14T09:30:00+01:00`. Without an offset the result has no time zone."""
    if moment := _parse(text.strip().upper()):
        return moment
    raise InputError(
        f"Cannot read '{text}' as a start time. Write the year first, as in 2026-03-14T09:30:00, "
        "with an offset such as +01:00 unless it is local time."
    )


def clock_in_name(name: str) -> datetime | None:
    """The first date and time in a name such as `ch01_20260314093000` or `door 2026-03-14_09-30-00`."""
    for match in _IN_NAME.finditer(name):
        if moment := _parse("{}-{}-{}T{}:{}:{}.{}0{}".format(*match.groups(""))):
            return moment.astimezone()
    return None


def clock_in_metadata(metadata: dict[str, str]) -> datetime | None:
    """A container's creation time, in local time."""
    moment = _parse(metadata.get("creation_time", ""))
    return moment and moment.astimezone()


def _parse(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.year in _YEARS else None
