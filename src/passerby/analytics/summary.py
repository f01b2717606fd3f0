"""Counts as plain data, and as the text of `counts.json` and `counts.csv`."""

import csv
import io
import json
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from passerby.analytics.tally import Presence, Tally
from passerby.analytics.timeline import Timeline

Summary = dict[str, Any]

VERSION = 1
DWELL_LIMITS = (2, 5, 10, 30, 60, 120, 300, 600, 1800)  # seconds; the last bin has no limit
_CSV_COLUMNS = (
    *("period", "start", "end", "seconds", "missing", "kind", "name", "in", "out", "visits"),
    *("mean_occupancy", "peak_occupancy", "mean_dwell", "median_dwell", "max_dwell"),
)


def summarise(timeline: Timeline, totals: Summary, dwells: Mapping[str, Mapping[float, int]]) -> Summary:
    whole = Tally()
    for interval in timeline.intervals:
        whole.add(interval.tally)
    summary: Summary = {
        "version": VERSION,
        "start": timeline.label(*timeline.first),
        "end": timeline.label(*timeline.last),
        **_figures(whole, totals),
        "lines": totals["lines"],
    }
    for name, zone in summary["zones"].items():
        zone["visits"] = totals["zones"][name]["visits"]
        zone |= _spread_of(dwells[name])
    if timeline.every is not None:
        summary["every"] = timeline.every
        summary["intervals"] = [
            {
                "start": timeline.label(each.start, each.start_offset),
                "end": timeline.label(each.end, each.end_offset),
                **_figures(each.tally, totals, blank=each.tally.seconds < 1e-3 and not each.tally.weight),
            }
            for each in timeline.intervals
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


def counts_json(summary: Summary) -> str:
    return json.dumps(summary, indent=2, ensure_ascii=False) + "\n"


def counts_csv(summary: Summary) -> str:
    """One row for the view, each line and each zone: for each interval, and then for the total."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for period in (*summary.get("intervals", ()), summary):
        common = {**period, "period": "total" if period is summary else "interval"}
        writer.writerow({**common, "kind": "view", **period["view"]})
        for kind in ("line", "zone"):
            for name, figures in period[f"{kind}s"].items():
                # A spreadsheet would run a name that starts like a formula.
                safe = f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
                writer.writerow({**common, "kind": kind, "name": safe, **figures})
    return text.getvalue()


def _figures(tally: Tally, names: Summary, *, blank: bool = False) -> Summary:
    """With `blank`, for an interval without video, every count is None."""

    def shown(figures: Summary) -> Summary:
        return dict.fromkeys(figures) if blank else figures

    view = _presence(tally.view, tally.weight)
    return {
        "seconds": round(tally.seconds, 3),
        "missing": round(tally.missing, 3),
        "view": shown({key: value for key, value in view.items() if "dwell" not in key}),
        "lines": {
            name: shown({way: tally.crossings.get((name, way), 0) for way in ("in", "out")})
            for name in names["lines"]
        },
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
