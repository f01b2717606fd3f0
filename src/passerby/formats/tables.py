"""Rows of numbers from text files, as programs write them and as spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from passerby.errors import InputError

MAX_LINE_LENGTH = 65_536  # characters
MAX_NUMBER = 1e15  # whole numbers up to here are exact in a float

_MIN_COLUMNS = 4  # a line of fewer words above the table is a title
STARTS_WITH_NUMBER = re.compile(r'[\s"]*[-+]?[\d.]+([eE][-+]?\d+)?[\s"]*([,;\s]|$)')
_THOUSANDS_OR_DECIMALS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")


class Row(NamedTuple):
    path: str
    line: int
    cells: list[str]
    delimiter: str = ","

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def number(self, column: int, name: str) -> float:
        """The finite number in a cell. A decimal comma is read as one unless it could mark thousands."""
        cell = self.cells[column] if column < len(self.cells) else ""
        if not cell:
            raise self.error(f"{name} is missing.")
        if self.delimiter != ";" and _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            raise self.error(
                f"the comma in {name} {cell} may mark thousands or decimals. Save it as a point."
            )
        try:
            value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not abs(value) < MAX_NUMBER:
            raise self.error(f"{name} should be a number, not {cell[:40]!r}.")
        return value


def rows(path: str | PathLike[str]) -> Iterator[Row]:
    """The table's rows, from its header if it has one. Titles, comments and empty rows are left out."""
    delimiter, lines = table(path)
    for number, text in lines:
        if cells := split(text, delimiter):
            yield Row(str(path), number, cells, delimiter)


def table(path: str | PathLike[str]) -> tuple[str, Iterator[tuple[int, str]]]:
    """The delimiter, and the numbered lines from the table's first on."""
    lines = _lines(path)
    title = None
    for number, text in lines:
        delimiter = next((mark for mark in "\t;," if mark in text), " ")
        filled = sum(map(bool, split(text, delimiter)))
        signs = filled >= _MIN_COLUMNS, STARTS_WITH_NUMBER.match(text)
        if all(signs) if delimiter == " " else any(signs):
            return delimiter, chain([(number, text)], lines)
        title = title or Row(str(path), number, [])
    if title:
        raise title.error("this is not a table of numbers.")
    return ",", lines


def _lines(path: str | PathLike[str]) -> Iterator[tuple[int, str]]:
    try:
        # Only titles can hold anything but ASCII, so their encoding does not matter.
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
                if "\0" in text:
                    raise InputError(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.")
                if len(text) >= MAX_LINE_LENGTH:
                    raise InputError(
                        f"{path}, line {number}: it is over {MAX_LINE_LENGTH:,} characters long."
                    )
                if not text.endswith("\n") and Path(path).suffix == ".partial":
                    return  # the run that wrote it was cut off in this line
                if (content := text.lstrip(' ,;\t\n"')) and not content.startswith(("# ", "#\n", "```")):
                    yield number, text
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def split(text: str, delimiter: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    cells = next(csv.reader([text.strip(" \n")], delimiter=delimiter, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
