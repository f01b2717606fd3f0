"""How many people are in a building: those who went in at its doors, less those who came out.

The figure is never stored. It is worked out from the day's crossings, which each camera saves exactly once.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

import msgspec

from passerby.analytics import Event
from passerby.errors import InputError
from passerby.files import write_whole
from passerby.formats.database import Crossing, Database
from passerby.live.count_writer import crossing_of
from passerby.live.site import Building, Site
from passerby.live.status import Status

log = logging.getLogger(__name__)

CORRECTIONS_FILE = ".corrections.json"


class Headcount(NamedTuple):
    """Attributes:
    since: When it was last reset or `corrected`, in seconds since 1970.
    doubts: Why it is uncertain, if it is.
    """

    people: int
    capacity: int | None
    since: float
    corrected: bool
    doubts: tuple[str, ...]

    @property
    def full(self) -> bool:
        return self.capacity is not None and self.people >= self.capacity


class Buildings:
    def __init__(self, site: Site, now: float) -> None:
        self._path = site.out_dir / CORRECTIONS_FILE
        self._corrections: dict[str, tuple[float, int]] = {}  # when, and to how many
        with suppress(OSError, msgspec.DecodeError):
            self._corrections = msgspec.json.decode(
                self._path.read_bytes(), type=dict[str, tuple[float, int]]
            )
        self._crossings: dict[str, set[Crossing]] = {}  # by camera
        self._people: dict[tuple[str, float, int], int] = {}  # by building, start and first figure
        self._full: set[str] = set()
        self.change(site, now)

    def change(self, site: Site, now: float) -> None:
        self._site, self._people = site, {}
        cameras = {camera for building in site.buildings for camera, _ in building.doors}
        self._crossings = {name: self._crossings.get(name, set()) for name in cameras}
        for name in cameras:
            self.read(name, now)

    def read(self, camera: str, now: float) -> None:
        """Adds what a camera has saved. After a crash, that may be more than it has told."""
        if camera in self._crossings:
            self._people = {}
            with suppress(InputError), Database(self._site.camera(camera).folder) as database:
                self._crossings[camera].update(database.crossings(self._earliest(now)))

    def note(self, camera: str, event: Event) -> None:
        if event.kind == "cross" and camera in self._crossings:
            self._crossings[camera].add(crossing_of(event))
            self._people = {}

    def correct(self, name: str, people: int, now: float) -> None:
        corrections = self._corrections | {name: (now, people)}
        write_whole(self._path, msgspec.json.encode(corrections))
        self._corrections = corrections
        log.info("%s: set to %d people by hand.", name, people)

    def headcounts(self, statuses: Mapping[str, Status], now: float) -> dict[str, Headcount]:
        found = {each.name: self._headcount(each, statuses, now) for each in self._site.buildings}
        full = {name for name, each in found.items() if each.full}
        for name in full - self._full:
            log.warning("%s is full: %d people are inside.", name, found[name].people)
        self._full = full
        return found

    def _headcount(self, building: Building, statuses: Mapping[str, Status], now: float) -> Headcount:
        reset = _last_reset(building, now)
        since, people = self._corrections.get(building.name, (reset, 0))
        if not reset <= since <= now:
            since, people = reset, 0
        if (key := (building.name, since, people)) not in self._people:
            earliest = self._earliest(now)
            for crossings in self._crossings.values():
                crossings -= {each for each in crossings if each.time < earliest}
            self._people[key] = self._follow(building, since, people)
        doubts = (self._doubt(camera, line, statuses.get(camera)) for camera, line in building.doors)
        reasons = tuple(dict.fromkeys(filter(None, doubts))) if building.doors else ("It has no doors.",)
        return Headcount(self._people[key], building.capacity, since, since != reset, reasons)

    def _follow(self, building: Building, since: float, people: int) -> int:
        """In the order in which they happened, which is not that in which the cameras tell of them."""
        steps = [
            (each.time, 1 if each.direction == inward else -1)
            for (camera, line), inward in building.doors.items()
            for each in self._crossings[camera]
            if each.line == line and each.time >= since
        ]
        for _, step in sorted(steps):
            people = max(people + step, 0)
        return people

    def _doubt(self, camera: str, line: str, status: Status | None) -> str | None:
        if line not in self._site.camera(camera).zones.lines:
            return f"{camera} has no line called {line}."
        if not (status and status.state == "running"):
            return f"{camera} is not counting: {status.state if status else 'starting'}."
        return f"{camera} was moved, and its lines are not yet confirmed." if status.unconfirmed else None

    def _earliest(self, now: float) -> float:
        return min((_last_reset(each, now) for each in self._site.buildings), default=now)


def _last_reset(building: Building, now: float) -> float:
    today = date.fromtimestamp(now)
    resets = (datetime.combine(day, building.reset_at).timestamp() for day in (today, today - timedelta(1)))
    return next(each for each in resets if each <= now)
