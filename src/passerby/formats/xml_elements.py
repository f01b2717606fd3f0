"""Reads an XML file one record at a time, keeping the line on which each starts."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from passerby.errors import InputError
from passerby.formats.tables import Row

DEEPEST = 32  # both label formats nest under ten elements
_CHUNK = 1 << 16


class XmlElement(NamedTuple):
    """An element, with the attributes of each element that it lies in, by tag."""

    element: Element
    within: dict[str, dict[str, str]]
    path: str
    line: int

    def error(self, problem: str) -> InputError:
        return Row(self.path, self.line, []).error(problem)

    def number(self, text: str | None, name: str) -> float:
        return Row(self.path, self.line, [(text or "").strip()]).number(0, name)

    def whole_number(self, text: str | None, name: str) -> int:
        value = self.number(text, name)
        if value % 1 or value < 0:
            raise self.error(f"{name} should be a whole number from 0.")
        return int(value)


def elements(path: str | PathLike[str], tags: set[str]) -> Iterator[XmlElement]:
    """The outermost elements that have one of `tags`."""
    reader = _Reader(str(path), tags)
    try:
        with Path(path).open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield from reader.feed(chunk)
            yield from reader.feed(b"")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except expat.ExpatError as error:
        raise InputError(f"{path}, line {error.lineno}: bad XML, {expat.ErrorString(error.code)}.") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{path}: {error}. Save it as UTF-8.") from error


class _Reader:
    def __init__(self, path: str, tags: set[str]) -> None:
        self._path, self._tags = path, tags
        self._open: list[tuple[str, dict[str, str]]] = []
        self._done: list[XmlElement] = []
        self._builder: TreeBuilder | None = None
        self._depth = self._line = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end

    def feed(self, chunk: bytes) -> list[XmlElement]:
        self._done = []
        self._parser.Parse(chunk, not chunk)
        return self._done

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= DEEPEST:
            line = self._parser.CurrentLineNumber
            raise InputError(f"{self._path}, line {line}: elements are nested over {DEEPEST} deep.")
        if self._builder is None and tag in self._tags:
            self._builder = TreeBuilder()
            self._depth, self._line = len(self._open), self._parser.CurrentLineNumber
            self._parser.CharacterDataHandler = self._builder.data
        if self._builder:
            self._builder.start(tag, attributes)
        self._open.append((tag, attributes))

    def _end(self, tag: str) -> None:
        self._open.pop()
        if self._builder:
            element = self._builder.end(tag)
            if len(self._open) == self._depth:
                self._done.append(XmlElement(element, dict(self._open), self._path, self._line))
                self._builder = self._parser.CharacterDataHandler = None
