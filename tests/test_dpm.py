import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from passerby import InputError
from passerby.detectors.dpm import DpmDetector
from passerby.detectors.dpm.cascade import PLAY, search
from passerby.detectors.dpm.hog import hog_levels
from passerby.evaluation import evaluate
from passerby.scene.picture import Picture
from passerby.scene.tiles import REACH
from passerby.video import Video

MODEL = Path(os.environ.get("DPM_MODEL", "/usr/share/doc/opencv-doc/examples/dpm/data/inriaperson.xml"))
needs_model = pytest.mark.skipif(not MODEL.exists(), reason="install opencv-doc, or set DPM_MODEL")

WALKER = np.array([514, 195, 28, 76, 0, -1.0])  # in the example clip's first frame


@pytest.fixture(scope="module")
def detector():
    return DpmDetector(MODEL)


@pytest.fixture(scope="module")
def frame(example_clip):
    with Video(example_clip) as video:
        return next(iter(video))


def detect(detector, frame, tiles):
    pixels = Picture(frame.planes(), frame.size).cut(np.array(tiles), detector.shape)
    return detector.detect(pixels, np.zeros(len(tiles), int))


def test_hog_puts_an_edge_in_its_orientation_whatever_its_contrast():
    faint, strong = (np.zeros((64, 64, 3), np.uint8) for _ in range(2))
    faint[:, 28:, 1], strong[:, 28:, 1] = 20, 200
    (coarse, fine), (reference, _) = hog_levels(faint, 8), hog_levels(strong, 8)
    assert (coarse.shape, fine.shape) == ((6, 6, 32), (14, 14, 32))
    assert np.flatnonzero(coarse[3, 2, :27]).tolist() == [0, 18]
    assert np.flatnonzero(hog_levels(255 - faint, 8)[0][3, 2, :27]).tolist() == [9, 18]
    assert coarse == pytest.approx(reference, abs=1e-4)


@needs_model
def test_the_cascade_gives_the_score_of_the_whole_model(detector, frame):
    """Against the model's definition, with nothing pruned, projected or cached."""
    x, y = WALKER[:2].astype(int)
    picture = cv2.resize(frame.bgr()[y - 60 : y + 60, x - 30 : x + 30], (120, 240))
    coarse, fine = hog_levels(picture, detector.model.cell)

    def responses(features, weights):
        weights = weights.reshape(len(weights), -1, 32)
        windows = np.lib.stride_tricks.sliding_window_view(features, weights.shape)[:, :, 0]
        return np.einsum("yxijk,ijk->yx", windows, weights)

    best = -np.inf
    for component in detector.model.components:
        scores = responses(coarse, component.root) + component.bias
        for weights, (left, top), (a, b, c, d) in zip(
            component.parts, component.anchors, component.springs, strict=True
        ):
            part = np.pad(responses(fine, weights), PLAY + 1, constant_values=-np.inf)
            rows, columns = np.indices(scores.shape) * 2 + PLAY + 2
            moves = [(dx, dy) for dx in range(-PLAY, PLAY + 1) for dy in range(-PLAY, PLAY + 1)]
            scores += np.max(
                [
                    part[rows + top - dy, columns + left - dx] - (a * dx * dx + b * dx + c * dy * dy + d * dy)
                    for dx, dy in moves
                ],
                axis=0,
            )
        best = max(best, scores.max())
    assert best > 0
    assert search(detector.model, picture, -0.5)[:, 4].max() == pytest.approx(best, abs=1e-3)


@needs_model
def test_finds_a_walker_anywhere_within_reach(detector, frame):
    shifts = np.array([(x, y) for x in (-REACH, 0, REACH) for y in (-REACH, 0, REACH)])
    tiles = np.tile(WALKER, (len(shifts), 1))
    tiles[:, :2] -= shifts * WALKER[3]
    found = detect(detector, frame, tiles)
    width, height, person = detector.shape
    assert person == 140
    assert ((found[:, 5] > detector.threshold / 3.1) & (found[:, 5] < 1)).all()
    for number, shift in enumerate(shifts):
        near = np.abs(found[:, 1:3] - (width / 2, height / 2) - shift * person).max(1) < 0.1 * person
        ((*_, found_height, score),) = found[near & (found[:, 0] == number)]
        assert score > detector.threshold
        assert found_height == pytest.approx(person, rel=0.12)


@needs_model
def test_the_box_stretches_with_the_person(detector, frame):
    found = detect(detector, frame, [WALKER * (1, 1, 1, zoom, 1, 1) for zoom in (1.12, 0.88)])
    small, tall = (max(found[found[:, 0] == number], key=lambda row: row[5])[4] for number in (0, 1))
    assert tall > 1.1 * small


@needs_model
def test_trusts_nothing_upside_down_or_on_grass(detector, frame):
    found = detect(detector, frame, [WALKER * (1, 1, 1, 1, 1, -1), (250, 480, 30, 80, 0, -1)])
    assert (found[:, 5] < detector.threshold).all()


@needs_model
@pytest.mark.parametrize("size", [(1, 1), (30, 300), (300, 30), (177, 203)])
def test_blank_pictures_of_any_size_hold_nobody(detector, size):
    assert detector.people_in(np.zeros((*size, 3), np.uint8)).shape == (0, 5)


def test_a_missing_model_says_where_to_get_one(tmp_path):
    with pytest.raises(InputError, match=r"none\.xml.*opencv-doc"):
        DpmDetector(tmp_path / "none.xml")


@needs_model
@pytest.mark.parametrize(
    ("pattern", "replacement", "problem"),
    [
        (r"(?s)<Anchor>.*", "", "no element found"),
        (r"(?s)<Bias>.*</Bias>", "", "it has no Bias"),
        (r"<SBin>8", "<SBin>0", "SBin"),
        (r"<rows>15", "<rows>5", "differ in size"),
        (r"-6\.850464", "nan", "should hold numbers"),
        (r"(<PartOrder>\s*<_>\s*\S+\s+)8", r"\g<1>99", "PartOrder is wrong"),
        (r"(<Anchor>\s*<_>\s*)2", r"\1-2", "Anchor is wrong"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, pattern, replacement, problem):
    (tmp_path / "model.xml").write_text(re.sub(pattern, replacement, MODEL.read_text(), count=1))
    with pytest.raises(InputError, match=f"not an OpenCV DPM model: .*{problem}"):
        DpmDetector(tmp_path / "model.xml")


@needs_model
@pytest.mark.slow
def test_calibrates_from_labels_and_tracks_without_torch(tmp_path, example_clip, short_clip, scene_file):
    """The labels are the learned detector's tracks."""

    def run(*words):
        line = [
            sys.executable,
            "-X",
            "importtime",
            Path(sys.executable).with_name("passerby"),
            *map(str, words),
        ]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-1000:]
        assert " numpy\n" in done.stderr and " torch\n" not in done.stderr

    dpm = "--detector", "dpm", "--dpm-model", MODEL
    run("track", short_clip, "--scene", scene_file, "--out", "labels.txt")
    run("learn", example_clip, "--labels", "labels.txt", *dpm, "--effort", 0.2, "--out", "dpm.scene")
    run("track", short_clip, "--scene", "dpm.scene", *dpm, "--out", "found.txt")
    assert evaluate(tmp_path / "found.txt", tmp_path / "labels.txt").total.figures()["IDF1"] > 70
