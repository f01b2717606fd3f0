"""Bar charts as SVG paths that stretch to any width, with labels that the page places as plain text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import groupby

from passerby.analytics.intervals import DAY, HOUR, MINUTE

Tick = tuple[float, str]  # how far along an axis, in percent, and its text

_MAX_TICKS, _MAX_TICK_LETTERS = 6, 36  # as many as fit on a phone
_MAX_TIPS = 300  # beyond this, bars are too thin to point at or to leave room between
_TICK_STEPS = (1, 2, 5, 10, 15, 30, *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)))
_TICK_STEPS += (*(n * HOUR for n in (1, 2, 3, 4, 6, 12)), DAY, 2 * DAY, 7 * DAY)


@dataclass(frozen=True)
class Axis:
    """What the bars stand for: a name for each, the labels under them, and which lack video."""

    names: Sequence[str]
    ticks: Sequence[Tick]
    missing: Sequence[bool] = ()


@dataclass(frozen=True)
class Chart:
    """In a box `bars` wide and 100 high."""

    bars: int
    paths: Mapping[str, str]
    levels: Sequence[Tick]
    ticks: Sequence[Tick]
    missing: Sequence[tuple[int, int]]
    tips: Sequence[str]


def bar_chart(axis: Axis, series: Mapping[str, Sequence[float | None]], below: str | None = None) -> Chart:
    """Each of `series` is drawn over the last, but the one named `below` hangs under the axis."""
    largest = max((value or 0 for values in series.values() for value in values), default=0)
    step = _round_step(largest / (2 if below else 4))
    steps = max(math.ceil(largest / step), 1)
    zero = 50 if below else 100
    scale = zero / (steps * step)
    few = len(axis.names) <= _MAX_TIPS
    inset, width = (0.1, 0.8) if few else (0, 1)
    paths = {
        name: "".join(
            f"M{index + inset:g} {zero}h{width}v{value * scale * (1 if name == below else -1):.2f}h-{width}z"
            for index, value in enumerate(values)
            if value
        )
        for name, values in series.items()
    }
    levels = [
        (zero - n * step * scale, f"{abs(n) * step:,}") for n in range(-steps if below else 0, steps + 1)
    ]
    runs = (list(run) for lost, run in groupby(range(len(axis.missing)), axis.missing.__getitem__) if lost)
    tips = [f"{name}\n{_values_at(series, index)}" for index, name in enumerate(axis.names) if few]
    return Chart(len(axis.names), paths, levels, axis.ticks, [(run[0], len(run)) for run in runs], tips)


def time_axis(starts: Sequence[str | float], every: float, missing: Sequence[bool]) -> Axis:
    """For intervals that start at ISO 8601 times, or so many seconds into the video."""
    moments = [_on_the_wall(start) for start in starts]
    length = len(starts) * every
    step = next((s for s in _TICK_STEPS if s % every == 0 and length / s <= _MAX_TICKS), 0)
    marks = [n for n, at in enumerate(moments) if step and (at - datetime.min).total_seconds() % step == 0]
    marks = marks or list(range(0, len(starts), math.ceil(len(starts) / _MAX_TICKS)))
    if isinstance(starts[0], str):
        names = [
            f"{at:%a} {at.day} {at:%b}" + f", {_time_of_day(at, every)}" * bool(every % DAY) for at in moments
        ]
        texts = [
            f"{at.day} {at:%b}"
            if length > 3 * DAY or at.time() == time.min
            else _time_of_day(at, step or every)
            for at in (moments[n] for n in marks)
        ]
    else:
        hours = moments[-1] - datetime.min >= timedelta(hours=1)
        names = [_elapsed(at - datetime.min, hours=hours) for at in moments]
        texts = [names[n] for n in marks]
    ticks = [(100 * n / len(starts), text) for n, text in zip(marks, texts, strict=True)]
    return Axis(names, ticks[::2] if len("".join(texts)) > _MAX_TICK_LETTERS else ticks, missing)


def _time_of_day(moment: datetime, step: float) -> str:
    return moment.strftime("%H:%M:%S" if step % MINUTE else "%H:%M")


def _on_the_wall(start: str | float) -> datetime:
    if isinstance(start, str):
        return datetime.fromisoformat(start).replace(tzinfo=None)
    return datetime.min + timedelta(seconds=max(start, 0))


def _elapsed(since: timedelta, *, hours: bool) -> str:
    minutes, seconds = divmod(round(since.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _round_step(least: float) -> int:
    power = 10 ** max(math.floor(math.log10(least or 1)), 0)
    return next(n * power for n in (1, 2, 4, 5, 10) if n * power >= least)


def _values_at(series: Mapping[str, Sequence[float | None]], index: int) -> str:
    values = {name: each[index] for name, each in series.items()}
    known = [f"{name} {round(value, 1):,}" for name, value in values.items() if value is not None]
    return ", ".join(known) or "no video"
