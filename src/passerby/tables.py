"""Rows of numbers from text files, as programs write them and as spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from passerby.boxes import Array
from passerby.errors import InputError

LONGEST_LINE = 65_536  # characters
LARGEST_NUMBER = 1e15  # whole numbers up to here are exact in a float

# MOTChallenge's columns, in order, under the names that headers give them. The first six are required.
MOT_COLUMNS = (
    ("frame",),
    ("id",),
    ("left", "bb_left", "x"),
    ("top", "bb_top", "y"),
    ("width", "bb_width", "w"),
    ("height", "bb_height", "h"),
    ("score", "conf", "confidence", "flag"),
    ("class",),
    ("visibility",),
)
_MOT_DEFAULTS = (math.nan,) * 6 + (1.0, -1.0, -1.0)
_BLOCK = 20_000  # lines parsed at once
_FEWEST_COLUMNS = 4  # a line of fewer words above the table is a title
_STARTS_WITH_NUMBER = re.compile(r'[\s"]*[-+]?[\d.]+([eE][-+]?\d+)?[\s"]*([,;\s]|$)')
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
        if not abs(value) < LARGEST_NUMBER:
            raise self.error(f"{name} should be a number, not {cell[:40]!r}.")
        return value


def rows(path: str | PathLike[str]) -> Iterator[Row]:
    """The table's rows, from its header if it has one. Titles, comments and empty rows are left out."""
    delimiter, lines = table(path)
    for number, text in lines:
        if cells := split(text, delimiter):
            yield Row(str(path), number, cells, delimiter)


def mot_rows(path: str | PathLike[str]) -> Iterator[Array]:
    """A MOTChallenge file in blocks of shape (k, 10): the values of `MOT_COLUMNS`, then the line number.

    A missing score is 1. Class and visibility are -1 unless there are exactly nine columns: in a file of ten,
    those places hold world coordinates.
    """
    delimiter, lines = table(path)
    first = next(lines, None)
    if first is None:
        return
    top = Row(str(path), first[0], split(first[1], delimiter), delimiter)
    if any(_STARTS_WITH_NUMBER.match(cell) for cell in top.cells):
        columns = {index: index for index in range(9 if len(top.cells) == 9 else 6 + (len(top.cells) > 6))}
        lines = chain([first], lines)
    else:
        columns = _named_columns(top)
    while block := list(islice(lines, _BLOCK)):
        values = _parse_block(block, columns, top)
        _check_mot(values, top)
        yield values


def _named_columns(header: Row) -> dict[int, int]:
    """Where in the file each of `MOT_COLUMNS` is."""
    names = [cell.lower().strip("<>") for cell in header.cells]
    columns = {}
    for index, aliases in enumerate(MOT_COLUMNS):
        if places := [names.index(alias) for alias in aliases if alias in names]:
            columns[index] = places[0]
        elif math.isnan(_MOT_DEFAULTS[index]):
            raise header.error(
                f"there is no column named {aliases[0]!r}. "
                "MOTChallenge rows are frame,id,left,top,width,height,score."
            )
    return columns


def _parse_block(block: list[tuple[int, str]], columns: dict[int, int], top: Row) -> Array:
    numbers, texts = zip(*block, strict=True)
    values = np.tile((*_MOT_DEFAULTS, 0.0), (len(block), 1))
    values[:, -1] = numbers
    try:
        delimiter = top.delimiter.strip(" ") or None
        values[:, list(columns)] = np.loadtxt(
            texts, delimiter=delimiter, usecols=list(columns.values()), comments=None, quotechar='"', ndmin=2
        )
        widths = {text.count(top.delimiter) for text in texts}
        if len(widths) == 1 and (np.abs(values) < LARGEST_NUMBER).all():
            return values
    except ValueError:
        pass
    # Ten times slower, but it reads what spreadsheets write and names the line that is wrong.
    for index, (number, text) in enumerate(block):
        row = top._replace(line=number, cells=split(text, top.delimiter))
        if len(row.cells) > len(top.cells):
            raise row.error(f"it has {len(row.cells)} values, where line {top.line} has {len(top.cells)}.")
        for ours, theirs in columns.items():
            values[index, ours] = row.number(theirs, MOT_COLUMNS[ours][0])
    return values


def _check_mot(values: Array, top: Row) -> None:
    frames, ids = values[:, 0], values[:, 1]
    for wrong, problem in (
        ((frames % 1 != 0) | (frames < 1), "frame should be a whole number from 1."),
        (ids % 1 != 0, "id should be a whole number."),
        (values[:, 4:6].min(1) < 0, "width and height cannot be negative."),
    ):
        if wrong.any():
            raise top._replace(line=int(values[wrong.argmax(), -1])).error(problem)


def table(path: str | PathLike[str]) -> tuple[str, Iterator[tuple[int, str]]]:
    """The delimiter, and the numbered lines from the table's first on."""
    lines = _lines(path)
    title = None
    for number, text in lines:
        delimiter = next((mark for mark in "\t;," if mark in text), " ")
        filled = sum(map(bool, split(text, delimiter)))
        signs = filled >= _FEWEST_COLUMNS, _STARTS_WITH_NUMBER.match(text)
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
            for number, text in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
                if "\0" in text:
                    raise InputError(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.")
                if len(text) >= LONGEST_LINE:
                    raise InputError(f"{path}, line {number}: it is over {LONGEST_LINE:,} characters long.")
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
