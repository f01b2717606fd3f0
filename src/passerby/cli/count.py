"""`passerby count`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passerby.cli.console import Progress, duration, say
from passerby.cli.options import positive

if TYPE_CHECKING:
    from passerby.analytics import Summary


def count(
    tracks: Annotated[
        Path,
        typer.Argument(
            metavar="TRACKS",
            help="A .jsonl, .csv or MOTChallenge .txt file, or a folder of one camera's .jsonl files.",
        ),
    ],
    zones: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The lines and zones. Draw them with `passerby show`.")
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="Also count per interval: 30s, 15min, 1h, 1d or 1w.")
    ] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Counts as .json or .csv, or a report as .html. May repeat."),
    ] = None,
    scene: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Gives the report its background, and .txt tracks their feet."),
    ] = None,
    fps: Annotated[
        float | None, typer.Option(metavar="N", callback=positive, help="Frames a second, for .txt tracks.")
    ] = None,
) -> None:
    """Count crossings, visits and dwell times in saved tracks."""
    from passerby import analytics, pipeline
    from passerby.analytics.summary import without_intervals
    from passerby.files import check_outputs, check_suffix, write_whole
    from passerby.formats.counts import counts_csv, counts_json
    from passerby.formats.track_files import read_runs
    from passerby.scene import Scene

    outputs = {path: check_suffix(path, (".json", ".csv", ".html")) for path in out or ()}
    check_outputs(outputs, (tracks, zones, scene))
    shapes = analytics.Zones.load(zones) if zones else analytics.Zones()
    camera = Scene.load(scene) if scene else None
    texts = {}
    with Progress() as progress:
        if ".html" in outputs.values():
            from passerby.reports.counts import Report

            counter = analytics.Counter(shapes, every or "auto")
            report = Report(counter, camera, title=Path(tracks.resolve().name.removesuffix(".partial")).stem)
            pipeline.replay(read_runs(tracks, fps, camera, progress), counter, report.write)
            texts[".html"], summary = report.html(), counter.summary()
            summary = summary if every else without_intervals(summary)
        else:
            summary = pipeline.count(tracks, shapes, every=every, fps=fps, scene=camera, progress=progress)
    for path, suffix in outputs.items():
        as_text = counts_json if suffix == ".json" else counts_csv
        write_whole(path, texts.get(suffix) or as_text(summary))
    print_counts(without_intervals(summary) if outputs else summary)
    for path in outputs:
        say(f"Wrote {path}")


def print_counts(summary: "Summary") -> None:
    """The intervals, if any, and then the totals, as plain tables."""
    if intervals := summary.get("intervals"):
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
    missing = f" {duration(summary['missing'])} is missing." if summary["missing"] else ""
    print(f"{view['visits']} tracks{length}, at most {view['peak_occupancy']} at once.{missing}")


def _interval_row(interval: "Summary") -> list[object]:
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


def print_table(heads: list[str], rows: list[list[object]]) -> None:
    """Not a Rich table, which wraps to the terminal and takes a minute over a year of intervals."""
    if not rows:
        return
    cells = [heads, *(["-" if value is None else str(value) for value in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *values in cells:
        print(name.ljust(first), *map(str.rjust, values, widths), sep="  ")
    print()
