"""Picks each output's format by its suffix. A format's libraries are imported only if it is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from passerby.files import PathName, check_suffix
from passerby.outputs.base import Output, PictureOutput, close_all
from passerby.outputs.text import CsvOutput, JsonLinesOutput, MotOutput, TextOutput
from passerby.scene import Scene
from passerby.video import Video

if TYPE_CHECKING:
    from passerby.analytics import Zones
    from passerby.outputs.annotated import Screen

TEXT_FORMATS: dict[str, type[TextOutput]] = {".txt": MotOutput, ".jsonl": JsonLinesOutput, ".csv": CsvOutput}
SUFFIXES = (*TEXT_FORMATS, ".xml", ".mp4", ".html")


def open_outputs(
    paths: Sequence[PathName],
    video: Video,
    *,
    scene: Scene | None = None,
    zones: "Zones | None" = None,
    blur: bool = False,
    preview: "Screen | None" = None,
) -> list[Output | PictureOutput]:
    """Opens all of `paths` for `run`, or none.

    Args:
        scene: Gives the report its background, and the blur the height of people in ignored areas.
        zones: Shown and counted in the report and the annotated picture.
        blur: Hide people in the annotated picture.
        preview: Gets the annotated picture too, and is closed with the outputs.
    """
    outputs: list[Output | PictureOutput] = []
    screens = [] if preview is None else [preview]
    try:
        for path in paths:
            match check_suffix(path, SUFFIXES):
                case ".xml":
                    from passerby.outputs.cvat import CvatOutput

                    outputs.append(CvatOutput(path, video))
                case ".html":
                    from passerby.outputs.totals import ReportOutput

                    outputs.append(ReportOutput(path, zones, scene, video))
                case ".mp4":
                    from passerby.outputs.mp4 import Mp4Screen

                    screens.append(Mp4Screen(path, video))
                case suffix:
                    outputs.append(TEXT_FORMATS[suffix](path, video))
        if screens:
            from passerby.outputs.annotated import Annotated
            from passerby.outputs.blur import IgnoredArea

            ignored = []
            for polygon in zones.ignored() if zones and blur else ():
                assert scene, "blurring an ignored area takes the height of the people in it"
                ignored.append(IgnoredArea(polygon, scene.geometry, video.size))
            outputs.append(Annotated(screens, zones, ignored, blur=blur))
    except BaseException:
        close_all([*outputs, *screens], complete=False)
        raise
    return outputs
