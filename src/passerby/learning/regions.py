"""Empty areas and regions ([Ch] 4.1 and 4.2)."""

import warnings

import cv2
import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree
from skimage.segmentation import slic

from passerby.detectors.search import Detections
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import Array
from passerby.scene.geometry import Geometry
from passerby.scene.regions import MAX_REGIONS, look_up

MAP_WIDTH = 192
SUPERPIXELS = 120
MIN_REGION_PEOPLE = 60
SCORE_WEIGHT = 0.4  # against position, so that regions stay in one piece
NEIGHBOURS = 15


def map_size(size: tuple[int, int]) -> tuple[int, int]:
    return max(round(size[0] * MAP_WIDTH / max(size)), 1), max(round(size[1] * MAP_WIDTH / max(size)), 1)


def empty_areas(background: Array, people: Array, size: tuple[int, int]) -> Array:
    """True in the superpixels of the BGR `background` that hold nobody's feet."""
    small = cv2.resize(background, map_size(size), interpolation=cv2.INTER_AREA)
    superpixels = slic(small[..., ::-1], SUPERPIXELS, compactness=15, sigma=1)
    return ~np.isin(superpixels, look_up(superpixels, oriented.feet(people), size))


def region_map(
    people: Detections, lookalikes: Detections, geometry: Geometry, rng: np.random.Generator
) -> Array:
    """Clusters people by where they stand, their generic score and the background's score there."""
    columns, rows = map_size(geometry.size)
    count = min(MAX_REGIONS, len(people.scores) // MIN_REGION_PEOPLE)
    if count < 2:
        return np.zeros((rows, columns), np.uint8)
    feet = oriented.feet(people.boxes)
    # Dividing by height undoes perspective: far-off steps grow to the length of near ones.
    ground = (feet - np.divide(geometry.size, 2)) / geometry.height_at(feet)[:, None]
    background_scores = (oriented.iou(people.boxes, lookalikes.boxes) > 0.1) * lookalikes.scores
    scores = np.column_stack([people.scores, background_scores.max(1, initial=0)])
    features = np.column_stack(
        [ground / (ground.std(0).max() + 1e-9), SCORE_WEIGHT * scores / (scores.std(0) + 0.05)]
    )
    with warnings.catch_warnings(action="ignore"):  # an empty cluster only means one region fewer
        clusters = kmeans2(features, count, minit="++", seed=rng)[1]
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1) + 0.5
    nearest = KDTree(feet).query(cells * geometry.size / (columns, rows), NEIGHBOURS)[1]
    labels = (clusters[nearest][..., None] == np.arange(count)).sum(2).argmax(-1)
    return np.unique(labels, return_inverse=True)[1].reshape(rows, columns).astype(np.uint8)
