"""The `passerby` command. Each module here parses, calls and prints, and imports its work when it runs."""

import signal
import sys
from typing import Annotated

import typer

from passerby.cli import audit, batch, count, evaluate, learn, show, track, watch
from passerby.cli.console import say, show_log
from passerby.cli.signals import Interrupted, interrupt_on_signals
from passerby.errors import PasserbyError

app = typer.Typer(
    help="Find, follow and count people in video from fixed cameras.",
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    track.track,
    learn.learn,
    show.show,
    count.count,
    audit.audit,
    evaluate.evaluate,
    batch.batch,
    watch.watch,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print(f"passerby {metadata.version('passerby')}")
        raise typer.Exit


def main() -> None:
    show_log()
    interrupt_on_signals()
    try:
        sys.exit(app(None if sys.argv[1:] else ["--help"], prog_name="passerby", standalone_mode=False))
    except typer.TyperException as error:  # printed here, as it may quote a URL with its password
        say(f"passerby: {error.format_message().rstrip('.')}. See --help.")
        sys.exit(2)
    except PasserbyError as error:
        say(f"passerby: {error}")
        sys.exit(1)
    except MemoryError:
        sys.exit("passerby: out of memory.")
    except Interrupted as interruption:
        number = signal.Signals(*interruption.args)
        say(f"passerby: stopped by {number.name}.")
        sys.exit(128 + number)
