"""Outputs that add a run up: the counts, and the report page."""

from pathlib import Path

from passerby.analytics import Counter, Zones
from passerby.files import PartialFile, PathName
from passerby.people import People
from passerby.scene import Scene
from passerby.video import Video


class CountsOutput:
    """Feeds `counter`."""

    def __init__(self, zones: Zones) -> None:
        self.counter = Counter(zones)

    def write(self, people: People) -> None:
        self.counter.update(people)

    def close(self, *, complete: bool) -> None:
        self.counter.finish()


class ReportOutput:
    def __init__(self, path: PathName, zones: Zones | None, scene: Scene | None, video: Video) -> None:
        from passerby.outputs.pages import Report

        title = "Live camera" if video.live else Path(video.name).name
        self._report = Report(zones, scene, title=title)
        self._output, self._video = PartialFile(path), video

    def write(self, people: People) -> None:
        self._report.update(people)

    def close(self, *, complete: bool) -> None:
        with self._output.closing(complete) as file:
            if complete:
                file.write(self._report.html(self._video.size).encode(errors="replace"))
