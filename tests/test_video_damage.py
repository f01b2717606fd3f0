"""Damaged files go on with the right times; files that are no video get one plain message."""

import os
import random
import shutil
import socket
import struct
import subprocess
import sys
import wave
import zlib
from contextlib import suppress
from datetime import datetime
from itertools import islice, pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from recorders import number_in, numbers_in, overwrite, packets, picture, record, record_dav, record_images

from passerby import InputError, SourceError
from passerby.video import Video, excerpts
from passerby.video.timing import Timer

both_ways = pytest.mark.parametrize("threads", [False, True])


def assert_true_times(frames):
    """Judged by the last pictures, which follow a key frame and so show their own number again."""
    assert [frame.index for frame in frames] == list(range(len(frames)))
    assert [frame.time for frame in frames[-5:]] == approx([number_in(frame) / 10 for frame in frames[-5:]])


@both_ways
@pytest.mark.parametrize(
    "name", ["libx264.mp4", "libx264.mkv", "libx264.ts", "libx265.mp4", "libx265.ts", "mpeg4.mp4"]
)
def test_a_wiped_stretch_is_a_gap(tmp_path, caplog, name, threads):
    path = record(tmp_path / name, 80, codec=name.partition(".")[0])
    start, end = (packets(path)[number][0] for number in (33, 38))
    video = Video(overwrite(path, start, bytes(end - start)), threads=threads)
    frames = list(video)
    assert_true_times(frames)
    assert number_in(frames[-1]) == 79 and 60 <= len(frames) < 80
    lost = (80 - len(frames)) / 10
    # Lone B-frames that vanish without a trace look like a variable frame rate.
    assert sum(frame.gap for frame in frames) == approx(lost, abs=0.21)
    assert sum(loss.seconds for loss in video.losses) == approx(sum(frame.gap for frame in frames))
    assert all(2.8 < loss.time < 4.1 for loss in video.losses)
    said = list(caplog.messages)
    assert said == [str(loss) for loss in video.losses]
    assert [frame.time for frame in video] == [frame.time for frame in frames]
    assert caplog.messages == said


@both_ways
@pytest.mark.parametrize(
    ("name", "muxing"), [("clip.mp4", {"movflags": "faststart"}), ("clip.mkv", {}), ("clip.avi", {})]
)
def test_a_cut_off_end_is_reported(tmp_path, name, muxing, threads):
    path = record(tmp_path / name, 60, muxing=muxing, options={"bf": "0"})
    os.truncate(path, packets(path)[37][0] + 40)
    video = Video(path, threads=threads)
    frames = list(video)
    assert numbers_in(frames[:37]) == list(range(37)) and len(frames) <= 38
    loss = video.losses[-1]
    assert (loss.reason, loss.time, loss.seconds) == ("cut off", approx(3.7, abs=0.11), approx(2.3, abs=0.11))


def test_the_file_after_a_cut_off_mp4_keeps_its_time(tmp_path):
    cut = record(tmp_path / "a.mp4", 60, muxing={"movflags": "faststart"}, options={"bf": "0"})
    os.truncate(cut, packets(cut)[37][0])
    frames = list(Video([cut, record(tmp_path / "b.mp4", first=60)]))
    assert_true_times(frames)
    assert frames[37].gap == approx(2.3)


def test_an_mp4_trimmed_by_an_edit_list_is_whole(tmp_path):
    video = Video(record(tmp_path / "clip.mp4", times=np.arange(-14, 16) / 10))
    assert [(number_in(frame), frame.time) for frame in video] == [(14 + n, n / 10) for n in range(16)]
    assert not video.losses


def test_a_start_between_key_frames_gives_no_mush(tmp_path):
    path = record(tmp_path / "clip.ts", options={"bf": "0"})
    path.write_bytes(path.read_bytes()[packets(path)[4][0] :])
    video = Video(path)
    frames = list(video)
    assert numbers_in(frames) == list(range(10, 30))
    assert (frames[0].time, frames[0].gap, video.losses[0].seconds) == approx((0.6, 0.6, 0.6))


@both_ways
def test_broken_images_keep_their_time(tmp_path, threads):
    folder = record_images(tmp_path / "images", 40)
    for number, data in [(0, b""), (5, b"junk"), (6, b"\x89PNG\r\n\x1a\n"), (39, b"")]:
        (folder / f"frame{number}.png").write_bytes(data)
    video = Video(folder, fps=10, threads=threads)
    frames = list(video)
    assert len(frames) == 36
    assert [frame.time for frame in frames] == approx([number / 10 for number in numbers_in(frames)])
    assert [(loss.time, loss.seconds) for loss in video.losses] == [approx((0, 0.3)), approx((3.9, 0.1))]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_metadata_need_not_be_utf8(tmp_path, suffix):
    path = record(tmp_path / f"clip.{suffix}", metadata={"title": "Entree"})
    overwrite(path, path.read_bytes().index(b"Entree"), "Entrée".encode("latin-1"))
    assert numbers_in(Video(path)) == list(range(30))


def test_many_losses_are_summed_up(tmp_path, caplog):
    times = np.arange(150) / 10 + np.arange(150) // 5 * 5
    video = Video(record(tmp_path / "clip.mkv", times=times, options={"g": "5"}))
    assert len(list(video)) == 150
    assert (len(video.losses), len(caplog.messages)) == (29, 21)
    assert caplog.messages[-1] == "In all, 145.00 s of video was lost in 29 places."


def write_sound(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000))


def write_huge_png(path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 12000, 12000, 8, 0, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(bytes(12001 * 100)), b"IEND"]
    path.mkdir()
    (path / "1.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    )


REFUSED = {
    "No such file": lambda path: None,
    "is empty": lambda path: path.touch(),
    "not a video": lambda path: path.write_text("Monday: the door camera was off.\n" * 100),
    "holds no video": write_sound,
    "single picture": lambda path: path.write_bytes(cv2.imencode(".jpg", picture(0))[1]),
    "without a readable index": lambda path: os.truncate(record(path), 5000),
    "no numbered images": lambda path: path.mkdir(),
    "pipe or device": os.mkfifo,
    "67 megapixels": lambda path: path.write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1 C420\nFRAME\n" + bytes(99)),
    "too large": write_huge_png,
    "pictures of 8x8": lambda path: record(path, 2, size=(8, 8)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_video_is_refused_before_the_first_frame(tmp_path, capfd, cause):
    REFUSED[cause](bad := tmp_path / "bad.mp4")
    with pytest.raises(SourceError, match=cause) as refusal:
        Video([record(tmp_path / "good.mp4", 2), bad])
    assert str(bad) in str(refusal.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "sources", [[], "", "a\0b", ["clip.mp4", "rtsp://127.0.0.1/main"], "ftp://127.0.0.1/a"]
)
def test_sources_that_make_no_sense(sources):
    with pytest.raises(SourceError):
        Video(sources)


@pytest.mark.parametrize("fps", [0, -5, float("nan"), float("inf"), 1e6])
def test_rates_that_make_no_sense(tmp_path, fps):
    with pytest.raises(InputError, match="frame rate"):
        Video(record(tmp_path / "clip.mp4", 2), fps=fps)


DISGUISES = {
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
    "local hls": "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{other}\n#EXT-X-ENDLIST\n",
    "concat": "ffconcat version 1.0\nfile http://127.0.0.1:{port}/a.ts\n",
    "local concat": "ffconcat version 1.0\nfile other.ts\n",
    "sdp": "v=0\no=- 0 0 IN IP4 127.0.0.1\ns=x\nc=IN IP4 127.0.0.1\nt=0 0\nm=video {port} RTP/AVP 33\n",
}


@pytest.mark.parametrize("suffix", ["mp4", "m3u8"])
@pytest.mark.parametrize("kind", DISGUISES)
def test_a_playlist_in_disguise_reaches_nothing(tmp_path, monkeypatch, kind, suffix):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        text = DISGUISES[kind].format(port=server.getsockname()[1], other=record(tmp_path / "other.ts", 5))
        (path := tmp_path / f"clip.{suffix}").write_text(text)
        with pytest.raises(SourceError, match="not a video"):
            Video(path)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_tracking_a_file_opens_no_socket(tmp_path, short_clip, scene_file):
    calls, out = tmp_path / "calls", tmp_path / "tracks.jsonl"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network,execve", "-o", calls]
    passerby = [sys.executable, "-c", "from passerby.cli import main; main()"]
    subprocess.run([*strace, *passerby, "track", short_clip, "--scene", scene_file, "--out", out], check=True)
    assert len(out.read_text().splitlines()) == 40
    assert "execve(" in calls.read_text() and "AF_INET" not in calls.read_text()


def mangled(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 3, 30])):
        # Headers and indexes lie at the ends.
        at = rng.choice([rng.randrange(len(data)), rng.randrange(700), len(data) - 1 - rng.randrange(700)])
        length = rng.choice([1, 1, 4, 300])
        data[at : at + length] = rng.choice([rng.randbytes(length), bytes(length), b"\xff" * length, b""])
    return data[: rng.choice([None, None, rng.randrange(len(data))])]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "vob", "h264", "dav", "png"])
def test_fuzzed_files_give_ordered_frames_or_a_source_error(tmp_path, capfd, suffix):
    source = path = tmp_path / f"clip.{suffix}"
    if suffix == "png":
        source = record_images(tmp_path / "images", 3)
        path = source / "frame0.png"
    elif suffix == "dav":
        record_dav(path, datetime(2026, 3, 14), np.arange(25) / 10)
    else:
        record(path, 25, metadata={"creation_time": "2026-03-14T09:30:00Z"})
    whole, readable = path.read_bytes(), 0
    for seed in range(int(os.environ.get("PASSERBY_FUZZ_RUNS", 40))):
        path.write_bytes(mangled(whole, random.Random(seed)))
        with suppress(SourceError):
            video = Video([source, source], threads=seed % 2 == 1)
            frames = list(video)
            assert all(0 <= a.time < b.time and b.gap >= 0 for a, b in pairwise(frames)), seed
            assert all(frame.planes() and frame.bgr().shape[1::-1] == video.size for frame in frames[::9]), (
                seed
            )
            assert all(str(loss) and loss.seconds >= 0 for loss in video.losses), seed
            readable += all(list(islice(run, 2)) for run in excerpts(source, 3))
    assert readable >= 5
    assert capfd.readouterr() == ("", "")


def placed(stamps):
    timer = Timer(0.1, jumpy=True)
    return [timer.place(stamp, following) for stamp, following in pairwise([*stamps, None])]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.floats(-1e12, 1e12) | st.integers(0, 20).map(lambda n: n / 10), min_size=2))
def test_time_increases_whatever_the_timestamps(stamps):
    for (earlier, _), (later, gap) in pairwise(placed(stamps)):
        assert 0 <= gap < later - earlier


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 28), st.none() | st.floats(-1e6, 99) | st.floats(104, 1e6))
def test_one_stray_timestamp_moves_nothing(place, stray):
    stamps = [100 + number / 10 for number in range(30)]
    stamps[place] = stray
    assert placed(stamps) == [(approx(number / 10), 0) for number in range(30)]
