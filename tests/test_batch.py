"""`passerby batch`, on this machine's cores and on a real Dask cluster."""

import dataclasses
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from broker import wait_for
from cluster import dask_cluster, multiply_or_die, plod_or_hang
from staging import film, real_frames

from passerby import InputError, Scene, Zones, count, read_tracks, track
from passerby.batch import executors, local_worker
from passerby.batch.runner import batch
from passerby.batch.stalls import Lost, run_watched

PASSERBY = Path(sys.executable).with_name("passerby")


def passerby(*arguments):
    return subprocess.run([PASSERBY, *arguments], capture_output=True, text=True)


def copies(clip, folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, folder / name)
    return folder


def results(folder):
    """Every file but the manifest, so that a partial one would show."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def writer_among(processes):
    writing = (
        each for each in processes if any(file.path.endswith(".partial") for file in each.open_files())
    )
    return next(writing, None)


@pytest.fixture(scope="module")
def tracked(short_clip, scene_file, tmp_path_factory):
    """What `passerby track` writes for the short clip."""
    out = tmp_path_factory.mktemp("tracked") / "clip.jsonl"
    assert passerby("track", short_clip, "--scene", scene_file, "--out", out).returncode == 0
    assert b'"id"' in out.read_bytes()
    return out.read_bytes()


def test_short_recordings_that_follow_each_other_are_tracked_as_one(scene_file, tmp_path):
    (tmp_path / "rec").mkdir()
    pictures = real_frames()
    for second in range(5):
        film(tmp_path / "rec" / f"ch01_2026122109000{second}.mp4", pictures[7 * second : 7 * second + 7])
    whole = list(track(sorted((tmp_path / "rec").iterdir()), scene_file))
    (tmp_path / "rec" / "ch01_20261221090005.mp4").write_text("not a video")
    summary = batch([tmp_path / "rec"], scene_file, tmp_path / "out", workers=1)
    assert (summary.tracked, summary.frames, len(summary.failures)) == (5, 35, 1)

    last = list(read_tracks(tmp_path / "out" / "ch01_20261221090004.jsonl"))
    assert (last[0].frame, last[0].time) == (0, 0)
    assert [each.feet for each in last] == [pytest.approx(each.feet, abs=0.01) for each in whole[28:]]
    assert count(tmp_path / "out")["view"]["visits"] == count(whole)["view"]["visits"]


@pytest.mark.parametrize("starts", [(0, 35, 70), (0, 21, 59)], ids=["cut", "with lead-ins"])
def test_the_results_of_a_chain_join_into_those_of_the_unbroken_video(scene_file, tmp_path, starts):
    (folder := tmp_path / "rec").mkdir()
    pictures, spans = real_frames()[:105], list(zip(starts, (35, 70, 105), strict=True))
    for start, end in spans:
        film(folder / f"ch01_202612210900{start // 7:02}.mp4", pictures[start:end])
    whole = list(track(sorted(folder.iterdir()), scene_file))
    batch([folder], scene_file, tmp_path / "out", workers=1)
    assert [len(list(read_tracks(file))) for file in sorted((tmp_path / "out").glob("*.jsonl"))] == [
        end - start for start, end in spans
    ]
    joined = list(read_tracks(tmp_path / "out"))
    assert [each.time for each in joined] == pytest.approx(np.arange(105) / 7, abs=0.01)
    assert [each.ids.tolist() for each in joined] == [each.ids.tolist() for each in whole]


def test_results_equal_those_of_track_and_a_bad_file_stops_nothing(short_clip, scene_file, tracked, tmp_path):
    recordings = copies(short_clip, tmp_path / "rec", "mon/x.mp4", "tue/x.mp4", "tue/ü y.mkv")
    (recordings / "mon/bad.mp4").write_text("not a video")
    command = (
        "batch",
        recordings,
        tmp_path / "absent.mp4",
        "--scene",
        scene_file,
        "--out-dir",
        tmp_path / "out",
    )

    first = passerby(*command)
    assert first.returncode == 1
    assert "3 tracked (120 frames" in first.stderr
    failures = [line for line in first.stderr.splitlines() if line.startswith("failed:")]
    assert sorted("bad.mp4" in line for line in failures) == [False, True]
    assert "absent.mp4" in "".join(failures)
    assert results(tmp_path / "out") == dict.fromkeys(
        ["mon/x.jsonl", "tue/x.jsonl", "tue/ü y.jsonl"], tracked
    )

    copies(short_clip, tmp_path, "rec/mon/bad.mp4")
    second = passerby(*command[:2], *command[3:])
    assert second.returncode == 0
    assert "1 tracked (40 frames" in second.stderr
    assert "3 up to date, 0 failed" in second.stderr


def test_another_scene_or_setting_means_tracking_again(short_clip, scene_file, tmp_path):
    scene = shutil.copy(scene_file, tmp_path)

    def tracked_with(scene, **options):
        return batch([short_clip], scene, tmp_path / "out", **options).tracked

    assert tracked_with(scene) == 1
    assert tracked_with(scene_file) == 0
    dataclasses.replace(Scene.load(scene), teacher="another").save(scene)
    assert tracked_with(scene) == 1
    assert tracked_with(scene, interval=0.5) == 1


def test_other_tracking_code_means_tracking_again(short_clip, scene_file, tmp_path):
    package = shutil.copytree(Path(executors.__file__).parents[1], tmp_path / "installed" / "passerby")

    def said_after_changing(module):
        with (package / module).open("a") as source:
            source.write("CHANGED = True\n")
        command = [PASSERBY, "batch", short_clip, "--scene", scene_file, "--out-dir", tmp_path / "out"]
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        return subprocess.run(command, capture_output=True, text=True, env=environment).stderr

    assert batch([short_clip], scene_file, tmp_path / "out").tracked == 1
    assert "1 up to date" in said_after_changing("reports/charts.py")
    assert "1 tracked" in said_after_changing("tracking/kalman.py")


def test_ignored_areas_are_left_out_at_any_resolution(short_clip, scene_file, tmp_path):
    everywhere = Zones(ignore={"all": [(-9, -9), (30, -9), (30, 30), (-9, 30)]}, size=(16, 12))
    assert batch([short_clip], scene_file, tmp_path, zones=everywhere).frames == 40
    [result] = results(tmp_path).values()
    assert b'"id"' not in result
    assert batch([short_clip], scene_file, tmp_path).tracked == 1


def test_a_file_that_is_blind_throughout_is_a_result_and_all_missing(short_clip, scene_file, tmp_path):
    night = tmp_path / "night.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", short_clip, "-vf", "drawbox=c=black:t=fill", night], check=True
    )
    for command in ("batch", "--out-dir", tmp_path / "out"), ("track", "--out", tmp_path / "night.jsonl"):
        done = passerby(*command, night, "--scene", scene_file)
        assert done.returncode == 0
        assert "0:00:06 is missing (dark 0:00:06)." in done.stderr
    assert count(tmp_path / "out")["seconds"] == 0


def test_a_damaged_file_is_tracked_and_its_loss_reported(short_clip, scene_file, tmp_path, caplog):
    content = bytearray(short_clip.read_bytes())
    middle = slice(len(content) * 2 // 3, len(content) * 3 // 4)
    content[middle] = b"\xff" * len(content[middle])
    (tmp_path / "hurt.mp4").write_bytes(content)
    summary = batch([tmp_path / "hurt.mp4"], scene_file, tmp_path / "out")
    assert (summary.tracked, summary.failures) == (1, [])
    assert "hurt.mp4" in caplog.text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_no_half_result(example_clip, scene_file, tmp_path, number):
    out = tmp_path / "out"
    command = [PASSERBY, "batch", example_clip, "--scene", scene_file, "--out-dir", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        wait_for(lambda: list(out.glob("*.partial")))
        children = psutil.Process(process.pid).children()
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert "Traceback" not in process.stderr.read()  # which ends once the workers have let go of it too
    assert children
    assert process.returncode
    assert not list(out.glob("*.jsonl"))


def test_a_job_that_kills_its_worker_is_tried_again_and_harms_no_other(tmp_path):
    once, always = tmp_path / "once", tmp_path / "always"
    once.touch(), always.touch()
    finished = list(executors.run_locally(multiply_or_die, 10, [1, always, 2, once, 3], 2, 60))
    assert len(finished) == 5
    assert dict(finished) == {1: 10, 2: 20, 3: 30, once: "survived", always: Lost.DIED}


def test_a_worker_that_dies_before_it_has_read_a_large_job_hangs_nothing(monkeypatch):
    monkeypatch.setattr(local_worker, "_begin", lambda *_: os._exit(1))
    assert list(executors.run_locally(max, bytes(2_000_000), [b"job"], 1, 60)) == [(b"job", Lost.DIED)]


def test_a_job_that_hangs_is_given_up_and_one_that_is_only_long_is_not(tmp_path):
    jobs, expected = ["hang", "long"], [("hang", Lost.HUNG), ("long", "long")]
    assert list(executors.run_locally(plod_or_hang, 5, jobs, 1, timeout=3)) == expected
    with dask_cluster(tmp_path, 1, "--no-nanny") as (address, _):
        assert list(executors.run_on_cluster(plod_or_hang, 5, jobs, address, 1, timeout=3)) == expected


def test_work_that_wakes_after_it_was_given_up_goes_no_further():
    wake, steps = threading.Event(), []

    def work(beat):
        steps.append(threading.current_thread())
        wake.wait()
        beat()
        steps.append("finished")

    assert run_watched(work, 0.1) is Lost.HUNG
    wake.set()
    steps[0].join()
    assert len(steps) == 1


def test_a_recording_whose_worker_stands_still_fails_and_the_rest_go_on(
    example_clip, short_clip, scene_file, tracked, tmp_path
):
    out = tmp_path / "out"
    copies(example_clip, tmp_path, "rec/stuck.mp4"), copies(short_clip, tmp_path, "rec/fine.mp4")
    command = [
        PASSERBY,
        "batch",
        "rec",
        "--scene",
        scene_file,
        "--out-dir=out",
        "--workers=1",
        "--timeout=10",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        worker = wait_for(lambda: writer_among(psutil.Process(process.pid).children()))
        worker.suspend()
        said = process.stderr.read()
    assert process.returncode == 1 and not worker.is_running()
    assert "stuck.mp4: No frame came for 10 s" in said and "Traceback" not in said
    assert results(out) == {"fine.jsonl": tracked}


def test_a_cluster_loses_and_doubles_nothing_when_a_worker_is_killed(
    short_clip, scene_file, tracked, tmp_path
):
    names = [f"{day}/{hour}" for day in ("mon", "tue") for hour in range(3)]
    recordings, out = (
        copies(short_clip, tmp_path / "rec", *(f"{name}.mp4" for name in names)),
        tmp_path / "out",
    )
    (recordings / "bad.mp4").touch()
    with dask_cluster(tmp_path, 2, "--no-nanny") as (address, workers):
        command = [PASSERBY, "batch", "rec", "--scene", scene_file, "--out-dir", "out", "--cluster", address]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            wait_for(lambda: writer_among(psutil.Process(each.pid) for each in workers)).kill()
            messages = process.stderr.read()
    assert process.returncode == 1
    assert "6 tracked (240 frames" in messages
    assert "1 failed" in messages
    assert results(out) == {f"{name}.jsonl": tracked for name in names}
    assert batch([recordings], scene_file, out).up_to_date == 6


def test_on_a_cluster_only_the_job_that_kills_workers_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    (always := tmp_path / "always").touch()
    with dask_cluster(tmp_path, 3, "--no-nanny") as (address, _):
        finished = list(executors.run_on_cluster(multiply_or_die, 10, [always, *range(8)], address, None, 60))
    assert len(finished) == 9
    assert dict(finished) == {always: Lost.DIED} | {job: 10 * job for job in range(8)}


def test_no_scheduler_is_one_plain_error(short_clip, scene_file, tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            batch([short_clip], scene_file, tmp_path, cluster=f"127.0.0.1:{deaf.getsockname()[1]}")
