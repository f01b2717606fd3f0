"""Makes docs/commands.md from the command line itself. To update it: python tests/command_reference.py"""

import inspect
import re
from pathlib import Path

import typer

from passerby.cli import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"

INTRODUCTION = """\
# Commands

<!-- Made by `python tests/command_reference.py`. Change the help in src/passerby/cli, not this page. -->

`passerby COMMAND --help` shows the same text, and `passerby --version` the version. Results go to files and
stdout; progress, warnings and errors go to stderr, with passwords hidden.

| Exit status | Meaning |
|---|---|
| 0 | Done, also when damaged frames were skipped and reported, or a signal ended live tracking |
| 1 | Failed, with a message that names the cause |
| 2 | The command line is wrong |
| 128 + N | Stopped early by signal N: 130 for Ctrl-C, 143 for SIGTERM |
"""


def spelling(parameter):
    if parameter.param_type_name == "argument":
        return (parameter.metavar or parameter.name.upper()).rstrip(".") + "..." * (parameter.nargs == -1)
    return parameter.opts[0] + ("" if parameter.is_flag else f" {parameter.metavar or 'VALUE'}")


def row(parameter):
    text, *stated = re.split(r"\s*\[default: (.*)\]$", parameter.help or "")
    plain = parameter.default is not None and parameter.default is not False
    default = stated[0] if stated else f"`{parameter.default}`" if plain else ""
    cells = f"`{spelling(parameter)}`", text, "required" if parameter.required else default
    return f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"


def reference():
    lines = [INTRODUCTION]
    for name, command in typer.main.get_command(app).commands.items():
        needed = [
            spelling(each) if each.required else f"[{spelling(each)}]"
            for each in command.params
            if each.required or each.param_type_name == "argument"
        ]
        usage = " ".join(["passerby", name, *needed] + ["[OPTIONS]"] * (len(needed) < len(command.params)))
        lines += [f"## {name}\n", f"```\n{usage}\n```\n", f"{inspect.cleandoc(command.help)}\n"]
        lines += ["| | Meaning | Default |", "|---|---|---|", *map(row, command.params), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference())
