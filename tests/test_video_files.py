"""The same pictures and true times, whatever the file."""

import os
import struct
import threading
from datetime import datetime
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import psutil
import pytest
from loky import cpu_count
from pytest import approx
from recorders import (
    ORANGE,
    SIZE,
    join,
    number_in,
    numbers_in,
    overwrite,
    picture,
    record,
    record_dav,
    record_images,
)

from passerby import SourceError
from passerby.scene.picture import Picture
from passerby.scene.tiles import TileShape
from passerby.video import Frame, Video

ORANGE_YUV = (132, 81, 181)  # BT.601, video range


def tag_bt709(stream):
    stream.codec_context.colorspace = 1


KINDS = {
    "h264.mp4": {},
    "h264.mkv": {},
    "h264.avi": {},
    "h264.flv": {},
    "h264.ts": {},
    "h264.mpg": {"container": "vob"},
    "raw.h264": {},
    "raw.hevc": {"codec": "libx265"},
    "h265.mp4": {"codec": "libx265"},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj422p"},
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "ten-bit.mkv": {"layout": "yuv420p10le"},
    "full-range.mp4": {"layout": "yuvj420p"},
    "bt709.mp4": {"prepare": tag_bt709},
    "full-range-bt709.mp4": {"layout": "yuvj420p", "prepare": tag_bt709},
    "odd-bt709.mkv": {"codec": "ffv1", "size": (161, 97), "prepare": tag_bt709},
    "odd-444.mp4": {"layout": "yuv444p", "size": (161, 97)},
    "rgb.avi": {"codec": "rawvideo", "layout": "bgr24"},
}


def times_of(frames):
    return [frame.time for frame in frames]


def assert_whole(video, frames=30, rate=10):
    got = list(video)
    assert numbers_in(got) == [frame.index for frame in got] == list(range(frames))
    assert times_of(got) == approx(np.arange(frames) / rate, abs=1e-3)
    assert video.rate == approx(rate)
    assert not video.losses and not any(frame.gap for frame in got)
    return got


def assert_orange_corner(frame):
    assert [plane[len(plane) * 3 // 4, plane.shape[1] // 8] for plane in frame.planes()] == approx(
        np.array(ORANGE_YUV), abs=3
    )
    planes, mix = frame.decoded_planes()
    picture, spot = Picture(planes, (80, 80), mix), np.array([[10.0, 60, 2, 2, 0, -1]])
    seen = [
        picture.cut(spot, TileShape(4, 4, 4))[0, :, 1, 1],
        picture.colours_in(spot, np.zeros((1, 2)))[0, :, 0],
        [picture.resampled(plane, (80, 80))[60, 10] for plane in range(3)],
    ]
    assert np.array(seen) == approx(np.array([ORANGE_YUV] * 3), abs=3)
    bgr = frame.bgr()
    assert bgr.shape == (*frame.size[::-1], 3)
    assert bgr[len(bgr) * 3 // 4, bgr.shape[1] // 8] == approx(np.array(ORANGE), abs=6)


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("name", KINDS)
def test_every_kind_gives_the_same_frames(tmp_path, caplog, name, threads):
    video = Video(record(tmp_path / name, **KINDS[name]), threads=threads)
    assert_orange_corner(assert_whole(video)[10])
    assert video.size == KINDS[name].get("size", SIZE)
    assert video.duration == approx(3, abs=0.35)
    assert not caplog.messages


def test_grey_has_video_range_and_no_colour(tmp_path):
    y, u, v = assert_whole(Video(record(tmp_path / "grey.mkv", codec="ffv1", layout="gray")))[1].planes()
    assert (y[8, 8], y[8, 24]) == approx((214, 33), abs=1)
    assert (u == 128).all() and (v == 128).all()


def test_raw_mjpeg_takes_fps_and_says_so_without(tmp_path, caplog):
    path = record(tmp_path / "raw.mjpeg", codec="mjpeg", layout="yuvj420p")
    assert_whole(Video(path, fps=5), rate=5)
    assert not caplog.messages
    assert_whole(Video(path), rate=25)
    assert "--fps" in caplog.text


def test_fps_overrules_the_file(tmp_path):
    video = Video(record(tmp_path / "clip.avi", rate=25), fps=7)
    assert_whole(video, rate=7)
    assert video.duration == approx(30 / 7, abs=0.3)


def test_dahua_has_even_times_and_its_own_clock(tmp_path):
    start = datetime(2026, 3, 14, 9, 30, 0, 600_000)
    frames = assert_whole(Video(record_dav(tmp_path / "clip.dav", start, np.arange(30) / 10)))
    assert frames[0].clock == start.replace(microsecond=0).astimezone()


def test_dahua_pause_longer_than_its_counter(tmp_path):
    times = np.arange(40) / 10 + 300 * (np.arange(40) >= 20)
    frames = list(Video(record_dav(tmp_path / "clip.dav", datetime(2026, 3, 14, 9, 30), times)))
    assert times_of(frames) == approx(times, abs=1e-3)
    assert frames[20].gap == approx(300)


def test_hikvision_header_before_a_program_stream(tmp_path):
    stream = record(tmp_path / "stream", container="vob")
    (path := tmp_path / "ch01.mp4").write_bytes(b"IMKH" + bytes(36) + stream.read_bytes())
    assert_whole(Video(path))


@pytest.mark.parametrize("container", ["mp4", "h264", "mpegts"])
@pytest.mark.parametrize(
    "name",
    [
        "clip.avi",
        "clip.txt",
        "clip",
        "%03d.jpg",
        "rtsp:a b#?*[1]'\".m3u8",
        "入口 é\n.mp4",
        os.fsdecode(b"\xff"),
    ],
)
def test_the_name_does_not_matter(tmp_path, monkeypatch, container, name):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "clip.bin", 5, container=container).rename(name)
    assert_whole(Video(name), frames=5)


@pytest.mark.parametrize("seconds", [0.5, 3600])
def test_a_false_length_loses_no_frame(tmp_path, seconds):
    path = record(tmp_path / "clip.mkv")
    overwrite(path, path.read_bytes().index(b"\x44\x89\x88") + 3, struct.pack(">d", 1000 * seconds))
    video = Video(path)
    assert video.duration == approx(seconds)
    assert times_of(video) == approx(np.arange(30) / 10)


def test_timestamps_overrule_a_false_rate(tmp_path):
    assert_whole(Video(record(tmp_path / "clip.mkv", rate=60, times=np.arange(30) / 10)))


def test_an_absurd_rate_gives_way_to_the_codecs(tmp_path):
    path = record(tmp_path / "clip.avi")
    overwrite(path, path.read_bytes().index(b"strh") + 28, struct.pack("<II", 1, 90000))
    assert_whole(Video(path))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_variable_frame_rate(tmp_path, suffix):
    steps = [0.04] * 25 + [1.0] * 5 + np.random.default_rng(0).uniform(0.03, 0.2, 30).tolist()
    times = np.cumsum([0, *steps]).round(3)
    video = Video(record(tmp_path / f"clip.{suffix}", times=times))
    assert times_of(video) == approx(times, abs=1e-3)
    assert not video.losses


def test_timestamps_that_wrap(tmp_path):
    times = 2**33 / 90000 - 1.5 + np.arange(30) / 10
    assert_whole(Video(record(tmp_path / "clip.ts", times=times)))


def test_timestamps_that_start_again(tmp_path):
    parts = [
        record(tmp_path / f"{n}.ts", 20, first=20 * n, times=50 - 40 * n + np.arange(20) / 10) for n in (0, 1)
    ]
    assert times_of(Video(join(tmp_path / "clip.ts", *parts))) == approx(np.arange(40) / 10)


def test_a_clock_set_between_key_frames_is_no_gap(tmp_path):
    times = np.arange(30) / 10 + 3600 * (np.arange(30) >= 15)
    assert_whole(Video(record(tmp_path / "clip.ts", times=times, options={"bf": "0"})))


def test_a_pause_in_recording_is_a_gap(tmp_path):
    times = np.arange(30) / 10 + 60 * (np.arange(30) >= 20)
    video = Video(record(tmp_path / "clip.ts", times=times))
    frames = list(video)
    assert times_of(frames) == approx(times)
    assert {frame.index: frame.gap for frame in frames if frame.gap} == {20: approx(60)}
    assert [str(loss) for loss in video.losses] == [f"{video.name}: 60.00 s of video missing at 0:00:02.0"]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_is_applied(tmp_path, turns, mirrored):
    def stored(number, _size):
        shown = picture(number)
        return np.ascontiguousarray(np.rot90(shown[:, ::-1] if mirrored else shown, -turns))

    path = record(
        tmp_path / "clip.mp4",
        size=SIZE[::-1] if turns % 2 else SIZE,
        draw=stored,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    video = Video(path)
    assert video.size == SIZE
    assert_orange_corner(assert_whole(video)[0])


@pytest.mark.parametrize(("degrees", "size"), [(0, (160, 96)), (90, (48, 80))])
def test_pixels_that_are_not_square(tmp_path, degrees, size):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    frame = next(iter(Video(record(tmp_path / "clip.mp4", size=(80, 96), prepare=prepare))))
    assert frame.size == frame.bgr().shape[1::-1] == size


def test_interlacing_leaves_no_comb(tmp_path):
    def combed(number, size):
        bgr = picture(number, size)
        bgr[48::2, 96:], bgr[49::2, 96:] = 220, 30
        return bgr

    path = record(tmp_path / "clip.ts", draw=combed, options={"x264-params": "tff=1"})
    frame = assert_whole(Video(path))[5]
    assert np.ptp(frame.planes()[0][60:90, 110:150]) < 10
    assert np.ptp(frame.bgr()[60:90, 110:150]) < 12


def test_a_size_change_keeps_the_first_size(tmp_path):
    small, large = record(tmp_path / "a.h264", 20), record(tmp_path / "b.h264", 10, first=20, size=(320, 240))
    last = assert_whole(Video(join(tmp_path / "clip.h264", small, large)))[-1]
    assert (last.size, last.planes()[0].shape) == (SIZE, (240, 320))
    assert_orange_corner(last)


@pytest.mark.parametrize("name", ["frame{}.png", "{:06}.jpg", "cam2 ({}).bmp", "{}.tiff", "{}.webp"])
def test_images_come_in_natural_order_without_strays(tmp_path, name):
    folder = record_images(tmp_path / "100%d", name=name)
    for stray in ("cover.png", "mask_1.png", "._" + name.format(3)):
        cv2.imwrite(str(folder / stray), picture(99))
    (folder / "Thumbs.db").write_bytes(b"x")
    (folder / "7.txt").write_text("0 0.5 0.5 0.1 0.2")
    assert_orange_corner(assert_whole(Video(folder, fps=4), frames=12, rate=4)[11])


def test_images_may_differ_in_format_and_size(tmp_path):
    folder = record_images(tmp_path / "images")
    (folder / "frame5.png").write_bytes(cv2.imencode(".jpg", picture(5, (321, 191)))[1])
    (folder / "frame7.png").write_bytes(cv2.imencode(".png", picture(7).astype(np.uint16) * 257)[1])
    for frame in assert_whole(Video(folder, fps=10), frames=12):
        assert_orange_corner(frame)


def test_images_named_by_the_time_of_day(tmp_path):
    for number, second in enumerate([0, 2, 4, 7, 9]):
        cv2.imwrite(str(tmp_path / f"door_20260314_0930{second:02}.jpg"), picture(number))
    frames = list(Video(tmp_path))
    assert times_of(frames) == approx([0, 2, 4, 7, 9])
    assert frames[3].clock == datetime(2026, 3, 14, 9, 30, 7).astimezone()


@pytest.mark.parametrize("other", ["depth{}.png", "frame{}.jpg"])
def test_two_series_of_images_are_refused(tmp_path, other):
    with pytest.raises(SourceError, match="two series"):
        Video(record_images(record_images(tmp_path), name=other))


@pytest.mark.parametrize("size", [SIZE, (161, 97)])
def test_a_callers_own_picture(size):
    frame = Frame.from_bgr(picture(77, size), 3, 0.5)
    assert (frame.size, frame.planes()[0].shape, number_in(frame)) == (size, size[::-1], 77)
    assert_orange_corner(frame)


def test_the_decoders_memory_cannot_be_drawn_on(tmp_path):
    frame = next(iter(Video(record(tmp_path / "clip.mp4"))))
    assert not frame.planes()[0].flags.writeable
    frame.bgr()[:] = 0
    assert_orange_corner(frame)


def test_closing_stops_all_iterations_at_the_same_frame(tmp_path):
    video = Video(record(tmp_path / "clip.mp4"))
    ahead, behind = iter(video), iter(video)
    assert numbers_in(islice(ahead, 12)) == list(range(12))
    video.close()
    assert (list(ahead), numbers_in(behind)) == ([], list(range(12)))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity") or cpu_count() < 2, reason="needs two Linux cores")
@pytest.mark.parametrize("name", ["h264.mp4", "mjpeg.avi"])
def test_threads_only_when_allowed_and_useful(tmp_path, name):
    path, process = record(tmp_path / name, **KINDS[name]), psutil.Process()

    def new_threads(**options):
        before, files = {thread.id for thread in process.threads()}, process.num_fds()
        frames = iter(Video(path, **options))
        next(frames).planes()
        started = {thread.id for thread in process.threads()} - before
        frames.close()
        assert process.num_fds() <= files
        assert not any(thread.name.startswith("passerby-read") for thread in threading.enumerate())
        return len(started)

    assert new_threads() > 0
    assert new_threads(threads=False) == 0
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert new_threads() == 0
    finally:
        os.sched_setaffinity(0, cores)


def test_sound_is_ignored_even_if_longer(tmp_path):
    def add_sound(stream):
        sound = stream.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 80000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux(sound.encode(silence))

    assert_whole(Video(record(tmp_path / "clip.mkv", prepare=add_sound)))
