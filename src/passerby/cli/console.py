"""Messages and progress. All of it goes to stderr, without passwords; stdout is kept for results."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from time import monotonic

from passerby.settings import Progress

_BAR_RATE = 4  # redrawings a second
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


def show_log() -> None:
    logging.getLogger("passerby").addHandler(_Say())
    logging.getLogger("passerby").setLevel(logging.INFO)


@contextmanager
def show_progress(stop: Event | None = None) -> Iterator[Progress]:
    """A terminal gets a bar for each stage, with the time left. Anything else gets a line now and then."""
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    from rich import console, progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console.Console(stderr=True, soft_wrap=True),
        refresh_per_second=_BAR_RATE,
        redirect_stdout=False,
    )
    current, due = "", 0.0

    def fill() -> None:  # a stage's total may have been only an estimate
        if current:
            bars.update(bars.task_ids[-1], completed=1, total=1)

    def show(stage: str, done: float, total: float) -> None:
        nonlocal current, due
        if stage != current:
            fill()
            current = stage
            bars.add_task(stage, total=total or None)
            bars.start()
        if monotonic() >= due or done == total:
            due = monotonic() + 1 / _BAR_RATE
            bars.update(bars.task_ids[-1], completed=done, total=total or None)

    try:
        yield show
        if not (stop and stop.is_set()):
            fill()
    finally:
        with suppress(OSError):
            bars.stop()


class _ProgressLines:
    def __init__(self) -> None:
        self._stage, self._started, self._due = "", 0.0, 0.0

    def __call__(self, stage: str, done: float, total: float) -> None:
        now = monotonic()
        if stage != self._stage:
            self._stage, self._started, self._due = stage, now, now + _LOG_SECONDS
            say(f"{stage}...")
        elif now >= self._due and total and 0 < done < total:
            self._due = now + _LOG_SECONDS
            left = (now - self._started) * (total - done) / done
            say(f"{stage}: {done / total:.0%}, {duration(left)} left")


def missing_time(by_cause: Mapping[str, float]) -> str:
    """A sentence to append, if any video is missing."""

    def length(seconds: float) -> str:
        return duration(seconds) if seconds >= 1 else f"{seconds:.2g} s"

    causes = ", ".join(f"{cause} {length(seconds)}" for cause, seconds in by_cause.items() if seconds)
    return f" {length(sum(by_cause.values()))} is missing ({causes})." if causes else ""


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
