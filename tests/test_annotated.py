import http.client
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import av
import cv2
import numpy as np
import pytest
from walkers import decode, described, feed, people_at, write_all

from passerby.analytics import Counter, Zones
from passerby.jobs.outputs import open_outputs
from passerby.people import BLIND_CAUSES
from passerby.render import shared_video
from passerby.render.annotated import Annotator
from passerby.render.preview import Preview
from passerby.scene.geometry import Geometry
from passerby.video import Video

GREY = np.full((240, 320, 3), 90, np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)


class Album(list):
    """A screen that keeps the pictures as drawn, free of compression."""

    def wants(self, time):
        return True

    def show(self, picture, time):
        self.append(picture)

    def close(self, *, complete):
        pass


def drawn(results, picture, zones=None, **options):
    counter = Counter(zones or Zones())
    (output,) = open_outputs([], described(), counter, preview=(album := Album()), **options)
    feed([output], results, picture, counter)
    output.close(complete=True)
    return album


def marked(picture, point):
    x, y = np.round(point).astype(int)
    return (picture[y - 1 : y + 1, x - 1 : x + 1] != 90).any()


def detail(picture, x, y):
    return picture[y - 4 : y + 4, x - 4 : x + 4].std(axis=(0, 1)).max()


def test_boxes_lean_and_trails_fade():
    results = [people_at(n, [(40 + 4 * n, 120)], degrees=40) for n in range(60)]
    last, people = drawn(results, GREY)[-1], results[-1]
    assert all(marked(last, corner) for corner in people.corners[0])
    assert not marked(last, people.corners[0].max(axis=0))
    assert marked(last, results[-20].feet[0])
    assert not marked(last, results[-40].feet[0])


def test_a_line_shows_which_way_is_in_and_its_count_changes_at_the_crossing():
    zones = Zones(lines={"door": ((160, 60), (160, 230))})
    album = drawn([people_at(n, [(260 - 10 * n, 170)]) for n in range(20)], GREY, zones=zones)
    assert marked(album[0], (150, 145)) and not marked(album[0], (170, 145))
    changes = [n for n in range(1, 20) if (album[n][:60] != album[n - 1][:60]).any()]
    assert changes == [12]  # the first frame that is well past it


def test_shapes_and_trails_follow_the_view():
    zones = Zones(lines={"door": ((160, 60), (160, 230))})
    before = [people_at(n, [(40 + 4 * n, 120)]) for n in range(10)]
    last = drawn([*before, people_at(10, [(80, 140)], shift=(30, 20))], GREY, zones=zones)[-1]
    assert marked(last, (190, 200)) and not marked(last, (160, 200))
    assert marked(last, before[4].feet[0] + (30, 20)) and not marked(last, before[4].feet[0])


def test_the_time_of_day_is_shown_when_it_is_known():
    clocks = [None, *(datetime(2026, 3, 1, 12, 0, second, tzinfo=UTC) for second in (0, 0, 1))]
    none, first, same, later = drawn([people_at(n, clock=clock) for n, clock in enumerate(clocks)], GREY)
    assert (none == GREY).all() and (first != GREY).any()
    assert (first == same).all() and (first != later).any()


def test_a_blind_picture_shows_its_cause_and_no_shapes():
    zones = Zones(lines={"door": ((160, 160), (160, 230))})
    album = drawn([people_at(n, blind=cause) for n, cause in enumerate(BLIND_CAUSES)], GREY, zones=zones)
    assert len({picture.tobytes() for picture in (GREY, *album)}) == 5
    assert not any(marked(picture, (160, 200)) for picture in album)


@pytest.mark.parametrize("cause", BLIND_CAUSES)
def test_blur_covers_all_of_a_picture_that_is_not_tracked_and_those_beside_it(cause):
    album = drawn([people_at(n, blind=cause if 20 <= n < 30 else None) for n in range(50)], NOISE, blur=True)
    for picture in album[11:39]:
        assert max(detail(picture, x, y) for x in (4, 160, 316) for y in (4, 60, 236)) < 10
    assert (album[5] == NOISE).all() and (album[45] == NOISE).all()


def test_blur_covers_people_from_before_their_first_sighting_until_after_their_last():
    centres = {n: (80 + 4 * (n - 15), 120) for n in range(12, 38)}
    results = [people_at(n, [centres[n]] if 20 <= n < 30 else [], degrees=20) for n in range(50)]
    album = drawn(results, NOISE, blur=True)
    assert len(album) == 50
    for n, (x, y) in centres.items():
        assert detail(album[n], x + 7, y - 20) < 10, n  # the head
    assert (album[5] == NOISE).all() and (album[45] == NOISE).all()
    assert (album[25][:, 200:] == NOISE[:, 200:]).all()


def test_blur_covers_people_at_the_edge_and_anyone_who_stands_in_an_ignored_area():
    zones = Zones(ignore={"pavement": ((200, 150), (900, 150), (900, 200), (200, 200))})
    upright = Geometry((640, 480), np.outer(np.eye(6)[0], (0, -1)), np.eye(6)[0] * 120, (120, 120))
    results = [people_at(0, [(-8, 200), (-500, 900)])]
    (picture,) = drawn(
        results, NOISE, zones=zones, scene=SimpleNamespace(geometry=upright, floor=None), blur=True
    )
    assert detail(picture, 260, 175) < 10
    assert detail(picture, 260, 95) < 10  # the head of someone just inside
    assert (picture[:70] == NOISE[:70]).all()
    assert detail(picture, 12, 200) < 10
    shifted = [people_at(0, shift=(-100, 0))]
    (picture,) = drawn(
        shifted, NOISE, zones=zones, scene=SimpleNamespace(geometry=upright, floor=None), blur=True
    )
    assert detail(picture, 120, 175) < 10


@pytest.mark.parametrize("live", [False, True])
def test_video_keeps_true_times_colours_and_odd_sizes(tmp_path, live):
    times = [0, 0.1, 0.133, 0.5, 50000.5, 50000.6]  # with a night missing
    picture = np.full((121, 161, 3), (40, 180, 220), np.uint8)
    path = tmp_path / "a: 100% é.mp4"
    write_all([path], [people_at(n, time=time) for n, time in enumerate(times)], picture, live=live)
    decoded_times, pictures = decode(path)
    assert decoded_times == pytest.approx(times, abs=1e-3)
    assert pictures[-1].shape == (122, 162, 3)
    np.testing.assert_allclose(pictures[-1][-1, -1], (40, 180, 220), atol=4)
    content = path.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_live_video_plays_up_to_a_crash(tmp_path):
    outputs = open_outputs([tmp_path / "a.mp4"], described(live=True), Counter(Zones()))
    feed(outputs, [people_at(n, [(n, 100)], clock=datetime.now(UTC)) for n in range(200)], GREY)
    with av.open(str(tmp_path / "a.mp4.partial")) as container:
        assert sum(1 for _ in container.decode(video=0)) >= 100
    outputs[0].close(complete=True)


@pytest.mark.parametrize(("room", "lag", "shared"), [(10, 0, 40), (9, 0, 9), (6, 1, 0)])
def test_pictures_are_decoded_again_only_if_too_many_would_be_held(
    short_clip, monkeypatch, room, lag, shared
):
    monkeypatch.setattr(shared_video, "MAX_HELD_PIXELS", room * 768 * 576)
    video = shared_video.SharedVideo([short_clip], lag=lag)
    behind, ahead = iter(video), iter(video)
    led, trailed = [], []
    for _ in range(4):
        led += islice(ahead, 10)
        trailed += islice(behind, 10)
    assert sum(first is second for first, second in zip(led, trailed, strict=True)) == shared
    for frame, plain in zip(trailed, Video(short_clip), strict=True):
        assert frame.time == plain.time and (frame.bgr() == plain.bgr()).all()


@pytest.fixture
def preview():
    preview = Preview(paced=False, last_words=lambda complete: [])
    yield preview
    preview.close(complete=True)


def get(url, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=20)
    connection.request("GET", urlsplit(url).path, headers=headers)
    return closing(connection.getresponse())


def test_the_preview_answers_only_to_loopback_names(preview):
    assert urlsplit(preview.url).hostname == "127.0.0.1"
    for path, host, status in [
        ("", "localhost:9000", 200),
        ("", "localhost.example.com", 403),
        ("pictures", "example.com", 403),
        ("ending", "example.com", 403),
        ("../pyproject.toml", "127.0.0.1", 404),
    ]:
        with get(preview.url + path, Host=host) as response:
            assert response.status == status


def test_the_port_alone_or_another_runs_address_shows_nothing(preview):
    other = Preview(paced=False, last_words=lambda complete: [])
    other.close(complete=True)
    for path in ("/", "/pictures", "/ending", urlsplit(other.url).path + "pictures"):
        with get(urljoin(preview.url, path)) as response:
            assert response.status == 404


def test_the_preview_is_blurred_and_drawn_only_for_a_viewer(preview):
    assert not preview.wants(0)
    with get(preview.url + "pictures") as response:
        feed(
            [Annotator([preview], Counter(Zones()), blur=True)],
            [people_at(n, [(99, 99)]) for n in range(15)],
            NOISE,
        )
        assert response.readline() == b"--picture\r\n"
        jpeg = response.read(int(http.client.parse_headers(response)["Content-Length"]))
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert detail(picture, 99, 99) < 10 < detail(picture, 250, 99)


def test_a_file_is_previewed_at_its_own_speed_but_without_its_gaps(monkeypatch):
    pauses = []
    monkeypatch.setattr("passerby.render.preview.sleep", pauses.append)
    monkeypatch.setattr("passerby.render.preview.monotonic", lambda: 100 + sum(pauses))
    preview = Preview(paced=True, last_words=lambda complete: [])
    for time in (0, 0.1, 0.3, 3600):
        preview.wants(time)
    preview.close(complete=True)
    assert pauses == pytest.approx([0, 0.1, 0.2, 1])
