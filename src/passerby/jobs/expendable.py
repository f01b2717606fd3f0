"""Outputs of live video that may fail without ending the run: it cannot be tracked again, so counts go on.

One that is still failing when the run ends raises its error then.
"""

from typing import TYPE_CHECKING

from passerby.errors import OutputError
from passerby.files import MIN_FREE_BYTES, Closable
from passerby.formats.appending import WhileThereIsRoom
from passerby.formats.text import TextWriter
from passerby.geometry.boxes import Array
from passerby.jobs import log
from passerby.people import People
from passerby.pipeline import Sink

if TYPE_CHECKING:
    from passerby.render.annotated import Screen


class ResumingText:
    """Carries on after a gap, once there is room."""

    def __init__(self, writer: TextWriter) -> None:
        self.ending, self._writer = writer.ending, writer
        self._frames = WhileThereIsRoom(writer.write, MIN_FREE_BYTES)

    def write(self, people: People) -> None:
        failed = self._frames.failure
        self._frames.write(people, self._writer.path)
        if self._frames.failure and not failed:
            log.warning("%s Counts go on, and so will this file once there is room.", self._frames.failure)
        elif failed and not self._frames.failure:
            log.info("%s is being written again.", self._writer.path)

    def close(self, *, complete: bool) -> None:
        self._writer.close(complete=complete)
        if complete and self._frames.failure:
            raise self._frames.failure


class _GivenUpOnFailure:
    def __init__(self, output: Closable) -> None:
        self._output = output
        self._failure: OutputError | None = None

    def close(self, *, complete: bool) -> None:
        if not self._failure:
            self._output.close(complete=complete)
        elif complete:
            raise self._failure

    def _give_up(self, failure: OutputError) -> None:
        log.warning("%s Counts go on without it.", failure)
        self._failure = failure
        self._output.close(complete=False)


class ExpendableSink(_GivenUpOnFailure):
    _output: Sink

    def write(self, people: People) -> None:
        try:
            if not self._failure:
                self._output.write(people)
        except OutputError as error:
            self._give_up(error)


class ExpendableScreen(_GivenUpOnFailure):
    _output: "Screen"

    def wants(self, time: float) -> bool:
        return not self._failure and self._output.wants(time)

    def show(self, picture: Array, time: float) -> None:
        try:
            self._output.show(picture, time)
        except OutputError as error:
            self._give_up(error)
