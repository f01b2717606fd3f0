"""Counts as plain data: what `counts.json` holds."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from passerby.analytics.intervals import Intervals
from passerby.analytics.tally import Presence, Tally

Summary = dict[str, Any]

VERSION = 1
WAYS = ("in", "out")
DWELL_LIMITS = (2, 5, 10, 30, 60, 120, 300, 600, 1800)  # seconds; the last bin has no limit


def summarise(intervals: Intervals, totals: Summary, dwells: Mapping[str, Mapping[float, int]]) -> Summary:
    whole = Tally()
    for interval in intervals.all:
        whole.add(interval.tally)
    summary: Summary = {
        "version": VERSION,
        "start": intervals.label(*intervals.first),
        "end": intervals.label(*intervals.last),
        **_figures(whole, totals),
        "lines": totals["lines"],
        "outages": [
            {
                "start": intervals.label(*each.start),
                "end": intervals.label(*each.end),
                "seconds": round(each.seconds, 3),
                "cause": each.cause,
            }
            for each in intervals.outages.longest()
        ],
    }
    for name, zone in summary["zones"].items():
        zone["visits"] = totals["zones"][name]["visits"]
        zone |= _spread_of(dwells[name])
    if intervals.every is not None:
        summary["every"] = intervals.every
        summary["intervals"] = [
            {
                "start": intervals.label(each.start, each.start_offset),
                "end": intervals.label(each.end, each.end_offset),
                **_figures(each.tally, totals, blank=not each.tally.seen),
            }
            for each in intervals.all
        ]
    return summary


def without_times(summary: Summary) -> Summary:
    """For tracks whose frame rate is not known."""
    timed = ("start", "end", "seconds", "missing")
    zones = {
        name: {key: None if "dwell" in key else value for key, value in zone.items()}
        for name, zone in summary["zones"].items()
    }
    return summary | dict.fromkeys(timed) | {"zones": zones}


def without_intervals(summary: Summary) -> Summary:
    return {key: value for key, value in summary.items() if key not in ("every", "intervals")}


def _figures(tally: Tally, names: Summary, *, blank: bool = False) -> Summary:
    """With `blank`, for an interval without video, every count is None."""

    def shown(figures: Summary) -> Summary:
        return dict.fromkeys(figures) if blank else figures

    view = _presence(tally.view, tally.weight)
    return {
        "seconds": round(tally.seconds, 3),
        "missing": round(sum(tally.missing.values(), 0.0), 3),
        "missing_by_cause": {cause: round(lost, 3) for cause, lost in sorted(tally.missing.items())},
        "view": shown({key: value for key, value in view.items() if "dwell" not in key}),
        "lines": {name: shown({way: tally.crossings[name, way] for way in WAYS}) for name in names["lines"]},
        "zones": {
            name: shown(_presence(tally.zones.get(name, Presence()), tally.weight)) for name in names["zones"]
        },
    }


def _presence(presence: Presence, seconds: float) -> Summary:
    return {
        "visits": presence.visits,
        "mean_occupancy": round(presence.person_seconds / seconds, 3) if seconds else 0.0,
        "peak_occupancy": presence.peak,
        "mean_dwell": round(presence.dwell_sum / presence.ended, 2) if presence.ended else None,
        "max_dwell": round(presence.dwell_max, 2) if presence.ended else None,
    }


def _spread_of(dwells: Mapping[float, int]) -> Summary:
    """The median and a histogram, from how often each dwell time occurred."""
    values = sorted(dwells)
    ranks = list(accumulate(dwells[value] for value in values))
    median = None
    if values:
        middles = ((ranks[-1] - 1) // 2, ranks[-1] // 2)
        median = round(sum(values[bisect_right(ranks, middle)] for middle in middles) / 2, 2)
    bins = [0] * (len(DWELL_LIMITS) + 1)
    for value in values:
        bins[bisect_right(DWELL_LIMITS, value)] += dwells[value]
    histogram = [{"under": limit, "visits": n} for limit, n in zip((*DWELL_LIMITS, None), bins, strict=True)]
    return {"median_dwell": median, "dwell_histogram": histogram}
