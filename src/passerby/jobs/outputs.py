"""Picks each output's format by its suffix. A format's libraries are imported only if it is asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from passerby.analytics import Counter
from passerby.errors import InputError
from passerby.files import PathName, check_suffix, close_all
from passerby.formats.csv import CsvWriter, PlacedCsvWriter
from passerby.formats.jsonl import JsonLinesWriter
from passerby.formats.mot import MotWriter
from passerby.formats.text import TextWriter
from passerby.jobs.expendable import ExpendableScreen, ExpendableSink, ResumingText
from passerby.pipeline import PictureSink, Sink
from passerby.scene import Scene
from passerby.video import Video

if TYPE_CHECKING:
    from passerby.render.annotated import Screen

TEXT_FORMATS: dict[str, type[TextWriter]] = {".txt": MotWriter, ".jsonl": JsonLinesWriter, ".csv": CsvWriter}
SUFFIXES = (*TEXT_FORMATS, ".xml", ".pedpy", ".mp4", ".html")


def open_outputs(
    paths: Sequence[PathName],
    video: Video,
    counter: Counter,
    *,
    presence: Counter | None = None,
    scene: Scene | None = None,
    blur: bool = False,
    preview: "Screen | None" = None,
) -> list[Sink | PictureSink]:
    """Opens all of `paths` for `Pipeline.run`, or none.

    Args:
        counter: The pipeline's, which the report and the annotated picture show.
        presence: The one that has seen the pictures' people, if they are ahead of `counter`.
        scene: Tells whether there are metres, and gives the report its background and the blur its heights.
        blur: Hide people in the annotated picture.
        preview: Gets the annotated picture too, and is closed with the outputs.
    """
    outputs: list[Sink | PictureSink] = []
    screens = [] if preview is None else [preview]
    has_metres = bool(scene and scene.floor)
    try:
        for path in paths:
            match check_suffix(path, SUFFIXES):
                case ".xml":
                    from passerby.formats.cvat import CvatWriter

                    cvat = CvatWriter(path, video)
                    outputs.append(ExpendableSink(cvat) if video.live else cvat)
                case ".pedpy":
                    from passerby.formats.pedpy import NO_METRES, PedPyWriter

                    if not has_metres:
                        raise InputError(NO_METRES.format(scene.name if scene else "the scene"))
                    pedpy = PedPyWriter(path, video)
                    outputs.append(ExpendableSink(pedpy) if video.live else pedpy)
                case ".html":
                    from passerby.reports.recording import ReportWriter

                    title = "Live camera" if video.live else Path(video.name).name
                    outputs.append(ReportWriter(path, counter, scene, title=title))
                case ".mp4":
                    from passerby.render.mp4 import Mp4Screen

                    mp4 = Mp4Screen(path, video)
                    screens.append(ExpendableScreen(mp4) if video.live else mp4)
                case suffix:
                    writer = PlacedCsvWriter if has_metres and suffix == ".csv" else TEXT_FORMATS[suffix]
                    text = writer(path, video)
                    outputs.append(ResumingText(text) if video.live else text)
        if screens:
            from passerby.render.annotated import Annotator
            from passerby.render.blur import IgnoredArea

            ignored = []
            for polygon in counter.zones.ignored().fitted(video.size) if blur else ():
                assert scene, "blurring an ignored area takes the height of the people in it"
                ignored.append(IgnoredArea(polygon, scene.geometry, video.size))
            outputs.append(Annotator(screens, counter, ignored, presence=presence, blur=blur))
    except BaseException:
        close_all([*outputs, *screens], complete=False)
        raise
    return outputs
