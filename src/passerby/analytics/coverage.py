"""Which missing video matters, so that a night without recording is not taken for an outage."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median_high
from typing import Literal

from passerby.analytics.history import History, spans
from passerby.analytics.lengths import DAY, HOUR, MINUTE, WEEK, bounds
from passerby.analytics.outages import within
from passerby.analytics.tally import Tally

State = Literal["whole", "partial", "missing", "closed"]

_NOTABLE = 0.05  # a period that lacks more than this share of its video is partial
_NEARLY_FULL = 0.9  # of an interval
_LATE_START = 10 * MINUTE  # by so much the start or end of a day's recording may vary
_LONGEST_CLOSURE = 4 * DAY  # a longer gap is an outage, even if it takes up most of the time


@dataclass(slots=True)
class Period:
    """An hour, a day or the like on the wall. `lost` is the seconds of video that it should have had."""

    length: float
    tally: Tally = field(default_factory=Tally)
    lost: float = 0.0

    @property
    def state(self) -> State:
        tally = self.tally
        if not tally.seen:
            return "missing" if self.lost else "closed"
        outside = self.length - tally.seconds - tally.unseen - tally.closed  # before the tracks, or after
        glimpse = tally.seconds < _NOTABLE * tally.unseen
        lacking = self.lost > _NOTABLE * (self.lost + tally.seconds) or outside > _NOTABLE * self.length
        return "partial" if glimpse or lacking else "whole"


class Coverage:
    """A history, less the missing time that is routine.

    Args:
        usual: The seconds of video that `usual_video` expects. Without it, all open time is expected.

    Attributes:
        outages: Those that are not routine.
        lost, routine: The missing seconds of each kind.
    """

    def __init__(self, history: History, usual: dict[float, float] | None = None) -> None:
        self.history, self._lost = history, []
        for each in history.intervals:
            lost = each.tally.unseen
            if usual and (expected := usual.get(each.on_the_wall % WEEK)) is not None:
                lost = max(min(lost, expected - each.tally.seconds), 0.0)
                if expected < _NEARLY_FULL * (each.end - each.start) and lost < _LATE_START:
                    lost = 0.0
            self._lost.append(lost)
        short = [each for each, lost in zip(history.intervals, self._lost, strict=True) if lost]
        self.outages = within(history.outages, spans(short)) if usual else list(history.outages)
        self.lost = sum(self._lost)
        self.routine = sum(each.tally.unseen for each in history.intervals) - self.lost
        self._periods: dict[float, dict[float, Period]] = {}

    def per(self, every: float) -> dict[float, Period]:
        """By their starts on the wall. A time of day that came twice is one period."""
        if every not in self._periods:
            periods = self._periods[every] = {}
            for each, lost in zip(self.history.intervals, self._lost, strict=True):
                start, end = bounds(each.on_the_wall, 0, every, self.history.by_clock)
                period = periods.get(start) or periods.setdefault(start, Period(end - start))
                period.tally.add(each.tally)
                period.lost += lost
        return self._periods[every]


def usual_video(history: History) -> dict[float, float]:
    """By an interval's time in the week, how many seconds of it are filmed as a rule.

    A weekday is judged by itself once it has come twice, and until then by all days. A time of day that has
    not come twice is left out. So is everything if the video is in scraps, which show no routine.
    """
    every = history.every
    if not (every and every <= HOUR and history.by_clock):
        return {}
    long = [(each.start[0], each.end[0]) for each in history.outages if each.seconds > _LONGEST_CLOSURE]
    inner = history.intervals[1:-1]  # the first and last are cut short by the tracks' ends
    inner = [each for each in inner if not any(start < each.end and each.start < end for start, end in long)]
    seconds = [each.tally.seconds for each in inner]
    if 2 * sum(each for each in seconds if each >= _NEARLY_FULL * every) <= sum(seconds):
        return {}
    weekly, daily = defaultdict(list), defaultdict(list)
    for each, seen in zip(inner, seconds, strict=True):
        weekly[each.on_the_wall % WEEK].append(seen)
        daily[each.on_the_wall % DAY].append(seen)
    usual = {}
    for time, on_any_day in daily.items():
        for slot in (time + day * DAY for day in range(7)):
            if len(sample := weekly[slot] if len(weekly[slot]) > 1 else on_any_day) > 1:
                usual[slot] = median_high(sample)
    return usual
