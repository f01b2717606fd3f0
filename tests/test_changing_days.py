"""A scene keeps working after the day it was learned."""

import logging
from dataclasses import replace

import cv2
import numpy as np
import pytest
from staging import RATE, SIZE, all_ids, empty_frame, figures, film, lone_walk, real_frames, with_walker

import passerby

LENGTH, CHANGE = 140, 45
COLUMNS, ROWS = np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1]))


def tracked(scene, path, pictures, **options):
    return list(passerby.track(film(path, pictures, **options), scene))


@pytest.fixture(scope="module")
def clean(scene, tmp_path_factory):
    return tracked(scene, tmp_path_factory.mktemp("clean") / "clean.mp4", real_frames()[:LENGTH])


def lit(frame, light):
    return np.clip(frame * np.atleast_3d(light), 0, 255).astype(np.uint8)


def sun(frame, seconds, rng):
    return lit(frame, np.where(COLUMNS + 2 * ROWS < 650, 1.5, 0.8))


def shadows(frame, seconds, rng):
    drifting = np.sin((COLUMNS + 6 * seconds) / 23 + 2 * np.sin(ROWS / 17)) * np.sin(ROWS / 13)
    return lit(frame, 0.8 + 0.25 * np.tanh(4 * drifting))


def dusk(frame, seconds, rng):
    return lit(frame, max(1 - seconds / 10, 0.25) * np.array([[[1.1, 1, 0.9]]]))


def infrared(frame, seconds, rng):
    grey = 255 * (frame @ [0.05, 0.6, 0.35] / 255) ** 0.8
    return lit(grey[..., None].repeat(3, 2), 1.1 - ((COLUMNS - 256) ** 2 + (ROWS - 192) ** 2) / 200_000)


def noise(frame, seconds, rng):
    return np.clip(frame + rng.normal(0, 14, frame.shape), 0, 255).astype(np.uint8)


def rain(frame, seconds, rng):
    streaks = frame.copy()
    for x, y in rng.integers(SIZE, size=(400, 2)).tolist():
        cv2.line(streaks, (x, y), (x + 3, y + 16), (215, 215, 215))
    return cv2.addWeighted(frame, 0.55, streaks, 0.35, 10)


@pytest.mark.parametrize("weather", [sun, shadows, dusk, infrared, noise, rain])
def test_tracks_survive_a_change_of_light(scene, clean, tmp_path, caplog, weather):
    rng = np.random.default_rng(0)
    pictures = (
        frame if number < CHANGE else weather(frame, (number - CHANGE) / RATE, rng)
        for number, frame in enumerate(real_frames()[:LENGTH])
    )
    tracks = tracked(scene, tmp_path / "weather.mp4", pictures)
    found = figures(tracks, clean)
    assert found["precision"] > 88
    assert found["recall"] > 82
    assert len(set(tracks[CHANGE - 3].ids) & set(tracks[CHANGE + 5].ids)) >= len(tracks[CHANGE - 3]) - 1
    assert not caplog.records


@pytest.mark.parametrize("weather", [sun, dusk, infrared])
def test_other_light_from_the_first_frame_is_the_same_camera(scene, clean, tmp_path, weather):
    pictures = (weather(frame, 60, None) for frame in real_frames()[:LENGTH])
    found = figures(tracked(scene, tmp_path / "other-day.mp4", pictures), clean)
    assert found["precision"] > 88
    assert found["recall"] > 80


def test_someone_who_stands_for_ten_minutes_keeps_their_id_and_leaves_nothing_behind(scene, tmp_path):
    walk = list(lone_walk())
    half = len(walk) // 2
    sources = walk[:half] + [walk[half]] * 600 + walk[half:] + [None] * 30
    steps = [1 / RATE] * half + [1] * 600 + [1 / RATE] * (len(walk) - half) + [1] * 30
    pictures = (
        cv2.convertScaleAbs(
            empty_frame(number) if source is None else with_walker(empty_frame(number), source),
            alpha=1 - number / 2500,
        )
        for number, source in enumerate(sources)
    )
    tracks = tracked(scene, tmp_path / "standing.mp4", pictures, times=np.cumsum(steps))
    assert len(all_ids(tracks)) == 1
    assert all(len(people) == 1 for people in tracks[half : half + 600])
    assert not all_ids(tracks[-28:])


def test_someone_who_stands_there_from_the_first_frame_is_found(scene, tmp_path):
    source = list(lone_walk())[3]
    tracks = tracked(scene, tmp_path / "there.mp4", (with_walker(empty_frame(n), source) for n in range(30)))
    assert all(len(people) == 1 for people in tracks)
    assert np.abs(tracks[0].xyxy[0] - lone_walk()[source]).max() < 8


def test_someone_in_an_area_where_nobody_walked_is_found(scene, tmp_path):
    walk = list(lone_walk())
    nowhere = replace(scene, regions=replace(scene.regions, empty=np.ones_like(scene.regions.empty)))
    tracks = tracked(nowhere, tmp_path / "intruder.mp4", (with_walker(empty_frame(n), n) for n in walk))
    assert np.mean([len(people) == 1 for people in tracks]) > 0.85


def test_an_id_outlasts_seconds_behind_something(scene, tmp_path):
    walk = list(lone_walk())
    hidden = walk[len(walk) // 2 - RATE : len(walk) // 2 + RATE]
    pictures = (empty_frame(n) if n in hidden else with_walker(empty_frame(n), n) for n in walk)
    tracks = tracked(scene, tmp_path / "hidden.mp4", pictures)
    assert len(tracks[0]) == len(tracks[-1]) == len(all_ids(tracks)) == 1


def test_an_hour_with_a_clock_and_a_left_bag_has_no_people(scene, tmp_path):
    def picture(second):
        frame = empty_frame(second)
        cv2.putText(frame, f"12:{second // 60:02}:{second % 60:02}", (300, 200), 0, 0.8, (255, 255, 255), 2)
        if second > 100:
            cv2.rectangle(frame, (200, 190), (216, 208), (45, 35, 30), -1)
            cv2.ellipse(frame, (208, 190), (5, 5), 0, 180, 360, (45, 35, 30))
        return frame

    seconds = range(0, 3600, 2)
    assert not all_ids(tracked(scene, tmp_path / "hour.mp4", map(picture, seconds), times=seconds))


def moved(frame, shift):
    matrix = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(frame, matrix, SIZE, borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("motion", ["shake", "nudge"])
def test_a_camera_that_moves_a_little_is_followed(scene, clean, tmp_path, caplog, motion):
    shifts = (
        np.random.default_rng(0).normal(0, 2, (LENGTH, 2))
        if motion == "shake"
        else np.tile([14.0, -9], (LENGTH, 1))
    )
    shifts[:CHANGE] = 0
    tracks = tracked(scene, tmp_path / "moved.mp4", map(moved, real_frames(), shifts))
    expected = [
        replace(people, xyxy=people.xyxy + np.tile(s, 2)) for people, s in zip(clean, shifts, strict=True)
    ]
    found = figures(tracks, expected)
    assert min(found["precision"], found["recall"]) > 88
    assert not caplog.records


def test_another_cameras_scene_is_refused_by_name(scene, tmp_path):
    with pytest.raises(passerby.SceneError, match=r"\.scene was learned from another camera"):
        tracked(scene, tmp_path / "other.mp4", (frame[:, ::-1].copy() for frame in real_frames()[:20]))


def test_a_view_that_changes_for_good_is_reported_once(scene, tmp_path, caplog):
    pictures = (f if n < 20 else f[::-1].copy() for n, f in enumerate(real_frames()[:LENGTH]))
    with caplog.at_level(logging.WARNING):
        tracked(scene, tmp_path / "turned.mp4", pictures)
    (record,) = caplog.records
    assert "no longer matches" in record.message
