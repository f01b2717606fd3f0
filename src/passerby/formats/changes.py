"""When a live camera's lines, zones or view changed, so that a total over both sides can say so."""

from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from passerby.analytics import Zones
from passerby.analytics.intervals import label
from passerby.analytics.lengths import to_datetime
from passerby.analytics.zones import KINDS
from passerby.formats.database import Database, moment

_NOUNS = {"lines": "line", "zones": "zone", "ignore": "ignored area"}
_SAME_PLACE = 0.51  # pixels; the editor may round


class Change(NamedTuple):
    """Of a shape, whose `kind` is as in the zones file, or with the kind "view" of the camera itself."""

    time: float
    ahead: float
    kind: str
    name: str
    change: Literal["added", "changed", "removed", "moved", "confirmed", "retrained"]

    def __str__(self) -> str:
        at = to_datetime(self.time + self.ahead)
        what = {
            "moved": "The camera had been moved, and was learned again",
            "confirmed": "The lines were confirmed for the new view",
            "retrained": "The camera was trained for new light",
        }.get(self.change)
        what = what or f"The {_NOUNS[self.kind]} \u201c{self.name}\u201d was {self.change}"
        return f"{what} on {at.day} {at:%b %Y} at {at:%H:%M}."

    def plain(self) -> dict[str, object]:
        when = label(self.time, self.ahead, by_clock=True)
        return {"time": when, "kind": self.kind, "name": self.name or None, "change": self.change}


class Shapes(Struct):
    """What is being counted. `points` go by kind and name."""

    points: dict[str, dict[str, list[tuple[float, float]]]]
    size: tuple[int, int] | None = None
    min_dwell: dict[str, float] = {}


def shapes_in(database: Database) -> Shapes:
    return database.note("shapes", Shapes) or Shapes({kind: {} for kind in KINDS})


def define(database: Database, zones: Zones, now: float) -> list[Change]:
    """Notes that `zones` are counted from `now` on. Returns how they differ from those before."""
    points = {kind: {name: list(at) for name, at in getattr(zones, kind).items()} for kind in KINDS}
    new = Shapes(points, zones.size, dict(zones.min_dwell))
    with database.transaction():
        old = database.note("shapes", Shapes)
        if old != new:
            database.set_note("shapes", new)
        return [
            record(database, now, kind, name, change)
            for kind in (KINDS if old else ())
            for name in old.points[kind] | new.points[kind]
            if (change := _difference(old, new, kind, name))
        ]


def record(database: Database, now: float, kind: str, name: str, change: str) -> Change:
    row = *moment(now), kind, name, change
    database.run("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", *row)
    return Change._make(row)


def changes_in(database: Database) -> list[Change]:
    return list(map(Change._make, database.run("SELECT * FROM changes ORDER BY rowid")))


def is_unconfirmed(changes: list[Change]) -> bool:
    """Whether the camera was moved, and nobody has seen to its shapes since."""
    return [each.change for each in changes if each.change != "retrained"][-1:] == ["moved"]


def _difference(old: Shapes, new: Shapes, kind: str, name: str) -> str | None:
    before, after = (each.points[kind].get(name) for each in (old, new))
    if before is None or after is None:
        return "added" if before is None else "removed"
    zoom = np.divide(new.size, old.size) if new.size and old.size else 1
    same = len(before) == len(after) and np.abs(np.multiply(before, zoom) - after).max() < _SAME_PLACE
    same &= kind != "zones" or old.min_dwell.get(name, 0) == new.min_dwell.get(name, 0)
    return None if same else "changed"
