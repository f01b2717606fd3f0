"""JSON Lines: a line for every frame."""

import codecs
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from passerby.analytics.records import Record
from passerby.errors import InputError
from passerby.formats.appending import LinePosition
from passerby.formats.compression import reading
from passerby.formats.text import TextWriter, clock_text, parse_clock, person_values, rounded
from passerby.people import People

log = logging.getLogger(__name__)

VERSION = 1
MAX_LINE_LENGTH = 4 << 20  # bytes: some 20,000 people in one frame
_JSON_PERSON = (
    '{"id":%d,"xyxy":[%.2f,%.2f,%.2f,%.2f],"corners":[[%.2f,%.2f],[%.2f,%.2f],[%.2f,%.2f],[%.2f,%.2f]],'
    '"feet":[%.2f,%.2f],"score":%.3f}'
)
_JSON_PLACED = _JSON_PERSON[:-1] + ',"position":[%.3f,%.3f]}'


class JsonLinesWriter(TextWriter):
    """One line per frame. The first line of a run also gives the size, the floor and the version.

    Attributes:
        chain: A word of letters and digits that is shared by files in which one id is one person.
    """

    ID = re.compile(rb'"id": ?(\d+)')
    chain: str | None = None

    def lines(self, people: People) -> str:
        if self._frames:
            return json_line(people) + "\n"
        width, height = self._video.size
        floor = f',"floor":{msgspec.json.encode(people.floor).decode()}' if people.floor else ""
        chain = f',"chain":"{self.chain}"' if self.chain else ""
        return f'{json_line(people)[:-1]},"size":[{width},{height}]{floor}{chain},"version":{VERSION}}}\n'

    @staticmethod
    def moment(line: str) -> LinePosition:
        match json.loads(line):
            case {"frame": int(frame), "time": int(time) | float(time), "people": list(), **rest}:
                return LinePosition(frame, time, parse_clock(str(rest.get("clock", ""))))
        raise ValueError(line)


def json_line(people: People) -> str:
    """One frame as a JSON object, with no newline."""
    head = f'{{"frame":{people.frame},"time":{rounded(people.time)}'
    if people.clock:
        head += f',"clock":"{clock_text(people)}"'
    if people.gap:
        head += f',"gap":{rounded(people.gap)}'
    if any(people.shift):
        head += f',"shift":[{people.shift[0]:.2f},{people.shift[1]:.2f}]'
    if people.blind:
        head += f',"blind":"{people.blind}"'
    return f'{head},"people":[{_json_people(people) if len(people) else ""}]}}'


def _json_people(people: People) -> str:
    if people.positions is None:
        return ",".join([_JSON_PERSON] * len(people)) % person_values(people)
    text = ",".join([_JSON_PLACED] * len(people)) % person_values(people, positions=True)
    return text.replace("[nan,nan]", "null")


def read_records(path: Path) -> Iterator[Record]:
    decode = msgspec.json.Decoder(Record, strict=False).decode
    with reading(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), b""), 1):
            try:
                record = decode(line.removeprefix(codecs.BOM_UTF8))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                if not line.removeprefix(codecs.BOM_UTF8).strip():
                    continue
                if len(line) < MAX_LINE_LENGTH and _is_cut_off(line, error):
                    log.warning("%s is cut off in line %d, which was left out.", path, number)
                    return
                problem = f"not a frame of tracks in UTF-8: {error}"
                if len(line) == MAX_LINE_LENGTH:
                    problem = f"it is over {MAX_LINE_LENGTH >> 20} MB long"
                raise InputError(f"{path}, line {number}: {problem}.") from None
            if record.version > VERSION:
                raise InputError(f"{path} was written by a newer Passerby. Upgrade to read it.")
            yield record


def _is_cut_off(line: bytes, error: Exception) -> bool:
    """A killed run leaves half a line, and a power cut may leave zeros."""
    unended = line[:1] in b"{\0" and not line.endswith(b"\n") and b"\r" not in line
    return unended and not isinstance(error, msgspec.ValidationError)
