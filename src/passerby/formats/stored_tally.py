"""A `Tally` as the short JSON that `counts.sqlite` holds."""

import collections
import math
from bisect import bisect_right
from dataclasses import replace
from functools import cache

import msgspec
from msgspec import Struct

from passerby.analytics.tally import Presence, Tally

UNKNOWN = "unknown"  # a cause of missing time: version 1 did not note whether it had video

# A day's stays are kept in these bins and their powers of ten. The limits of the dwell histogram are edges.
_EDGES = (
    10,
    11,
    12,
    13.5,
    15,
    16.5,
    18,
    20,
    22.5,
    25,
    27.5,
    30,
    33,
    36,
    40,
    45,
    50,
    55,
    60,
    66,
    73,
    81,
    90,
    100,
)


class _Presence(Struct, array_like=True, gc=False):
    visits: int
    peak: int
    person_seconds: float
    ended: int
    dwell_sum: float
    dwell_max: float
    dwells: dict[float, int]


class _Tally(Struct, omit_defaults=True, gc=False):
    seconds: float = 0.0
    missing: dict[str, float] = {}
    weight: float = 0.0
    view: _Presence | None = None
    lines: dict[str, tuple[int, int]] = {}
    zones: dict[str, _Presence] = {}
    flows: list[tuple[str, str, int]] = []


_decode = msgspec.json.Decoder(_Tally).decode


def encode(tally: Tally) -> str:
    crossings = tally.crossings
    stored = _Tally(
        round(tally.seconds, 4),
        {cause: round(seconds, 4) for cause, seconds in tally.missing.items()},
        round(tally.weight, 4),
        _stored(tally.view) if tally.view != Presence() else None,
        {name: (crossings[name, "in"], crossings[name, "out"]) for name, _ in crossings},
        {name: _stored(zone) for name, zone in tally.zones.items() if zone != Presence()},
        [(*ends, people) for ends, people in tally.flows.items()],
    )
    return msgspec.json.encode(stored).decode()


def decode(text: str) -> Tally:
    stored = _decode(text)
    tally = Tally(stored.seconds, collections.defaultdict(float, stored.missing), stored.weight)
    if stored.view:
        tally.view = _restored(stored.view)
    for name, (inward, outward) in stored.lines.items():
        tally.crossings[name, "in"], tally.crossings[name, "out"] = inward, outward
    for name, zone in stored.zones.items():
        tally.zones[name] = _restored(zone)
    for origin, destination, people in stored.flows:
        tally.flows[origin, destination] = people
    return tally


def roughened(tally: Tally) -> Tally:
    """With few different lengths of stay, each within 6% of the truth. Their mean and longest stay exact."""
    zones = {}
    for name, zone in tally.zones.items():
        dwells = collections.Counter[float]()
        for dwell, visits in zone.dwells.items():
            dwells[_middle_of_bin(dwell)] += visits
        zones[name] = replace(zone, dwells=dwells)
    return replace(tally, zones=zones)


@cache
def _middle_of_bin(dwell: float) -> float:
    if dwell < 1:
        return round(dwell, 1)
    unit = 10.0 ** (math.floor(math.log10(dwell)) - 1)
    above = bisect_right(_EDGES, round(dwell / unit, 6), 1, len(_EDGES) - 1)
    return round((_EDGES[above - 1] + _EDGES[above]) / 2 * unit, 2)


def _stored(each: Presence) -> _Presence:
    seconds, total, longest = (
        round(value, 3) for value in (each.person_seconds, each.dwell_sum, each.dwell_max)
    )
    return _Presence(each.visits, each.peak, seconds, each.ended, total, longest, each.dwells)


def _restored(each: _Presence) -> Presence:
    return Presence(*msgspec.structs.astuple(each))
