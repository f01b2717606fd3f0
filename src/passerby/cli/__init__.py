"""The `passerby` command. Each module here parses, calls and prints, and imports its work when it runs."""

import sys

import typer

from passerby.errors import PasserbyError

app = typer.Typer(
    help="Find, follow and count people in video from fixed cameras.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except PasserbyError as error:
        sys.exit(f"passerby: {error}")
