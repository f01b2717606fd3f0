"""A line of a `.jsonl` file. Counting works on these: for a few people, plain floats beat arrays tenfold."""

import math
from datetime import datetime
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from passerby.geometry.boxes import Array
from passerby.people import People
from passerby.scene.floor import Floor

MAX_TIME = 1e10  # seconds

Pixels = Annotated[float, Meta(ge=-1e9, le=1e9)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_TIME)]
Number = Annotated[int, Meta(ge=0, le=2**62)]
Side = Annotated[int, Meta(ge=1, le=2**20)]
Point = tuple[Pixels, Pixels]
CAUSE = r"^[a-z]{1,20}$"  # one word, so that a later version can add some
Cause = Annotated[str, Meta(pattern=CAUSE)]


class Sighting(Struct, gc=False):
    """One row of `People`."""

    id: Number
    xyxy: tuple[float, float, float, float]
    corners: tuple[Point, Point, Point, Point]
    feet: Point
    score: float
    position: Point | None = None

    @property
    def height(self) -> float:
        """From head to feet, whichever way the person leans."""
        return math.dist(self.corners[0], self.corners[3])


class Record(Struct, gc=False):
    """`People`, as a list. The first line of a run also has the size, the floor and the version."""

    frame: Number
    time: Seconds
    people: list[Sighting]
    clock: datetime | None = None
    gap: Seconds = 0.0
    size: tuple[Side, Side] | None = None
    shift: Point = (0.0, 0.0)
    blind: Cause | None = None
    version: int = 1
    floor: Floor | None = None
    chain: str | None = None


def to_record(people: People) -> Record:
    columns = (people.ids, people.xyxy, people.corners, people.feet, people.scores)
    sightings = list(map(Sighting, *(column.tolist() for column in columns)))
    if people.positions is not None:
        place(sightings, people.positions)
    return Record(
        people.frame,
        people.time,
        sightings,
        people.clock,
        people.gap,
        people.size,
        people.shift,
        people.blind,
        floor=people.floor,
    )


def place(sightings: list[Sighting], positions: Array) -> None:
    """Gives each of `sightings` its row of `positions`, unless that is NaN."""
    for sighting, (x, y) in zip(sightings, positions.tolist(), strict=True):
        if not math.isnan(x):
            sighting.position = x, y


def to_people(record: Record, size: tuple[int, int] | None, floor: Floor | None = None) -> People:
    seen, positions = record.people, None
    if floor or any(each.position for each in seen):
        positions = np.array([each.position or (np.nan, np.nan) for each in seen]).reshape(-1, 2)
    return People(
        frame=record.frame,
        time=record.time,
        ids=np.array([each.id for each in seen], dtype=np.int64),
        xyxy=np.array([each.xyxy for each in seen]).reshape(-1, 4),
        corners=np.array([each.corners for each in seen]).reshape(-1, 4, 2),
        feet=np.array([each.feet for each in seen]).reshape(-1, 2),
        scores=np.array([each.score for each in seen]),
        clock=record.clock,
        gap=record.gap,
        size=size,
        shift=record.shift,
        blind=record.blind,
        positions=positions,
        floor=floor,
    )
