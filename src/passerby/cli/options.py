"""Arguments and options that several commands take."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from passerby.settings import DetectorName


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be a number above 0.")
    return value


def from_zero_to(most: float) -> Callable[[float | None], float | None]:
    """The library checks these too, but perhaps only after minutes of learning."""

    def check(value: float | None) -> float | None:
        if value is not None and not 0 <= value <= most:
            raise typer.BadParameter(
                f"it must be from 0 to {most}." if most < math.inf else "it must be 0 or more."
            )
        return value

    return check


not_negative = from_zero_to(math.inf)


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
        callback=from_zero_to(1),
        help="The time between detections, up to 1. 0 detects in every frame, which is slower.",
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
