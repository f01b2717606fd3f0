"""`passerby evaluate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from passerby.cli.count import print_table
from passerby.cli.options import argument, option
from passerby.settings import MinHeight


def _frame_range(text: str) -> range:
    ends = re.fullmatch(r"\s*(\d{1,12})\s*-\s*(\d{1,12})\s*", text)
    if not ends or not 1 <= int(ends[1]) <= int(ends[2]):
        raise typer.BadParameter("give the first and last frame, counted from 1, as in 1-500.")
    return range(int(ends[1]) - 1, int(ends[2]))


def evaluate(
    results: Annotated[
        Path, argument("RESULTS", "Tracks as MOTChallenge .txt, .jsonl, .csv or CVAT .xml, or a folder.")
    ],
    truth: Annotated[
        Path, option("LABELS", "MOTChallenge, CVAT (also .zip) or CVML labels, or a folder named alike.")
    ],
    out: Annotated[
        list[Path] | None,
        option("FILE", "Figures as .json, or curves and worst frames as .html. May repeat."),
    ] = None,
    ignore: Annotated[
        Path | None, option("FILE", "Areas that count neither way: a zones file, or polygons in .json.")
    ] = None,
    min_height: Annotated[float, option("PIXELS", "Smaller people count neither way.", MinHeight)] = 0,
    frames: Annotated[
        range | None,
        typer.Option(metavar="FIRST-LAST", parser=_frame_range, help="The labelled frames, if not all are."),
    ] = None,
    video: Annotated[Path | None, option("SOURCE", "The clips: for worst frames, and their size.")] = None,
) -> None:
    """Measure tracks against labels."""
    from passerby.jobs.evaluate import evaluate_to_files

    heads, *rows = evaluate_to_files(results, truth, out or [], ignore, min_height, frames, video).table()
    print_table(heads, rows)
