"""The lengths of intervals, and where on the clock and calendar each one starts."""

import math
import re
from datetime import date, datetime, timedelta

from passerby.errors import InputError

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800
MONTH = 2629746  # the average one. A multiple of it stands for so many calendar months.

# With `every="auto"` the intervals grow through these lengths, each a multiple of the last, to stay few.
AUTO_LENGTHS = (1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, WEEK, 52 * WEEK)
AUTO_INTERVALS = 100
FIRST_MONDAY = 4 * DAY  # of 1970, so that weeks start on Mondays

_EPOCH = datetime(1970, 1, 1)
_UNITS = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": MINUTE,
    "h|hrs?|hours?": HOUR,
    "d|days?": DAY,
    "w|weeks?": WEEK,
    "mo|months?": MONTH,
}


def parse_every(every: str | float) -> float:
    """The seconds in "30s", "15min", "1h", "day" or "3mo". A number, but not one in a string, is seconds."""
    if re.fullmatch(r"[\d.\s]+M\s*", str(every)):
        raise InputError(f"Cannot count every {every!r}: M may mean minutes or months. Write 15min or 1mo.")
    seconds = 0.0 if isinstance(every, str) else every
    for unit, length in _UNITS.items():
        number = r"\d+" if length == MONTH else r"\d+(?:\.\d+)?"
        if match := re.fullmatch(
            rf"\s*(?:({number})\s*|(?=\w{{3}}))(?:{unit})\s*", str(every), re.IGNORECASE
        ):
            seconds = float(match[1] or 1) * length
    if not 1 <= seconds <= 366 * DAY:
        raise InputError(
            f"Cannot count every {every!r}. Give a second to a year, as in 30s, 15min, 1h, 1d or 1mo."
        )
    return seconds


def auto_length(seconds: float) -> int:
    """A round length that cuts so many seconds into about 100 intervals at most."""
    return next((each for each in AUTO_LENGTHS if seconds <= each * AUTO_INTERVALS), AUTO_LENGTHS[-1])


def common_length(*lengths: float) -> float:
    """The longest interval that all of `lengths` can be built from."""
    return math.gcd(*(round(1000 * (DAY if in_months(each) else each)) for each in lengths)) / 1000


def in_months(every: float) -> bool:
    return every % MONTH == 0


def bounds(moment: float, offset: float, every: float, by_clock: bool) -> tuple[float, float]:
    """The start and end of the interval that holds `moment`, where the clock is `offset` ahead of UTC."""
    if by_clock and in_months(every):
        now, months = to_datetime(moment + offset), round(every / MONTH)
        first = (12 * now.year + now.month - 1) // months * months
        return midnight(month_start(first)) - offset, midnight(month_start(first + months)) - offset
    origin = FIRST_MONDAY - offset if by_clock else 0.0
    end = origin + (math.floor((moment - origin) / every + 1e-9) + 1) * every
    return end - every, end


def month_start(months: int) -> date:
    """The first day of the month that is so many after January of the year 0."""
    return date(months // 12, months % 12 + 1, 1)


def midnight(day: date) -> float:
    """The start of `day` on the wall: in seconds since the local clock showed 1970."""
    return (day - _EPOCH.date()).days * DAY


def to_datetime(on_the_wall: float) -> datetime:
    return _EPOCH + timedelta(seconds=on_the_wall)
