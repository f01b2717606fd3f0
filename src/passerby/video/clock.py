"""Times of day, from the command line, file names and metadata. One without an offset is local time."""

import re
from datetime import UTC, datetime
from os.path import normpath
from pathlib import Path

from passerby.errors import InputError

# Recorders whose clock was never set write 1904 or 1970, and long serial numbers can look like dates.
_IN_NAME = re.compile(
    r"(?<![0-9])(20[0-9]{2})[-_.]?([01][0-9])[-_.]?([0-3][0-9])(?:[-_. T]{0,3}| at )"
    r"([0-2][0-9])[-_.:h]?([0-5][0-9])[-_.:m]?([0-5][0-9])(?:[._]?([0-9]{3}))?(?![0-9])(Z(?![a-zA-Z]))?"
)
# Seconds or milliseconds since 1970, from 2014 to 2036. Smaller numbers are more often serial numbers.
_EPOCH = re.compile(r"(?<![0-9a-zA-Z])((?:1[4-9]|20)[0-9]{8})(?:([0-9]{3})|\.([0-9]+))?(?![0-9a-zA-Z])")
_DAY = r"/(20[0-9]{2})[-_/]?([01][0-9])[-_/]?([0-3][0-9])/"
# Frigate: 2026-12-21/09/front/00.00.mp4, in UTC.
_FRIGATE = re.compile(_DAY + r"([0-2][0-9])/[^/]+/([0-5][0-9])\.([0-5][0-9])\.mp4$")
# Dahua and Amcrest: 2026-12-21/001/dav/09/09.00.00-09.00.05[M][0@0][0].dav, or fewer folders between.
_TIME_UNDER_DAY = re.compile(
    _DAY + r"(?:dav/|[a-z_]*[0-9]{1,3}[a-z]*/){0,3}"
    r"([0-2][0-9])[-_.:h]([0-5][0-9])[-_.:m]([0-5][0-9])(?![0-9])[^/]*$"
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
    if epoch := _EPOCH.search(name):
        return datetime.fromtimestamp(float("{}.{}{}0".format(*epoch.groups(""))), UTC).astimezone()
    return None


def clock_in_path(path: Path) -> datetime | None:
    """`clock_in_name`, or else the time that a recorder has spread over a file's name and its folders."""
    if moment := clock_in_name(path.name):
        return moment
    whole = Path(normpath(path.absolute())).as_posix()
    for layout, zone in ((_FRIGATE, "Z"), (_TIME_UNDER_DAY, "")):
        matches = filter(None, (layout.match(whole, slash.start()) for slash in re.finditer("/", whole)))
        for match in reversed(list(matches)):  # the nearest date, as an export's folder may have one too
            if moment := _parse("{}-{}-{}T{}:{}:{}".format(*match.groups()) + zone):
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
