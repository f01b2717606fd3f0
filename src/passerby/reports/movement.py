"""The report's speeds, densities and table of where people came from and went to."""

from collections import Counter
from itertools import pairwise
from typing import Any

from passerby.analytics.history import History
from passerby.analytics.summary import densities
from passerby.analytics.tally import SPEED_BIN, Presence, Tally
from passerby.people import MIN_WALKING_SPEED
from passerby.reports.charts import WIDTHS, Axis, Chart, Tick, bar_chart

_BAR, _BARS = 0.2, 10  # metres a second in each, and how many; the last holds all that is faster
_MAX_PLACES = 12  # rows, and columns


def in_metres(history: History, total: Tally) -> dict[str, Any] | None:
    if history.areas is None:
        return None
    zones = {}
    for name in history.zones:
        zone, area = total.zones[name], history.areas.get(name)
        crowding = [_text(each, ".2g") for each in densities(zone, total.weight, area).values()]
        zones[name] = [_text(area, ",.1f"), *crowding, _text(zone.speed_quantile(0.5), ".2f")]
    speed, *usual = (_text(total.view.speed_quantile(share), ".2f") for share in (0.5, 0.1, 0.9))
    return {
        "speed": speed,
        "usual": usual,
        "spread": total.view.speeds and _spread(total.view),
        "zones": zones,
    }


def flow_table(total: Tally) -> dict[str, Any] | None:
    """None unless somebody ended somewhere else than they began."""
    if all(origin == destination for origin, destination in total.flows):
        return None
    origins, destinations = (_busiest(total, end) for end in (0, 1))
    rows = [[total.flows.get((origin, each), 0) for each in destinations] for origin in origins]
    places = {*origins, *destinations}
    return {
        "destinations": [_name(each, places) for each in destinations],
        "rows": [(_name(origin, places), row) for origin, row in zip(origins, rows, strict=True)],
        "most": max(total.flows.values()),
        "left_out": sum(total.flows.values()) - sum(map(sum, rows)),
    }


def _busiest(total: Tally, end: int) -> list[str]:
    people = Counter[str]()
    for ends, number in total.flows.items():
        people[ends[end]] += number
    return sorted(place for place, _ in people.most_common(_MAX_PLACES))


def _name(place: str, places: set[str]) -> str:
    """With its kind, if a line and a zone share it."""
    kind, _, name = place.partition(".")
    return f"{name} ({kind[:-1]})" if {f"lines.{name}", f"zones.{name}"} <= places else name


def _spread(view: Presence) -> Chart:
    shares, steps = [0.0] * _BARS, sum(view.speeds.values())
    for multiple, number in view.speeds.items():
        for half in (-0.25, 0.25):  # a bin may straddle two bars
            bar = int(((multiple + half) * SPEED_BIN - MIN_WALKING_SPEED) / _BAR)
            shares[min(bar, _BARS - 1)] += 50 * number / steps
    limits = [f"{MIN_WALKING_SPEED + bar * _BAR:.1f}" for bar in range(_BARS)]
    names = [f"{low} to {high} m/s" for low, high in pairwise(limits)]
    ticks = [Tick(100 * bar / _BARS, [limit, "m/s"][: 1 + (not bar)]) for bar, limit in enumerate(limits)]
    axis = Axis([*names, f"over {limits[-1]} m/s"], [ticks] * len(WIDTHS))
    return bar_chart(axis, {"typical": shares}, unit=(1, "%"), text=lambda share: f"{share:.0f}%")


def _text(value: float | None, style: str) -> str:
    return "\N{EN DASH}" if value is None else format(value, style)
