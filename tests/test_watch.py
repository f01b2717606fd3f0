"""`passerby watch`, with a real RTSP server and a real MQTT broker."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import threading
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import cv2
import numpy as np
import psutil
import pytest
from broker import Broker, Subscriber, needs_mosquitto, wait_for
from disks import fill, small_disk
from sites import WATCH, Watching, announced_link, busy_camera, command, is_alive, process_of
from streams import PASSWORD, HttpCamera, needs_mediamtx
from walkers import decode

from passerby import Counter, OutputError, SceneError, Zones, count, read_tracks
from passerby.formats.changes import changes_in, record
from passerby.formats.database import Database
from passerby.live.scenes import save_relearned
from passerby.live.site import Site
from passerby.live.supervisor import watch

pytestmark = [
    needs_mediamtx,
    pytest.mark.usefixtures("at_noon"),
    pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed"),
]

ZONES = """
lines.middle.points = [[200, 0], [200, 288]]
zones.east.points = [[200, 0], [384, 0], [384, 288], [200, 288]]
"""


@pytest.fixture(scope="module")
def server(example_clip, tmp_path_factory):
    with busy_camera(example_clip, tmp_path_factory.mktemp("camera")) as running:
        yield running


@pytest.fixture
def write_site(server, scene_file, tmp_path, monkeypatch):
    """Writes cameras.toml in the current folder. Each camera is given as what differs from a sound one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    Path("zones.toml").write_text(ZONES)
    url = server.url.replace(PASSWORD, "${CAMERA_PASSWORD}")

    def write(settings="", **cameras):
        for name, differences in cameras.items():
            keys = {"url": url, "scene": str(scene_file), "zones": "zones.toml"} | differences
            settings += f"\n[cameras.{name}]\n"
            settings += "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value)
        Path("cameras.toml").write_text(settings)

    return write


def tracks(camera):
    return [
        people for path in sorted(Path("results", camera).glob("*.jsonl")) for people in read_tracks(path)
    ]


def todays_counts(camera):
    return count(Path("results", camera), first=date.today())


def saved_totals(camera):
    with Database(Path("results", camera)) as database:
        return {way: database.totals().crossings["middle", way] for way in ("in", "out")}


@needs_mosquitto
def test_a_site_through_restarts_of_its_broker_and_itself(write_site, server, tmp_path):
    def crossings(subscriber):
        return [json.loads(event) for event in subscriber.all("passerby/door/lines/middle/event")]

    def published_totals(subscriber):
        return {way: int(subscriber.last(f"passerby/door/lines/middle/{way}") or -1) for way in ("in", "out")}

    with Broker(tmp_path) as broker:
        refused = {"url": server.url.replace(PASSWORD, "wrong-password")}
        write_site(f'workers = 1\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}', door={}, yard=refused)
        with command():
            with Subscriber(broker) as subscriber:
                wait_for(lambda: crossings(subscriber) and subscriber.last("passerby/door/zones/east/event"))
                assert set(crossings(subscriber)[0]) == {"event_type", "direction", "id", "clock"}
            broker.kill()
            with Subscriber(broker.start()) as subscriber:
                subscriber.expect("passerby/status", "online")
                subscriber.expect("passerby/door/status", "online")
                subscriber.expect("passerby/yard/status", "offline")
                wait_for(lambda: subscriber.last("homeassistant/device/passerby_door/config"))
                wait_for(lambda: int(subscriber.last("passerby/door/zones/east/occupancy") or 0))
        first, frames = saved_totals("door"), len(tracks("door"))

        with Subscriber(broker) as subscriber:
            subscriber.expect("passerby/status", "offline")
            wait_for(lambda: published_totals(subscriber) == first)
            with command():
                wait_for(lambda: crossings(subscriber))
            subscriber.expect("passerby/status", "offline")
            assert subscriber.last("passerby/door/status") == "offline"
            ways = [event["direction"] for event in crossings(subscriber)]
            totals = {way: first[way] + ways.count(way) for way in first}
            assert published_totals(subscriber) == saved_totals("door") == totals

    written = tracks("door")
    before, after = (
        {id for people in run for id in people.ids} for run in (written[:frames], written[frames:])
    )
    assert before.isdisjoint(after)
    assert crossings(subscriber)[0]["id"] in after
    assert written[frames].gap > 0
    counter = Counter(Zones.load("zones.toml"))
    for people in written:
        counter.update(people)
    counter.finish()  # as the stop did, for whoever was just past the line
    assert counter.totals()["lines"]["middle"] == totals
    messages = Path("messages.txt").read_text()
    assert "door: running" in messages
    assert "password is wrong" in messages
    assert not re.search("s3cr|wrong-password|Traceback", messages)


def test_a_worker_that_dies_or_freezes_is_replaced_and_the_others_go_on(write_site):
    write_site("hang_seconds = 4", door={}, yard={})
    with Watching() as site:
        site.until_tracking("door", "yard")
        bystander = process_of("yard")
        for fault in psutil.Process.kill, psutil.Process.suspend:
            victim = process_of("door")
            fault(victim)
            site.until("door", "failed")
            site.until_tracking("door")
            assert not is_alive(victim)
        assert process_of("yard") == bystander
    assert "failed" not in site.states["yard"]
    times = [people.time for people in tracks("door")]
    assert times == sorted(set(times))


def test_a_camera_that_hangs_is_moved_away_from_the_others(write_site, scene_file):
    write_site("workers = 1\nhang_seconds = 4", door={"scene": "door.scene"}, yard={})
    shutil.copy(scene_file, "door.scene")
    with Watching() as site:
        site.until_tracking("door")
        os.mkfifo(tar_pit := Path("pipe"))  # reading it never returns
        tar_pit.replace("door.scene")
        wait_for(lambda: "hung" in site.states.get("door", ()))
        Path(shutil.copy(scene_file, "copy")).replace("door.scene")
        site.until("door", "failed")
        site.until_tracking("door", "yard")
        assert process_of("door") != process_of("yard")
    assert "failed" not in site.states["yard"]


def test_cameras_whose_process_keeps_crashing_are_parted(write_site):
    write_site("workers = 1", door={}, yard={})
    with Watching() as site:
        for _ in range(2):
            site.until_tracking("door", "yard")
            assert process_of("door") == process_of("yard")
            process_of("door").kill()
            site.until("door", "failed")
        site.until_tracking("door", "yard")
        assert process_of("door") != process_of("yard")


def test_a_camera_that_fails_is_tried_again(write_site):
    write_site("workers = 1", yard={})
    (obstacle := Path("results/door/counts.sqlite")).mkdir(parents=True)
    with Watching() as site:
        site.until_tracking("yard")
        write_site("workers = 1", yard={}, door={})
        site.until("door", "failed")
        assert obstacle.name in site.now["door"].detail
        obstacle.rmdir()
        site.until_tracking("door")
    assert "failed" not in site.states["yard"]


@needs_mosquitto
def test_on_a_full_disk_it_starts_counts_and_saves_once_there_is_room(write_site, tmp_path):
    def published():
        return sum(int(subscriber.last(f"passerby/door/lines/middle/{way}") or 0) for way in ("in", "out"))

    with Broker(tmp_path) as broker, Subscriber(broker) as subscriber, small_disk(Path("results")) as disk:
        write_site(f'keep_days = 2\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}', door={})
        days = {f"{day}.jsonl": str(day) for day in (date.today() - timedelta(age) for age in (1, 3))}
        (disk / "door").mkdir()
        state = {"files": days, "lines": {"middle": {"in": 100}}}
        (disk / "door/state.json").write_text(json.dumps(state))
        recent, old = (disk / "door" / name for name in days)
        recent.touch(), old.touch()
        filler = fill(disk)
        with Watching() as site:
            so_far = wait_for(lambda: published() > 100 and published())
            assert subscriber.last("passerby/door/status") == "online"
            assert "not saved" in site.now["door"].detail
            filler.unlink()
            wait_for(lambda: not site.now["door"].detail and not old.exists())
            assert sum(saved_totals("door").values()) >= so_far
        assert tracks("door")[0].gap > 0 and any(disk.glob(f"door/{recent.name}*"))


def test_an_edit_by_hand_disturbs_its_camera_alone_and_a_mistake_none(write_site, scene, caplog):
    write_site("workers = 1", door={"zones": "door.toml"}, yard={})
    Path("door.toml").write_text(ZONES)
    with Watching() as site:
        site.until_tracking("door", "yard")
        site.states["yard"] = set()
        Path("door.toml").write_text("lines.middle.points = [[100, 0]")
        wait_for(lambda: "door.toml is not valid TOML" in caplog.text)
        Path("door.toml").write_text("lines.middle.points = [[100, 0], [100, 288]]")
        wait_for(lambda: site.now["door"].totals["zones"] == {} and site.now["door"].state == "running")

        camera = Site.load("cameras.toml").camera("door")  # what the learner does for one that was moved
        with Database(camera.folder, write=True) as database:
            record(database, time.time(), "view", "", "moved")
        save_relearned(scene, camera.scene, camera.folder)
        Path("cameras.toml").touch()
        wait_for(lambda: site.now["door"].unconfirmed)
        Path("door.toml").write_text("lines.middle.points = [[150, 0], [150, 288]]")
        wait_for(lambda: not site.now["door"].unconfirmed)

        write_site("workers = 1", yard={})
        wait_for(lambda: "door" not in site.now and not process_of("door"))
        assert site.states["yard"] == {"running"}
    with Database(camera.folder) as database:
        changes = [(each.name, each.change) for each in changes_in(database)]
    assert changes == [("middle", "changed"), ("east", "removed"), ("", "moved"), ("middle", "changed")]


@needs_mosquitto
def test_sighup_reloads_and_killing_everything_neither_loses_a_count_nor_doubles_one(write_site, tmp_path):
    def crossings():
        return [json.loads(event) for event in subscriber.all("passerby/door/lines/middle/event")]

    with Broker(tmp_path) as broker, Subscriber(broker) as subscriber:
        building = '[buildings.hall]\ndoors = ["door/middle"]'
        write_site(
            f'keep_tracks = false\n{building}\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}', door={}
        )
        with (
            Path("messages.txt").open("w") as log,
            subprocess.Popen(WATCH, stderr=log, process_group=0) as first,
        ):
            try:
                subscriber.expect("passerby/buildings/hall/uncertain", "OFF")
                first.send_signal(signal.SIGHUP)
                wait_for(lambda: "cameras.toml again" in Path("messages.txt").read_text() and crossings())
                loaded = Path(f"/proc/{first.pid}/maps")
                assert not (loaded.exists() and re.search("llvmlite|onnxruntime", loaded.read_text()))
            finally:
                os.killpg(first.pid, signal.SIGKILL)
        subscriber.expect("passerby/status", "offline")
        saved, told = sum(saved_totals("door").values()), len(crossings())
        with Database(Path("results/door")) as database:
            provisional = [
                event for event, _ in database.note("provisional", list) if event["kind"] == "cross"
            ]
        with command():
            wait_for(lambda: len(crossings()) > told)
        subscriber.expect("passerby/buildings/hall/uncertain", "ON")
    assert told <= saved
    assert sum(saved_totals("door").values()) == saved + len(provisional) + len(crossings()) - told
    assert min(each["id"] for each in crossings()[told:]) > max(each["id"] for each in crossings()[:told])
    stored = [Path("results"), *Path("results").rglob("*")]
    assert not [path for path in stored if path.stat().st_mode & 0o077 or ".jsonl" in path.name]


@needs_mosquitto
def test_a_blind_camera_is_unavailable_with_its_cause_until_the_view_is_back(
    write_site, short_clip, tmp_path, monkeypatch, caplog
):
    pictures = [cv2.resize(picture, (384, 288)) for picture in decode(short_clip)[1]]
    view, lit = pictures + pictures[::-1], [1]
    monkeypatch.setattr("streams.picture", lambda number: view[number // 2 % len(view)] * lit[0])
    with Broker(tmp_path) as broker, Subscriber(broker) as subscriber, HttpCamera() as camera:
        write_site(f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}', door={"url": camera.url})
        with Watching() as site:
            site.until_tracking("door")
            lit[0] = 0
            subscriber.expect("passerby/door/state", "dark")
            subscriber.expect("passerby/door/status", "offline")
            assert "door: dark. The picture is too dark." in caplog.text
            frames = site.now["door"].frames
            wait_for(lambda: site.now["door"].frames > frames + 20)
            lit[0] = 1
            subscriber.expect("passerby/door/status", "online")
            site.until_tracking("door")
            camera.hang_up = True
            subscriber.expect("passerby/door/status", "offline")
            wait_for(lambda: len(tracks("door")) == site.now["door"].frames)  # none waits for its return
        assert todays_counts("door")["missing_by_cause"]["dark"] > 1


def test_a_measure_from_the_page_places_the_tracks_and_stored_counts_claim_no_metres(write_site, caplog):
    def ask(path, method="GET", **body):
        secret = Path("results/.secret").read_text().strip()
        headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
        request = Request(home + path, json.dumps(body).encode() if body else None, headers, method=method)
        with build_opener(ProxyHandler({})).open(request) as answer:
            return answer.read()

    def placed():
        every = (people.positions for people in tracks("door") if people.positions is not None)
        return [each for each in every if len(each) and np.nanmin(each) > 400]

    measure = """
    measure.points = [[0, 288], [384, 288], [384, 0], [0, 0]]
    measure.metres = [[500, 500], [510, 500], [510, 510], [500, 510]]
    """
    caplog.set_level("INFO")
    write_site("web.port = 0", door={})
    with Watching() as site:
        site.until_tracking("door")
        home = announced_link(lambda: caplog.text).partition("/login")[0]
        ask("/api/v1/cameras/door/zones", "PUT", toml=f"size = [384, 288]{ZONES}{measure}")
        wait_for(lambda: placed() and todays_counts("door")["flows"])
        assert ask("/api/v1/cameras/door/picture.jpg").startswith(b"\xff\xd8")
        assert b"510" in ask("/cameras/door/lines") and b"m/s<" not in ask("/history")
        stored = ask("/api/v1/counts")
    assert b"mean_occupancy" in stored and not re.search(b"speed|density", stored)
    assert count(Path("results/door"), Zones.load("zones.toml"))["view"]["median_speed"] > 0
    assert "failed" not in site.states["door"]


def test_a_moved_camera_and_new_light_start_jobs_that_end_if_all_is_as_before(
    write_site, short_clip, monkeypatch
):
    pictures = [cv2.resize(picture, (384, 288)) for picture in decode(short_clip)[1]]
    view, looks = pictures + pictures[::-1], [np.asarray]
    monkeypatch.setattr("streams.picture", lambda number: looks[-1](view[number // 2 % len(view)]))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with HttpCamera() as camera:
        write_site("[learning]\npatience = 1", door={"url": camera.url})
        with Watching() as site:
            site.until_tracking("door")
            for look, state in (np.flipud, "moved"), (lambda picture: picture[..., [1, 1, 1]], "running"):
                looks.append(look)
                wait_for(lambda state=state: site.now["door"].learning and site.now["door"].state == state)
                looks.pop()
                wait_for(lambda: not site.now["door"].learning and site.now["door"].state == "running")
    assert not list(Path("results").rglob("*.scene")) and not site.now["door"].changed


@pytest.mark.slow
def test_a_camera_with_no_scene_is_learned_first_and_one_that_is_off_does_not_block_it(write_site, server):
    off = {"scene": None, "url": server.url.replace("/door", "/idle")}
    write_site("workers = 1\n[learning]\neffort = 0.05", cellar=off, door={"scene": None}, yard={})
    with Watching() as site:
        site.until("door", "learning")
        site.until_tracking("yard")
        worker = process_of("yard")
        wait_for(lambda: any(child.nice() == 19 for child in psutil.Process().children()))
        site.until("door", "running", seconds=1800)
        assert wait_for(lambda: process_of("door")) == worker
    assert Path("results/door/door.scene").exists()
    assert "failed" in site.states["cellar"]
    assert "failed" not in site.states["yard"]


def test_the_terminal_shows_each_cameras_figures(write_site):
    write_site(door={})
    screen, terminal = pty.openpty()
    shown = ""
    with command(stderr=terminal):
        while not re.search(r"door +running +\d+\.\d +\d+\.\d\d s +[1-9]", shown):
            shown += re.sub(r"\x1b\[[\d;?]*\w", "", os.read(screen, 4096).decode())
    os.close(screen), os.close(terminal)
    assert re.search(r"camera +state +fps +lag +people", shown)


def test_a_second_run_is_refused_and_killing_the_first_leaves_no_worker(write_site):
    write_site(door={})
    with subprocess.Popen(WATCH, stderr=subprocess.DEVNULL) as first:
        try:
            worker = wait_for(lambda: process_of("door"))
            with pytest.raises(OutputError, match="another run"):
                watch(Site.load("cameras.toml"), threading.Event())
        finally:
            first.kill()
    wait_for(lambda: not is_alive(worker))


def test_a_damaged_scene_is_an_error_at_the_start(write_site):
    write_site(door={"scene": "zones.toml"})
    with pytest.raises(SceneError, match=r"zones\.toml"):
        watch(Site.load("cameras.toml"), threading.Event())


def test_a_dpm_scene_is_an_error_at_the_start(write_site, scene):
    write_site(door={"scene": "dpm.scene"})
    replace(scene, detector="dpm", model=b"").save("dpm.scene")
    (stopped := threading.Event()).set()
    with pytest.raises(SceneError, match=r"dpm\.scene .* `watch` cannot use"):
        watch(Site.load("cameras.toml"), stopped)
