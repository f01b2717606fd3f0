"""Metres from the scene and the zones file to tracks, counts and PedPy."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from cameras import SIZE, KnownCamera, exact_floor, filmed, pairs
from pages import LEANING
from walkers import write_all

import passerby
from passerby import InputError, Zones
from passerby.batch.runner import batch
from passerby.formats.csv import CsvWriter
from passerby.scene.measure import Measure

CAMERA = KnownCamera(height=5, tilt=20)
FLOOR = exact_floor(CAMERA)
SCENE = replace(LEANING, floor=FLOOR)
PICTURE = np.zeros((*SIZE[::-1], 3), np.uint8)
RECTANGLE = [(0, 0), (4, 0), (4, 3), (0, 3)]


def at(*places):
    return pairs(CAMERA.pixels(np.array(places))).tolist()


HALL = at(-2 + 10j, 2 + 10j, 2 + 13j, -2 + 13j)
ZONES = Zones(
    {"west": at(-3 + 9j, -3 + 15j), "east": at(3 + 9j, 3 + 15j)},
    {"hall": HALL, "sky": [(0, 0), (99, 0), (99, 200)]},
    size=SIZE,
)
# Two go east, one comes west, and one stands in the hall.
WALKS = [(-5 + 11j, 1.2), (-5 + 12j, 1.2), (5 + 14j, -1.6), (11.5j, 0)]
FRAMES = list(filmed(CAMERA, WALKS, seconds=8))


def test_the_map_goes_both_ways_and_ends_before_the_horizon():
    wide = msgspec.structs.replace(FLOOR, distortion=-0.3)
    pixels = np.array([(20.0, 460), (320, 240), (600, 300)])
    np.testing.assert_allclose(wide.to_pixels(wide.to_metres(pixels)), pixels)
    assert np.isnan(FLOOR.to_metres([(320, 10), *at(500j)])).all()
    assert FLOOR.area(HALL) == pytest.approx(12)


def test_a_length_sets_the_scale_and_four_points_replace_the_fit(tmp_path):
    (path := tmp_path / "zones.toml").write_text(
        f"size = [1280, 960]\n[measure]\npoints = {(2 * np.array(HALL[:2])).tolist()}\nmetres = 6"
    )
    assert Zones.load(path).measured(SCENE).floor.area(HALL) == pytest.approx(12 * 1.5**2)
    assert Zones.load(path).fitted(SIZE).floor(FLOOR).area(HALL) == pytest.approx(12 * 1.5**2)
    for scene in SCENE, LEANING:
        floor = Zones(size=SIZE, measure=Measure(HALL, RECTANGLE)).measured(scene).floor
        np.testing.assert_allclose(floor.to_metres(at(5 + 20j)), [(7, 10)], atol=1e-4)


def test_a_length_alone_gives_no_metres(caplog):
    assert Zones(size=SIZE, measure=Measure(HALL[:2], 4)).measured(LEANING).floor is None
    assert "Measure four points" in caplog.text


@pytest.mark.parametrize(
    ("size", "points", "metres", "complaint"),
    [
        (None, HALL[:2], 4, "needs the size"),
        (SIZE, HALL[:3], 4, "2 ends of a length, or 4"),
        (SIZE, [HALL[0]] * 2, 4, "2 ends of a length, or 4"),
        (SIZE, HALL[:2], 0, "metres must be the length"),
        (SIZE, HALL[:2], float("nan"), "metres must be the length"),
        (SIZE, HALL, 4, "for each of the four points"),
        (SIZE, HALL, [(0, 0), (1, 0), (2, 0), (0, 3)], "one straight line"),
        (SIZE, HALL, [(0, 0), (4, 3), (4, 0), (0, 3)], "same order"),
        (SIZE, [(9, 9), (300, 300)], 4, "below the horizon"),
    ],
)
def test_a_senseless_measure_is_refused(size, points, metres, complaint):
    with pytest.raises(InputError, match=complaint):
        Zones(size=size, measure=Measure(points, metres)).measured(SCENE)


def test_tracking_places_feet_on_the_floor_whatever_the_stream(scene, short_clip):
    assert all(people.positions is None for people in passerby.track(short_clip, scene))
    square = [(400, 500), (1200, 500), (1400, 1000), (200, 1000)]
    measured = Zones(size=(1536, 1152), measure=Measure(square, RECTANGLE)).measured(scene)
    frames = list(passerby.track(short_clip, measured))
    feet, positions = (
        np.concatenate([getattr(each, name) for each in frames]) for name in ("feet", "positions")
    )
    np.testing.assert_allclose(positions, measured.floor.to_metres(feet))
    assert np.isfinite(positions).mean() > 0.9 and not frames[-1].positions.flags.writeable


def test_batch_applies_a_measure_and_notices_a_new_one(scene_file, short_clip, tmp_path):
    square, widths = [(200, 250), (600, 250), (700, 500), (100, 500)], []
    for metres in RECTANGLE, 2 * np.array(RECTANGLE):
        zones = Zones(size=(768, 576), measure=Measure(square, metres))
        assert batch([short_clip], scene_file, tmp_path, zones=zones, workers=1).tracked == 1
        widths.append(np.ptp(list(passerby.read_tracks(tmp_path / "short.jsonl"))[-1].positions))
    assert widths[1] == pytest.approx(2 * widths[0], abs=0.01)


@pytest.mark.parametrize("form", ["jsonl", "csv", "semicolons", "pandas"])
def test_positions_come_back_from_every_format(tmp_path, form):
    frames = list(filmed(CAMERA, [(10j, 1), (900j, 0)], seconds=1))  # the second is at the horizon
    write_all([path := tmp_path / f"a.{'jsonl' if form == 'jsonl' else 'csv'}"], frames, PICTURE, scene=SCENE)
    if form == "jsonl":
        assert [each["position"] for each in json.loads(path.read_text().splitlines()[5])["people"]] == [
            [0.5, 10],
            None,
        ]
    if form == "semicolons":
        path.write_text(path.read_text().replace(",", ";"))
    back = passerby.read_tracks(passerby.to_pandas(frames) if form == "pandas" else path)
    np.testing.assert_allclose(
        [each.positions for each in back], [each.positions for each in frames], atol=1e-3
    )


@pytest.mark.parametrize("header", CsvWriter.HEADERS)
@pytest.mark.parametrize("scene", [SCENE, LEANING])
def test_a_csv_that_is_appended_to_keeps_its_columns(tmp_path, header, scene):
    (path := tmp_path / "a.csv").write_bytes(header)
    frames = [replace(each, positions=scene.floor and each.positions) for each in FRAMES[:3]]
    write_all([path], frames, PICTURE, live=True, scene=scene)
    assert {line.count(b",") for line in path.read_bytes().splitlines()} == {header.count(b",")}
    assert [len(each) for each in passerby.read_tracks(path)] == [4] * 3


@pytest.mark.parametrize("form", ["people", "pandas", "jsonl", "folder", "csv"])
def test_counts_have_speeds_areas_densities_and_flows(tmp_path, form):
    write_all([tmp_path / "a.jsonl", tmp_path / "a.csv"], FRAMES, PICTURE, scene=SCENE)
    given = {"people": FRAMES, "pandas": passerby.to_pandas(FRAMES), "folder": tmp_path}
    counts = passerby.count(
        given.get(form, tmp_path / f"a.{form}"), ZONES, scene=SCENE if form == "csv" else None
    )
    hall, sky = counts["zones"].values()
    assert counts["view"]["median_speed"] == pytest.approx(1.2, abs=0.02)
    assert (hall["area"], hall["peak_density"], hall["median_speed"]) == (12, 0.25, 1.2)
    assert hall["mean_density"] == pytest.approx(hall["mean_occupancy"] / 12, abs=1e-3)
    assert (sky["area"], sky["mean_density"], sky["median_speed"]) == (None, None, None)
    assert counts["flows"] == [
        {"from": "lines.west", "to": "lines.east", "people": 2},
        {"from": "lines.east", "to": "lines.west", "people": 1},
    ]


def test_a_csv_alone_has_speeds_but_no_areas(tmp_path):
    write_all([tmp_path / "a.csv"], FRAMES, PICTURE, scene=SCENE)
    hall = passerby.count(tmp_path / "a.csv", ZONES)["zones"]["hall"]
    assert (hall["median_speed"], hall["area"]) == (1.2, None)


def test_a_measure_corrects_tracks_that_were_saved_before_it():
    hall = passerby.count(FRAMES, replace(ZONES, measure=Measure(HALL[:2], 6)))["zones"]["hall"]
    assert (hall["area"], hall["median_speed"]) == (27, 1.8)


def test_without_metres_counts_have_only_flows():
    counts = passerby.count([replace(each, positions=None, floor=None) for each in FRAMES], ZONES)
    assert "median_speed" not in counts["view"] and "area" not in counts["zones"]["hall"]
    assert len(counts["flows"]) == 2


def test_no_speed_is_taken_over_lost_video():
    frames = [replace(each, gap=0.9) for each in FRAMES[::10]]
    assert passerby.count(frames)["view"]["median_speed"] is None


def test_pedpy_loads_the_export_and_finds_the_speeds(tmp_path):
    pedpy = pytest.importorskip("pedpy")
    late = [replace(each, frame=each.frame - 20, gap=2.0 * (each.frame == 40)) for each in FRAMES[40:]]
    write_all([tmp_path / "a.pedpy", tmp_path / "a.jsonl"], FRAMES[:20] + late, PICTURE, scene=SCENE)
    loaded = pedpy.load_trajectory(trajectory_file=tmp_path / "a.pedpy")
    for trajectories in loaded, passerby.to_pedpy(tmp_path / "a.jsonl"):
        speeds = pedpy.compute_individual_speed(traj_data=trajectories, frame_step=2).groupby("id")["speed"]
        assert trajectories.frame_rate == 10
        np.testing.assert_allclose([speeds.min(), speeds.max()], [[1.2, 1.2, 1.6, 0]] * 2, atol=0.01)
    with pytest.raises(InputError, match="PedPy needs metres"):
        passerby.to_pedpy([replace(each, positions=None) for each in FRAMES])


def test_pedpy_output_is_refused_without_metres(tmp_path):
    with pytest.raises(InputError, match="PedPy needs metres"):
        write_all([tmp_path / "a.pedpy"], FRAMES, PICTURE, scene=LEANING)
    assert not list(tmp_path.iterdir())
