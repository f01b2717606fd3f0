"""What a scene was learned from."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

Share = Annotated[float, Meta(ge=0, le=1)]
Verdict = Literal["good", "usable", "learn again"]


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
    """

    seconds: Annotated[float, Meta(ge=0, le=1e10)]
    examples: Annotated[int, Meta(ge=0, le=10**10)]
    f_measure: Share | None = None
    remarks: tuple[str, ...] = ()
    verdict: Verdict | None = None

    def __str__(self) -> str:
        """The verdict and the remarks, for a user."""
        return " ".join([f"Verdict: {self.verdict}."] * bool(self.verdict) + [*self.remarks])
