"""Reads an XML file one element at a time, in flat memory, keeping the line on which each starts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from passerby.errors import InputError
from passerby.formats.tables import MAX_LINE_LENGTH, File, Row

MAX_DEPTH = 32  # both label formats nest under ten elements


class XmlElement(NamedTuple):
    """One of lxml's elements, which is whole until the next is asked for, and where it starts."""

    element: Any
    place: Row

    def within(self, tag: str) -> Any:
        """The nearest element of that name round this one, or None."""
        return next(self.element.iterancestors(tag), None)

    def number(self, text: str | None, name: str) -> float:
        return self.place._replace(cells=[(text or "").strip()]).number(0, name)

    def whole_number(self, text: str | None, name: str) -> int:
        value = self.number(text, name)
        if value % 1 or value < 0:
            raise self.place.error(f"{name} should be a whole number from 0.")
        return int(value)


def elements(path: File, tags: set[str]) -> Iterator[XmlElement]:
    """The outermost elements that have one of `tags`."""
    name, depth, wanted = str(path), 0, None
    for event, element, line in _events(path):
        depth += 1 if event == "start" else -1
        if depth > MAX_DEPTH:
            raise InputError(f"{path}, line {line}: elements are nested over {MAX_DEPTH} deep.")
        if event == "start":
            if wanted is None and element.tag in tags:
                wanted = XmlElement(element, Row(name, line, []))
        elif wanted is None or wanted.element is element:
            if wanted:
                yield wanted
            wanted = None
            if (finished := element.getprevious()) is not None:
                element.getparent().remove(finished)


def _events(path: File) -> Iterator[tuple[str, Any, int]]:
    """The parser is fed line by line, since its own line numbers are not exact past 65,535."""
    parser = etree.XMLPullParser(
        ("start", "end"), resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    line = 1
    try:
        with path.open("rb") as file:
            while text := file.readline(MAX_LINE_LENGTH):
                parser.feed(text)
                yield from ((event, element, line) for event, element in parser.read_events())
                line += text.endswith(b"\n")
        parser.close()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}, line {line}: bad XML: {error.msg.partition(', line ')[0]}.") from error
