"""Picks each output's format by its suffix."""

from collections.abc import Sequence

from passerby.files import PathName, check_suffix
from passerby.outputs.base import Output, PictureOutput, close_all
from passerby.outputs.text import CsvOutput, JsonLinesOutput, MotOutput, TextOutput
from passerby.video import Video

TEXT_FORMATS: dict[str, type[TextOutput]] = {".txt": MotOutput, ".jsonl": JsonLinesOutput, ".csv": CsvOutput}
SUFFIXES = (*TEXT_FORMATS,)


def open_outputs(paths: Sequence[PathName], video: Video) -> list[Output | PictureOutput]:
    """Opens all of `paths` for `run`, or none."""
    outputs: list[Output | PictureOutput] = []
    try:
        for path in paths:
            outputs.append(TEXT_FORMATS[check_suffix(path, SUFFIXES)](path, video))
    except BaseException:
        close_all(outputs, complete=False)
        raise
    return outputs
