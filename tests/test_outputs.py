import csv
import json
import sys
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from walkers import described, people_at, write_all

import passerby
from passerby.formats import appending
from passerby.formats.appending import Continuation
from passerby.jobs.names import default_paths, live_path
from passerby.jobs.outputs import TEXT_FORMATS, open_outputs

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
TEXT = [".txt", ".jsonl", ".csv"]


def walk():
    """Two people; nobody, after a gap; then the second again."""
    return [
        people_at(0, [(100, 100), (200.25, 50)], clock=NOON),
        people_at(1, time=5.1, gap=5.0, clock=NOON + timedelta(seconds=5.1)),
        people_at(2, [(210, 50)], ids=[2], time=5.2, clock=NOON + timedelta(seconds=5.2)),
    ]


def test_motchallenge_counts_from_one(tmp_path):
    write_all([tmp_path / "a.txt"], walk())
    assert (tmp_path / "a.txt").read_text().splitlines() == [
        "1,1,89.00,71.00,24.00,60.00,0.875,-1,-1,-1",
        "1,2,189.25,21.00,24.00,60.00,0.875,-1,-1,-1",
        "3,2,199.00,21.00,24.00,60.00,0.875,-1,-1,-1",
    ]


def test_json_lines_have_every_frame(tmp_path):
    write_all([tmp_path / "a.jsonl"], [*walk(), people_at(3, time=np.float64(5.3))])
    first, second, _, last = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert first["people"][0] == {
        "id": 1,
        "xyxy": [88, 70, 112, 130],
        "corners": [[88, 70], [112, 70], [112, 130], [88, 130]],
        "feet": [100, 130],
        "score": 0.875,
    }
    assert (first["frame"], first["time"], first["size"], first["version"]) == (0, 0, [320, 240], 1)
    assert second == {
        "frame": 1,
        "time": 5.1,
        "clock": "2026-03-02T12:00:05.100+00:00",
        "gap": 5,
        "people": [],
    }
    assert last == {"frame": 3, "time": 5.3, "people": []}


def test_csv_and_pandas_give_the_same_table(tmp_path):
    write_all([tmp_path / "a.csv"], walk())
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [(row["frame"], row["id"], row["gap"], row["score"]) for row in rows] == [
        ("0", "1", "0.0", "0.875"),
        ("0", "2", "0.0", "0.875"),
        ("1", "", "5.0", ""),
        ("2", "2", "0.0", "0.875"),
    ]
    saved = pd.read_csv(tmp_path / "a.csv", parse_dates=["clock"]).dropna().reset_index(drop=True)
    assert set(saved.pop("blind")) == {"no"}
    table = passerby.to_pandas(iter(walk()))
    pd.testing.assert_frame_equal(table, saved, check_dtype=False)
    assert table["id"].dtype == int
    assert table.loc[0, ["left", "bottom", "x2", "feet_y"]].tolist() == [88, 130, 112, 130]


def test_pandas_gets_its_columns_with_nobody_and_no_clock():
    assert list(passerby.to_pandas([people_at(0)])) == list(passerby.to_pandas(walk()))
    assert passerby.to_pandas([people_at(0, [(5, 5)])])["clock"].isna().all()


def test_supervision_can_draw_the_oriented_boxes():
    import supervision

    people = people_at(0, [(100, 100), (200, 50)], ids=[7, 9], degrees=30)
    detections = people.to_supervision()
    assert detections.tracker_id.tolist() == [7, 9]
    np.testing.assert_allclose(detections.xyxy, people.xyxy, atol=1e-4)
    np.testing.assert_allclose(detections.data["xyxyxyxy"], people.corners, atol=1e-4)
    picture = supervision.OrientedBoxAnnotator().annotate(np.zeros((240, 320, 3), np.uint8), detections)
    x, y = people.corners[0, 0].astype(int)
    assert picture[y, x].any()
    assert len(people_at(0).to_supervision()) == 0


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(passerby.MissingExtraError, match="pip install pandas"):
        passerby.to_pandas([])


def test_cvat_tracks_end_where_people_are_not_seen(tmp_path):
    write_all([tmp_path / "a.xml"], walk())
    root = ElementTree.parse(tmp_path / "a.xml").getroot()
    assert [root.findtext(f"meta/task/{key}") for key in ("size", "original_size/width")] == ["3", "320"]
    assert {
        track.get("id"): [(box.get("frame"), box.get("outside")) for box in track]
        for track in root.iter("track")
    } == {"1": [("0", "0"), ("1", "1")], "2": [("0", "0"), ("1", "1"), ("2", "0")]}


@pytest.mark.parametrize(("degrees", "rotation"), [(0, 0), (-0.001, 0), (30, 30), (180, 180), (-90, 270)])
def test_cvat_boxes_are_stored_unturned_with_a_clockwise_rotation(tmp_path, degrees, rotation):
    write_all([tmp_path / "a.xml"], [people_at(0, [(100, 100)], degrees=degrees)])
    box = ElementTree.parse(tmp_path / "a.xml").find("track/box")
    stored = [float(box.get(key)) for key in ("xtl", "ytl", "xbr", "ybr", "rotation")]
    assert stored == [88, 70, 112, 130, rotation]


def test_a_failed_run_keeps_earlier_results_and_its_own_text_so_far(tmp_path):
    paths = [tmp_path / f"a{suffix}" for suffix in (*TEXT, ".xml", ".mp4", ".html")]
    for path in paths:
        path.write_text("earlier")
    write_all(paths, walk(), complete=False)
    assert {path.read_text() for path in paths} == {"earlier"}
    assert {path.name for path in tmp_path.glob("*.partial")} == {f"a{suffix}.partial" for suffix in TEXT}
    assert (tmp_path / "a.jsonl.partial").read_text().count("\n") == 3


def test_outputs_open_all_or_none(tmp_path):
    with pytest.raises(passerby.OutputError, match="must end in"):
        open_outputs(
            [tmp_path / "a.csv", tmp_path / "a.mp4", tmp_path / "a.avi"],
            described(),
            passerby.Counter(passerby.Zones()),
        )
    assert not list(tmp_path.iterdir())


def test_live_text_is_readable_as_it_is_written(tmp_path):
    (output,) = open_outputs([tmp_path / "a.jsonl"], described(live=True), passerby.Counter(passerby.Zones()))
    output.write(walk()[0])
    assert len(json.loads((tmp_path / "a.jsonl").read_text())["people"]) == 2
    output.close(complete=False)
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]


@pytest.mark.parametrize("suffix", TEXT)
def test_a_live_run_continues_the_file_even_after_a_torn_line(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(appending, "_BLOCK_BYTES", 500)
    path = tmp_path / f"a{suffix}"
    ids = [[3], [3, 41], *[[3]] * 30]  # the highest id left long before the end
    earlier = [people_at(n, [(50, 50)] * len(each), ids=each, clock=NOON) for n, each in enumerate(ids)]
    write_all([path], earlier, live=True)
    whole = path.read_text()
    path.write_text(whole + whole.splitlines()[-1][:9])

    (output,) = open_outputs([path], described(live=True), passerby.Counter(passerby.Zones()))
    people = Continuation([output.ending])(people_at(0, [(50, 50)], clock=NOON + timedelta(minutes=1)))
    output.write(people)
    output.close(complete=True)
    assert (people.frame, people.ids.tolist()) == (32, [42])
    if suffix != ".txt":
        assert (people.time, people.gap) == (63.1, 60)
    assert path.read_text().startswith(whole)
    assert TEXT_FORMATS[suffix].moment(path.read_text().removeprefix(whole)).frame == 32


@pytest.mark.parametrize("suffix", TEXT)
@pytest.mark.parametrize("content", [b"milk\neggs\n", b"no newline", b'{"a": 1}\n', b"\xff\xfe\n"])
def test_live_tracks_are_not_added_to_some_other_file(tmp_path, suffix, content):
    path = tmp_path / f"notes{suffix}"
    path.write_bytes(content)
    with pytest.raises(passerby.OutputError, match="holds something else"):
        open_outputs([path], described(live=True), passerby.Counter(passerby.Zones()))
    assert path.read_bytes() == content


def test_chosen_names_replace_nothing_and_hold_nothing_of_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "door.v2.mp4").touch()
    (tmp_path / "door.v2.jsonl").touch()
    assert str(*default_paths("door.v2.mp4", [".jsonl"])) == "door.v2-2.jsonl"
    assert str(*default_paths(".", [".scene"])) == f"{tmp_path.name}.scene"
    assert "secret" not in str(default_paths("rtsp://admin:secret@127.0.0.1/secret?key=secret", [".jsonl"]))
    assert live_path(tmp_path / "door.v2.mp4").name == "door.v2-2.mp4"
    assert live_path(tmp_path / "door.v2.jsonl").name == "door.v2.jsonl"
