"""The experiments of Van Beeck and Goedemé, [VB]."""

import re
import time
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

import passerby
from papers.camera import Camera, Sample, as_labels, proposed_tiles, standing, without_ids
from papers.report import Report, draw_curves
from passerby.detectors.dpm import DpmDetector, cascade
from passerby.detectors.search import Detections, map_back, search
from passerby.evaluation import Labels, Score, compare, measure
from passerby.formats.label_files import labelled_people
from passerby.geometry import boxes
from passerby.geometry.boxes import CENTRE, HEIGHT, TYPICAL_ASPECT, UP, Array
from passerby.learning.fitting import balance
from passerby.scene import Scene
from passerby.scene.tiles import REACH, TileShape, to_bgr
from passerby.tracking.search_points import SearchPoints, places

BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.18), "ncols": 2, "frameon": False}
MAX_TILES = 30
HEIGHTS = 60, 80, 100, 110, 120, 130, 140, 160, 180, 200
MARGINS = np.linspace(-2.4, 0.8, 33)
ROTATIONS, SCALES_PER_OCTAVE, MIN_PERSON_HEIGHT = 36, 5, 25  # [VB] 4.3, and the model's own pyramid


def calibration(camera: Camera, report: Report) -> None:
    """How far the automatic scene model lies from the labels' one, wherever the labels put someone."""
    if not camera.calibration_labels:
        report.table("calibration", ["No CVML labels to calibrate from"], [])
        return
    people = np.concatenate(
        [labelled_people(file, camera.scene.size)[0] for file in camera.calibration_labels]
    )
    automatic, labelled = camera.scene.geometry, camera.labelled_scene.geometry
    centres, weights = people[:, CENTRE], balance(people[:, CENTRE], labelled.size)
    people[:, UP] *= np.sign((people[:, UP] * labelled.up_at(centres)).sum(1))[:, None]
    feet = boxes.feet(people)
    models = {
        "Automatic": (automatic.up_at(centres), automatic.height_at(feet)),
        "Fit to labels": (labelled.up_at(centres), labelled.height_at(feet)),
        "Each label": (people[:, UP], people[:, HEIGHT]),
    }
    rows = []
    for ours, theirs in (
        ("Automatic", "Fit to labels"),
        ("Automatic", "Each label"),
        ("Fit to labels", "Each label"),
    ):
        (up, height), (true_up, true_height) = models[ours], models[theirs]
        errors = (
            np.degrees(np.arccos((up * true_up).sum(1).clip(-1, 1))),
            100 * np.abs(height / true_height - 1),
        )
        quantiles = [np.quantile(e, (0.5, 0.9), weights=weights, method="inverted_cdf") for e in errors]
        rows.append([ours, theirs, *np.concatenate(quantiles).tolist()])
    header = [
        "This",
        "Against",
        "Lean, median degrees",
        "90th percentile",
        "Height, median %",
        "90th percentile",
    ]
    report.table("calibration", header, rows)


def stages(camera: Camera, report: Report) -> None:
    """Figures 9 and 13, lost tracks, and speed."""
    scene, samples = camera.labelled_scene, camera.samples
    detector, points = _detector(camera), SearchPoints(scene.geometry)
    tiles = [proposed_tiles(points, _on_grid(sample, points), MAX_TILES) for sample in samples]
    started = time.process_time()
    detected = [_search(detector, sample, own) for sample, own in zip(samples, tiles, strict=True)]
    tile_ms = 1000 * (time.process_time() - started) / sum(map(len, tiles))
    with_dpm, dpm_row = _track(camera, scene, detector=detector)
    with_learned, learned_row = _track(camera, camera.scene)
    found = {
        "Foreground blobs": [_blobs(sample, points, scene) for sample in samples],
        "Proposals and DPM": list(map(as_labels, detected)),
        "Proposals, DPM and tracking": with_dpm,
        "Learned detector and tracking": with_learned,
    }

    def score(stage: str, chosen: Sequence[int]) -> Score:
        return measure(camera.compare([samples[i] for i in chosen], [found[stage][i] for i in chosen]))

    scores = {stage: score(stage, range(len(samples))) for stage in found}
    rows = [[stage, *(s.figures()[key] for key in ("AP", "best_F", "recall"))] for stage, s in scores.items()]
    report.table("stages", ["Stage", "Average precision", "Best F-measure", "Highest recall"], rows)
    header = ["Detector", "HOTA", "MOTA", "IDF1", "Lost tracks", "Frames a second", "ms a tile"]
    rows = [
        ["DPM", *dpm_row, tile_ms],
        ["Learned", *learned_row, None],
        ["[VB]", *[None] * 3, "9.1%", 32, "1 + 7"],
    ]
    report.table("tracking", header, rows)

    scenarios: dict[str, list[int]] = {}
    for index, sample in enumerate(samples):
        scenarios.setdefault(re.findall(r".[a-z]*", sample.clip.stem)[0], []).append(index)
    with report.plot("stages", 2) as (left, right):
        draw_curves(left, "By stage (figure 13)", {stage: s.curve() for stage, s in scores.items()})
        left.legend(**BELOW)
        title = "DPM by scenario, dotted with tracking (figure 9)"
        for stage, style in (("Proposals and DPM", "-"), ("Proposals, DPM and tracking", ":")):
            draw_curves(
                right, title, {name: score(stage, own).curve() for name, own in scenarios.items()}, style
            )
            if style == "-":
                right.legend(**BELOW)


def heights(camera: Camera, report: Report) -> None:
    """Figures 6 and 7: telling labelled people from as many tiles with nobody in them."""
    geometry, rng = camera.labelled_scene.geometry, np.random.default_rng(0)
    anywhere, cuts = places(geometry, REACH), []
    for sample in camera.samples:
        labelled = standing(sample.labels, geometry)
        people = labelled[sample.labels.scores != 0]
        clear = anywhere[boxes.iou(anywhere * (1, 1, 2, 1.5, 1, 1), labelled).sum(1) == 0]
        cuts.append((sample.picture, np.r_[people, rng.choice(clear, len(people))]))
    is_person = np.concatenate([np.arange(len(tiles)) < len(tiles) / 2 for _, tiles in cuts])

    def margins(height: int, cell: int | None) -> Array:
        model = DpmDetector(camera.dpm_model, person=height, cell=cell).model
        shape = TileShape(
            11 * model.cell, 23 * model.cell, height
        )  # lets the window slide two or three cells
        pixels = (tile for picture, tiles in cuts for tile in picture.cut(tiles, shape))
        windows = (cascade.search(model, to_bgr(tile), MARGINS[0]) for tile in pixels)
        return np.array([each[:, 4].max(initial=MARGINS[0] - 0.1) for each in windows])

    grids, slices, rows = {}, {}, []
    for way, cell in (("8 px cells, as in [VB]", 8), ("Cells fitted to the height", None)):
        best = np.array([margins(height, cell) for height in HEIGHTS])
        grids[way] = 100 * ((best[:, None] >= MARGINS[:, None]) == is_person).mean(2)
        column = grids[way].max(0).argmax()
        slices[way] = grids[way][:, column].tolist()
        rows.append([way, f"Accuracy at margin {MARGINS[column]:.1f}, %", *slices[way]])
        rows.append([None, "People's median margin", *np.median(best[:, is_person], 1).tolist()])
    report.table("heights", ["", "Height, px", *HEIGHTS], rows)
    with report.plot("heights", 2) as (left, right):
        filled = left.contourf(HEIGHTS, MARGINS, next(iter(grids.values())).T, np.arange(45, 101, 5))
        left.figure.colorbar(filled, ax=left)
        left.set(
            title="Accuracy with 8 px cells, % (figure 6)", xlabel="Person's height, px", ylabel="Margin"
        )
        for way, values in slices.items():
            right.plot(HEIGHTS, values, ".-", label=way)
        right.set(title="At the best margin (figure 7)", xlabel="Person's height, px", ylabel="Accuracy, %")
        right.grid(alpha=0.3)
        right.legend()


def exhaustive(camera: Camera, report: Report) -> None:
    """Figure 14, on the sampled frame with the most people."""
    sample = max(camera.samples, key=lambda sample: (sample.labels.scores != 0).sum())
    detector, points = _detector(camera), SearchPoints(camera.labelled_scene.geometry)
    ways = {
        "All scales and rotations": lambda: _search_everything(camera, sample),
        "Proposals": lambda: _search(
            detector, sample, proposed_tiles(points, _on_grid(sample, points), MAX_TILES)
        ),
    }
    rows = []
    for way, run in ways.items():
        started = time.process_time()
        found = run()
        milliseconds = round(1000 * (time.process_time() - started))
        trusted = as_labels(found.where(found.scores >= detector.threshold))
        figures = measure(camera.compare([sample], [trusted])).figures()
        rows.append([way, milliseconds, figures["labels"], figures["misses"], figures["false_alarms"]])
    header = [f"{sample.clip.stem}, frame {sample.frame + 1}", "ms", "People", "Missed", "False alarms"]
    report.table("exhaustive", header, rows)


def _detector(camera: Camera) -> DpmDetector:
    detector = DpmDetector(camera.dpm_model)
    detector.people_in(np.zeros((200, 200, 3), np.uint8))  # loads the compiled code, which is not to be timed
    return detector


def _on_grid(sample: Sample, points: SearchPoints) -> Array:
    return cv2.resize(sample.mask, points.grid, interpolation=cv2.INTER_NEAREST)


def _search(detector: DpmDetector, sample: Sample, tiles: Array) -> Detections:
    return search(detector, sample.picture, sample.picture, tiles, np.zeros(len(tiles), int))


def _blobs(sample: Sample, points: SearchPoints, scene: Scene) -> Labels:
    """Each blob that is large enough, taken for a person. It scores its share of a person's area."""
    blobs, cell = points.blobs(_on_grid(sample, points)), np.divide(scene.size, points.grid)
    masks = [(blobs == number + 1).astype(np.uint8) for number in range(blobs.max())]
    corners, sizes = np.array(list(map(cv2.boundingRect, masks))).reshape(-1, 2, 2).swapaxes(0, 1) * cell
    areas = np.array(list(map(cv2.countNonZero, masks))) * cell.prod()
    expected = TYPICAL_ASPECT * scene.geometry.height_at(corners + sizes / 2) ** 2
    return without_ids(np.column_stack([corners, corners + sizes]), areas / expected)


def _track(camera: Camera, scene: Scene, **options: object) -> tuple[list[Labels], list[object]]:
    """The boxes in each sample, and a row of figures for the whole clips."""
    started = time.process_time()
    found = {clip: Labels.from_people(passerby.track(clip, scene, **options)) for clip in camera.truth}
    rate = round(camera.frames / (time.process_time() - started))
    scores = [measure(compare(camera.truth[clip], found[clip], ignore=camera.ignore)) for clip in found]
    figures = Score.total(scores).figures()
    lost = f"{figures['lost']:.1f}% ({figures['lost_tracks']} of {figures['tracks']})"
    sampled = [found[sample.clip][found[sample.clip].frames == sample.frame] for sample in camera.samples]
    return sampled, [figures["HOTA"], figures["MOTA"], figures["IDF1"], lost, rate]


def _search_everything(camera: Camera, sample: Sample) -> Detections:
    """One tile that holds the whole frame, for each rotation and scale."""
    detector, size = DpmDetector(camera.dpm_model, person=112), np.array(camera.scene.size)
    found = []
    scales = np.exp2(np.arange(np.log2(MIN_PERSON_HEIGHT), np.log2(size.min()), 1 / SCALES_PER_OCTAVE))
    for angle, height in product(np.arange(ROTATIONS) * 2 * np.pi / ROTATIONS, scales):
        sine, cosine = np.sin(angle), np.cos(angle)
        tile = np.array([[*size / 2, TYPICAL_ASPECT * height, height, sine, -cosine]])
        extent = np.abs([[cosine, sine], [sine, cosine]]) @ size * detector.shape.person / height
        shape = TileShape(*extent.astype(int).tolist(), detector.shape.person)
        rows = detector.detect(sample.picture.cut(tile, shape), np.zeros(1, int))
        found.append(map_back(rows[rows[:, 5] >= detector.threshold], tile, shape))
    everyone = Detections(*map(np.concatenate, zip(*found, strict=True)))
    # The pipeline's suppression takes neighbours to lean alike, which these do not.
    xyxy = boxes.xyxy(everyone.boxes)
    kept = cv2.dnn.NMSBoxes(np.c_[xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]], everyone.scores, 0, 0.3)
    return everyone.where(np.array(kept, int))
