"""The package as it is used in a notebook."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from crossings import SHAPES, standing
from walkers import people_at, write_all

import passerby
from passerby import InputError, Zones, count, read_tracks, to_pandas

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def visit():
    """In at the door and through the room. A minute is lost on the way, and nobody is in view after it."""
    frames = []
    for frame, x in enumerate((150, 250, 350, None, None, None, 360, 450)):
        time, gap = frame / 10 + 60 * (frame >= 4), 60.0 * (frame == 4)
        when = {"time": time, "gap": gap, "clock": NOON + timedelta(seconds=time)}
        frames.append(standing(frame, [(x, 200)] if x else [], size=(640, 480), **when))
    return frames


def test_results_print_as_one_short_line(scene):
    assert "\n" not in repr(scene) and len(repr(scene)) < 100 + len(scene.name)
    people = people_at(12, [(5, 5), (9, 9)], ids=[4, 7])
    assert repr(people) == "<People: 2 in frame 12 at 1.20 s, ids [4, 7]>"
    assert len(repr(people_at(0, [(5, 5)] * 500))) < 80


def test_dir_lists_the_public_names():
    assert {"track", "count", "Scene", "InputError"} <= set(dir(passerby))
    assert all(getattr(passerby, name).__module__.startswith("passerby") for name in dir(passerby))


@pytest.mark.parametrize("form", [str, read_tracks, to_pandas, lambda path: list(read_tracks(path))])
def test_tracks_are_taken_in_every_form(tmp_path, form):
    write_all([path := tmp_path / "a.jsonl"], visit(), np.zeros((480, 640, 3), np.uint8))
    pd.testing.assert_frame_equal(to_pandas(form(path)), to_pandas(visit()))
    half = Zones({"door": [(100, 150), (100, 50)]}, size=(320, 240))
    summary = count(form(path), half)
    assert (summary["lines"]["door"]["in"], summary["missing"], summary["seconds"]) == (1, 60, 0.7)


def test_a_table_is_counted_in_local_time(in_brussels):
    assert count(to_pandas(visit()))["start"] == "2026-03-02T13:00:00+01:00"


def test_a_table_may_be_filtered_and_added_to():
    table = to_pandas(visit()).assign(note="a, b")
    summary = count(table[table["time"] > 60], SHAPES)
    assert (summary["lines"]["door"]["in"], summary["zones"]["room"]["visits"]) == (0, 1)
    assert (summary["missing"], summary["seconds"]) == (0, 0.1)
    assert not list(read_tracks(table[:0]))


def test_a_csv_that_pandas_read_is_a_table_too(tmp_path):
    write_all([path := tmp_path / "a.csv"], visit())
    pd.testing.assert_frame_equal(to_pandas(pd.read_csv(path)), to_pandas(path))


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda table: table.drop(columns="feet_x"), "no column named 'feet_x'"),
        (lambda table: table[::-1], "Sort them by frame"),
        (lambda table: table.assign(left=np.nan), "line 2: left is missing"),
        (lambda table: table["id"], "not a series of int"),
        (lambda _: ["a.jsonl"], "not a series of str"),
        (lambda _: people_at(0), "not People"),
        (lambda _: None, "not NoneType"),
    ],
)
def test_what_is_not_tracks_is_named(spoil, problem):
    with pytest.raises(InputError, match=problem):
        list(read_tracks(spoil(to_pandas(visit()))))


def test_ignored_areas_fit_themselves_to_the_video(short_clip, scene_file):
    """The scene is given as a path, too."""
    right_half = Zones(ignore={"right": [(48, -20), (120, -20), (120, 99), (48, 99)]}, size=(96, 72))
    table = to_pandas(passerby.track(short_clip, scene_file, ignore=right_half.ignored()))
    assert len(table) and table.groupby("id")["feet_x"].median().max() < 768 / 2
    assert to_pandas(passerby.track(short_clip, str(scene_file)))["feet_x"].max() > 600


def test_a_tracker_takes_a_scene_or_its_path(scene, scene_file):
    for given in (scene, scene_file, str(scene_file)):
        assert passerby.Tracker(given).update(scene.background, 0.0).size == scene.size


def mishaps():
    """The camera is nudged, and then dark for a second."""
    dark = [standing(frame, gap=0.1, blind="dark") for frame in range(2, 12)]
    return [standing(0, [(9, 9)]), standing(1, [(9, 9)], shift=(4.5, -2)), *dark, standing(12, [(9, 9)])]


@pytest.mark.parametrize("form", [str, to_pandas])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_shift_and_blind_survive(tmp_path, name, form):
    write_all([tmp_path / name], mishaps())
    for ours, given in zip(read_tracks(form(tmp_path / name)), mishaps(), strict=True):
        assert (ours.shift, ours.blind) == (given.shift, given.blind)
        assert (ours.time, ours.gap) == pytest.approx((given.time, given.gap))


def test_a_live_run_adds_to_a_csv_in_the_columns_that_it_has(tmp_path):
    write_all([path := tmp_path / "a.csv"], mishaps()[:1])
    path.write_text("".join(line.rsplit(",", 3)[0] + "\n" for line in path.read_text().splitlines()))
    write_all([path], mishaps()[1:], live=True)
    assert {line.count(",") for line in path.read_text().splitlines()} == {19}
    assert count(path)["missing"] == 1
