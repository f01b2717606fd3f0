"""What every output offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Protocol

from passerby.errors import OutputError
from passerby.people import People
from passerby.video import Frame


class Output(Protocol):
    """Takes every frame's people in order, and is then closed once."""

    def write(self, people: People) -> None: ...

    def close(self, *, complete: bool) -> None:
        """Publishes the result if `complete`. If not, leaves any earlier result alone, and does not raise."""
        ...


class PictureOutput(ABC):
    """An output that needs the pictures too. For files, these cost a second pass of the decoder."""

    @abstractmethod
    def write(self, people: People, frame: Frame) -> None: ...

    @abstractmethod
    def close(self, *, complete: bool) -> None: ...


class Closable(Protocol):
    def close(self, *, complete: bool) -> None: ...


def close_all(outputs: Iterable[Closable], *, complete: bool) -> None:
    """Closes every output, even if one of them fails, and then raises the first failure."""
    failures = []
    for output in outputs:
        try:
            output.close(complete=complete)
        except OutputError as error:
            failures.append(error)
    if failures:
        raise failures[0]
