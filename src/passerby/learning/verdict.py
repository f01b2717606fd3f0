"""Whether a scene can be trusted, and what would make it better, in plain words."""

from typing import TYPE_CHECKING

import numpy as np

from passerby.geometry.boxes import CENTRE, HEIGHT, Array
from passerby.scene.evidence import Evidence, Verdict
from passerby.scene.geometry import Geometry

if TYPE_CHECKING:
    from passerby.learning.validation import Agreement

GOOD_AGREEMENT, USABLE_AGREEMENT = 0.85, 0.55  # F-measures
MIN_CHECKED = 20  # sightings; fewer cannot show that a scene is good
ENOUGH_SECONDS, ENOUGH_PEOPLE = 25, 300  # less still makes a scene, with a remark
SMALL_PERSON = 20  # pixels


def judge(
    seconds: float, people: Array, geometry: Geometry, effort: float, agreement: "Agreement | None"
) -> Evidence:
    """The evidence for a scene, given the teacher's `people`. With nothing trained it has no verdict."""
    remarks = []
    if thin := seconds < ENOUGH_SECONDS or len(people) < ENOUGH_PEOPLE * min(effort, 1):
        remarks.append(
            f"Learned from {len(people)} sightings of people in {seconds:.0f} s. More would be better: "
            "a few minutes in which different people walk through all parts of the view."
        )
    if np.median(people[:, HEIGHT]) < SMALL_PERSON:
        remarks.append(f"Most people are under {SMALL_PERSON} pixels tall. A higher resolution would help.")
    if from_above := geometry.steepness_at(people[:, CENTRE]).mean() > 0.5:
        remarks.append(
            "Most people are seen from straight above, where the generic detector is unsure of them and "
            "takes whatever is of their size for one. Check the counts against some of your own."
        )
    if agreement is None:
        return Evidence(seconds, len(people), remarks=tuple(remarks))
    verdict: Verdict = "usable"
    if agreement.f_measure < USABLE_AGREEMENT:
        verdict = "learn again"
        remarks.insert(0, _disagreement(agreement))
        remarks.append("Learn with a higher --effort, from footage in which people often walk apart.")
    elif agreement.f_measure < GOOD_AGREEMENT:
        remarks.insert(0, _disagreement(agreement))
    elif agreement.people < MIN_CHECKED:
        remarks.insert(0, f"Only {agreement.people} sightings were left over to check it on.")
    elif not (thin or from_above):
        verdict = "good"
    return Evidence(seconds, len(people), round(agreement.f_measure, 3), tuple(remarks), verdict)


def _disagreement(agreement: "Agreement") -> str:
    both, tracker_only, teacher_only = agreement
    return (
        f"In frames that it had not seen, it misses {teacher_only} of the {agreement.people} people "
        f"whom the teacher sees, and {tracker_only} of its own {both + tracker_only} boxes fit nobody."
    )
