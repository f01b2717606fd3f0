"""How options are declared, and those that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from passerby.errors import InputError
from passerby.settings import DetectionInterval, DetectorName, Device, Effort, FrameRate, check


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str, kind: Any = None) -> Any:
    """With a `kind` from `settings`, a wrong value is refused at once, and not after minutes of learning."""

    def checked(value: object) -> object:
        try:
            return value if value is None else check(value, kind, "it")
        except InputError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(metavar=metavar, help=help, callback=kind and checked)


FpsOption = Annotated[
    float | None, option("N", "Frames a second, for sources with no usable times.", FrameRate)
]
DpmModelOption = Annotated[Path | None, option("FILE", "The model for --detector dpm.")]
DetectorOption = Annotated[
    DetectorName | None, option("NAME", "learned, generic or dpm.  [default: the scene's]")
]
IntervalOption = Annotated[
    float,
    option("SECONDS", "Between detections, up to 1. 0 is every frame, which is slower.", DetectionInterval),
]
EffortOption = Annotated[float, option("N", "Scales the time spent learning, from 0.05 to 20.", Effort)]
DeviceOption = Annotated[
    str | None, option("NAME", "Where to learn: cpu, cuda:1, mps.  [default: CUDA if any, else cpu]", Device)
]
