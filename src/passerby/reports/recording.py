"""Gathers what a report needs from frames as they come."""

import math

from passerby.analytics import Counter
from passerby.analytics.heat_map import STEP, HeatMap
from passerby.analytics.records import Record
from passerby.analytics.selection import Selection
from passerby.files import PartialFile, PathName
from passerby.people import People
from passerby.reports.counts import Camera, page
from passerby.reports.maps import draw_map
from passerby.reports.plan import draw_plan
from passerby.scene import Scene


class Recording:
    """One camera's part of a report.

    Args:
        counter: One that counts per interval, and sees each frame before this does.
        scene: Gives the maps their background.
        selection: The time that the maps are to show.
    """

    def __init__(
        self, counter: Counter, scene: Scene | None = None, selection: Selection | None = None
    ) -> None:
        self._counter, self._scene, self._selection = counter, scene, selection or Selection()
        self._heat_map = HeatMap()
        self._looked = -math.inf

    def write(self, people: People | Record) -> None:
        if not 0 <= (since := people.time - self._looked) < STEP:
            if self._selection.covers(people.clock):
                seconds = since - people.gap if people.gap < since < math.inf else STEP
                self._heat_map.add(self._counter.in_view(), seconds)
            self._looked = people.time

    def camera(self) -> Camera:
        counter = self._counter
        view = draw_map(counter.zones, self._heat_map, counter.size, self._scene)
        plan = draw_plan(counter.zones, self._heat_map, counter.ruler, self._scene) if counter.ruler else None
        return Camera(counter.history(), view, plan)


class ReportWriter(Recording):
    """A report that is written to `path` when it is closed."""

    def __init__(self, path: PathName, counter: Counter, scene: Scene | None, *, title: str) -> None:
        super().__init__(counter, scene)
        self._output, self._title = PartialFile(path), title

    def close(self, *, complete: bool) -> None:
        with self._output.closing(complete) as file:
            if complete:
                file.write(page({self._title: self.camera()}, title=self._title).encode(errors="replace"))
