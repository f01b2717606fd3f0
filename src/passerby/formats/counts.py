"""`counts.json` and `counts.csv`."""

import csv
import io
import json

from passerby.analytics import Summary

_CSV_COLUMNS = (
    *("period", "start", "end", "seconds", "missing", "kind", "name", "in", "out", "visits"),
    *("mean_occupancy", "peak_occupancy", "mean_dwell", "median_dwell", "max_dwell"),
)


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
