"""`passerby watch`."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from passerby.cli.console import say
from passerby.cli.signals import stopping

if TYPE_CHECKING:
    from rich.table import Table

    from passerby.live.camera import Status

Statuses = Mapping[str, "Status"]

_REDRAW_SECONDS = 1.0
_FIRST_LOG_SECONDS, _MAX_LOG_SECONDS = 5.0, 3600.0
_COLOURS = {"running": "green", "failed": "red", "hung": "red"}


def watch(
    cameras: Annotated[Path, typer.Argument(metavar="cameras.toml", help="The site's cameras and settings.")],
) -> None:
    """Track and count a site's live cameras until stopped, into daily files and MQTT."""
    from passerby.live import supervisor
    from passerby.live.site import Site

    site = Site.load(cameras)
    logging.getLogger("passerby").setLevel(logging.INFO)
    with stopping() as stop, _on_terminal() if sys.stderr.isatty() else _in_log() as show:
        supervisor.watch(site, stop, show)


@contextmanager
def _on_terminal() -> Iterator[Callable[[Statuses], None]]:
    """One table that keeps its place below the messages."""
    from rich.console import Console
    from rich.live import Live

    live = Live(console=Console(stderr=True), auto_refresh=False, redirect_stdout=False)
    due = 0.0

    def show(statuses: Statuses) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + _REDRAW_SECONDS
            with suppress(OSError):  # the terminal has gone
                live.update(_table(statuses), refresh=True)

    with live:
        yield show


@contextmanager
def _in_log() -> Iterator[Callable[[Statuses], None]]:
    """A line for each camera: soon after the start, and then ever more rarely."""
    pause = _FIRST_LOG_SECONDS
    due = monotonic() + pause

    def show(statuses: Statuses) -> None:
        nonlocal due, pause
        if monotonic() >= due:
            pause = min(2 * pause, _MAX_LOG_SECONDS)
            due = monotonic() + pause
            for name, status in statuses.items():
                figures = ", {} fps, lag {}, {} people, {} dropped".format(*_figures(status))
                say(
                    f"{name}: {status.state}{figures * (status.state == 'running')}. {status.detail}".rstrip()
                )

    yield show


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
        table.add_row(Text(name), state, *figures, Text(status.detail))
    return table
