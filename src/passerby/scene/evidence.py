"""What a scene was learned from."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

MAX_WALKS, MAX_WALK_POINTS = 100, 16

Share = Annotated[float, Meta(ge=0, le=1)]
Verdict = Literal["good", "usable", "learn again"]
_Pixel = Annotated[int, Meta(ge=-(10**6), le=10**6)]
Walk = Annotated[tuple[tuple[_Pixel, _Pixel], ...], Meta(min_length=2, max_length=MAX_WALK_POINTS)]
Walks = Annotated[tuple[Walk, ...], Meta(max_length=MAX_WALKS)]
FloorDoubt = Literal["few", "low", "overhead", "uneven", "loose", "pace"]
_Size = Annotated[float, Meta(ge=0, le=1e6)]

_WALK = "Learn again from a few minutes in which more people walk, in different directions"
_FOUR_POINTS = "measure four points on the floor"
_FLOOR_ADVICE: dict[FloorDoubt, str] = {
    "few": f"too few people were seen walking, from head to foot. {_WALK}, or {_FOUR_POINTS}.",
    "low": f"the camera is at about eye level. Mount it 2.5 m high or more, or {_FOUR_POINTS}.",
    "overhead": "the camera is so close above people that they hide their own feet. "
    f"Mount it higher or at a slant, or {_FOUR_POINTS}.",
    "uneven": "people's heights do not fit one flat floor, as happens with stairs, a slope or a dewarped "
    f"picture. For the part that is flat, {_FOUR_POINTS}.",
    "loose": f"the ways that people walked leave distances in doubt. {_WALK}, or {_FOUR_POINTS}.",
    "pace": "people would be walking oddly fast or slowly. If the frame rate is right, and they do, "
    f"{_FOUR_POINTS}.",
}


@dataclass(frozen=True)
class Survey:
    """What came of fitting a camera to the people who were seen. Figures are None if it ended early.

    Attributes:
        doubt: Why the scene has no floor, if so.
        height: The camera's, in metres.
        tilt: In degrees below level.
        speed: The median of those who walked, in metres a second.
        error: Of the scale, as a share: one standard deviation, if people are adults and boxes are tight.
    """

    doubt: FloorDoubt | None = None
    height: _Size | None = None
    tilt: Annotated[float, Meta(ge=-90, le=90)] | None = None
    speed: _Size | None = None
    error: Share | None = None

    def __str__(self) -> str:
        """Why there are no metres, and what would help."""
        return f"No metres are given: {_FLOOR_ADVICE[self.doubt]}" if self.doubt else ""


@dataclass(frozen=True)
class Evidence:
    """What a scene was learned from.

    Attributes:
        seconds: The length of the footage that was sampled.
        examples: How many sightings of people the oracle accepted.
        f_measure: The tracker's agreement with the teacher on held-out frames, if a detector was trained.
        remarks: Plain advice, and the reasons for the verdict.
        verdict: None where nothing was trained, and in files of version 1, whose `f_measure` only
            compares the detector with itself.
        walks: Some of the ways that people's feet went, as (x, y) in pixels. Empty where nothing was
            trained, and in files of version 1.
        survey: How the floor was found. None where nothing was trained, and in files of version 1.
    """

    seconds: Annotated[float, Meta(ge=0, le=1e10)]
    examples: Annotated[int, Meta(ge=0, le=10**10)]
    f_measure: Share | None = None
    remarks: tuple[str, ...] = ()
    verdict: Verdict | None = None
    walks: Walks = field(default=(), repr=False)
    survey: Survey | None = None

    def __str__(self) -> str:
        """The verdict and the remarks, for a user."""
        return " ".join([f"Verdict: {self.verdict}."] * bool(self.verdict) + [*self.remarks])
