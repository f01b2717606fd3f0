"""What version 1 stored opens whole. data/version-1/NOTICE says how it was made."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from broker import wait_for
from pytest import approx
from streams import PASSWORD, RtspServer, needs_mediamtx

import passerby

PASSERBY = Path(sys.executable).with_name("passerby")
VERSION_1 = Path(__file__).parent / "data" / "version-1"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(VERSION_1, tmp_path / "version-1"))


def read_json(path):
    return json.loads(Path(path).read_text())


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def assert_holds(new, old):
    """Later versions may add keys."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_the_scene_finds_the_same_people_also_once_saved_again():
    passerby.Scene.load("walkway.scene").save("again.scene")
    tracks, again = (
        list(passerby.track("door.mp4", passerby.Scene.load(name)))
        for name in ("walkway.scene", "again.scene")
    )
    assert [people.xyxy.tolist() for people in tracks] == [people.xyxy.tolist() for people in again]
    misses = [
        np.linalg.norm(people.feet - person["feet"], axis=1).min(initial=99)
        for people, line in zip(tracks, json_lines("door.jsonl"), strict=True)
        for person in line["people"]
    ]
    assert np.percentile(misses, 80) < 5


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "txt"])
def test_tracks_keep_every_person(suffix):
    tracks = passerby.read_tracks(f"door.{suffix}", fps=7 if suffix == "txt" else None)
    for people, line in zip(tracks, json_lines("door.jsonl"), strict=True):
        assert (people.frame, people.time) == approx((line["frame"], line["time"]), abs=1e-3)
        found = {"id": people.ids, "xyxy": people.xyxy, "score": people.scores}
        if suffix != "txt":
            found |= {"corners": people.corners, "feet": people.feet}
        for key, values in found.items():
            assert values == approx(np.array([person[key] for person in line["people"]]), abs=0.02)


def test_tracks_give_the_same_counts():
    stored = read_json("counts.json")
    assert stored["lines"]["gate"]["in"] and stored["zones"]["east"]["visits"]
    for interval in stored["intervals"]:  # it put a dwell where the visit was seen to have ended
        del interval["zones"]["east"]["mean_dwell"], interval["zones"]["east"]["max_dwell"]
    assert_holds(passerby.count("door.jsonl", "zones.toml", every="2s"), stored)


def test_a_batch_folder_is_counted_and_then_tracked_again_under_the_same_names():
    assert (
        passerby.count("batch", "zones.toml")["lines"] == passerby.count("door.jsonl", "zones.toml")["lines"]
    )
    _, _, (_, recorded), _, (_, tracked) = json_lines("batch/.passerby-batch")[-1]
    for path, changed in [("door.mp4", recorded), ("batch/door.jsonl", tracked)]:
        os.utime(path, ns=(changed, changed))  # Git does not keep these.
    command = [PASSERBY, "batch", "door.mp4", "--scene", "walkway.scene", "--out-dir", "batch"]
    for expected in ("1 tracked", "1 up to date"):
        assert expected in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    (result,) = Path("batch").glob("*.jsonl")
    assert result.name == "door.jsonl" and result.stat().st_mtime_ns != tracked


@needs_mediamtx
def test_a_watch_folder_carries_on():
    folder = Path("watch/door")
    (day,) = folder.glob("*.jsonl")
    stored, before = day.read_bytes(), read_json(folder / "state.json")
    old = passerby.count(folder, "zones.toml")
    assert old["zones"]["east"]["visits"] == before["zones"]["east"]["visits"] > 0
    with (
        RtspServer(Path("door.mp4").absolute()) as server,
        subprocess.Popen(
            [PASSERBY, "watch", "cameras.toml"],
            env=os.environ | {"PASSWORD": PASSWORD, "PORT": str(server.port)},
        ) as watch,
    ):
        try:
            wait_for(
                lambda: watch.poll() or read_json(folder / "state.json")["zones"] != before["zones"], 300
            )
        finally:
            watch.terminate()
    assert watch.returncode == 0
    after = read_json(folder / "state.json")
    assert after["zones"]["east"]["visits"] > before["zones"]["east"]["visits"]
    assert all(
        after["lines"][name][way] >= n for name, ways in before["lines"].items() for way, n in ways.items()
    )
    assert (day.read_bytes() if day.exists() else gzip.decompress(Path(f"{day}.gz").read_bytes())).startswith(
        stored
    )
    assert passerby.count(folder)["lines"] == after["lines"]
    assert passerby.count(folder, "zones.toml")["seconds"] > old["seconds"]
