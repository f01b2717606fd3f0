"""`passerby track` and `passerby learn` as users run them: in a process of their own."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from urllib.request import urlopen
from xml.etree import ElementTree

import numpy as np
import pytest
import streams
from broker import wait_for
from walkers import decode

import passerby
from passerby.evaluation import read_labels

PASSERBY = Path(sys.executable).with_name("passerby")
SUFFIXES = (".jsonl", ".txt", ".csv", ".xml", ".mp4", ".html")
EVERY_OUTPUT = [f"--out=a{suffix}" for suffix in SUFFIXES]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, **options):
    return subprocess.run([PASSERBY, *arguments], capture_output=True, text=True, timeout=600, **options)


@contextmanager
def running(*arguments, until, lines=20):
    """The command, once it has written so many lines of the file `until`."""
    with subprocess.Popen(
        [PASSERBY, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_for(lambda: process.poll() is not None or lines_in(until) >= lines, 120)
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def preview_address(process):
    return next(line for line in process.stderr if "Preview" in line).split()[-1]


def lines_in(path):
    return Path(path).read_bytes().count(b"\n") if Path(path).is_file() else 0


def frames_in(path):
    return [json.loads(line) for line in Path(path).read_text().split("\n")[:-1]]


def ids_in(frames):
    return {person["id"] for frame in frames for person in frame["people"]}


def files():
    return sorted(path.name for path in Path().iterdir())


def test_help_and_version_load_nothing_heavy():
    assert run("--version").stdout == f"passerby {version('passerby')}\n"
    result = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "track" in result.stdout
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "av", "cv2", "rich"}


def test_every_format_holds_the_librarys_tracks(short_clip, scene_file, scene):
    Path("zones.toml").write_text("[zones.everywhere]\npoints = [[0, 0], [999, 0], [999, 999], [0, 999]]")
    start = "--start=2026-03-02T12:00+01:00"
    result = run("track", short_clip, "--scene", scene_file, "--zones=zones.toml", start, *EVERY_OUTPUT)
    assert result.returncode == 0, result.stderr
    assert "everywhere" in result.stdout
    assert files() == sorted([*(f"a{suffix}" for suffix in SUFFIXES), "zones.toml"])

    expected = list(passerby.track(short_clip, scene))
    frames = frames_in("a.jsonl")
    assert [[person["id"] for person in frame["people"]] for frame in frames] == [[*p.ids] for p in expected]
    assert frames[7]["clock"] == "2026-03-02T12:00:01.000+01:00"
    assert decode("a.mp4")[0] == pytest.approx([people.time for people in expected], abs=1e-3)
    assert "everywhere" in Path("a.html").read_text()
    xyxy = np.concatenate([people.xyxy for people in expected])
    assert len(xyxy) > len(frames)
    for name in ("a.txt", "a.csv", "a.xml"):
        np.testing.assert_allclose(np.sort(read_labels(name).xyxy, axis=0), np.sort(xyxy, axis=0), atol=0.05)


def test_nobody_is_tracked_in_an_ignored_area(short_clip, scene_file):
    half_size = "size = [384, 288]\n[ignore.right]\npoints = [[200, 0], [999, 0], [999, 999], [200, 999]]"
    Path("zones.toml").write_text(half_size)
    run(
        "track",
        short_clip,
        "--scene",
        scene_file,
        "--zones=zones.toml",
        "--out=a.jsonl",
        "--out=a.mp4",
        "--blur",
    )
    assert 250 < max(person["feet"][0] for frame in frames_in("a.jsonl") for person in frame["people"]) < 430


def test_default_outputs_replace_nothing(short_clip, scene_file):
    shutil.copy(short_clip, "door.mp4")
    Path("door.jsonl").write_text("earlier")
    result = run("track", "door.mp4", "--scene", scene_file)
    assert "door-2.jsonl, door-2.tracked.mp4" in result.stderr
    assert files() == ["door-2.jsonl", "door-2.tracked.mp4", "door.jsonl", "door.mp4"]
    assert Path("door.jsonl").read_text() == "earlier"


def test_a_terminal_gets_a_bar(short_clip, scene_file):
    ours, theirs = pty.openpty()
    command = [PASSERBY, "track", short_clip, "--scene", scene_file, "--out=a.txt"]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal with an error
            while text := os.read(ours, 4096):
                shown += text
    os.close(ours)
    assert b"Tracking" in shown and b"100%" in shown


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        # None of these names a scene, so each would start learning if it were not refused first.
        ("track door.mp4 --out a.avi", "must end in"),
        ("track door.mp4 --out door.mp4", "also an input"),
        ("track door.mp4 --out missing/a.txt", "no folder"),
        ("track door.mp4 --zones earlier.txt", "earlier.txt"),
        ("track door.mp4 --start teatime", "teatime"),
        ("track door.mp4 --hindsight nan", "--hindsight"),
        ("track door.mp4 --effort 100", "from 0.05 to 20"),
        ("learn door.mp4 --out a.scene --device GPU0", "--device"),
        ("track missing.mp4 --out earlier.txt", "missing.mp4"),
        ("track door.mp4 --scene door.mp4 --out earlier.txt", "not a scene file"),
        ("learn door.mp4 --out door.mp4", "must end in .scene"),
        ("learn door.mp4 --out missing/a.scene", "no folder"),
        ("track door.mp4 --out rtsp://admin:secret@127.0.0.1/out", "admin:***"),
        ("rtsp://admin:secret@127.0.0.1/door", "No such command"),
    ],
)
def test_mistakes_get_one_line_and_change_nothing(short_clip, arguments, complaint):
    shutil.copy(short_clip, "door.mp4")
    Path("earlier.txt").write_text("earlier")
    result = run(*arguments.split())
    (message,) = result.stderr.splitlines()
    assert result.returncode > 0
    assert complaint in message and "secret" not in message
    assert files() == ["door.mp4", "earlier.txt"]
    assert Path("earlier.txt").read_text() == "earlier"


@pytest.mark.parametrize("suffix", [".jsonl", ".xml", ".mp4", ".html"])
def test_a_disk_that_fills_up_leaves_the_earlier_result(short_clip, scene_file, suffix):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    Path(f"a{suffix}").write_text("earlier")
    result = run("track", short_clip, "--scene", scene_file, f"--out=a{suffix}", preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert result.stderr.splitlines()[1:] == [f"passerby: Cannot write a{suffix}: File too large."]
    assert Path(f"a{suffix}").read_text() == "earlier"


@pytest.fixture
def long_job(example_clip, scene_file):
    return "track", *[example_clip] * 30, "--scene", scene_file, *EVERY_OUTPUT


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_every_output_as_a_part_beside_the_earlier_result(long_job, number):
    earlier = [Path(f"a{suffix}") for suffix in SUFFIXES]
    for path in earlier:
        path.write_text("earlier")
    with running(*long_job, "--blur", until="a.jsonl.partial") as process:
        process.send_signal(number)
        assert re.search(r"Stopped early.*a\.mp4\.partial", process.communicate(timeout=60)[1])
    assert process.returncode == 128 + number
    assert {path.read_text() for path in earlier} == {"earlier"}
    assert files() == sorted(f"{path}{mark}" for path in earlier for mark in ("", ".partial"))
    frames = int(ElementTree.parse("a.xml.partial").findtext("meta/task/size"))
    assert frames == len(frames_in("a.jsonl.partial")) == len(decode("a.mp4.partial")[0])
    assert "</html>" in Path("a.html.partial").read_text()


def test_a_killed_run_leaves_whole_lines_and_the_earlier_result(long_job):
    Path("a.jsonl").write_text("earlier")
    with running(*long_job, until="a.jsonl.partial"):
        pass
    numbers = [frame["frame"] for frame in frames_in("a.jsonl.partial")]
    assert numbers == list(range(len(numbers))) and len(numbers) >= 20
    assert Path("a.jsonl").read_text() == "earlier"


@pytest.fixture
def camera(short_clip, monkeypatch):
    pictures = decode(short_clip)[1]
    there_and_back = pictures + pictures[::-1]
    monkeypatch.setattr(streams, "picture", lambda number: there_and_back[number // 2 % len(there_and_back)])
    with streams.HttpCamera() as camera:
        yield camera


def test_a_second_live_run_adds_to_the_first(camera, scene_file):
    command = "track", camera.url, "--scene", scene_file, *EVERY_OUTPUT
    with running(*command, until="a.jsonl", lines=30) as process:
        camera.sending.clear()  # a stalled camera must not hold up the end
        process.terminate()
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 0
    first, video = frames_in("a.jsonl"), Path("a.mp4").read_bytes()
    assert len(decode("a.mp4")[0]) == len(first)

    camera.sending.set()
    with running(*command, until="a.jsonl", lines=len(first) + 30):
        pass
    frames = frames_in("a.jsonl")
    second = frames[len(first) :]
    assert [frame["frame"] for frame in frames] == list(range(len(frames)))
    assert second[0]["time"] - first[-1]["time"] == pytest.approx(second[0]["gap"], abs=1e-5)
    assert min(ids_in(second)) > max(ids_in(first))
    assert Path("a.mp4").read_bytes() == video and "a-2.mp4.partial" in files()
    everything = b"".join(name.encode() + Path(name).read_bytes() for name in files()) + said.encode()
    assert streams.PASSWORD[:5].encode() not in everything


@pytest.mark.parametrize(
    ("live", "options", "videos"),
    [(True, [], 0), (True, ["--preview"], 0), (True, ["--blur"], 1), (False, ["--preview"], 0)],
)
def test_video_is_not_kept_unasked(camera, example_clip, scene_file, live, options, videos):
    command = "track", camera.url if live else example_clip, "--scene", scene_file, *options
    with running(*command, until="", lines=0) as process:
        if not live:
            urlopen(preview_address(process) + "pictures").close()
        assert any("Tracking" in line for line in process.stderr)
        process.terminate()
        process.communicate(timeout=60)
    assert [sum(suffix in name for name in files()) for suffix in (".jsonl", ".mp4")] == [1, videos]


def test_the_last_message_is_about_this_run_alone(camera, scene_file):
    earlier = {"frame": 8999, "time": 7200.0, "clock": "2020-01-01T12:00:00+00:00", "people": [{"id": 700}]}
    Path("a.jsonl").write_text(json.dumps(earlier) + "\n")
    Path("zones.toml").write_text("lines.middle.points = [[384, 0], [384, 576]]")
    command = "track", camera.url, "--scene", scene_file, "--zones=zones.toml", "--out=a.jsonl"
    with running(*command, until="a.jsonl", lines=30) as process:
        process.terminate()
        counts, said = process.communicate(timeout=60)
    added = frames_in("a.jsonl")[1:]
    frames, minutes, seconds, tracks = map(
        int, re.search(r"Done: (\d+) frames \(0:(\d+):(\d+)\) with (\d+) tracks", said).groups()
    )
    assert (frames, tracks) == (len(added), len(ids_in(added)))
    seen = added[-1]["time"] - added[0]["time"] - sum(frame.get("gap", 0) for frame in added[1:])
    assert 60 * minutes + seconds == pytest.approx(seen, abs=0.6)
    assert "middle" in counts
    assert not re.search(r"\d\d:\d\d:\d\d is missing", counts)  # the years between the runs


@pytest.mark.parametrize("room_returns", [False, True])
def test_live_counts_go_on_when_the_disk_is_full(camera, scene_file, room_returns):
    def limit_files_to(size):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    Path("zones.toml").write_text("lines.middle.points = [[384, 0], [384, 576]]")
    outputs = ["--out=a.jsonl"] if room_returns else EVERY_OUTPUT
    command = "track", camera.url, "--scene", scene_file, "--zones=zones.toml", "--hindsight=0", *outputs
    with running(*command, until="a.jsonl", lines=5) as process:
        limit_files_to(Path("a.jsonl").stat().st_size + 1000)
        failed = (line for line in process.stderr if re.search(r"a\.(jsonl|mp4).*Counts go on", line))
        assert all(next(failed) for _ in range(1 if room_returns else 2))
        written = lines_in("a.jsonl")
        if room_returns:
            limit_files_to(resource.RLIM_INFINITY)
            wait_for(lambda: lines_in("a.jsonl") > written)
        process.terminate()
        counts, said = process.communicate(timeout=60)
    frames = frames_in("a.jsonl")
    assert "middle" in counts and int(re.search(r"Done: (\d+) frames", said)[1]) > len(frames)
    assert Path("a.jsonl").read_text().endswith("\n")
    assert (process.returncode, "passerby: Cannot write" in said) == (int(not room_returns), not room_returns)
    if room_returns:
        before, after = frames[written - 1 : written + 1]
        assert after["gap"] == pytest.approx(after["time"] - before["time"], abs=1e-5)


def test_a_browser_shows_the_preview_and_plays_the_video(long_job, browser):
    with browser.new_page() as tab:
        with running(*long_job, "--preview", until="", lines=0) as process:
            tab.goto(preview_address(process), wait_until="commit")
            tab.wait_for_function("document.images[0]?.naturalWidth === 768")
            process.terminate()
            process.communicate(timeout=60)
        assert tab.inner_text("h1") == "Stopped early"
        tab.goto(Path("a.mp4.partial").rename("a.mp4").absolute().as_uri())
        tab.evaluate("video = document.querySelector('video'), video.muted = true, video.play()")
        tab.wait_for_function("video.currentTime > 0.2 && video.videoWidth === 768")
        assert tab.evaluate("video.error") is None


def test_a_short_clip_waits_for_its_viewer_and_ends_with_the_totals(short_clip, scene_file, browser):
    Path("zones.toml").write_text('lines."<b>门".points = [[400, 0], [400, 576]]', encoding="utf-8")
    command = "track", short_clip, "--scene", scene_file, "--zones=zones.toml", "--preview"
    with running(*command, until="", lines=0) as process, browser.new_page() as tab:
        address = preview_address(process)
        assert "Waiting" in process.stderr.readline() and files() == ["zones.toml"]
        tab.goto(address, wait_until="commit")
        counts = process.communicate(timeout=120)[0]
        inward, outward, tracks = re.search(r"门 +(\d+) +(\d+)\s+(\d+) tracks", counts).groups()
        assert (process.returncode, tab.inner_text("h1")) == (0, "Done")
        totals, length = tab.locator("p").all_inner_texts()
        assert totals == f"<b>门: {inward} in, {outward} out" and length.startswith(f"{tracks} tracks in 5.")
        assert tab.evaluate("document.images[0].naturalWidth") == 768


def test_the_wait_for_a_viewer_can_be_stopped(short_clip, scene_file):
    with running("track", short_clip, "--scene", scene_file, "--preview", until="", lines=0) as process:
        preview_address(process)
        process.send_signal(signal.SIGINT)
        assert any("Nothing was written" in line for line in process.stderr)
    assert files() == []


def test_the_preview_says_so_when_its_run_is_killed(long_job, browser):
    with browser.new_page() as tab:
        with running(*long_job, "--preview", until="", lines=0) as process:
            tab.goto(preview_address(process), wait_until="commit")
            tab.wait_for_function("document.images[0]?.naturalWidth === 768")
        assert tab.inner_text("h1") == "Connection lost"
