"""Messages and progress. All of it goes to stderr, without passwords; stdout is kept for results."""

import logging
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import TaskID

_BAR_SECONDS = 0.25
_LOG_SECONDS = 30.0  # between progress lines when stderr is a file or pipe


def say(message: str) -> None:
    if ":/" in message:
        from passerby.video import hide_passwords

        for url in (word for word in sys.argv if "://" in word):
            message = message.replace(str(Path(url)), url)  # given where a file belongs, a URL loses a slash
        message = hide_passwords(message)
    with suppress(OSError):  # a closed terminal must not stop outputs from being finished
        print(message, file=sys.stderr, flush=True)


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"{'warning: ' * (record.levelno >= logging.WARNING)}{record.getMessage()}")


def show_warnings() -> None:
    logging.getLogger("passerby").addHandler(_Say())


class Progress:
    """Call it with a stage's name, how much of the stage is done, and its total if that is known.

    A terminal gets a bar for each stage, with the time left. Anything else gets a line now and then.
    """

    def __init__(self) -> None:
        self._stage, self._started, self._due = "", 0.0, 0.0
        self._task: TaskID | None = None
        self._bars = None
        if sys.stderr.isatty():
            from rich import console, progress

            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(elapsed_when_finished=True),
                console=console.Console(stderr=True, soft_wrap=True),
                refresh_per_second=1 / _BAR_SECONDS,
                redirect_stdout=False,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.close(complete=error is None)

    def close(self, *, complete: bool) -> None:
        if complete:
            self._fill()
        if self._bars and self._task is not None:
            with suppress(OSError):
                self._bars.stop()

    def __call__(self, stage: str, done: float, total: float | None) -> None:
        now = monotonic()
        if stage != self._stage:
            self._begin(stage, total, now)
        if self._bars and self._task is not None:
            if now >= self._due or done == total:
                self._bars.update(self._task, completed=done, total=total or None)
                self._due = now + _BAR_SECONDS
        elif now >= self._due and total and 0 < done < total:
            left = (now - self._started) * (total - done) / done
            say(f"{stage}: {done / total:.0%}, {duration(left)} left")
            self._due = now + _LOG_SECONDS

    def _fill(self) -> None:
        """Fills the bar of the current stage, whose total may have been only an estimate."""
        if self._bars and self._task is not None:
            self._bars.update(self._task, completed=1, total=1)

    def _begin(self, stage: str, total: float | None, now: float) -> None:
        self._stage, self._started, self._due = stage, now, now
        if self._bars:
            self._fill()
            self._task = self._bars.add_task(stage, total=total or None)
            self._bars.start()
        else:
            say(f"{stage}...")
            self._due += _LOG_SECONDS


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
