"""Rows of numbers from text files, as programs write them and as spreadsheets save them."""

import csv
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from io import TextIOWrapper
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from passerby.errors import InputError
from passerby.formats.compression import reading
from passerby.geometry.boxes import Array

File = Path | zipfile.Path
Line = tuple[int, str]  # its number, and its text

MAX_LINE_LENGTH = 65_536  # characters
MAX_NUMBER = 1e15  # whole numbers up to here are exact in a float

_FEW = 8  # rows that are parsed one by one
_CHUNK = 1 << 18  # characters read at once
_MIN_COLUMNS = 4  # a line of fewer words above the table is a title
STARTS_WITH_NUMBER = re.compile(r'[\s"]*[-+]?[\d.]+([eE][-+]?\d+)?[\s"]*([,;\s]|$)')
_THOUSANDS_OR_DECIMALS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")


class Row(NamedTuple):
    """A line's cells, and where it is."""

    path: str
    line: int
    cells: list[str]
    delimiter: str = ","

    def at(self, line: Line) -> "Row":
        """Another row of the same table."""
        return self._replace(line=line[0], cells=_split(line[1], self.delimiter))

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def number(self, column: int, name: str) -> float:
        """The finite number in a cell. A decimal comma is read as one unless it could mark thousands."""
        if not (cell := self.cell(column)):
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


def table(path: File) -> tuple[Row, Iterator[Line]]:
    """The first row, and the lines from that one on. Titles, comments and empty rows are left out."""
    lines = text_lines(path)
    title = None
    for number, text in lines:
        delimiter = next((mark for mark in "\t;," if mark in text), " ")
        filled = sum(map(bool, _split(text, delimiter)))
        signs = filled >= _MIN_COLUMNS, STARTS_WITH_NUMBER.match(text)
        if all(signs) if delimiter == " " else any(signs):
            return Row(str(path), number, _split(text, delimiter), delimiter), chain([(number, text)], lines)
        title = title or Row(str(path), number, [])
    if title:
        raise title.error("this is not a table of numbers.")
    return Row(str(path), 0, []), lines


def numbers(block: list[Line], top: Row, columns: Mapping[str, int], *, required: int) -> Array:
    """(rows, columns). Those after the first `required` may be empty, all together, and then are NaN."""
    texts, places = [text for _, text in block], list(columns.values())
    with suppress(ValueError):
        mark = top.delimiter.strip(" ") or None
        values = np.loadtxt(texts, delimiter=mark, usecols=places, comments=None, quotechar='"', ndmin=2)
        if _no_wider(texts, top) and (np.abs(values) < MAX_NUMBER).all():
            return values
    if len(block) > _FEW:  # halving keeps one odd row from slowing thousands
        halves = block[: len(block) // 2], block[len(block) // 2 :]
        return np.concatenate([numbers(half, top, columns, required=required) for half in halves])
    # Ten times slower, but it reads what spreadsheets write and names the line that is wrong.
    values = np.full((len(block), len(columns)), np.nan)
    for index, row in enumerate(map(top.at, block)):
        if len(row.cells) > len(top.cells):
            raise row.error(f"it has {len(row.cells)} values, where line {top.line} has {len(top.cells)}.")
        filled = len(places) if any(map(row.cell, places[required:])) else required
        values[index, :filled] = [*map(row.number, places[:filled], columns)]
    return values


def _no_wider(texts: list[str], top: Row) -> bool:
    """Empty cells at a row's end do not count."""
    return any(
        max(map(str.count, each, repeat(top.delimiter))) < len(top.cells)
        for each in (texts, map(str.rstrip, texts, repeat(" ,;\t")))
    )


def text_lines(path: File) -> Iterator[Line]:
    """Those that are neither empty nor a comment, without their line ends."""
    return chain.from_iterable(_chunks(path))


def _chunks(path: File) -> Iterator[Iterable[Line]]:
    """Lines are checked by the thousand: one by one, that takes as long as parsing them."""
    # Only titles can hold anything but ASCII, so their encoding does not matter.
    with reading(path) as raw, TextIOWrapper(raw, "utf-8-sig", "replace") as file:
        first = 1
        while chunk := file.read(_CHUNK) + file.readline(MAX_LINE_LENGTH):
            if "\0" in chunk:
                raise InputError(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.")
            texts = chunk.split("\n")
            if max(map(len, texts)) >= MAX_LINE_LENGTH:
                number = first + next(n for n, text in enumerate(texts) if len(text) >= MAX_LINE_LENGTH)
                raise InputError(f"{path}, line {number}: over {MAX_LINE_LENGTH:,} characters long.")
            if not texts[-1] or path.suffix == ".partial":  # the run that wrote it was cut off in this line
                texts.pop()
            lines = enumerate(texts, first)
            all_rows = texts and min(texts)[:1].isdigit() and max(texts)[:1] <= "9"
            yield lines if all_rows else filter(_has_content, lines)
            first += len(texts)


def _has_content(line: Line) -> bool:
    content = line[1].lstrip(' ,;\t"')
    return content not in ("", "#") and not content.startswith(("# ", "```"))


def _split(text: str, delimiter: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    cells = next(csv.reader([text.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
