"""Consecutive files, times of day, excerpts, and the names of sources."""

import struct
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from recorders import SIZE, number_in, numbers_in, overwrite, record, record_dav, record_images

from passerby import InputError, SourceError
from passerby.video import Video, excerpts, hide_passwords, is_live, parse_start
from passerby.video.clock import clock_in_name, clock_in_path

MORNING = datetime(2026, 3, 14, 8, 30, tzinfo=UTC)  # 09:30 in Brussels

pytestmark = pytest.mark.usefixtures("in_brussels")


def parts(folder, *names, **options):
    return [record(folder / name, 30, first=30 * place, **options) for place, name in enumerate(names)]


def seconds_into_morning(frames):
    return [(frame.clock - MORNING).total_seconds() for frame in frames]


def test_files_of_any_kind_and_size_make_one_timeline(tmp_path):
    last = record(tmp_path / "a.h264", 30, first=60, size=(320, 192))
    video = Video([*parts(tmp_path, "c.mp4", "b.ts"), last])
    frames = list(video)
    assert numbers_in(frames) == [frame.index for frame in frames] == list(range(90))
    assert [frame.time for frame in frames] == approx(np.arange(90) / 10)
    assert {(frame.size, frame.clock, frame.gap) for frame in frames} == {(SIZE, None, 0)}


@pytest.mark.parametrize("rate", [25, 30, Fraction(30000, 1001)])
def test_every_format_gives_the_very_same_times(tmp_path, rate):
    """The tracker compares times with thresholds, so the last digit can change a track."""
    videos = [
        record(tmp_path / f"clip.{kind}", 60, rate=rate) for kind in ("mp4", "mkv", "ts", "avi", "h264")
    ]
    for sources in [*videos, parts(tmp_path, "a.mkv", "b.ts", rate=rate)]:
        assert [frame.time for frame in Video(sources)] == [round(float(n / rate), 6) for n in range(60)]


def test_a_shells_alphabetical_order_is_put_right(tmp_path):
    files = parts(tmp_path, "part1.mp4", "part2.mp4", "part10.mp4")
    assert numbers_in(Video(sorted(files))) == list(range(90))


def test_names_give_the_clock_and_show_what_was_not_recorded(tmp_path):
    video = Video(parts(tmp_path, *(f"ch01_20260314{at}.mp4" for at in ("093000", "093004", "093100"))))
    frames = list(video)
    truth = [*np.arange(60) / 10, *(60 + np.arange(30) / 10)]
    assert [frame.time for frame in frames] == approx(truth)
    assert seconds_into_morning(frames) == approx(truth)
    assert {frame.index: frame.gap for frame in frames if frame.gap} == {60: approx(54)}
    assert len(list(video)) == 90
    assert [(loss.reason, Path(loss.source).name) for loss in video.losses] == [
        ("not recorded", "ch01_20260314093100.mp4")
    ]


@pytest.mark.parametrize("first", [70, 74, 79, 89])
def test_the_lead_in_of_a_motion_clip_is_taken_once_though_its_name_is_cut_to_the_second(tmp_path, first):
    video = Video(
        [record(tmp_path / f"2026-03-14_09-30-0{at // 10}.mp4", 100, first=at) for at in (0, first)]
    )
    for frames in list(video), list(video):
        assert numbers_in(frames) == [frame.index for frame in frames] == list(range(first + 100))
        assert [frame.time for frame in frames] == approx(np.arange(first + 100) / 10)
        assert seconds_into_morning(frames) == approx(np.arange(first + 100) / 10)


def test_other_pictures_whose_clocks_overlap_keep_their_own_clocks(tmp_path):
    files = [record(tmp_path / f"2026-03-14_09-30-{second:02}.mp4", 100) for second in (0, 7)]
    frames = list(Video(files))
    assert [frame.time for frame in frames] == approx(np.arange(200) / 10)
    assert seconds_into_morning(frames[99:101]) == approx([9.9, 7])


def test_the_start_of_summer_time_is_no_gap(tmp_path):
    video = Video(parts(tmp_path, "20260329_015957.mp4", "20260329_030000.mp4"))
    frames = list(video)
    assert frames[-1].time == approx(5.9)
    assert frames[30].clock == datetime(2026, 3, 29, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("start", "last"),
    [
        (None, "2026-03-29T03:00:01+02:00"),
        ("2026-10-25 02:59:58", "2026-10-25T02:00:01+01:00"),
        (datetime(2026, 3, 29, 1, 59, 58), "2026-03-29T03:00:01+02:00"),
        ("2026-03-29T01:59:58+01:00", "2026-03-29T02:00:01+01:00"),
        (datetime(2026, 3, 8, 1, 59, 58, tzinfo=ZoneInfo("America/New_York")), "2026-03-08T03:00:01-04:00"),
        (datetime(2026, 11, 1, 1, 59, 58, tzinfo=ZoneInfo("America/New_York")), "2026-11-01T01:00:01-05:00"),
    ],
)
def test_clocks_change_with_the_starts_zone_or_else_the_local_one(tmp_path, start, last):
    frames = list(Video(parts(tmp_path, "20260329_015958.mp4", "20260329_030001.mp4"), start=start))
    assert frames[30].clock.isoformat() == last
    assert np.diff([frame.clock.timestamp() for frame in frames]) == approx(0.1, abs=1e-4)


def test_metadata_shared_by_all_parts_sets_only_the_first_clock(tmp_path):
    files = parts(tmp_path, "a.mp4", "b.mp4", "c.mkv", metadata={"creation_time": MORNING.isoformat()})
    assert seconds_into_morning(Video(files)) == approx(np.arange(90) / 10)


def test_start_beats_the_name_which_beats_metadata(tmp_path):
    exported = {"creation_time": "2026-05-01T12:00:00Z"}
    files = parts(tmp_path, "20260314T093000.mp4", "20260314T093100.mp4", metadata=exported)
    assert seconds_into_morning(Video(files))[::30] == [0, 60]
    assert seconds_into_morning(Video(files, start="2026-03-14 09:35"))[::30] == [300, 360]
    assert seconds_into_morning(Video(files, start=datetime(2026, 3, 14, 9, 35)))[::30] == [300, 360]


@pytest.mark.parametrize(
    "name",
    [
        "ch01_20260314093000.mp4",
        "NVR_ch1_main_20260314093000_20260314100000.dav",
        "192.168.1.64_01_20260314093000000.mp4",
        "RecM01_20260314_093000_094500_6D28808_1A468F9.mp4",
        "door 2026-03-14 09-30-00.mkv",
        "2026.03.14_09h30m00s.ts",
        "Recording 2026-03-14 at 09.30.00.mov",
        "2026-03-14T08:30:00Z.mp4",
        "20260314-093000Zone2.mp4",
        "1773477000.mp4",
        "door_1773477000000.mp4",
        "front-1773477000.0-a1b2c3.mp4",
    ],
)
def test_clocks_in_names(name):
    assert clock_in_name(name) == MORNING


@pytest.mark.parametrize(
    "path",
    [
        "recordings/2026-03-14/08/front/30.00.mp4",  # Frigate writes UTC
        "2026-03-14/09.30.00-09.30.05[M].mp4",
        "2026-05-01/2026-03-14/001/dav/09/09.30.00-09.45.00[R][0@0][0].dav",
        "2026-03-14/video_001/09.30.00-09.30.05[M][0@0][0].mp4",
        "2026/03/14/09-30-00.mkv",
    ],
)
def test_clocks_in_folders_also_from_inside_them(tmp_path, monkeypatch, path):
    (tmp_path / path).parent.mkdir(parents=True)
    monkeypatch.chdir((tmp_path / path).parent)
    assert next(iter(Video(record(Path(Path(path).name), 3, container="mp4")))).clock == MORNING


@pytest.mark.parametrize(
    "name",
    [
        *("Walk2-0295.mp4", "20260314.mp4", "20261399093000.mp4", "00020260314093000.mp4"),
        *("0000000001.mp4", "SN1773477000.mp4", "17734770001.mp4"),
        *("09.30.00.mp4", "2026-03-14/30.00.mp4", "2026-03-14/backup/09.30.00.mp4"),
    ],
)
def test_names_without_a_clock(name):
    assert clock_in_path(Path("/", name)) is None


@pytest.mark.parametrize("metadata", [{}, {"creation_time": "2026-05-01T12:00:00Z"}])
@pytest.mark.parametrize(
    ("place", "start", "seconds"),
    [(0, None, [-3, 0, 604800]), (1, None, [0, 3, 604800]), (0, "2026-03-14 09:00", [-1800, 0, 604800])],
)
def test_a_file_without_a_clock_leaves_the_others_theirs(tmp_path, caplog, metadata, place, start, seconds):
    files = parts(tmp_path, "20260314093000.mp4", "20260321093000.mp4")
    files.insert(place, record(tmp_path / "copy.mp4", metadata=metadata))
    assert seconds_into_morning(Video(files, start=start))[::30] == approx(seconds)
    assert "copy.mp4 does not say when" in caplog.text


@pytest.mark.parametrize(
    "text", ["2026-03-14 09:30", " 2026-03-14t08:30:00z\n", "2026-03-14T03:30-05:00", "20260314T093000"]
)
def test_start_times(text):
    assert parse_start(text).astimezone() == MORNING


@pytest.mark.parametrize(
    "text", ["", "09:30", "01/02/2026 09:30", "2026-02-30 09:30", "0001-01-01", "9999-12-31"]
)
def test_start_times_that_are_refused(text):
    with pytest.raises(InputError, match="2026-03-14T09:30:00"):
        parse_start(text)


@pytest.fixture(
    scope="module", params=["mp4", "mkv", "avi", "ts", "vob", "h264", "dav", "false.mkv", "images"]
)
def long_clip(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / f"clip.{request.param}"
    if request.param == "images":
        return record_images(path, 400, "{}.bmp")
    if request.param == "dav":
        return record_dav(path, MORNING + timedelta(seconds=0.5), np.arange(400) / 10)
    record(path, 400)
    if request.param == "false.mkv":
        overwrite(path, path.read_bytes().index(b"\x44\x89\x88") + 3, struct.pack(">d", 1e7))
    return path


def test_excerpts_are_spread_evenly(long_clip):
    runs = [list(islice(run, 5)) for run in excerpts(long_clip, 6, fps=10 if long_clip.is_dir() else None)]
    assert [run[0].index for run in runs] == approx(np.arange(6) * 400 / 6, abs=6)
    for run in runs:
        assert (
            numbers_in(run) == [frame.index for frame in run] == list(range(run[0].index, run[0].index + 5))
        )
        assert [frame.time for frame in run] == approx([frame.index / 10 for frame in run], abs=1e-3)


def test_long_excerpts_read_a_clip_through_once(long_clip):
    runs = [numbers_in(islice(run, 70)) for run in excerpts(long_clip, 8)]
    assert [number for run in runs for number in run] == list(range(400))


def test_excerpts_with_one_key_frame_start_at_their_marks(tmp_path):
    path = record(tmp_path / "clip.mp4", 200, options={"g": "999"})
    assert [number_in(next(run)) for run in excerpts(path, 4)] == [0, 50, 100, 150]


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_excerpts_never_repeat_a_frame(tmp_path, count):
    starts = [number_in(next(run)) for run in excerpts(record(tmp_path / "clip.mp4"), count)]
    assert len(starts) == min(count, 30) and all(a < b for a, b in pairwise(starts))


def test_which_sources_are_live(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert all(map(is_live, [0, "0", "/dev/video2", "rtsp://camera/main", "HTTP://camera/video"]))
    assert not any(map(is_live, ["1", "20260314", "door.mp4", Path("door"), "rtsp:door.mp4"]))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:p@ss/w#rd 1@camera:554/main", "rtsp://admin:***@camera:554/main"),
        ("'http://a:x@one/' and rtsp://b:y@two", "'http://a:***@one/' and rtsp://b:***@two"),
        (
            "http://camera/video.cgi?user=admin&pwd=x&rate=5",
            "http://camera/video.cgi?user=admin&pwd=***&rate=5",
        ),
        ("rtsp://camera/user=admin_password=x_channel=1", "rtsp://camera/user=admin_password=***"),
        ("rtsp://front desk:x@camera/", "rtsp://front desk:***@camera/"),
        ("rtsp://camera:554/main", "rtsp://camera:554/main"),
        ("clips/09.30.00[R][0@0].dav", "clips/09.30.00[R][0@0].dav"),
    ],
)
def test_passwords_are_hidden(text, shown):
    assert hide_passwords(text) == shown


@settings(derandomize=True, deadline=None)
@given(
    st.text(st.characters(exclude_characters="\n", codec="utf-8")).filter(
        lambda text: "://" not in f":{text}"
    )
)
def test_any_password_is_hidden(password):
    for written in (password, quote(password)):
        assert hide_passwords(f"rtsp://admin:{written}@camera/main") == "rtsp://admin:***@camera/main"


@pytest.mark.parametrize(
    "url", ["admin:hunter2@camera/main", "rtsp:/admin:hunter2@camera", "rstp://a:hunter2@b"]
)
def test_a_mistyped_url_keeps_its_password_too(url):
    with pytest.raises(SourceError) as refusal:
        Video(url)
    assert "hunter2" not in str(refusal.value)
