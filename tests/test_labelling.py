"""The parts of learning that need no teacher: the empty view, windows, sheets and the verdict."""

import logging
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from staging import SIZE, empty_frame, real_frames

import passerby
from passerby.detectors.sheets import pack
from passerby.learning.empty_view import Subtraction, median_view
from passerby.learning.fitting import UPRIGHT
from passerby.learning.footage import Footage, Shot
from passerby.learning.silhouettes import Tightener
from passerby.learning.steadying import steady
from passerby.learning.validation import Agreement
from passerby.learning.verdict import judge
from passerby.learning.windows import shown, window_round
from passerby.reports.scene import scene_page
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture
from passerby.scene.tiles import TileShape

LEVEL = Geometry(SIZE, UPRIGHT, np.array([60.0, 0, 0, 0, 0, 0]), (50, 70))


class Sizes:
    shape, group_zoom = TileShape(160, 184, 96), 1.5


def footage_of(pictures):
    return Footage(
        SIZE, [Shot(Picture.from_bgr(each, SIZE), n / 7, 0, True, n > 0) for n, each in enumerate(pictures)]
    )


def with_figures(*centres, height=60):
    """A shot of dark figures, its subtraction, and their boxes."""
    picture = empty_frame(0)
    for x, y in centres:
        cv2.ellipse(picture, (x, y), (10, height // 2), 0, 0, 360, (20, 20, 20), -1)
    footage = footage_of([picture, empty_frame(0)])
    boxes = LEVEL.boxes_at(np.array(centres, float), np.full(len(centres), 60.0))
    return footage.shots[0], Subtraction(footage, footage.shots[1].picture), boxes


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 100), st.integers(1, 80)), min_size=1, max_size=40))
def test_every_picture_gets_room_of_its_own_on_a_sheet(sizes):
    sheets = pack(sizes, (100, 80))
    assert sorted(np.concatenate(sheets)[:, 0]) == list(range(len(sizes)))
    for places in sheets:
        layers = np.zeros((80, 100), int)
        for number, left, top in places:
            layers[top : top + sizes[number][1], left : left + sizes[number][0]] += 1
        assert layers.max() == 1
        assert layers.sum() == sum(np.prod(sizes[number]) for number in places[:, 0])


def test_a_window_holds_a_whole_group_larger_and_a_lone_walker_tightly():
    shot, subtraction, people = with_figures((200, 160), (216, 170), (232, 162), (330, 160))
    group, lone = (window_round(people[index], shot, subtraction, LEVEL, Sizes) for index in (0, 3))
    assert shown(group.box, people).tolist() == [True, True, True, False]
    assert shown(lone.box, people).tolist() == [False, False, False, True]
    assert group.shape.person > lone.shape.person == 96
    assert lone.cost < 0.6 * Sizes.shape.width * Sizes.shape.height


@pytest.mark.parametrize(("outline", "height"), [(54, 55), (90, 60)], ids=["loose box", "reflection"])
def test_a_silhouette_shrinks_a_box_but_never_grows_it(outline, height):
    shot, subtraction, people = with_figures((260, 160), height=outline)
    people[:, 2] = 28
    assert Tightener()(people, [True], shot, subtraction)[0, 3] == pytest.approx(height, abs=1.5)


def test_a_camera_that_drifts_is_steadied():
    drifts = np.linspace(0, 0.03 * SIZE[0], 60)
    footage = footage_of(
        cv2.warpAffine(frame, np.array([[1, 0, x], [0, 1, x / 2]]), SIZE, borderMode=cv2.BORDER_REPLICATE)
        for frame, x in zip(real_frames(), drifts, strict=False)
    )
    steady(footage)
    left = np.array([shot.picture.shift for shot in footage.shots]) - np.outer(drifts, (1, 0.5))
    assert np.ptp(left, axis=0).max() < 2


def test_a_crowd_that_fills_the_picture_is_not_another_view_but_a_second_camera_is():
    rng = np.random.default_rng(0)
    crowd = [
        cv2.resize(rng.integers(0, 255, (12, 16, 3), np.uint8), SIZE, interpolation=0) for _ in range(22)
    ]
    steady(footage_of(real_frames()[:20] + crowd))
    with pytest.raises(passerby.LearningError, match="different cameras"):
        steady(footage_of(real_frames()[:55] + [frame[::-1].copy() for frame in real_frames()[:45]]))


def test_a_floor_that_is_mostly_covered_by_a_crowd_is_still_found():
    rng, floor, crowded = np.random.default_rng(0), empty_frame(0), np.s_[130:190, 200:320]
    pictures = [floor.copy() for _ in range(60)]
    for picture in pictures[:38]:
        picture[crowded] = cv2.resize(rng.integers(0, 110, (15, 30, 3), np.uint8), (120, 60), interpolation=0)
    footage = footage_of(pictures)
    plain = median_view(footage.shots)
    still = median_view(footage.shots, Subtraction(footage, plain).covered)
    true = Picture.from_bgr(floor, SIZE).planes[0]
    errors = [cv2.absdiff(view.planes[0], true)[crowded].mean() for view in (plain, still)]
    assert errors[0] > 30 and errors[1] < 3


@pytest.mark.parametrize(
    ("seconds", "agreement", "verdict", "reason"),
    [
        (60, Agreement(95, 5, 5), "good", "^Verdict: good.$"),
        (8, Agreement(95, 5, 5), "usable", "More would be better"),
        (60, Agreement(9, 0, 0), "usable", "Only 9 sightings"),
        (60, Agreement(70, 10, 30), "usable", "misses 30 of the 100 people"),
        (60, Agreement(12, 88, 88), "learn again", "88 of its own 100 boxes.*higher --effort"),
    ],
)
def test_the_verdict_says_why_and_stays_with_the_scene(
    scene, tmp_path, caplog, seconds, agreement, verdict, reason
):
    people = LEVEL.standing_at(np.full((400, 2), 200.0))
    replace(scene, evidence=judge(seconds, people, LEVEL, 1, agreement)).save(tmp_path / "door.scene")
    loaded = passerby.Scene.load(tmp_path / "door.scene")
    assert re.search(reason, str(loaded.evidence))
    assert f"Verdict: {verdict}<" in scene_page(loaded)
    with caplog.at_level(logging.WARNING):
        passerby.Tracker(loaded)
    assert ("Do not trust" in caplog.text) == (verdict == "learn again")
