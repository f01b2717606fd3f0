"""CSV: a row for each person and frame."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice, pairwise, repeat, starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from passerby.analytics.records import CAUSE, MAX_TIME, Record, Sighting, place
from passerby.formats.appending import LinePosition
from passerby.formats.rows import BLOCK, check_ids, equal_runs, sightings, with_quiet_frames
from passerby.formats.tables import Line, Row, numbers, table
from passerby.formats.text import TextWriter, clock_text, parse_clock, person_values, rounded
from passerby.people import FRAME_COLUMNS, PERSON_COLUMNS, POSITION_COLUMNS, SHIFT_COLUMNS, People
from passerby.scene.floor import Floor

if TYPE_CHECKING:
    import pandas

_COLUMNS = FRAME_COLUMNS + PERSON_COLUMNS
_VIEW_COLUMNS = (*SHIFT_COLUMNS, "blind")  # a table may lack them
_USUAL = _COLUMNS + _VIEW_COLUMNS
_PLACED = _USUAL + POSITION_COLUMNS
_SEEING = "no"  # not empty, or dropping the rows that have an empty cell would drop everyone
_FRAME_JSON = '{"frame":%s,"time":%s,"clock":"%s","gap":%s,"shift":[%s,%s],"people":[]}'
_SIGHTING_JSON = (
    '{"id":%s,"xyxy":[%s,%s,%s,%s],"corners":[[%s,%s],[%s,%s],[%s,%s],[%s,%s]],"feet":[%s,%s],"score":%s'
)
_ROW_JSON: dict[tuple[str, ...], str] = {
    columns: "%.0s" * 4 + _SIGHTING_JSON + "%.0s" * 3 + end
    for columns, end in ((_USUAL, "}"), (_PLACED, ',"position":[%s,%s]}'))
}
_ROWS_AT_ONCE = 500  # few enough to stay in the processor's cache, and for one odd row to slow few others

Run = tuple[Line, Record]  # rows of one frame that follow each other, and the first of them


class Gap(NamedTuple):
    """A frame that follows lost video and has nobody in it, so that a data frame has no row for it."""

    frame: int
    time: float
    clock: str
    seconds: float
    blind: str | None = None


class CsvWriter(TextWriter):
    """One row per person and frame, numbered as in JSON Lines. A gap gets a row even with nobody there."""

    HEADERS = tuple(",".join(names).encode() + b"\n" for names in (_USUAL, _PLACED, _COLUMNS))
    ID = re.compile(rb"\n\d+,[^,]*,[^,]*,[^,]*,(\d+),")

    def lines(self, people: People) -> str:
        if not (len(people) or people.gap or people.blind):
            return ""
        when = f"{people.frame},{rounded(people.time)},{clock_text(people)},{rounded(people.gap)}"
        view, placed = "", self._header.endswith(b"position_y\n")
        if self._header != self.HEADERS[-1]:
            view = f",{people.shift[0]:.2f},{people.shift[1]:.2f},{people.blind or _SEEING}"
        if not len(people):
            return f"{when}{',' * 16}{view}{',,' * placed}\n"
        row = f"{when},%d,{'%.2f,' * 14}%.3f{view}{',%.3f,%.3f' * placed}\n"
        return (row * len(people) % person_values(people, positions=placed)).replace(",nan,nan\n", ",,\n")

    @staticmethod
    def moment(line: str) -> LinePosition:
        frame, time, clock, *_ = line.split(",")
        return LinePosition(int(frame), float(time), parse_clock(clock))


class PlacedCsvWriter(CsvWriter):
    """For a camera with metres. A file that is appended to keeps the columns that it has."""

    HEADERS = (CsvWriter.HEADERS[1], *CsvWriter.HEADERS)


def is_tracks_table(path: Path) -> bool:
    """As opposed to MOTChallenge rows in a `.csv`."""
    return "right" in map(str.lower, table(path)[0].cells)


def read_records(path: Path) -> Iterator[Record]:
    header, lines = table(path)
    if next(lines, None):
        yield from with_quiet_frames(header.path, _frames(header, lines))


def read_dataframe(tracks: "pandas.DataFrame") -> Iterator[Record]:
    """Reads the table of `to_pandas` as the CSV that it would save. Clocks go back to local time."""
    header = Row("The table as CSV", 1, [name for name in _PLACED if name in tracks and name != "blind"])
    blocks = (tracks.iloc[at : at + BLOCK][header.cells] for at in range(0, len(tracks), BLOCK))
    lines = chain.from_iterable(block.to_csv(header=False, index=False).splitlines() for block in blocks)
    frames = _with_gaps(_frames(header, enumerate(lines, 2)), tracks.attrs.get("gaps", ()))
    size, floor = tracks.attrs.get("size"), msgspec.convert(tracks.attrs.get("floor"), Floor | None)
    for record in with_quiet_frames(header.path, frames):
        record.clock, record.size = record.clock and record.clock.astimezone(), size and tuple(size)
        record.floor = floor
        yield record


def _with_gaps(records: Iterator[Record], gaps: Iterable[Gap]) -> Iterator[Record]:
    """Puts back the `gaps` that fall between `records`. A table that was cut short has others too."""
    waiting = [
        Record(gap.frame, gap.time, [], parse_clock(gap.clock), gap.seconds, blind=gap.blind)
        for gap in starmap(Gap, gaps)
    ][::-1]
    for number, record in enumerate(records):
        while waiting and waiting[-1].frame < record.frame:
            gap = waiting.pop()
            if number:
                yield gap
        yield record


def _frames(header: Row, lines: Iterator[Line]) -> Iterator[Record]:
    """The frames that have a row."""
    header = header._replace(cells=[cell.lower() for cell in header.cells])
    if missing := [name for name in _COLUMNS if name not in header.cells]:
        raise header.error(
            f"there is no column named {missing[0]!r}. This should be a table from `track` or `to_pandas`; "
            "name MOTChallenge rows .txt."
        )
    record, ids = None, set[int]()
    while block := list(islice(lines, _ROWS_AT_ONCE)):
        for line, run in _as_written(block, header) or _in_any_form(block, header):
            if record and run.frame == record.frame and run.time == record.time:
                record.people += run.people
            elif record and run.frame <= record.frame:
                raise header.at(line).error("the rows are out of order. Sort them by frame.")
            else:
                if record:
                    yield record
                record, ids = run, set()
            ids.update([each.id for each in run.people])
            if len(ids) < len(record.people):
                raise header.at(line).error(f"frame {record.frame} has an id twice.")
    if record:
        yield record


def _as_written(block: list[Line], header: Row) -> list[Run] | None:
    """Rows just as `CsvWriter` writes people's, by way of JSON, which is parsed in half the time."""
    texts, width = [text for _, text in block], len(header.cells)
    row_json = _ROW_JSON.get(tuple(header.cells))
    if not row_json or {*map(str.count, texts, repeat(","))} != {width - 1}:
        return None
    cells = ",".join(texts).split(",")
    frames = list(
        zip(*(cells[column::width] for column in (0, 1, 2, 3, len(_COLUMNS), len(_COLUMNS) + 1)), strict=True)
    )
    starts = [0, *(row for row in range(1, len(frames)) if frames[row] != frames[row - 1]), len(frames)]
    people = ",".join([row_json] * len(texts)) % tuple(cells)
    heads = ",".join([_FRAME_JSON % frames[row] for row in starts[:-1]]).replace('""', "null")
    try:
        seen = msgspec.json.decode(f"[{people.replace('[,]', 'null')}]", type=list[Sighting])
        records = msgspec.json.decode(f"[{heads}]", type=list[Record])
    except msgspec.DecodeError:
        return None
    for record, (start, end) in zip(records, pairwise(starts), strict=True):
        record.people = seen[start:end]
    return [(block[row], record) for row, record in zip(starts, records, strict=False)]


def _in_any_form(block: list[Line], header: Row) -> Iterator[Run]:
    """Also rows that only mark a gap, and what a spreadsheet made of them. Names the line that is wrong."""
    column = {name: header.cells.index(name) for name in header.cells}
    columns = {name: column[name] for name in ("frame", "time", "gap", *PERSON_COLUMNS)}
    values = numbers(block, header, columns, required=3)
    check_ids(values[:, 3], [number for number, _ in block], header.path)
    runs = list(equal_runs(values[:, :2]))
    firsts, shifts = [block[start] for start, _ in runs], np.zeros((len(runs), 2))
    if column.keys() >= set(SHIFT_COLUMNS):
        shifts = np.nan_to_num(
            numbers(firsts, header, {name: column[name] for name in SHIFT_COLUMNS}, required=0)
        )
    positions = None
    if column.keys() >= set(POSITION_COLUMNS):
        positions = numbers(block, header, {name: column[name] for name in POSITION_COLUMNS}, required=0)
    for (start, end), line, (x, y) in zip(runs, firsts, shifts.tolist(), strict=True):
        frame, time, gap = values[start, :3].tolist()
        if not (0 <= time <= MAX_TIME and 0 <= gap <= MAX_TIME):
            raise header.at(line).error("time and gap should be seconds of the video.")
        seen, clock = sightings(values[start:end, 3:]), _clock(line, column["clock"], header)
        if positions is not None:
            place(seen, positions[start:end][values[start:end, 3] >= 0])
        blind = _cause(header.at(line), column["blind"]) if "blind" in column and not seen else None
        yield line, Record(int(frame), time, seen, clock, gap, shift=(x, y), blind=blind)


def _cause(row: Row, column: int) -> str | None:
    if (text := row.cell(column)) and not re.match(CAUSE, text):
        raise row.error(f"blind should be no, or a cause such as dark, not {text[:40]!r}.")
    return None if text in ("", _SEEING) else text


def _clock(line: Line, column: int, header: Row) -> datetime | None:
    cells = line[1].split(header.delimiter, column + 1) if '"' not in line[1] else header.at(line).cells
    text = "".join(cells[column : column + 1]).strip()
    try:
        return datetime.fromisoformat(text) if text else None
    except ValueError:
        problem = f"clock should look like 2026-03-14T09:30:00+01:00, not {text[:40]!r}."
        raise header.at(line).error(problem) from None
