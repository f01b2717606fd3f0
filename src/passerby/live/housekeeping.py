"""Deletes expired footage and tracks, and compresses finished days in a process that yields to others."""

import gzip
import logging
import math
import shutil
from contextlib import suppress
from datetime import date, datetime, timedelta
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic, time

from passerby.analytics.lengths import DAY
from passerby.batch.processes import exit_with
from passerby.errors import PasserbyError
from passerby.files import PartialFile, open_exclusively, writing
from passerby.formats.compression import GZIP, reading
from passerby.formats.database import FILE, Database
from passerby.live.daily_tracks import claimed_days, tracks_name, unclaim
from passerby.live.lighting import delete_footage
from passerby.live.restarts import Child, lower_priority
from passerby.live.site import Site

log = logging.getLogger(__name__)

ROUND_SECONDS = 600.0
SILENT_SECONDS = 6 * 3600.0
FOOTAGE_SECONDS = 7 * DAY  # after which footage that was never used is deleted
_GRACE = timedelta(minutes=5)  # after midnight, for the last frames of the day
_LEVEL = 4  # the higher ones take twice as long, for a tenth less
_LINE_BYTES = 1 << 16  # bytes of a first line that are compared


class Housekeeper:
    def __init__(self) -> None:
        self._child: Child | None = None
        self._due, self._warned = 0.0, set[str]()

    def hurry(self) -> None:
        self._due = 0.0

    def poll(self, site: Site) -> None:
        if self._child:
            for warning in set(self._child.messages()) - self._warned:
                log.warning("%s", warning)
                self._warned.add(warning)
            if self._child.ending:
                self._child = None
        elif monotonic() >= self._due:
            self._due, today = monotonic() + ROUND_SECONDS, (datetime.now() - _GRACE).date()
            _expire_footage(site)
            if untidy := [
                each.folder for each in site.cameras if any(_chores(each.folder, site.keep_days, today))
            ]:
                self._child = Child(_tidy_all, untidy, site.keep_days, today, silent_seconds=SILENT_SECONDS)

    def close(self) -> None:
        if self._child:
            self._child.kill()


def tidy(folder: Path, keep_days: int | None, today: date) -> list[str]:
    """Keeps the tracks of `keep_days` days before `today`. Returns what went wrong."""
    (expired, finished), problems = _chores(folder, keep_days, today), []
    for day in *expired, *finished:
        try:
            (_delete if day in expired else _compress)(folder, day)
        except PasserbyError as error:
            problems.append(str(error))
    return problems


def _expire_footage(site: Site) -> None:
    """Also that of cameras that were removed, as it shows people."""
    if not (site.learning.again and site.learning.keep_footage):
        for folder in site.out_dir.glob("*"):
            delete_footage(folder, time() - FOOTAGE_SECONDS if site.learning.again else math.inf)


def _tidy_all(parent: Connection, folders: list[Path], keep_days: int | None, today: date) -> None:
    lower_priority()
    exit_with(parent)
    for folder in folders:
        for problem in tidy(folder, keep_days, today):
            parent.send(problem)


def _chores(folder: Path, keep_days: int | None, today: date) -> tuple[list[date], list[date]]:
    """The days to delete, and those to compress."""
    days: list[date] = []
    with suppress(PasserbyError):  # the camera's own status says what is wrong with its database
        days = claimed_days(folder) if (folder / FILE).exists() else []
    oldest = today - timedelta(keep_days) if keep_days else date.min
    finished = [day for day in days if oldest <= day < today and (folder / tracks_name(day)).is_file()]
    return [day for day in days if day < oldest], finished


def _delete(folder: Path, day: date) -> None:
    for ending in "", GZIP, f"{GZIP}.partial":
        with writing(path := folder / f"{tracks_name(day)}{ending}"):
            path.unlink(missing_ok=True)
    with Database(folder, write=True) as database:
        unclaim(database, day)


def _compress(folder: Path, day: date) -> None:
    """The plain file goes only once the other is whole. Its lock keeps a late camera out meanwhile."""
    plain = folder / tracks_name(day)
    packed = folder / f"{plain.name}{GZIP}"
    with open_exclusively(plain, plain) as source, PartialFile(packed).closing() as target:
        # The clock was set back into a finished day, unless this is a copy that a crash left.
        if packed.exists() and _first_line(packed) != _first_line(plain):
            with packed.open("rb") as earlier:
                shutil.copyfileobj(earlier, target)
        with gzip.GzipFile(plain.name, "wb", _LEVEL, target) as compressor:
            shutil.copyfileobj(source, compressor)
    with writing(plain):
        plain.unlink()


def _first_line(path: Path) -> bytes:
    with reading(path) as file:
        return file.readline(_LINE_BYTES)
