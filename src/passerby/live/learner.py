"""Gives the cameras their lessons: one at a time, in a process that yields to all others."""

from collections.abc import Sequence
from multiprocessing.connection import Connection
from time import monotonic
from typing import NamedTuple

from passerby.batch.processes import collect_warnings, exit_with
from passerby.errors import describe
from passerby.live.restarts import Child, lower_priority, pause_after
from passerby.live.site import Camera, LearningTable
from passerby.live.syllabus import Lesson, Syllabus

# Long, as the process gets only what the cameras leave, and first downloads the generic detector.
SILENT_SECONDS = 3600.0
# Trying again costs minutes of a core, where reconnecting costs nothing. New light can wait longer still.
PAUSE_FACTOR, LEISURELY_PAUSE_FACTOR = 10, 60
_PROGRESS_SECONDS = 0.5


class Report(NamedTuple):
    """How a lesson is going. Its `state` is "learning", "failed" or "done"."""

    state: str
    detail: str = ""


class Learner:
    """A lesson that fails, because its camera is off or nobody passed, goes to the back of the queue.

    Attributes:
        reports: The latest on each lesson that is still wanted.
    """

    def __init__(self) -> None:
        self._running: tuple[Lesson, Child] | None = None
        self._failures: dict[Lesson, tuple[int, float]] = {}  # how many, and when to try again
        self.reports: dict[Lesson, Report] = {}

    def poll(self, wanted: dict[Lesson, Syllabus], settings: LearningTable) -> tuple[Lesson, Report] | None:
        """Breaks off a lesson that is no longer `wanted`, or that holds up an urgent one.

        Returns one that has just ended, and how.
        """
        self._failures = {lesson: each for lesson, each in self._failures.items() if lesson in wanted}
        self.reports = {lesson: each for lesson, each in self.reports.items() if lesson in wanted}
        due = self._due(list(wanted))
        if self._running is None:
            if due:
                lesson, syllabus = due[0], wanted[due[0]]
                arguments = lesson, syllabus.camera, settings, syllabus.shift
                self._running = lesson, Child(_teach, *arguments, silent_seconds=SILENT_SECONDS)
                self.reports[lesson] = Report("learning", "Starting")
            return None
        lesson, child = self._running
        report = [self.reports.get(lesson, Report("learning")), *child.messages()][-1]
        if child.ending and report.state == "learning":
            report = Report("failed", f"The learning process {child.ending}.")
        self.reports[lesson] = report
        if report.state != "learning":
            self.close()
            failures = self._failures.get(lesson, (0, 0.0))[0] + 1
            pause = (PAUSE_FACTOR if lesson.urgent else LEISURELY_PAUSE_FACTOR) * pause_after(failures)
            self._failures[lesson] = failures, monotonic() + pause  # one that was done is not wanted by then
            return lesson, report
        if lesson not in wanted or (due and due[0].urgent and not lesson.urgent):
            self.close()
            del self.reports[lesson]
        return None

    def close(self) -> None:
        if self._running:
            self._running[1].kill()
        self._running = None

    def _due(self, wanted: Sequence[Lesson]) -> list[Lesson]:
        times = {lesson: self._failures.get(lesson, (0, 0.0))[1] for lesson in wanted}
        return sorted(
            (each for each in times if times[each] <= monotonic()), key=lambda e: (not e.urgent, times[e])
        )


def _teach(
    parent: Connection, lesson: Lesson, camera: Camera, settings: LearningTable, shift: tuple[float, float]
) -> None:
    lower_priority()
    exit_with(parent)
    due = 0.0

    def progress(stage: str, done: float, total: float | None) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + _PROGRESS_SECONDS
            parent.send(Report("learning", f"{stage}: {done / total:.0%}" if total else stage))

    with collect_warnings():  # they hold the URL, and a failure's message says what matters
        try:
            from passerby.live.lessons import give

            parent.send(Report("done", give(lesson, camera, settings, shift, progress)))
        except Exception as error:
            parent.send(Report("failed", describe(error)))
