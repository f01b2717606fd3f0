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
    """

    seconds: Annotated[float, Meta(ge=0, le=1e10)]
    examples: Annotated[int, Meta(ge=0, le=10**10)]
    f_measure: Share | None = None
    remarks: tuple[str, ...] = ()
    verdict: Verdict | None = None
    walks: Walks = field(default=(), repr=False)

    def __str__(self) -> str:
        """The verdict and the remarks, for a user."""
        return " ".join([f"Verdict: {self.verdict}."] * bool(self.verdict) + [*self.remarks])
