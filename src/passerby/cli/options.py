"""Arguments and options that several commands take."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be a number above 0.")
    return value


def not_negative(value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise typer.BadParameter("it must be a number, 0 or more.")
    return value


DetectorName = Literal["learned", "generic", "dpm"]

Fps = Annotated[
    float | None,
    typer.Option(metavar="N", callback=positive, help="Frames a second, for sources with no usable times."),
]
DpmModel = Annotated[Path | None, typer.Option(metavar="FILE", help="The model for --detector dpm.")]
TrackingDetector = Annotated[
    DetectorName | None,
    typer.Option("--detector", metavar="NAME", help="learned, generic or dpm.  [default: the scene's]"),
]
Interval = Annotated[
    float,
    typer.Option(
        metavar="SECONDS",
        callback=not_negative,
        help="The least time between detections. 0 detects in every frame, which is slower.",
    ),
]
Effort = Annotated[
    float,
    typer.Option(
        metavar="N",
        callback=positive,
        help="Scales the time spent learning: teacher calls and training steps.",
    ),
]
