"""A threshold for each region, against a second oracle pass with the learned detector ([Ch] 5.3)."""

import numpy as np

from passerby.detectors.base import Detector
from passerby.detectors.search import search
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Shot, spread
from passerby.learning.oracle import SURE_GAIN, minimise_energy
from passerby.scene import Scene
from passerby.scene.regions import look_up
from passerby.scene.tiles import REACH
from passerby.settings import Progress
from passerby.tracking.proposals import places

MAX_TILES = 12_000
# The second oracle shares the detector's mistakes, so its word is taken only within this range.
CANDIDATES = np.linspace(0.42, 0.5, 5)
PRIOR_PEOPLE = 30  # a region with fewer leans on the whole view's curve


def choose_thresholds(
    scene: Scene, detector: Detector, held_out: list[Shot], subtraction: Subtraction, progress: Progress
) -> tuple[tuple[float, ...], float]:
    """The thresholds of highest F-measure on shots that were not trained on, and that F-measure."""
    size = scene.size
    tiles = places(scene.geometry, 1.8 * REACH)
    tiles = tiles[~look_up(scene.regions.empty, oriented.feet(tiles), size)][:MAX_TILES]
    shots = spread(held_out, min(MAX_TILES // max(len(tiles), 1), 60))
    counts = np.zeros((len(scene.regions.thresholds), 3, len(CANDIDATES)))  # hits, detections, people
    for done, shot in enumerate(shots, 1):
        found = search(detector, shot.picture, subtraction.background(shot), tiles, scene.regions_at(tiles))
        true = minimise_energy(found, subtraction.mask(shot), size)[:, None] >= SURE_GAIN
        accepted = found.scores[:, None] >= CANDIDATES
        rows = np.stack(np.broadcast_arrays(accepted & true, accepted, true), 1)
        np.add.at(counts, scene.regions_at(found.boxes), rows)
        progress("Choosing thresholds", done, len(shots))
    whole = counts.sum(0)
    best = _f_measure(counts + whole * PRIOR_PEOPLE / max(whole[2, 0], 1)).argmax(1)
    reached = counts[np.arange(len(counts)), :, best].sum(0)[:, None]
    return tuple(CANDIDATES[best].round(3).tolist()), _f_measure(reached).item()


def _f_measure(counts: Array) -> Array:
    return 2 * counts[..., 0, :] / np.maximum(counts[..., 1, :] + counts[..., 2, :], 1e-9)
