"""Learning, with the real generic detector where one is needed."""

import re
import sys
from itertools import islice

import cv2
import numpy as np
import pytest
from staging import (
    FRAMES,
    RATE,
    SIZE,
    empty_frame,
    figures,
    film,
    in_between,
    lone_walk,
    real_frames,
    reference_rows,
    with_walker,
)

import passerby
from passerby.detectors.search import Detections
from passerby.evaluation import Labels, compare, measure
from passerby.geometry import boxes as oriented
from passerby.learning import footage
from passerby.learning.fitting import UPRIGHT, fit_geometry, refine_up, vanishing_field
from passerby.learning.lookalikes import look_at_background
from passerby.learning.oracle import minimise_energy
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture
from passerby.scene.regions import look_up
from passerby.settings import DEFAULT_TEACHER


def test_track_with_no_scene_learns_one_and_says_where(first_run):
    made = {path.name for path in first_run.iterdir()}
    assert made == {"walkway.scene", "walkway.jsonl", "walkway.tracked.mp4", "stderr.txt"}
    assert re.search(r"walkway\.scene.*\nVerdict: good", (first_run / "stderr.txt").read_text())


def test_a_newly_learned_scene_is_accurate(first_run):
    found = figures(list(islice(passerby.read_tracks(first_run / "walkway.jsonl"), FRAMES)))
    assert found["HOTA"] > 72
    assert min(found["precision"], found["recall"]) > 90


def test_the_scene_knows_how_tall_people_are_and_where_they_walk(first_run):
    scene = passerby.Scene.load(first_run / "walkway.scene")
    left, top, right, bottom = reference_rows()[:, 2:].T * 768 / SIZE[0]
    feet = np.column_stack([(left + right) / 2, bottom])
    assert np.median(np.abs(scene.geometry.height_at(feet) / (bottom - top) - 1)) < 0.08
    assert scene.geometry.up_at(feet)[:, 1].max() < -0.98
    assert look_up(scene.regions.empty, feet, scene.size).mean() < 0.05
    assert look_up(scene.regions.empty, np.array([[400, 20], [100, 520]]), scene.size).all()


def test_the_scene_knows_the_floor_and_its_tracks_have_speeds(first_run):
    survey = passerby.Scene.load(first_run / "walkway.scene").evidence.survey
    counts = passerby.count(first_run / "walkway.jsonl")
    assert survey.doubt is None and 0.8 < counts["view"]["median_speed"] < 1.6


@pytest.mark.slow
def test_seven_seconds_teach_a_scene_and_the_same_one_again(tmp_path):
    clip = film(tmp_path / "short.mp4", real_frames()[:49])
    stages = []
    first = passerby.learn(clip, effort=0.12, progress=lambda stage, done, total: stages.append(stage))
    assert "More would be better" in str(first.evidence)
    assert first.evidence.walks
    assert len(set(stages)) > 5
    first.save(tmp_path / "first.scene")
    passerby.learn(clip, effort=0.12).save(tmp_path / "second.scene")
    assert (tmp_path / "first.scene").read_bytes() == (tmp_path / "second.scene").read_bytes()
    assert np.mean([len(people) for people in passerby.track(clip, first)]) > 2


@pytest.mark.slow
def test_an_upside_down_view_is_calibrated_and_a_bystander_painted_out(tmp_path):
    source = max(lone_walk(), key=lambda frame: lone_walk()[frame][3])
    left, top, right, bottom = lone_walk()[source]
    spot = np.s_[170 : 170 + bottom - top, 60 : 60 + right - left]
    pictures = [frame.copy() for frame in real_frames()[:100]]
    for picture in pictures:
        picture[spot] = real_frames()[source][top:bottom, left:right]
    clip = film(tmp_path / "flipped.mp4", (picture[::-1].copy() for picture in pictures))
    scene = passerby.learn(clip, detector="generic", effort=0.1)
    assert scene.geometry.up_at(np.array([[256, 230]]))[0, 1] > 0.98
    stored = cv2.resize(scene.background, SIZE)[::-1]
    assert (stored[spot].max(2) < 50).mean() < 0.1 * (pictures[0][spot].max(2) < 50).mean()
    assert not scene.model


@pytest.mark.slow
def test_leaning_people_at_25_frames_a_second_are_tracked_accurately(tmp_path):
    turn = cv2.getRotationMatrix2D(np.divide(SIZE, 2) - 0.5, 35, 1)
    turned = [cv2.warpAffine(frame, turn, SIZE, borderValue=(90, 90, 90)) for frame in real_frames()]
    scene = passerby.learn(film(tmp_path / "learn.mp4", turned[80:]), effort=0.3)
    moments = np.arange(0, 79, RATE / 25)
    clip = film(tmp_path / "fast.mp4", in_between(turned, moments), rate=25)

    truth = []
    for identity in np.unique(reference_rows()[:, 1]):
        rows = reference_rows()[reference_rows()[:, 1] == identity]
        (frames,) = np.nonzero(np.isin(moments.round(), rows[:, 0]))
        left, top, right, bottom = (np.interp(moments[frames], rows[:, 0], edge) for edge in rows[:, 2:].T)
        centres = np.column_stack([left + right, top + bottom]) / 2 @ turn[:, :2].T + turn[:, 2]
        up = np.tile(-turn[:, 1], (len(frames), 1))
        boxes = oriented.xyxy(np.column_stack([centres, right - left, bottom - top, up]))
        truth.append(np.column_stack([frames, np.full(len(frames), identity), boxes]))
    truth = np.concatenate(truth)
    truth = truth[((truth[:, 2:4] > 0) & (truth[:, 4:] < SIZE)).all(1)]
    labels = Labels.upright(truth[:, 0], truth[:, 1], truth[:, 2:], np.ones(len(truth)))
    found = measure(compare(labels, Labels.from_people(passerby.track(clip, scene)))).figures()
    assert found["DetA"] > 65
    assert found["HOTA"] > 55  # in eleven seconds, one swap of ids costs several points
    assert min(found["precision"], found["recall"]) > 80
    assert scene.evidence.verdict == "usable"


@pytest.mark.slow
def test_one_walker_at_night_is_enough_to_start_from(tmp_path):
    walk = list(lone_walk())
    grey = (cv2.cvtColor(with_walker(empty_frame(n), n), cv2.COLOR_BGR2GRAY) // 4 for n in walk)
    clip = film(tmp_path / "night.mp4", (cv2.merge([each] * 3) for each in grey))
    scene = passerby.learn(clip, effort=0.15)
    tracks = list(passerby.track(clip, scene))
    assert np.mean([len(people) == 1 for people in tracks]) > 0.8
    errors = [each.xyxy[0] - lone_walk()[n] for each, n in zip(tracks, walk, strict=True) if len(each) == 1]
    assert np.abs(errors).mean() < 4


@pytest.mark.slow
def test_nobody_in_a_full_room_stays_in_the_background():
    from passerby.detectors.generic import GenericDetector

    source = max(lone_walk(), key=lambda frame: lone_walk()[frame][3])
    left, top, right, bottom = lone_walk()[source]
    room, places = empty_frame(0), np.array([(x, y) for x in range(20, 480, 64) for y in range(20, 300, 85)])
    for x, y in places:
        room[y : y + bottom - top, x : x + right - left] = real_frames()[source][top:bottom, left:right]
    height = float(bottom - top)
    geometry = Geometry(SIZE, UPRIGHT, np.array([height, 0, 0, 0, 0, 0]), (height, height))
    teacher = GenericDetector(DEFAULT_TEACHER)
    found = look_at_background(teacher, Picture.from_bgr(room, SIZE), geometry, lambda *_: None)
    people = geometry.boxes_at(places + np.array([right - left, height]) / 2, np.full(len(places), height))
    assert len(people) == 32
    assert oriented.iou(people, found.boxes[found.scores >= teacher.threshold]).max(1).min() > 0.4


@pytest.mark.slow
def test_the_generic_detector_tracks_with_no_training(scene, tmp_path):
    walk = list(lone_walk())[:10]
    clip = film(tmp_path / "clip.mp4", (with_walker(empty_frame(n), n) for n in walk))
    tracks = list(passerby.track(clip, scene, detector="generic"))
    assert [people.ids.tolist() for people in tracks] == [[1]] * 10
    errors = [people.xyxy[0] - lone_walk()[n] for people, n in zip(tracks, walk, strict=True)]
    assert np.abs(errors).mean() < 4


@pytest.mark.slow
def test_footage_with_nobody_in_it_is_refused(tmp_path):
    with pytest.raises(passerby.LearningError, match=r"nobody.*Record"):
        passerby.learn(film(tmp_path / "empty.mp4", map(empty_frame, range(60))))


@pytest.mark.slow
def test_things_that_move_are_not_taken_for_people(tmp_path):
    pictures = (
        cv2.rectangle(empty_frame(n), (6 * n, 200), (6 * n + 14, 245), (30, 30, 200), -1) for n in range(60)
    )
    with pytest.raises(passerby.LearningError, match=r"nobody.*Record"):
        passerby.learn(film(tmp_path / "post.mp4", pictures))


@pytest.mark.slow
def test_a_moving_camera_is_refused(tmp_path):
    pictures = (
        cv2.resize(frame[40:280, 2 * n : 2 * n + 320], SIZE) for n, frame in enumerate(real_frames()[:90])
    )
    with pytest.raises(passerby.LearningError, match=r"camera moves.*fixed"):
        passerby.learn(film(tmp_path / "pan.mp4", pictures))


def test_a_missing_extra_gets_the_install_command(monkeypatch, short_clip):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(passerby.MissingExtraError, match=r'pip install ".\[learn\]"'):
        passerby.learn(short_clip)


def test_sampling_is_bounded_and_prefers_movement(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "MAX_SHOTS", 60)
    walk = list(lone_walk())
    pictures = (
        [empty_frame(0)] * 300 + [with_walker(empty_frame(0), n) for n in walk] + [empty_frame(0)] * 300
    )
    shots = footage.sample_footage([film(tmp_path / "quiet.mp4", pictures)], None, 1, lambda *_: None).shots
    assert len(shots) <= 60
    assert sum(shot.moving for shot in shots) > 0.5 * min(len(walk), 60)


@pytest.mark.parametrize("meeting", [(320, 240), (320, 1500), (1e9, 240), (500, 400)], ids=str)
def test_up_is_found_for_any_view_despite_stray_blobs(meeting):
    rng, size = np.random.default_rng(0), (640, 480)
    centres = rng.uniform(0, size, (400, 2))
    true = (centres - meeting) / np.linalg.norm(centres - meeting, axis=1, keepdims=True)
    angles = np.arctan2(true[:, 1], true[:, 0]) + rng.normal(0, 0.1, 400) + np.pi * rng.integers(2, size=400)
    angles[:120] = rng.uniform(0, np.pi, 120)
    axes = np.column_stack([np.cos(angles), np.sin(angles)])
    up = refine_up(vanishing_field(centres, axes, size, rng), centres, axes, size)
    agreement = np.abs((Geometry(size, up, np.zeros(6), (1, 1)).up_at(centres) * true).sum(1))
    assert np.degrees(np.arccos(np.percentile(agreement, 10))) < 4


def test_heights_are_fitted_despite_wrong_boxes():
    rng, size = np.random.default_rng(0), (640, 480)
    true = Geometry(size, np.array([[0.0, -1], *[[0, 0]] * 5]), np.array([80.0, 5, 60, 0, 0, 0]), (1, 999))
    feet = rng.uniform((0, 100), size, (300, 2))
    people = true.standing_at(feet)
    people[:, 3] *= np.where(np.arange(300) < 60, 0.5, rng.normal(1, 0.05, 300))
    assert fit_geometry(true.up, people, size).height_at(feet) == pytest.approx(
        true.height_at(feet), rel=0.06
    )


def test_the_oracle_needs_foreground_and_takes_each_person_once():
    mask = np.zeros((100, 200), np.uint8)
    mask[30:70, 45:55] = mask[30:70, 145:155] = 1
    boxes = np.array([[x, 50, 14, 40, 0, -1] for x in (50, 52, 100, 150)], float)
    gains = minimise_energy(Detections(boxes, np.array([0.9, 0.8, 0.95, 0.5])), mask, (200, 100))
    assert (gains > 0).tolist() == [True, False, False, True]
    assert oriented.iou(boxes, boxes)[0, 1] > 0.5
