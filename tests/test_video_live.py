"""Streams, against real servers on loopback."""

import errno
import gc
import os
import signal
import socket
import threading
import time
import traceback
from datetime import datetime
from itertools import islice, pairwise
from types import SimpleNamespace

import av
import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from recorders import SIZE, number_in, numbers_in, picture, record
from streams import PASSWORD, HttpCamera, RtspServer, needs_mediamtx

from passerby import InputError, SourceError
from passerby.video import Video, cameras, excerpts, live, receiver
from passerby.video.live import Metronome


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "loop.mp4"
    return record(path, 500, rate=25, options={"bf": "0"})


@pytest.fixture
def server(loop):
    with RtspServer(loop) as server:
        yield server


@pytest.fixture
def camera():
    with HttpCamera() as camera:
        yield camera


@pytest.fixture
def short_stall(monkeypatch):
    for module in (cameras, receiver):
        monkeypatch.setattr(module, "STALL", 1.5)


@pytest.fixture
def watch():
    """Opens videos that close themselves in the end, so that a failing test cannot wait for ever."""
    timers = []

    def open_video(url, **options):
        video = Video(url, **options)
        timers.append((timer := threading.Timer(300, video.close), video))
        timer.start()
        return video

    yield open_video
    for timer, video in timers:
        timer.cancel()
        video.close()


def until_back(video):
    """The frames up to the first after a reconnection."""
    frames = []
    for frame in video:
        frames.append(frame)
        if frame.gap and video.reconnects:
            return frames
    pytest.fail("no gap came")


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def receivers():
    return {thread for thread in threading.enumerate() if thread.name == "passerby-receive"}


@needs_mediamtx
def test_rtsp_gives_frames_in_order(server, watch):
    video = watch(server.url)
    assert (video.live, video.size, video.rate, video.duration, video.state) == (
        True,
        SIZE,
        25,
        None,
        "running",
    )
    assert video.name == server.url.replace(PASSWORD, "***")
    frames = list(islice(video, 30))
    assert [frame.index for frame in frames] == list(range(30))
    assert numbers_in(frames) == sorted(set(numbers_in(frames)))
    assert frames[0].time == 0
    assert all(a.time < b.time and a.clock for a, b in pairwise(frames))


@needs_mediamtx
def test_a_killed_server_is_a_gap(server, watch, caplog):
    video = watch(server.url)
    before = list(islice(video, 5))
    server.kill()
    eventually(lambda: video.state == "reconnecting")
    server.start()
    *_, last, back = frames = before + until_back(video)
    assert 0 < back.gap <= back.time - last.time
    assert [frame.index for frame in frames] == list(range(len(frames)))
    assert (video.state, video.problem, video.reconnects) == ("running", None, 1)
    assert video.losses[-1].seconds == back.gap
    assert "Trying again" in caplog.text and "s3cr" not in caplog.text


@needs_mediamtx
def test_a_frozen_server_is_given_up_and_tried_again(server, watch, short_stall):
    video = watch(server.url)
    next(iter(video))
    server.process.send_signal(signal.SIGSTOP)
    eventually(lambda: video.state == "reconnecting")
    server.process.send_signal(signal.SIGCONT)
    assert until_back(video)[-1].gap


@needs_mediamtx
@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("#9", "#8", "password is wrong"),
        (f"admin:{PASSWORD}@", "", "password is wrong"),
        ("door", "idle", "no stream"),
    ],
)
def test_a_wrong_login_or_path_is_an_error(server, caplog, capfd, right, wrong, cause):
    with pytest.raises(SourceError, match=cause) as refusal:
        Video(server.url.replace(right, wrong))
    assert "s3cr" not in "".join(
        [*traceback.format_exception(refusal.value), caplog.text, *capfd.readouterr()]
    )
    assert refusal.value.__context__ is None


@needs_mediamtx
def test_a_patient_video_waits_for_its_camera(loop, watch):
    server = RtspServer(loop)
    video = watch(server.url, patient=True)
    eventually(lambda: video.problem)
    assert (video.state, video.size) == ("connecting", (0, 0))
    with server:
        frame = next(iter(video))
        assert (frame.time, frame.gap, video.size, video.reconnects) == (0, 0, SIZE, 0)


def test_a_camera_that_keeps_hanging_up_is_never_given_up(camera, watch):
    video = watch(camera.url)
    next(iter(video))
    camera.hang_up = True
    eventually(lambda: len(camera.connections) >= 4)
    camera.hang_up = False
    assert all(a < b for a, b in pairwise(numbers_in(until_back(video))))


def test_a_connection_that_hangs_without_a_time_out_is_replaced(camera, watch, short_stall, monkeypatch):
    monkeypatch.setattr(cameras, "STALL", 600)  # As when a camera sends reports but no video.
    video = watch(camera.url)
    next(iter(video))
    camera.sending.clear()
    threading.Thread(
        target=lambda: (eventually(lambda: len(camera.connections) > 1), camera.sending.set())
    ).start()
    assert until_back(video)[-1].gap


def test_close_ends_a_wait_and_the_thread(camera, watch):
    others = receivers()
    video = watch(camera.url)
    camera.sending.clear()
    threading.Timer(0.3, video.close).start()
    list(video)
    assert (video.state, video.reconnects) == ("closed", 0)
    camera.sending.set()
    eventually(lambda: receivers() <= others)


def test_a_forgotten_video_hangs_up(camera):
    others = receivers()
    Video(camera.url)
    gc.collect()
    eventually(lambda: receivers() <= others)


def test_live_excerpts_follow_each_other(camera):
    runs = [list(islice(run, 3)) for run in islice(excerpts(camera.url, 2), 4)]
    assert [frame.index for run in runs for frame in run] == list(range(12))


def test_hls_gives_frames(camera, watch, tmp_path):
    camera.files["/0.ts"] = record(tmp_path / "0.ts", 50, rate=25).read_bytes()
    camera.files["/live.m3u8"] = b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n0.ts\n"
    first, second = numbers_in(islice(watch(f"http://{camera.address}/live.m3u8"), 2))
    assert first < second


def test_what_is_no_stream_is_refused(camera, tmp_path):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nfile:{record(tmp_path / 'private.ts')}\n"
    camera.files = {
        "/login.html": b"<html><body>Please log in</body></html>",
        "/clip.mkv": record(tmp_path / "clip.mkv").read_bytes(),
        "/snapshot.jpg": cv2.imencode(".jpg", picture(0))[1].tobytes(),
        "/local.m3u8": f"{playlist}#EXT-X-ENDLIST\n".encode(),
    }
    causes = ["not video", "is a file", "is a file", "not video", "password is wrong"]
    for path, cause in zip([*camera.files, "/video"], causes, strict=True):
        with pytest.raises(SourceError, match=cause):
            Video(f"http://{camera.address}{path}")


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_wrong_address_is_an_error(scheme, short_stall):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"{scheme}://admin:{PASSWORD}@127.0.0.1:{port.getsockname()[1]}/door"
        with pytest.raises(SourceError, match=r"admin:\*\*\*@127.*nothing listens"):
            Video(url)
        with pytest.raises(InputError, match="start time is for files"):
            Video(url, start="2026-03-14 09:30")
        port.listen()
        with pytest.raises(SourceError, match="does not answer"):
            Video(url)


@pytest.mark.filterwarnings("ignore:The demuxer did not use")
def test_a_webcams_raw_pictures(tmp_path, watch, monkeypatch):
    """A pipe of raw video stands in for the driver."""
    os.mkfifo(device := tmp_path / "video0")
    monkeypatch.setattr(cameras, "_webcam", lambda name: (str(device), "yuv4mpegpipe"))
    with device.open("r+b", buffering=0) as driver:
        driver.write(record(tmp_path / "raw.y4m", 2, codec="rawvideo").read_bytes())
        video = watch("0")
        assert (video.name, video.size) == ("webcam 0", SIZE)
        assert number_in(next(iter(video))) in (0, 1)
        video.close()


def test_a_webcam_that_has_no_frame_ready_is_waited_for_but_not_for_ever(monkeypatch):
    """As on macOS, where each wait ends PyAV's loop with an error."""
    ready, sleeps = [[], [av.Packet(b"one")], [], [], [av.Packet(b"two")]], []

    def demux(stream):
        yield from ready.pop(0) if ready else []
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    monkeypatch.setattr(cameras, "sleep", sleeps.append)
    monkeypatch.setattr(cameras, "monotonic", lambda: sum(sleeps))
    packets = cameras.webcam_packets(SimpleNamespace(demux=demux), None)
    assert [bytes(packet) for packet in islice(packets, 2)] == [b"one", b"two"]
    with pytest.raises(BlockingIOError) as silence:
        next(packets)
    assert sum(sleeps) == approx(cameras.STALL, abs=0.1)
    assert "stopped sending video" in cameras.explain(silence.value, 0)


def test_a_missing_webcam_is_an_error():
    with pytest.raises(SourceError, match="webcam 99"):
        Video(99)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.none() | st.floats(-100, 100), st.floats(0.002, 3)), min_size=2))
def test_live_times_increase_and_stay_near_arrival(pictures):
    metronome, arrival, last = Metronome(), 0.0, -1.0
    for stamp, wait in pictures:
        arrival += wait
        before, last = last, metronome.place(stamp, arrival)
        assert before < last <= arrival < last + 1


@pytest.mark.parametrize("drift", [0.999, 1.001])
def test_jitter_is_evened_out_and_a_drifting_camera_followed(drift):
    metronome = Metronome()
    times = [metronome.place(n / 25 * drift, n / 25 + n % 4 / 100) for n in range(90_000)]
    assert all(0.038 < later - earlier < 0.042 for earlier, later in pairwise(times))
    assert times[-1] == approx(3600, abs=0.1)


def test_the_clock_follows_the_start_of_summer_time(camera, watch, in_brussels, monkeypatch):
    frames, offsets = iter(watch(camera.url)), []
    for hour in (1, 4):
        monkeypatch.setattr(live, "wall_time", datetime(2026, 3, 29, hour).timestamp)
        offsets.append(f"{next(frames).clock:%z}")
    assert offsets == ["+0100", "+0200"]
