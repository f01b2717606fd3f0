"""A threshold for each region: the one at which the detector agrees best with the teacher ([Ch] 5.3)."""

import numpy as np

from passerby.detectors.base import Detector
from passerby.detectors.search import search
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import Array
from passerby.learning.footage import Shot, spread
from passerby.learning.oracle import Annotation
from passerby.learning.validation import match
from passerby.scene import Scene
from passerby.scene.picture import Picture
from passerby.scene.tiles import REACH
from passerby.settings import Progress
from passerby.tracking.search_points import places

MAX_SHOTS = 150
CANDIDATES = np.linspace(0.38, 0.46, 5)  # the teacher takes too many true detections for false to go higher
# The teacher misses people too, and a false detection seldom becomes a track, so recall weighs more.
BETA = 2.0
PRIOR_PEOPLE = 100  # a region with fewer leans on the whole view's curve


def choose_thresholds(
    scene: Scene, detector: Detector, taught: dict[Shot, Annotation], progress: Progress
) -> tuple[float, ...]:
    """The thresholds of highest F-measure, in the windows that the teacher has labelled in `taught`."""
    everywhere = places(scene.geometry, 1.4 * REACH)
    background = Picture.from_bgr(scene.background, scene.size)
    shots = spread([shot for shot, note in taught.items() if len(note.examined)], MAX_SHOTS)
    counts = np.zeros((len(scene.regions.thresholds), 3, len(CANDIDATES)))  # hits, detections, people
    for done, shot in enumerate(shots, 1):
        note = taught[shot]
        tiles = everywhere[
            oriented.intersections(note.examined, everywhere).max(0) > oriented.areas(everywhere) / 2
        ]
        found = search(detector, shot.picture, background, tiles, scene.regions_at(tiles))
        right, false = match(found.boxes, note, scene.geometry)
        accepted, regions = found.scores[:, None] >= CANDIDATES, scene.regions_at(found.boxes)
        np.add.at(counts[:, 0], regions, accepted & right[:, None])
        np.add.at(counts[:, 1], regions, accepted & (right | false)[:, None])
        np.add.at(counts[:, 2], scene.regions_at(note.people), 1)
        progress("Choosing thresholds", done, len(shots))
    whole = counts.sum(0)
    best = _f_measure(counts + whole * PRIOR_PEOPLE / max(whole[2, 0], 1)).argmax(1)
    return tuple(CANDIDATES[best].round(3).tolist())


def _f_measure(counts: Array) -> Array:
    hits, detections, people = np.moveaxis(counts, -2, 0)
    return (1 + BETA**2) * hits / np.maximum(detections + BETA**2 * people, 1e-9)
