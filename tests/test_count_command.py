"""Saved tracks, as the real writers make them, through `read_tracks`, `count` and the command."""

import csv
import gzip
import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from crossings import SHAPES, SHAPES_TOML, run, standing, stroll, walk
from walkers import people_at, write_all

from passerby import InputError, Zones, count, formats, read_tracks
from passerby.formats.counts import counts_csv
from passerby.scene.geometry import Geometry

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
THERE_AND_BACK = stroll(150, 450, 31) + walk(*[None] * 50, first=31) + stroll(450, 150, 31, first=81, ids=[2])


def timed(frames, start):
    return [replace(people, clock=start + timedelta(seconds=people.time)) for people in frames]


def saved(path, frames=THERE_AND_BACK):
    path.parent.mkdir(exist_ok=True)
    write_all([path], frames, np.zeros((480, 640, 3), np.uint8))
    return path


def passerby(folder, *arguments):
    (folder / "zones.toml").write_text(SHAPES_TOML)
    command = [Path(sys.executable).with_name("passerby"), "count", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".txt"])
def test_every_format_reads_back_and_counts_as_the_live_run_did(tmp_path, suffix, monkeypatch):
    for format in (formats.csv, formats.mot):
        monkeypatch.setattr(format, "BLOCK", 7)
    frames = THERE_AND_BACK + [
        standing(112 + n, [(350, 200), (360, 250), (9, 9)], ids=[3, 4, 5]) for n in range(9)
    ]
    path = saved(tmp_path / f"tracks{suffix}", frames)
    for ours, theirs in zip(read_tracks(path, fps=10), frames, strict=True):
        assert (ours.frame, ours.time) == (theirs.frame, pytest.approx(theirs.time))
        for name in ("ids", "xyxy", "corners", "feet", "scores"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=0.02)
    assert count(path, SHAPES, every="2s", fps=10) == run(frames, every="2s")[1]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_clocks_and_gaps_survive(tmp_path, suffix):
    later = [standing(112, time=200.0, gap=188.8), standing(113, [(50, 50)], time=200.1)]
    frames = timed(THERE_AND_BACK + later, NOON)
    summary = count(saved(tmp_path / f"tracks{suffix}", frames), SHAPES, every="1min")
    assert summary == run(frames, every="1min")[1]
    assert [each["lines"]["door"]["in"] for each in summary["intervals"]] == [1, None, None, 0]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".txt"])
def test_a_partial_file_is_read_up_to_its_cut(tmp_path, suffix):
    content = saved(tmp_path / f"tracks{suffix}").read_bytes()
    partial = tmp_path / f"tracks{suffix}.partial"
    for lost in range(2, len(content.splitlines()[-1]), 3):
        partial.write_bytes(content[:-lost])
        assert len(list(read_tracks(partial, fps=10))) == len(THERE_AND_BACK) - 1


def test_a_csv_from_a_spreadsheet(tmp_path):
    path = saved(tmp_path / "tracks.csv")
    expected = count(path, SHAPES)
    text = path.read_text().replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    path.write_bytes(f"\ufeffFront door\r\n\r\n{text}\r\n".encode())
    assert count(path, SHAPES) == expected


def test_a_csv_reads_the_same_with_a_column_added(tmp_path):
    frames = [standing(n, [(50, 150), (90 + n, 200)], shift=(n / 4, -1)) for n in range(300)]
    plain, wider = saved(tmp_path / "a.csv", timed(frames, NOON)), tmp_path / "b.csv"
    wider.write_text(plain.read_text().replace("\n", ",note\n"))
    records = list(formats.csv.read_records(plain))
    assert records == list(formats.csv.read_records(wider))
    assert (records[-1].clock, records[-1].shift) == (NOON + timedelta(seconds=29.9), (74.75, -1))


def test_mot_rows_may_be_in_any_order_and_need_no_rate_for_lines(tmp_path):
    path = saved(tmp_path / "tracks.txt")
    expected = count(path, SHAPES, fps=10)
    path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    assert count(path, SHAPES, fps=10) == expected
    untimed = count(path, SHAPES)
    assert (untimed["lines"], untimed["zones"]["room"]["mean_dwell"]) == (expected["lines"], None)
    with pytest.raises(InputError, match="--fps"):
        count(path, SHAPES, every="1min")


def test_a_scene_finds_the_feet_in_upright_boxes(tmp_path):
    lying = people_at(0, [(200, 200)], degrees=90)
    up = np.zeros((6, 2))
    up[0] = 1, 0
    scene = SimpleNamespace(geometry=Geometry((640, 480), up, np.zeros(6), (20, 90)))
    (people,) = read_tracks(saved(tmp_path / "tracks.txt", [lying]), 10, scene)
    np.testing.assert_allclose(people.feet, [(170, 200)], atol=0.1)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("a.jsonl", lambda lines: [*lines[:2], lines[2][:40], *lines[3:]], "line 3"),
        ("a.jsonl", lambda lines: [lines[0], lines[1].replace("feet", "foot")], "line 2.*feet"),
        ("a.jsonl", lambda lines: [lines[0].replace('"time":0.0', '"time":1e300')], "line 1.*time"),
        ("a.jsonl", lambda lines: [lines[0].replace('"version":1', '"version":2')], "newer"),
        ("a.csv", lambda lines: lines[1:], "no column named 'frame'"),
        ("a.csv", lambda lines: [lines[0], lines[2], lines[1]], "line 3.*out of order"),
        ("a.csv", lambda lines: [lines[0], lines[1], lines[1]], "id twice"),
        ("a.csv", lambda lines: [*lines[:20], lines[20].replace("0.875", "high")], "line 21: score"),
        ("a.csv", lambda lines: [lines[0], lines[1].replace(",,", ",1/2/26,")], "line 2: clock"),
        ("a.txt", lambda lines: [lines[0], lines[0]], "line 2: frame 1 has id 1 twice"),
        ("a.txt", lambda lines: ["1,-1,5,5,9,9"], "without ids"),
        ("a.txt", lambda lines: ["1,1,5,5,9,9", "999999999999,1,5,5,9,9"], "jumps"),
    ],
)
def test_damage_is_named(tmp_path, name, edit, message):
    path = saved(tmp_path / name)
    path.write_text("\n".join(edit(path.read_text().splitlines())) + "\n")
    with pytest.raises(InputError, match=message):
        count(path, SHAPES, fps=10)


def test_a_folder_goes_by_its_clocks_and_time_between_files_is_missing(tmp_path, caplog):
    saved(tmp_path / "a.jsonl", timed(stroll(150, 250, 11), NOON + timedelta(minutes=2)))
    saved(tmp_path / "sub/b.jsonl", timed(stroll(150, 250, 11), NOON))
    (tmp_path / "c.jsonl.partial").write_text("{")
    summary = count(tmp_path, SHAPES, every="1min")
    assert summary["lines"]["door"] == {"in": 2, "out": 0}
    assert [each["lines"]["door"]["in"] for each in summary["intervals"]] == [1, None, 1]
    assert summary["missing"] == pytest.approx(118.9)
    assert "1 unfinished" in caplog.text


def two_files(folder, frames, start, seconds_apart):
    saved(folder / "a.jsonl", timed(stroll(150, 250, frames), start))
    saved(folder / "b.jsonl", timed(stroll(250, 150, frames), start + timedelta(seconds=seconds_apart)))
    return folder


@pytest.mark.parametrize(("frames", "seconds_apart"), [(600, 0), (600, 45), (50, 0)])
def test_files_that_cover_the_same_time_are_refused(tmp_path, frames, seconds_apart):
    with pytest.raises(InputError, match=r"b\.jsonl starts \d+ s before .*a\.jsonl ends"):
        count(two_files(tmp_path, frames, NOON, seconds_apart), SHAPES)


@pytest.mark.parametrize(("frames", "seconds_apart"), [(600, 53), (20, 1)])
def test_a_recorders_lead_in_and_rounded_names_are_not_refused(tmp_path, frames, seconds_apart):
    door = count(two_files(tmp_path, frames, NOON, seconds_apart), SHAPES)["lines"]["door"]
    assert door == {"in": 1, "out": 1}


def test_nor_is_the_hour_that_comes_twice(tmp_path, in_brussels):
    folder = two_files(tmp_path, 600, datetime(2026, 10, 25, 2, 30).astimezone(), 3)
    assert count(folder, SHAPES, every="1d")["lines"]["door"] == {"in": 1, "out": 1}


def test_a_folder_without_clocks_is_laid_end_to_end(tmp_path, caplog):
    saved(tmp_path / "clip10.jsonl", stroll(250, 150, 10))
    saved(tmp_path / "clip2.jsonl", stroll(150, 250, 10))
    saved(tmp_path / "clip11.jsonl", stroll(50, 60, 10))
    summary = count(tmp_path, SHAPES, every="1s")
    assert [(each["start"], *each["lines"]["door"].values()) for each in summary["intervals"]] == [
        (0, 1, 0),
        (1, 0, 1),
        (2, 0, 0),
    ]
    assert not caplog.text


def test_files_without_a_clock_leave_the_others_theirs(tmp_path, caplog):
    for name, start in zip("abcdef", [None, NOON, None, NOON + timedelta(days=2), None, None], strict=True):
        frames = stroll(150, 250, 10) + walk(*[None] * 40, first=10)
        saved(tmp_path / f"{name}.jsonl", timed(frames, start) if start else frames)
    # The guess for e and f runs past its start, which does not make it a copy.
    saved(tmp_path / "g.jsonl", timed(stroll(150, 250, 10), NOON + timedelta(days=2, seconds=5)))
    summary = count(tmp_path, SHAPES, every="1d")
    assert [each["lines"]["door"]["in"] for each in summary["intervals"]] == [3, None, 4]
    assert summary["start"] == "2026-06-01T11:59:55+00:00"
    assert "4 file(s), such as" in caplog.text and "a.jsonl" in caplog.text


def test_zones_drawn_on_a_smaller_stream_are_scaled_to_the_tracks(tmp_path):
    halved = {
        kind: {n: np.divide(p, 2) for n, p in getattr(SHAPES, kind).items()} for kind in ("lines", "zones")
    }
    path = saved(tmp_path / "a.jsonl")
    assert (
        count(path, Zones(**halved, size=(320, 240))) == count(path, SHAPES) != count(path, Zones(**halved))
    )


def test_gzipped_tracks_are_read_and_a_kept_original_counts_once(tmp_path):
    for name in ("a.jsonl", "a.csv", "a.txt"):
        plain, zipped = saved(tmp_path / name), tmp_path / f"{name}.gz"
        zipped.write_bytes(gzip.compress(plain.read_bytes()))
        assert count(zipped, SHAPES, fps=10) == count(plain, SHAPES, fps=10)
    expected = count(tmp_path / "a.jsonl", SHAPES)
    assert count(tmp_path, SHAPES) == expected
    (tmp_path / "a.jsonl").unlink()
    assert count(tmp_path, SHAPES) == expected
    (zipped := tmp_path / "a.jsonl.gz").write_bytes(zipped.read_bytes()[:-99])
    with pytest.raises(InputError, match=r"a\.jsonl\.gz: it is cut off"):
        count(tmp_path, SHAPES)


def test_every_crossing_and_visit_is_listed(tmp_path):
    saved(tmp_path / "a.jsonl", timed(THERE_AND_BACK[:-3], NOON))
    (tmp_path / "odd.toml").write_text(SHAPES_TOML.replace("door", '"=Tür, 1"'), "utf-8")
    assert passerby(tmp_path, "a.jsonl", "--zones", "odd.toml", "--events", "events.csv").returncode == 0
    assert (tmp_path / "events.csv").read_text("utf-8").splitlines() == [
        "camera,kind,name,id,time,clock,direction,dwell",
        """a,crossing,"'=Tür, 1",1,0.5,2026-06-01T12:00:00.500+00:00,in,""",
        "a,visit,room,1,1.5,2026-06-01T12:00:01.500+00:00,,1.1",
        "a,visit,room,2,8.7,2026-06-01T12:00:08.700+00:00,,1.1",
        """a,crossing,"'=Tür, 1",2,10.6,2026-06-01T12:00:10.600+00:00,out,""",
    ]


def test_a_name_cannot_become_a_formula():
    summary = run(THERE_AND_BACK, Zones({"=SUM(A1)": SHAPES.lines["door"]}))[1]
    rows = csv.DictReader(counts_csv({"@door": summary}).splitlines())
    assert [(row["camera"], row["name"]) for row in rows] == [("'@door", ""), ("'@door", "'=SUM(A1)")]


def test_the_command_prints_and_writes_every_format(tmp_path):
    saved(tmp_path / "a.jsonl")
    outs = ["--out", "counts.json", "--out", "counts.csv", "--out", "report.html"]
    done = passerby(tmp_path, "a.jsonl", "--zones", "zones.toml", "--every", "5s", *outs)
    assert done.returncode == 0, done.stderr
    assert ["door", "1", "1"] in [line.split() for line in done.stdout.splitlines()]
    counts = json.loads((tmp_path / "counts.json").read_text())
    assert counts["lines"] == {"door": {"in": 1, "out": 1}}
    assert counts == count(tmp_path / "a.jsonl", tmp_path / "zones.toml", every="5s")
    table = csv.DictReader((tmp_path / "counts.csv").read_text().splitlines())
    assert [(row["start"], row["in"], row["out"]) for row in table if row["name"] == "door"] == [
        ("0.0", "1", "0"),
        ("5.0", "0", "0"),
        ("10.0", "0", "1"),
    ]
    assert "Where they walk" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.csv", "--out", "a.csv"], "also an input"),
        (["a.csv", "--out", "counts.xlsx"], "must end in"),
        (["a.csv", "--events", "a.csv"], "also an input"),
        (["a.csv", "--events", "b.csv", "--out", "b.csv"], "twice"),
        (["a.csv", "--every", "1M"], "minutes or months"),
        (["a.csv", "--every", "month"], "months need tracks with a clock"),
        (["a.csv", "--every", "month", "--out", "a.html"], "months need tracks with a clock"),
        (["a.csv", "--from", "2026-03"], "need tracks with a clock"),
        (["a.csv", "--from", "3/4/2026"], "not a day"),
        (["a.csv", "--from", "2026-04", "--to", "2026-03-31"], "is after the last"),
        (["a.csv", "--hours", "9-5"], "ends before it starts"),
        (["a.csv", "--zones", "zones.toml", "--entrance", "gate"], "The lines are: door."),
        (["a.csv", "a.csv"], "would count twice"),
        (["a.csv", "b.csv", "--zones", "zones.toml"], "1 --zones for 2 camera"),
        (["nothing.jsonl"], "no such file"),
        (["zones.toml"], "not a tracks file"),
        (["."], "no .jsonl"),
    ],
)
def test_the_command_refuses_with_one_line(tmp_path, arguments, message):
    before = saved(tmp_path / "a.csv").read_bytes()
    done = passerby(tmp_path, *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr
    assert (tmp_path / "a.csv").read_bytes() == before
