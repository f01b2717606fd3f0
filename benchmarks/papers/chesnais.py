"""The experiments of Chesnais et al., [Ch]."""

from dataclasses import replace

import cv2
import numpy as np

from papers.camera import Camera, as_labels, proposed_tiles, standing
from papers.report import Report, draw_curves
from passerby.detectors import detector_for
from passerby.detectors.base import Detector
from passerby.detectors.search import Detections, search
from passerby.evaluation import Labels, measure
from passerby.evaluation.clip import MATCH, Clip
from passerby.evaluation.metrics import Curve
from passerby.geometry import boxes
from passerby.geometry.boxes import HEIGHT, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Footage, Shot
from passerby.learning.oracle import WEAKEST, Annotation, Oracle
from passerby.learning.windows import Window
from passerby.scene import Scene
from passerby.scene.picture import Picture
from passerby.scene.regions import MAX_REGIONS, look_up
from passerby.scene.tiles import REACH
from passerby.tracking.foreground import fill_boxes
from passerby.tracking.search_points import SearchPoints, places

SHARED = MAX_REGIONS  # the scene-wide classifier comes after the regions' own
FOREGROUND_TILES, RANDOM_TILES = 3, 2  # per frame: the generic detector cannot afford the whole view
JITTER = 0.25  # person-heights, so that a tile does not give away where its person is


class Remembering:
    """Spares the generic detector a second look at the tiles that the oracle has shown it."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._seen = detector, {}
        self.shape, self.sees_background, self.threshold = detector.shape, False, detector.threshold

    def detect(self, pixels: Array, regions: Array) -> Array:
        rows = self.find_objects(pixels)
        return rows[rows[:, 5] > WEAKEST * self.threshold, :6]

    def find_objects(self, pixels: Array) -> Array:
        keys = [hash(tile.tobytes()) for tile in pixels]
        if any(key not in self._seen for key in keys):
            rows = self._detector.find_objects(pixels)
            self._seen |= {key: rows[rows[:, 0] == index, 1:] for index, key in enumerate(keys)}
        return np.concatenate([np.insert(self._seen[key], 0, index, 1) for index, key in enumerate(keys)])


def contextual(camera: Camera, report: Report) -> None:
    """The oracle, figures 3 and 4, and table 1. Every detector sees the same tiles."""
    import torch  # here, so that [VB]'s experiments can run without it

    torch.set_num_threads(1)
    scene, samples = camera.scene, camera.samples
    shots = [
        Shot(s.picture, s.time, list(camera.truth).index(s.clip), moving=True, follows=False) for s in samples
    ]
    subtraction = Subtraction(Footage(scene.size, shots), Picture.from_bgr(scene.background, scene.size))
    tiles = _tiles(camera, shots, subtraction)
    generic, learned = Remembering(detector_for(scene, "generic", None)), detector_for(scene, "learned", None)

    notes = {shot: Annotation.blank() for shot in shots}
    chosen = [Window(shot, tile, generic.shape) for shot in shots for tile in tiles[shot]]
    Oracle(generic, subtraction, lambda *_: None).annotate(notes, chosen, "", scene.geometry)
    accepted = [as_labels(Detections(note.people, note.scores)) for note in notes.values()]
    figures = measure(camera.compare(samples, accepted)).figures()
    ours = [f"{figures[key] / 100:.2f}" for key in ("precision", "recall")]
    report.table("oracle", ["Oracle", "Precision", "Recall"], [["Passerby", *ours], ["[Ch]", "0.97", "0.66"]])

    def run(detector: Detector, classifier: int | None = None) -> Clip:
        found = []
        for shot, own in tiles.items():
            regions = _regions(own, scene) if classifier is None else np.full(len(own), classifier)
            found.append(
                as_labels(search(detector, shot.picture, subtraction.background(shot), own, regions))
            )
        return camera.compare(samples, found)

    clips = {"Generic": run(generic), "Scene-wide": run(learned, SHARED), "Per region": run(learned)}
    _compare_detectors(clips, scene, report)
    _compare_thresholds(clips["Per region"], scene, report)


def _tiles(camera: Camera, shots: list[Shot], subtraction: Subtraction) -> dict[Shot, Array]:
    """A stand-in for a scan of the whole view: near each person, on other foreground, and anywhere."""
    scene, geometry, rng = camera.scene, camera.scene.geometry, np.random.default_rng(0)
    points, anywhere = SearchPoints(geometry), places(geometry, REACH)
    anywhere = anywhere[~look_up(scene.regions.empty, boxes.feet(anywhere), scene.size)]
    tiles = {}
    for shot, sample in zip(shots, camera.samples, strict=True):
        people = standing(sample.labels[sample.labels.scores != 0], geometry)
        jitter = rng.uniform(-JITTER, JITTER, (len(people), 2)) * people[:, HEIGHT, None]
        mask = fill_boxes(cv2.resize(subtraction.mask(shot), points.grid), people, scene.size, 0)
        tiles[shot] = np.r_[
            geometry.standing_at(boxes.feet(people) + jitter),
            proposed_tiles(points, mask, FOREGROUND_TILES),
            rng.choice(anywhere, RANDOM_TILES),
        ]
    return tiles


def _regions(people: Array, scene: Scene) -> Array:
    return look_up(scene.regions.labels, boxes.feet(people), scene.size)


def _by_region(clip: Clip, scene: Scene) -> tuple[Array, Array]:
    """The region of each label and of each box. A box goes with the label that it finds."""

    def regions(labels: Labels) -> Array:
        return _regions(standing(labels, scene.geometry), scene)

    of_labels, of_boxes = regions(clip.truth), regions(clip.found)
    close = clip.pairs.only(clip.pairs.overlaps >= MATCH)
    of_boxes[close.found] = of_labels[close.truth]
    return of_labels, of_boxes


def _curves(clip: Clip, scene: Scene) -> dict[str, tuple[int, Curve]]:
    """The number of labels and the curve, for the whole view and for each region that has labels."""
    score, (of_labels, of_boxes) = measure(clip), _by_region(clip, scene)
    curves = {"Whole view": (score.labels, score.curve())}
    for region, count in zip(*np.unique(of_labels, return_counts=True), strict=True):
        own = of_boxes == region
        part = replace(score, labels=count, scores=score.scores[own], ranked_right=score.ranked_right[own])
        curves[f"Region {region}"] = int(count), part.curve()
    return curves


def _compare_detectors(clips: dict[str, Clip], scene: Scene, report: Report) -> None:
    curves = {name: _curves(clip, scene) for name, clip in clips.items()}
    own = {f"Region {region}": "yes" if has else "no" for region, has in enumerate(scene.regions.specialised)}
    areas = curves["Generic"]
    rows = [
        [area, labels, own.get(area), *(100 * curves[name][area][1].average_precision for name in clips)]
        for area, (labels, _) in areas.items()
    ]
    report.table("detectors", ["Average precision", "Labels", "Own classifier", *clips], rows)
    with report.plot("detectors", len(areas)) as panels:
        for axes, area in zip(panels, areas, strict=True):
            draw_curves(axes, area, {name: curves[name][area][1] for name in clips})
            axes.lines[-1].set_linestyle("--")  # it often lies on the one before
            axes.label_outer()
        panels[0].legend(loc="lower left")


def _compare_thresholds(clip: Clip, scene: Scene, report: Report) -> None:
    score, (_, of_boxes) = measure(clip), _by_region(clip, scene)
    automatic = {f"Region {region}": value for region, value in enumerate(scene.regions.thresholds)}
    trusted = score.scores >= np.take(scene.regions.thresholds, of_boxes)
    rows = []
    for area, (labels, curve) in _curves(clip, scene).items():
        kept = trusted & (of_boxes == list(automatic).index(area)) if area in automatic else trusted
        hits, best = score.ranked_right[kept].sum(), curve.f_measure.argsort()[-1:]
        ours = automatic.get(area), hits / max(kept.sum(), 1), hits / labels, 2 * hits / (kept.sum() + labels)
        ideal = (column[best].sum() for column in (*curve, curve.f_measure))
        rows.append([area, *(value if value is None else f"{value:.2f}" for value in (*ours, *ideal))])
    measures = "Precision", "Recall", "F"
    report.table("thresholds", ["", "Automatic threshold", *measures, "Best threshold", *measures], rows)
