"""Counts as plain data: what `counts.json` holds."""

from bisect import bisect_right
from typing import Any

from passerby.analytics.history import History
from passerby.analytics.intervals import label
from passerby.analytics.outages import Moment
from passerby.analytics.tally import Presence, Tally

Summary = dict[str, Any]

VERSION = 1
WAYS = ("in", "out")
DWELL_LIMITS = (2, 5, 10, 30, 60, 120, 300, 600, 1800)  # seconds; the last bin has no limit


def summarise(history: History, totals: Summary | None = None) -> Summary:
    """With a counter's `totals`, which may carry on from earlier ones, those are the crossings and visits."""

    def ends(start: Moment, end: Moment) -> Summary:
        return {"start": label(*start, history.by_clock), "end": label(*end, history.by_clock)}

    whole = history.total()
    summary: Summary = {
        "version": VERSION,
        **ends(history.first, history.last),
        **_figures(whole, history),
        "flows": [
            {"from": origin, "to": destination, "people": people}
            for (origin, destination), people in sorted(
                whole.flows.items(), key=lambda flow: (-flow[1], flow[0])
            )
        ],
        "outages": [
            ends(each.start, each.end) | {"seconds": round(each.seconds, 3), "cause": each.cause}
            for each in history.outages
        ],
    }
    if totals:
        summary["lines"] = totals["lines"]
    for name, zone in summary["zones"].items():
        zone["dwell_histogram"] = dwell_histogram(whole.zones[name])
        if totals:
            zone["visits"] = totals["zones"][name]["visits"]
    if history.every is not None:
        summary["every"] = history.every
        summary["intervals"] = [
            ends((each.start, each.start_offset), (each.end, each.end_offset))
            | _figures(each.tally, history, blank=not each.tally.seen)
            for each in history.intervals
            if each.tally.seen or each.tally.unseen or not each.tally.closed
        ]
    return summary


def without_times(summary: Summary) -> Summary:
    """For tracks whose frame rate is not known."""
    timed = ("start", "end", "seconds", "missing")
    zones = {name: _untimed(zone) for name, zone in summary["zones"].items()}
    return summary | dict.fromkeys(timed) | {"view": _untimed(summary["view"]), "zones": zones}


def _untimed(figures: Summary) -> Summary:
    return {key: None if "dwell" in key or "speed" in key else value for key, value in figures.items()}


def _figures(tally: Tally, names: History, *, blank: bool = False) -> Summary:
    """With `blank`, for an interval without video, every count is None."""

    def shown(figures: Summary) -> Summary:
        return dict.fromkeys(figures) if blank else figures

    def zone(name: str) -> Summary:
        presence = tally.zones.get(name, Presence())
        if names.areas is None:
            return shown(_presence(presence, tally.weight))
        area = names.areas.get(name)
        figures = (
            _presence(presence, tally.weight) | _speed(presence) | densities(presence, tally.weight, area)
        )
        return shown(figures) | {"area": area and round(area, 2)}

    view = _presence(tally.view, tally.weight) | ({} if names.areas is None else _speed(tally.view))
    return {
        "seconds": round(tally.seconds, 3),
        "missing": round(tally.unseen, 3),
        "missing_by_cause": {cause: round(lost, 3) for cause, lost in sorted(tally.missing.items())},
        "closed": round(tally.closed, 3),
        "view": shown({key: value for key, value in view.items() if "dwell" not in key}),
        "lines": {name: shown({way: tally.crossings[name, way] for way in WAYS}) for name in names.lines},
        "zones": {name: zone(name) for name in names.zones},
    }


def _presence(presence: Presence, seconds: float) -> Summary:
    return {
        "visits": presence.visits,
        "mean_occupancy": round(presence.person_seconds / seconds, 3) if seconds else 0.0,
        "peak_occupancy": presence.peak,
        "mean_dwell": round(presence.dwell_sum / presence.ended, 2) if presence.ended else None,
        "median_dwell": presence.dwell_quantile(0.5),
        "max_dwell": round(presence.dwell_max, 2) if presence.ended else None,
    }


def _speed(presence: Presence) -> Summary:
    return {"median_speed": presence.speed_quantile(0.5)}


def densities(presence: Presence, seconds: float, area: float | None) -> Summary:
    """People per square metre, on average over `seconds` and at the most."""
    people = {"mean_density": presence.person_seconds / (seconds or 1), "peak_density": presence.peak}
    return {key: round(number / area, 4) if area else None for key, number in people.items()}


def dwell_histogram(presence: Presence) -> list[Summary]:
    bins = [0] * (len(DWELL_LIMITS) + 1)
    for dwell, visits in presence.dwells.items():
        bins[bisect_right(DWELL_LIMITS, dwell)] += visits
    return [{"under": limit, "visits": n} for limit, n in zip((*DWELL_LIMITS, None), bins, strict=True)]
