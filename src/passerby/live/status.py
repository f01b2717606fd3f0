"""What the supervisor and its workers tell each other."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from passerby.analytics import Event
from passerby.formats.changes import Change

HEARTBEAT_SECONDS = 0.2
STOP_SECONDS = 3.0  # for the cameras to finish their frame

Totals = dict[str, dict[str, dict[str, int]]]  # with the keys of counts.json
# "full" has people, shapes and counts, and "small" is that in little. "plain" is for drawing shapes on.
Style = Literal["full", "small", "plain"]


@dataclass(frozen=True)
class Status:
    """How a camera is doing.

    Attributes:
        state: "waiting" (to be learned), "learning", "starting", "connecting", "running", "reconnecting",
            "overloaded", "failed", "hung" or "stopped"; or why its picture is of no use: see `BLIND_CAUSES`.
        detail: What is wrong, or how far learning is.
        lag: Seconds from a frame's arrival to its tracking.
        frames: How many were tracked since its worker started, and `dropped` how many came too fast for that.
        occupancy: How many people are in each zone.
        totals: None until they have been read from disk, as is `today`.
        seconds_today: How much of today was seen.
        size: Of its picture, once there has been one.
        learning: How far it is with learning the camera again.
        changed: The latest change of its shapes or view.
        unconfirmed: It was moved, and its shapes may lie in the wrong places.
    """

    state: str
    detail: str = ""
    fps: float = 0.0
    lag: float = 0.0
    people: int = 0
    frames: int = 0
    dropped: int = 0
    occupancy: dict[str, int] = field(default_factory=dict)
    totals: Totals | None = None
    today: Totals | None = None
    seconds_today: float = 0.0
    size: tuple[int, int] | None = None
    learning: str = ""
    changed: Change | None = None
    unconfirmed: bool = False

    @property
    def healthy(self) -> bool:
        return self.state == "running" and not (self.detail or self.unconfirmed)


class PictureRequest(NamedTuple):
    """Asks a worker for one picture."""

    camera: str
    style: Style


class Thumbnail(NamedTuple):
    """A few pixels that tell a camera's light, and how far its view has shifted, as shares of it."""

    pixels: bytes
    shift: tuple[float, float]


class Heartbeat(NamedTuple):
    """A worker is `ready` once the tracker is compiled."""

    ready: bool
    statuses: dict[str, Status]
    events: list[tuple[str, Event]]
    warnings: list[str]
    pictures: dict[PictureRequest, bytes]
    thumbnails: dict[str, Thumbnail]
