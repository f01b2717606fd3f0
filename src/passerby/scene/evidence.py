"""What a scene was learned from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    """What a scene was learned from.

    Attributes:
        seconds: The length of the footage that was sampled.
        examples: How many sightings of people the oracle accepted.
        f_measure: The detector's agreement with the oracle on held-out frames, if one was trained.
        remarks: Plain advice, where the footage was thin.
    """

    seconds: float
    examples: int
    f_measure: float | None = None
    remarks: tuple[str, ...] = ()
