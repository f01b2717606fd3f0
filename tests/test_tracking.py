import os
import subprocess
import sys
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from staging import FRAMES, RATE, SIZE, all_ids, figures, film, real_frames

import passerby
from passerby.detectors.learned import LearnedDetector
from passerby.detectors.search import Detections, map_back, suppress
from passerby.geometry import boxes as oriented
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture
from passerby.scene.tiles import REACH, TileShape, covers
from passerby.tracking import clothing, kalman
from passerby.tracking.paths import Paths
from passerby.tracking.search_points import places
from passerby.tracking.track_state import TRACK, Candidates
from passerby.tracking.tracks import Tracks
from passerby.video import Frame

quick = settings(max_examples=30, derandomize=True, deadline=None)


def test_accuracy_on_the_example_has_not_dropped(scene, example_clip):
    found = figures(list(islice(passerby.track(example_clip, scene), FRAMES)))
    assert found["HOTA"] > 72
    assert min(found["precision"], found["recall"]) > 90


def test_own_frames_give_the_same_people_as_a_file_without_hindsight(scene, tmp_path):
    pictures = real_frames()[:60]
    tracker = passerby.Tracker(scene)
    own = [tracker.update(bgr, number / RATE) for number, bgr in enumerate(pictures)]
    filed = list(passerby.track(film(tmp_path / "clip.mp4", pictures), scene, hindsight=0))
    assert figures(own, filed)["MOTA"] > 90
    tracker.reset()
    again = [tracker.update(bgr, number / RATE) for number, bgr in enumerate(pictures)]
    assert all(np.array_equal(a.xyxy, b.xyxy) for a, b in zip(own, again, strict=True))


def test_frames_between_detections_get_their_people(scene, tmp_path):
    clip = film(tmp_path / "clip.mp4", real_frames()[:60])
    every, some = (list(passerby.track(clip, scene, interval=interval)) for interval in (0, 0.25))
    assert [people.frame for people in some] == list(range(60))
    assert figures(some, every)["MOTA"] > 85


def test_results_come_before_the_video_ends(scene):
    taken = []

    def frames():
        for number, bgr in enumerate(real_frames()):
            taken.append(number)
            yield Frame.from_bgr(bgr, number, number / RATE)

    for people in passerby.tracking.follow(frames(), passerby.Tracker(scene), hindsight=3):
        assert taken[-1] - people.frame <= (RATE if people.frame == 0 else 6 * RATE)


def test_an_ignored_area_has_no_tracks(scene, short_clip):
    right = [(400, 0), (768, 0), (768, 576), (400, 576)]
    everyone, others = (
        np.concatenate([people.feet for people in passerby.track(short_clip, scene, ignore=areas)])
        for areas in ([], [right])
    )
    assert everyone[:, 0].max() > 500
    assert others[:, 0].max() < 410


def test_nobody_keeps_their_id_across_lost_video(scene):
    tracker, tracks = passerby.Tracker(scene), []
    for number, bgr in enumerate(real_frames()[:40]):
        frame = Frame.from_bgr(bgr, number, number / RATE + 1.5 * (number >= 20))
        frame.gap = 1.5 * (number == 20)
        tracks.append(tracker.step(frame))
    assert all_ids(tracks[20:])
    assert not all_ids(tracks[:20]) & all_ids(tracks[20:])


@pytest.mark.parametrize(
    "bgr", [None, np.zeros(SIZE, np.uint8), np.zeros((*SIZE, 3)), np.zeros((0, 0, 3), np.uint8)]
)
def test_a_picture_of_the_wrong_kind_is_refused(scene, bgr):
    with pytest.raises(passerby.InputError, match="uint8"):
        passerby.Tracker(scene).update(bgr, 0)


@pytest.mark.parametrize("time", [0.5, float("nan"), float("inf")])
def test_time_must_run_forwards(scene, time):
    tracker = passerby.Tracker(scene)
    tracker.update(real_frames()[0], 1)
    with pytest.raises(passerby.InputError, match="forwards"):
        tracker.update(real_frames()[1], time)


def test_tracking_loads_nothing_heavy(scene_file, short_clip):
    program = (
        "import sys, passerby; list(passerby.track(sys.argv[1], passerby.Scene.load(sys.argv[2])));"
        "print(sorted({'torch', 'scipy.linalg'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, short_clip, scene_file]).strip() == b"[]"


def wait(tracks, times):
    for time in times:
        tracks.predict(time, np.full((len(tracks.active), 2), np.nan))


def walk_through(tracks, xs, start):
    """The ids that are given to one walker, seen six times a second at `xs`, whose clothes say nothing."""
    ids = set()
    for number, x in enumerate(xs):
        tracks.predict(time := start + number / 6, np.full((len(tracks.active), 2), np.nan))
        box, clothes = np.array([[x, 240, 30, 80, 0, -1]], float), np.full((1, 4, clothing.BANDS), 1e-3)
        tracks.update(Candidates(box, np.array([0.8]), np.array([0.3]), clothes))
        ids |= set(tracks.active["id"][tracks.active["seen"] == time].tolist()) - {0}
    return ids


@pytest.mark.parametrize(
    ("later", "same"), [(np.arange(465, 560, 15), True), (np.arange(300, 200, -15), False)]
)
def test_who_walks_on_from_behind_a_pillar_is_the_same_but_not_who_comes_out_of_a_door(later, same):
    tracks = Tracks((800, 480))
    first = walk_through(tracks, np.arange(120, 301, 15), 0)
    wait(tracks, np.arange(13, 23) / 6)
    assert (walk_through(tracks, later, 23 / 6) == first) == same


@pytest.mark.parametrize("away", [1, 2, 4])
def test_who_goes_through_a_doorway_and_is_met_by_another_is_not_one_turning_round(away):
    tracks = Tracks((800, 480))
    first = walk_through(tracks, np.arange(220, 301, 4), 0)
    wait(tracks, np.arange(21, 21 + 6 * away) / 6)
    assert not first & walk_through(tracks, np.arange(300, 250, -4), 3.5 + away)


def test_a_sure_stranger_has_an_id_at_the_second_sighting_unless_someone_was_lost_there():
    tracks = Tracks((800, 480))
    assert walk_through(tracks, [300, 305], 0) == {1}
    wait(tracks, np.arange(2, 14) / 6)
    assert walk_through(tracks, [330, 335], 14 / 6) == set()
    assert walk_through(tracks, [340], 16 / 6) == {1}


def test_someone_who_comes_out_from_behind_another_is_carried_back():
    paths, table = Paths(3), np.zeros(2, TRACK)
    table["key"], table["id"], table["score"] = (1, 2), (1, 2), 0.8
    for time in np.arange(0, 3, 0.125):
        table["seen"] = time, time if time >= 1.5 else -1
        table["last_box"] = [[100, 100, 60, 90, 0, -1], [100 + 30 * (time - 0.75), 95, 24, 70, 0, -1]]
        paths.add(table, time)
    moments, ids, rows = paths.at(np.array([0.2, 1.0]), overhang=0.1)
    assert (moments.tolist(), ids.tolist()) == ([0, 1, 1], [1, 1, 2])
    assert rows[2, 0] == pytest.approx(107.5, abs=2)


def test_compiled_code_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "__pycache__").write_text("a file where the cache's folder would be")
    (tmp_path / "loop.py").write_text(
        "import numpy\nfrom passerby.compiling import Vector, compiled\n"
        "@compiled\ndef first(row: Vector): return row[0]\nprint(first(numpy.ones(1)))"
    )
    homeless = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    assert subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=homeless).strip() == b"1.0"


def test_someone_who_stands_still_is_found_after_the_foreground_has_forgotten_them(scene):
    class Late:
        """Sees nothing for the first five seconds."""

        def __init__(self):
            self.learned, self.time = LearnedDetector(scene.model), 0
            self.shape, self.sees_background, self.threshold = self.learned.shape, True, 0.45

        def detect(self, pixels, regions):
            return self.learned.detect(pixels, regions)[: None if self.time > 5 else 0]

    tracker, rng = passerby.Tracker(scene, detector=(late := Late())), np.random.default_rng(0)
    for number in range(10 * RATE):
        late.time, grain = number / RATE, rng.integers(0, 3, (*SIZE[::-1], 1), np.uint8)
        people = tracker.update(cv2.add(real_frames()[20], grain.repeat(3, 2)), late.time)
    walking = passerby.Tracker(scene)
    there = [walking.update(bgr, number / RATE) for number, bgr in enumerate(real_frames()[:21])][-1]
    assert len(people) >= len(there) - 1 > 2  # one may be hidden


@quick
@given(st.floats(0, 2 * np.pi), st.floats(20, 150), st.sampled_from([1, 2]))
def test_a_spot_found_in_a_tile_maps_back_to_where_it_is(angle, height, resolution):
    bgr = np.zeros((400 * resolution, 400 * resolution, 3), np.uint8)
    bgr[202 * resolution : 210 * resolution, 194 * resolution : 202 * resolution] = 255
    tile, shape = np.array([[200, 200, 1, height, np.cos(angle), np.sin(angle)]]), TileShape(48, 64, 32)
    light = Picture.from_bgr(bgr, (400, 400)).cut(tile, shape)[0, 0] - 16.0
    y, x = ((np.indices(light.shape) + 0.5) * light).sum((1, 2)) / light.sum()
    found = map_back(np.array([[0, x, y, 8, 32, 1]]), tile, shape)
    assert found.boxes[0, :4] == pytest.approx([198, 206, height / 4, height], abs=0.5)


@quick
@given(st.floats(0, 2 * np.pi))
def test_suppression_merges_repeats_and_keeps_neighbours(angle):
    up = np.array([np.cos(angle), np.sin(angle)])
    boxes = np.array([[*(oriented.right_of(up) * across), 12, 32, *up] for across in (0, 1, 9)])
    kept = suppress(Detections(boxes, np.array([0.9, 0.8, 0.7])), np.ones(3))
    assert kept.boxes[:, :2] @ oriented.right_of(up) == pytest.approx([0.5, 9])


@pytest.mark.parametrize("slope", [0, 30, 300], ids=["overhead", "tilted", "waist-high"])
def test_wherever_someone_stands_a_search_point_covers_them(slope):
    up = np.array([[0.0, -1], *[[0, 0]] * 5])
    geometry = Geometry((640, 480), up, np.array([60.0, 0, slope, 0, 0, 0]), (25, 300))
    people = geometry.standing_at(np.random.default_rng(0).uniform((0, 240), (640, 480), (300, 2)))
    assert covers(*oriented.each_with_each(places(geometry, 0.3), people), REACH).any(0).all()


def test_the_filter_learns_a_speed_from_uneven_time_steps():
    state, time = np.zeros(1, kalman.FIELDS).view(np.recarray)[0], 0
    kalman.begin(state, np.zeros(6), time)
    for step in np.random.default_rng(0).uniform(0.02, 0.4, 30):
        time += step
        kalman.predict(state, time)
        kalman.correct(state, 30 * time, -10 * time, noise=1)
    assert kalman.at(state, time + 1) == pytest.approx((30 * (time + 1), -10 * (time + 1)), abs=0.1)
