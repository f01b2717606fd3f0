"""`passerby evaluate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from passerby.cli.console import say
from passerby.cli.count import print_table
from passerby.cli.options import not_negative


def _frame_range(text: str) -> range:
    ends = re.fullmatch(r"\s*(\d{1,12})\s*-\s*(\d{1,12})\s*", text)
    if not ends or not 1 <= int(ends[1]) <= int(ends[2]):
        raise typer.BadParameter("give the first and last frame, counted from 1, as in 1-500.")
    return range(int(ends[1]) - 1, int(ends[2]))


def evaluate(
    results: Annotated[
        Path,
        typer.Argument(
            metavar="RESULTS",
            help="Tracks as MOTChallenge .txt, .jsonl, .csv or CVAT .xml, or a folder of them.",
        ),
    ],
    truth: Annotated[
        Path,
        typer.Option(
            metavar="LABELS",
            help="MOTChallenge, CVAT for video or CVML labels, or a folder of them named as the results are.",
        ),
    ],
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Figures as .json, or curves and worst frames as .html. May repeat."
        ),
    ] = None,
    ignore: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Areas that count neither way: a zones file, or polygons in .json."
        ),
    ] = None,
    min_height: Annotated[
        float, typer.Option(metavar="PIXELS", callback=not_negative, help="Smaller people count neither way.")
    ] = 0,
    frames: Annotated[
        range | None,
        typer.Option(metavar="FIRST-LAST", parser=_frame_range, help="The labelled frames, if not all are."),
    ] = None,
    video: Annotated[
        Path | None,
        typer.Option(metavar="SOURCE", help="The clip, or a folder of clips, to show the worst frames from."),
    ] = None,
) -> None:
    """Measure tracks against labels."""
    from passerby import evaluation
    from passerby.evaluation.pairing import pair_files, pair_videos
    from passerby.files import check_outputs, check_suffix, write_whole

    outputs = {path: check_suffix(path, (".json", ".html")) for path in out or ()}
    if video and not ignore and ".html" not in outputs.values():
        raise typer.BadParameter("it is only for a page. Add --out FILE.html.", param_hint="--video")
    files = pair_files(results, truth)
    videos = pair_videos(video, files) if video else {}
    check_outputs(outputs, (ignore, *videos.values(), *(file for pair in files.values() for file in pair)))
    measured = evaluation.evaluate_files(
        files, ignore=ignore or (), min_height=min_height, frames=frames, videos=videos
    )
    heads, *rows = measured.table()
    print_table(heads, [[*row] for row in rows])
    for path, suffix in outputs.items():
        if suffix == ".html":
            from passerby.reports.evaluation import page

            write_whole(path, page(measured, videos))
        else:
            write_whole(path, measured.json())
        say(f"Wrote {path}")
