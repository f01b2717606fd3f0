"""Which time is to be counted: a range of dates, and opening hours."""

import calendar
import math
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

from passerby.analytics.lengths import DAY, FIRST_MONDAY, HOUR, MINUTE, WEEK, midnight, month_start
from passerby.errors import InputError

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_SLOT = 5 * MINUTE  # finer opening hours would take too many intervals to count a year by
_YEARS = range(1970, 2200)
_TO, _TIME = r"\s*(?:[-\N{EN DASH}]|to\b)\s*", r"(\d\d?)(?:[:.](\d\d))?"
_WORD = re.compile(
    rf"{_TIME}{_TO}{_TIME}(?!\w)|(off|closed)\b|([a-z]{{2,}})(?:{_TO}([a-z]{{2,}}))?:?|[\s,;]+"
)

Span = tuple[int, int]  # seconds after a day's start; the end may be on the next day


class OpeningHours:
    """As in "Mon-Fri 9-12:30 13:30-18, Sat 10-16". Times before any day hold for all days not named."""

    def __init__(self, text: str) -> None:
        try:
            self._days = _parse_week(text.lower())
        except ValueError as error:
            raise InputError(
                f'Cannot read the opening hours {text[:100]!r}: {error}. Write them as in "Mon-Fri 9-17:30, '
                'Sat 10-16".'
            ) from None
        self._open = {
            (day * DAY + at) % WEEK // _SLOT
            for day, spans in enumerate(self._days)
            for start, end in spans
            for at in range(start, end, _SLOT)
        }

    @property
    def grain(self) -> int:
        """The longest interval, up to an hour, that is never partly open."""
        return math.gcd(HOUR, *(at for spans in self._days for span in spans for at in span))

    def is_open(self, on_the_wall: float) -> bool:
        return (on_the_wall - FIRST_MONDAY) % WEEK // _SLOT in self._open

    def __str__(self) -> str:
        rules = []
        for spans, run in groupby(range(7), self._days.__getitem__):
            days = [WEEKDAYS[day][:3] for day in run]
            times = " and ".join("\N{EN DASH}".join(map(_time_text, span)) for span in spans)
            named = "daily" if len(days) == 7 else "\N{EN DASH}".join(dict.fromkeys([days[0], days[-1]]))
            rules += [f"{named} {times}"] * bool(spans)
        return ", ".join(rules)


@dataclass(frozen=True)
class Selection:
    """Dates and hours are those of the tracks' own clocks.

    Attributes:
        first, last: The days to count, both included. None is as far as the tracks go.
        motion_clips: The recorder saves only on motion, so nobody came in time that was not recorded.
    """

    first: date | None = None
    last: date | None = None
    hours: OpeningHours | None = None
    motion_clips: bool = False

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise InputError(f"The first day to count, {self.first}, is after the last, {self.last}.")

    @classmethod
    def parse(
        cls, first: str | date | None, last: str | date | None, hours: str | None, motion_clips: bool
    ) -> "Selection":
        """A day is as in "2026-03-14", and "2026-03" is that month's first or last."""
        return cls(
            None if first is None else _days_of(first)[0],
            None if last is None else _days_of(last)[1],
            None if hours is None else OpeningHours(hours),
            motion_clips,
        )

    @property
    def by_clock(self) -> bool:
        return bool(self.first or self.last or self.hours)

    @property
    def grain(self) -> int:
        """The longest interval, up to an hour, that is never partly selected."""
        return self.hours.grain if self.hours else HOUR

    def covers(self, clock: datetime | None) -> bool:
        if clock is None or not self.by_clock:
            return True
        day = clock.date()
        moment = midnight(day) + clock.hour * HOUR + clock.minute * MINUTE
        return (self.first or day) <= day <= (self.last or day) and (
            self.hours is None or self.hours.is_open(moment)
        )


def days_before(first: date, last: date) -> tuple[date, date]:
    """What to compare these days with: the months before whole months, or else the same weekdays."""
    one = timedelta(days=1)
    if first.day == 1 and (last + one).day == 1:
        start, end = (12 * day.year + day.month - 1 for day in (first, last + one))
        return month_start(2 * start - end), first - one
    back = timedelta(weeks=(last - first).days // 7 + 1)
    return first - back, last - back


def _days_of(given: str | date) -> tuple[date, date]:
    if match := re.fullmatch(r"\s*(\d{4})-(\d\d?)(?:-(\d\d?))?\s*", str(given)):
        year, month = int(match[1]), int(match[2])
        if year in _YEARS and 1 <= month <= 12:
            length = calendar.monthrange(year, month)[1]
            first, last = (int(match[3]),) * 2 if match[3] else (1, length)
            if 1 <= first <= length:
                return date(year, month, first), date(year, month, last)
    raise InputError(f"{str(given)[:40]!r} is not a day, as in 2026-03-14, or a month, as in 2026-03.")


def _parse_week(text: str) -> list[list[Span]]:
    named: dict[int, list[Span]] = {}
    others: list[Span] = []
    spans, timed, at = others, True, 0
    while at < len(text):
        if not (word := _WORD.match(text, at)):
            raise ValueError(f"{text[at : at + 20]!r} is neither days nor times on the 24-hour clock")
        at = word.end()
        if word[6]:
            spans, timed = [] if timed else spans, False
            first, last = _weekday(word[6]), _weekday(word[7] or word[6])
            for day in range(first, first + (last - first) % 7 + 1):
                if named.setdefault(day % 7, spans) is not spans:
                    raise ValueError(f"{WEEKDAYS[day % 7]} is named twice")
        elif word[1] or word[5]:
            spans += [_span(word)] if word[1] else []
            timed = True
    week = [named.get(day, others) for day in range(7)]
    if not timed or not any(week):
        raise ValueError("times are missing")
    return week


def _weekday(word: str) -> int:
    for number, name in enumerate(WEEKDAYS):
        if name.lower().startswith(word):
            return number
    raise ValueError(f"{word[:20]!r} is not a day of the week")


def _span(word: re.Match[str]) -> Span:
    start, end = (int(word[n]) * HOUR + int(word[n + 1] or 0) * MINUTE for n in (1, 3))
    if start >= DAY or end > DAY or max(int(word[n] or 0) for n in (2, 4)) > 59:
        raise ValueError(f"{word[0]} has a time that is not on the clock")
    if start % _SLOT or end % _SLOT:
        raise ValueError(f"{word[0]} is not in steps of 5 minutes")
    if 0 < end <= start < 13 * HOUR and not word[3].startswith("0"):
        raise ValueError(f"{word[0]} ends before it starts; the afternoon is 13 to 18, the night 01 to 06")
    return start, end if end > start else end + DAY


def _time_text(seconds: int) -> str:
    seconds -= DAY * (seconds > DAY)
    return f"{seconds // HOUR:02}:{seconds % HOUR // MINUTE:02}"
