"""Runs the cameras' learning jobs: one at a time, in a process that yields to all others."""

from collections.abc import Sequence
from multiprocessing.connection import Connection
from time import monotonic
from typing import NamedTuple

from passerby.batch.processes import collect_warnings, exit_with
from passerby.errors import describe
from passerby.live.learning_plan import LearningJob, LearningPlan
from passerby.live.restarts import Child, lower_priority, pause_after
from passerby.live.site import Camera, LearningTable

# Long, as the process gets only what the cameras leave, and first downloads the generic detector.
SILENT_SECONDS = 3600.0
# Trying again costs minutes of a core, where reconnecting costs nothing. New light can wait longer still.
PAUSE_FACTOR, LEISURELY_PAUSE_FACTOR = 10, 60
_PROGRESS_SECONDS = 0.5


class JobStatus(NamedTuple):
    """How a job is going. Its `state` is "learning", "failed" or "done"."""

    state: str
    detail: str = ""


class Learner:
    """A job that fails, because its camera is off or nobody passed, goes to the back of the queue.

    Attributes:
        reports: The latest on each job that is still wanted.
    """

    def __init__(self) -> None:
        self._running: tuple[LearningJob, Child] | None = None
        self._failures: dict[LearningJob, tuple[int, float]] = {}  # how many, and when to try again
        self.reports: dict[LearningJob, JobStatus] = {}

    def poll(
        self, wanted: dict[LearningJob, LearningPlan], settings: LearningTable
    ) -> tuple[LearningJob, JobStatus] | None:
        """Breaks off a job that is no longer `wanted`, or that holds up an urgent one.

        Returns one that has just ended, and how.
        """
        self._failures = {job: each for job, each in self._failures.items() if job in wanted}
        self.reports = {job: each for job, each in self.reports.items() if job in wanted}
        due = self._due(list(wanted))
        if self._running is None:
            if due:
                job, plan = due[0], wanted[due[0]]
                arguments = job, plan.camera, settings, plan.shift
                self._running = job, Child(_learn, *arguments, silent_seconds=SILENT_SECONDS)
                self.reports[job] = JobStatus("learning", "Starting")
            return None
        job, child = self._running
        report = [self.reports.get(job, JobStatus("learning")), *child.messages()][-1]
        if child.ending and report.state == "learning":
            report = JobStatus("failed", f"The learning process {child.ending}.")
        self.reports[job] = report
        if report.state != "learning":
            self.close()
            failures = self._failures.get(job, (0, 0.0))[0] + 1
            pause = (PAUSE_FACTOR if job.urgent else LEISURELY_PAUSE_FACTOR) * pause_after(failures)
            self._failures[job] = failures, monotonic() + pause  # one that was done is not wanted by then
            return job, report
        if job not in wanted or (due and due[0].urgent and not job.urgent):
            self.close()
            del self.reports[job]
        return None

    def close(self) -> None:
        if self._running:
            self._running[1].kill()
        self._running = None

    def _due(self, wanted: Sequence[LearningJob]) -> list[LearningJob]:
        times = {job: self._failures.get(job, (0, 0.0))[1] for job in wanted}
        return sorted(
            (each for each in times if times[each] <= monotonic()), key=lambda e: (not e.urgent, times[e])
        )


def _learn(
    parent: Connection, job: LearningJob, camera: Camera, settings: LearningTable, shift: tuple[float, float]
) -> None:
    lower_priority()
    exit_with(parent)
    due = 0.0

    def progress(stage: str, done: float, total: float | None) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + _PROGRESS_SECONDS
            parent.send(JobStatus("learning", f"{stage}: {done / total:.0%}" if total else stage))

    with collect_warnings():  # they hold the URL, and a failure's message says what matters
        try:
            from passerby.live.learning_jobs import run_job

            parent.send(JobStatus("done", run_job(job, camera, settings, shift, progress)))
        except Exception as error:
            parent.send(JobStatus("failed", describe(error)))
