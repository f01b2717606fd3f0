"""The audit page, from scripted tracks and a video that shows where their people are."""

import base64
import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import av
import cv2
import numpy as np
import pytest
from crossings import HEIGHT, SHAPES_TOML, stroll, walk
from pages import MARKUP, PHONE
from recorders import record
from typer.testing import CliRunner
from walkers import write_all

from passerby import InputError
from passerby.cli import app
from passerby.video.stills import frames_at

expect = pytest.importorskip("playwright.sync_api").expect

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def film(stem, frames, size=(480, 320)):
    """Each person is a finely striped block."""
    write_all([stem.with_suffix(".jsonl")], frames, np.zeros((*size[::-1], 3), np.uint8))
    with av.open(stem.with_suffix(".mp4"), "w") as file:
        options = {"preset": "veryfast", "crf": "12", "g": "20", "sc_threshold": "0"}
        stream = file.add_stream("libx264", 10, options, width=size[0], height=size[1])
        for people in frames:
            picture = np.zeros((*size[::-1], 3), np.uint8)
            for x, y in people.feet.astype(int):
                for top in range(y - HEIGHT, y, 8):
                    picture[top : top + 4, x - 15 : x + 15] = 255
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        file.mux(stream.encode())


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    """Four cross. Then one turns back, and one is lost at the line and found beyond it under another id."""
    folder, frames = tmp_path_factory.mktemp("audit"), []
    crossing = np.linspace(80, 320, 31).tolist()
    turning = [*crossing[:18], *crossing[18::-1]]
    for person, xs in enumerate([*[crossing] * 4, turning, crossing[:15], crossing[16:]], 1):
        frames += walk(*xs, first=len(frames), ids=[person])
        frames += walk(*[None] * (1 if person == 6 else 60), first=len(frames))
    film(folder / "door", frames)
    (folder / "zones.toml").write_text(SHAPES_TOML)
    return folder


def audit(tracks, video, *options, zones):
    out = zones.with_name("audit.html")
    words = ["audit", tracks, "--video", video, "--zones", zones, "--out", out, *options]
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return out.read_text("utf-8")


def of_door(door, *options):
    return audit(door / "door.jsonl", door / "door.mp4", *options, zones=door / "zones.toml")


def white_in(html):
    """For each strip and each of its pictures, where the white pixels are on average, from -1 to 1."""
    strips = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', html)
    strips = [
        cv2.imdecode(np.frombuffer(base64.b64decode(each), np.uint8), cv2.IMREAD_COLOR) for each in strips
    ]
    places = [[np.nonzero(part.min(2) > 220)[1] for part in np.hsplit(strip, 5)] for strip in strips]
    return np.array([[xs.mean() / 112 - 1 if len(xs) > 50 else np.nan for xs in strip] for strip in places])


def test_marks_by_keyboard_give_the_accuracy_and_outlast_the_page(door, visit):
    page = visit(of_door(door))
    expect(page.locator("#shown")).to_contain_text("all 4 counted crossings, and all 2 doubtful ones")
    claims = page.locator("h2").all_text_contents()
    assert sorted(claims) == ["Counted in"] * 4 + [
        "Not counted: first seen at the line",
        "Not counted: turned back at the line",
    ]
    for claim in claims:
        page.keyboard.press("w" if "first seen" in claim else "r")
    expect(page.locator("#score dd")).to_have_text(
        ["80% from 39 to 95%", "0 of 4 checked", "1 of 2 doubtful checked"]
    )
    page.reload()
    expect(page.locator("#accuracy")).to_have_text("80%")
    page.keyboard.press("w")
    expect(page.locator("#accuracy")).to_have_text("60%")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("u")
    expect(page.locator("#counted")).to_have_text("0 of 3 checked")


def test_a_sample_shows_the_person_passing_and_blur_hides_them(door):
    html = of_door(door, "--sample", 2)
    assert "a random 2 of the 4 counted" in html
    np.testing.assert_allclose(white_in(html)[[0, 2]], [np.linspace(-96, 96, 5) / 140] * 2, atol=0.04)
    assert np.isnan(white_in(of_door(door, "--sample", 2, "--blur"))).all()


def test_blind_frames_are_not_shown_but_blur_all_of_those_near_them(door, tmp_path):
    frames = walk(*np.linspace(80, 320, 31).tolist())
    blind = [replace(each, blind="blank", gap=0.1) for each in walk(*[None] * 31)]
    write_all([tmp_path / "a.jsonl"], [*frames[:22], *blind[22:]], np.zeros((320, 480, 3), np.uint8))
    stripes = np.zeros((320, 480, 3), np.uint8)
    stripes[np.arange(320) % 8 < 4] = 255
    record(tmp_path / "a.mp4", 31, size=(480, 320), draw=lambda *_: stripes)
    html = audit(tmp_path / "a.jsonl", tmp_path / "a.mp4", "--blur", zones=door / "zones.toml")
    assert np.isnan(white_in(html)[0]).tolist() == [False, False, True, True, True]


def test_a_folder_takes_its_pictures_from_both_sides_of_a_cut(tmp_path, visit):
    (tmp_path / "zones.toml").write_text(SHAPES_TOML.replace("door", json.dumps(MARKUP)))
    for second, xs in ((0, (40, 192)), (2, (200, 352))):
        clocked = [replace(p, clock=NOON + timedelta(seconds=second + p.time)) for p in stroll(*xs, 20)]
        film(tmp_path / f"clip.{second}.x", clocked)
    html = audit(tmp_path, tmp_path, zones=tmp_path / "zones.toml")
    np.testing.assert_allclose(white_in(html), [np.linspace(-96, 96, 5) / 140], atol=0.04)
    page = visit(html, PHONE)
    expect(page.locator(".case")).to_contain_text("<img src=x")
    page.get_by_role("button", name="Right").tap()
    expect(page.locator("#accuracy")).to_have_text("100%")


def test_jumping_finds_the_frames_that_reading_through_does(door):
    video, times = door / "door.mp4", [0.0, 0.3, 10.1, 10.2, 29.5, 47.0]
    for ours, theirs in zip(
        frames_at([video], times, None), frames_at([video] * 2, times, None), strict=True
    ):
        assert (ours.index, ours.time) == (theirs.index, pytest.approx(theirs.time))
        np.testing.assert_array_equal(ours.bgr(), theirs.bgr())


@pytest.mark.parametrize(("size", "problem"), [((480, 320), "ends before"), ((240, 160), "is 240x160")])
def test_another_video_is_refused(door, tmp_path, size, problem):
    film(tmp_path / "other", walk(*[None] * 30), size)
    with pytest.raises(InputError, match=problem):
        audit(door / "door.jsonl", tmp_path / "other.mp4", zones=door / "zones.toml")
