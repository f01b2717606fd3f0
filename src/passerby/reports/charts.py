"""Bar charts as SVG paths that stretch to any width, with labels that the page places as plain text."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

# Pixels. The page shows the labels that were made for the greatest of these widths that a chart has.
WIDTHS = (250, 540, 900)

_MAX_TIPS = 400  # beyond this, bars are too thin to point at or to leave room between
_DIGIT = 6.5  # pixels
_GAPS = {"missing": "no video", "closed": "closed"}

Values = Sequence[float | None]


class Tick(NamedTuple):
    """A label so many percent along an axis."""

    at: float
    lines: Sequence[str]


@dataclass(frozen=True)
class Axis:
    """What the bars stand for: a name for each, and the labels under them at each of the `WIDTHS`."""

    names: Sequence[str]
    ticks: Sequence[Sequence[Tick]]


class Label(NamedTuple):
    """Text on top of a bar, placed in percent. It needs the width with this index."""

    left: float
    top: float
    text: str
    width: int


@dataclass(frozen=True)
class Chart:
    """In a box `bars` wide and 100 high.

    Attributes:
        paths: By CSS class: a series' name, with "partial" for its bars that lack some video.
        gaps: Runs of bars that are "missing" or "closed", each with its first bar and length.
        marks: A path with a dash for each value to compare with.
    """

    bars: int
    paths: Mapping[str, str]
    levels: Sequence[tuple[float, str]]
    ticks: Sequence[Sequence[Tick]]
    gaps: Sequence[tuple[str, int, int]]
    tips: Sequence[str]
    labels: Sequence[Label]
    marks: str
    states: set[str]


def whole_number(value: float) -> str:
    return f"{round(value):,}"


def bar_chart(
    axis: Axis,
    series: Mapping[str, Values],
    states: Sequence[str] = (),
    *,
    below: str | None = None,
    marks: Values = (),
    unit: tuple[float, str] = (1, ""),
    text: Callable[[float], str] = whole_number,
) -> Chart:
    """Each of `series` is drawn over the last, but the one named `below` hangs under the axis.

    Args:
        states: Of each bar's video, as in `coverage`.
        unit: What the scale counts in, and its name.
        text: Writes a value. A lone series has its values on its bars, where there is room.
    """
    bars, states = len(axis.names), states or ["whole"] * len(axis.names)
    largest = max((value or 0 for values in (*series.values(), marks) for value in values), default=0)
    step = _round_step(largest / unit[0] / (2 if below else 4))
    steps = max(math.ceil(largest / unit[0] / step), 1)
    zero = 50 if below else 100
    scale = zero / (steps * step * unit[0])
    inset, width = (0.12, 0.76) if bars <= _MAX_TIPS else (0, 1)
    paths: dict[str, list[str]] = {}
    for name, values in series.items():
        for index, value in enumerate(values):
            if value:
                height = value * scale * (1 if name == below else -1)
                bar = f"M{index + inset:g} {zero}h{width}v{height:.2f}h-{width}z"
                paths.setdefault(f"{name} partial" if states[index] == "partial" else name, []).append(bar)
    runs = [(state, list(run)) for state, run in groupby(range(bars), states.__getitem__)]
    return Chart(
        bars=bars,
        paths={
            name: "".join(paths[name])
            for name in sorted(paths, key=lambda n: list(series).index(n.split()[0]))
        },
        levels=[
            (zero - n * zero / steps, f"{abs(n) * step:,}{unit[1] if n else ''}")
            for n in range(-steps if below else 0, steps + 1)
        ],
        ticks=axis.ticks,
        gaps=[(state, run[0], len(run)) for state, run in runs if state in _GAPS],
        tips=[
            f"{name}\n{_tip(series, n, states[n], text)}"
            for n, name in enumerate(axis.names)
            if bars <= _MAX_TIPS
        ],
        labels=_labels(*series.values(), marks=marks, scale=scale, text=text) if len(series) == 1 else [],
        marks="".join(f"M{n + 0.04:g} {100 - mark * scale:.2f}h.92" for n, mark in enumerate(marks) if mark),
        states=set(states),
    )


def _labels(values: Values, *, marks: Values, scale: float, text: Callable[[float], str]) -> list[Label]:
    """The highest bar always has its value, and the others from the width at which all fit."""
    known = {index: value for index, value in enumerate(values) if value is not None}
    if not any(known.values()):
        return []
    highest = max(known, key=known.__getitem__)
    needed = len(values) * (len(text(known[highest])) * _DIGIT + 3)
    fits = next((number for number, width in enumerate(WIDTHS) if width >= needed), None)
    labels = []
    for index, value in known.items():
        mark = (marks[index] or 0) if marks else 0
        top = mark if 0 < (mark - value) * scale < 14 else value  # clear of a dash just above the bar
        if (width := 0 if index == highest else fits) is not None:
            labels.append(Label(100 * (index + 0.5) / len(values), 100 - top * scale, text(value), width))
    return labels


def _round_step(least: float) -> int:
    power = 10 ** max(math.floor(math.log10(least or 1)), 0)
    return next(n * power for n in (1, 2, 4, 5, 10) if n * power >= least)


def _tip(series: Mapping[str, Values], index: int, state: str, text: Callable[[float], str]) -> str:
    known = [f"{name} {text(value)}" for name, each in series.items() if (value := each[index]) is not None]
    return _GAPS.get(state) or (", ".join(known) or "nobody") + " (partly filmed)" * (state == "partial")
