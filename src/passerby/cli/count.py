"""`passerby count`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from passerby.cli.console import duration, missing_time, show_progress
from passerby.cli.options import argument, option
from passerby.settings import FrameRate


def count(
    tracks: Annotated[
        list[Path],
        argument(
            "TRACKS...",
            "For each camera, a .jsonl, .csv or MOTChallenge .txt, or a folder of .jsonl or from `watch`.",
        ),
    ],
    zones: Annotated[
        list[Path] | None,
        option("FILE", "The lines and zones, drawn with `passerby show`. May repeat, per camera."),
    ] = None,
    every: Annotated[
        str | None, option("LENGTH", "Also count per interval: 30s, 15min, 1h, 1d, 1w, 1mo.")
    ] = None,
    first: Annotated[
        str | None,
        typer.Option("--from", metavar="DAY", help="The first day, as in 2026-03-14, or month: 2026-03."),
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DAY", help="The last day or month.")] = None,
    hours: Annotated[str | None, option("TEXT", 'Opening hours, as in "Mon-Fri 9-17:30, Sat 10-16".')] = None,
    motion_clips: Annotated[
        bool,
        typer.Option("--motion-clips", help="The recorder saves only on motion: no clip means nobody came."),
    ] = False,
    out: Annotated[
        list[Path] | None, option("FILE", "Counts as .json or .csv, or a report as .html. May repeat.")
    ] = None,
    events: Annotated[Path | None, option("FILE.csv", "List every crossing and visit with its time.")] = None,
    entrance: Annotated[
        list[str] | None,
        option("LINE", "Where the report's visitors come in. May repeat.  [default: every line]"),
    ] = None,
    title: Annotated[
        str | None, option("TEXT", "The report's heading.  [default: the cameras' names]")
    ] = None,
    scene: Annotated[
        list[Path] | None,
        option("FILE", "For the report's background and .txt tracks' feet. May repeat, per camera."),
    ] = None,
    fps: Annotated[float | None, option("N", "Frames a second, for .txt tracks.", FrameRate)] = None,
) -> None:
    """Count crossings, visits and dwell times in saved tracks."""
    from passerby.analytics.selection import Selection
    from passerby.jobs.cameras import pair_cameras
    from passerby.jobs.count import Outputs, count_to_files

    selection = Selection.parse(first, last, hours, motion_clips)
    cameras = pair_cameras(tracks, zones or [], scene or [])
    outputs = Outputs(out or [], events, title, entrance or [])
    with show_progress() as progress:
        summaries = count_to_files(cameras, outputs, selection, every, fps, progress)
    for number, (name, summary) in enumerate(summaries.items()):
        if len(summaries) > 1:
            print("\n" * bool(number) + f"{name}:")
        print_counts(summary, with_intervals=not out)


def print_counts(summary: dict[str, Any], *, with_intervals: bool = False) -> None:
    """The intervals, if any, and then the totals, as plain tables."""
    if with_intervals and (intervals := summary.get("intervals")):
        heads = [f"{name} {way}" for name in summary["lines"] for way in ("in", "out")]
        heads += [f"{name} visits" for name in summary["zones"]]
        print_table(["From", "Video", "Tracks", *heads], [_interval_row(each) for each in intervals])
    print_table(
        ["Line", "In", "Out"], [[name, line["in"], line["out"]] for name, line in summary["lines"].items()]
    )
    keys = ("visits", "mean_occupancy", "peak_occupancy")
    print_table(
        ["Zone", "Visits", "Mean inside", "Most inside", "Median dwell", "Longest"],
        [
            [name, *(zone[key] for key in keys), _seconds(zone["median_dwell"]), _seconds(zone["max_dwell"])]
            for name, zone in summary["zones"].items()
        ],
    )
    view = summary["view"]
    length = f" in {duration(summary['seconds'])} of video" if summary["seconds"] else ""
    missing = missing_time(summary["missing_by_cause"])
    print(f"{view['visits']} tracks{length}, at most {view['peak_occupancy']} at once.{missing}")
    if speed := view.get("median_speed"):
        print(f"People walked at a median {speed:.2f} m/s.")


def _interval_row(interval: dict[str, Any]) -> list[object]:
    start, people = interval["start"], interval["view"]["visits"]
    return [
        start.replace("T", " ") if isinstance(start, str) else duration(start),
        "missing" if people is None else duration(interval["seconds"]),
        people,
        *(line[way] for line in interval["lines"].values() for way in ("in", "out")),
        *(zone["visits"] for zone in interval["zones"].values()),
    ]


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.1f} s"


def print_table(heads: list[str], rows: Sequence[Sequence[object]]) -> None:
    """Not a Rich table, which wraps to the terminal and takes a minute over a year of intervals."""
    if not rows:
        return
    cells = [heads, *(["-" if value is None else str(value) for value in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *values in cells:
        print(name.ljust(first), *map(str.rjust, values, widths), sep="  ")
    print()
