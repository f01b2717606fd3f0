"""What a scene was learned from."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Share = Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True)
class Evidence:
    """What a scene was learned from.

    Attributes:
        seconds: The length of the footage that was sampled.
        examples: How many sightings of people the oracle accepted.
        f_measure: The detector's agreement with the oracle on held-out frames, if one was trained.
        remarks: Plain advice, where the footage was thin.
    """

    seconds: Annotated[float, Meta(ge=0, le=1e10)]
    examples: Annotated[int, Meta(ge=0, le=10**10)]
    f_measure: Share | None = None
    remarks: tuple[str, ...] = ()
