"""`passerby watch`."""

import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Annotated

from passerby.cli.console import say
from passerby.cli.options import argument
from passerby.cli.signals import Stop

if TYPE_CHECKING:
    from rich.table import Table

    from passerby.live.status import Status

Statuses = Mapping[str, "Status"]

_COLOURS = {"running": "green", "failed": "red", "hung": "red"}


def watch(
    cameras: Annotated[
        Path, argument("FILE", "The site's cameras and settings. A missing cameras.toml is made.")
    ] = Path("cameras.toml"),
) -> None:
    """Count a site's live cameras until stopped, and serve the page on which to set them up and see them."""
    stop, hangups = Stop().listen(), SimpleQueue[object]()
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda *_: hangups.put(None))

    from rich.console import Console
    from rich.live import Live

    from passerby.live import site_file, supervisor

    settings = site_file.load_or_begin(cameras)
    if sys.stderr.isatty():  # one table, which keeps its place below the messages
        with Live(console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as live:
            redraw = _throttled(lambda statuses: live.update(_table(statuses), refresh=True), 0.1, 1.0)
            supervisor.watch(settings, stop, redraw, hangups)
    else:
        supervisor.watch(settings, stop, _throttled(_log, 5.0, 3600.0), hangups)


def _throttled(
    show: Callable[[Statuses], None], pause: float, max_pause: float
) -> Callable[[Statuses], None]:
    """Calls `show` after `pause` seconds, and then ever more rarely."""
    due = monotonic() + pause

    def show_if_due(statuses: Statuses) -> None:
        nonlocal due, pause
        if monotonic() >= due:
            pause = min(2 * pause, max_pause)
            due = monotonic() + pause
            with suppress(OSError):  # the terminal has gone
                show(statuses)

    return show_if_due


def _log(statuses: Statuses) -> None:
    for name, status in statuses.items():
        figures = ", {} fps, lag {}, {} people, {} dropped".format(*_figures(status))
        say(f"{name}: {status.state}{figures * (status.state == 'running')}. {status.detail}".rstrip())


def _figures(status: "Status") -> tuple[str, ...]:
    return f"{status.fps:.1f}", f"{status.lag:.2f} s", str(status.people), f"{status.dropped:,}"


def _table(statuses: Statuses) -> "Table":
    from rich.table import Column, Table
    from rich.text import Text

    numbers = (Column(name, justify="right", no_wrap=True) for name in ("fps", "lag", "people", "dropped"))
    table = Table(Column("camera", no_wrap=True), Column("state", no_wrap=True), *numbers, "", box=None)
    for name, status in statuses.items():
        figures = _figures(status) if status.state == "running" else [""] * 4
        state = Text(status.state, _COLOURS.get(status.state, "yellow"))
        table.add_row(Text(name), state, *figures, Text(status.detail or status.learning))
    return table
