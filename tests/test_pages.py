"""Both pages, in Chromium."""

import base64
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest
from crossings import DOOR, ROOM, SHAPES, SHAPES_TOML, run, standing, stroll, walk

from passerby import Counter, Scene, Zones
from passerby.counting import replay
from passerby.reports.counts import Report
from passerby.reports.scene import scene_page
from passerby.scene.evidence import Evidence
from passerby.scene.geometry import Geometry
from passerby.scene.regions import Regions

expect = pytest.importorskip("playwright.sync_api").expect

LAPTOP = {"viewport": {"width": 1366, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
MARKUP = '</script></title><img src=x onerror=alert(1)> {{7*7}} "Tür" \\ \'' + "w" * 60

# People lean 30 degrees, and grow from 0 pixels at the top to 120 at the bottom. The top half is empty.
LEANING = Scene(
    Geometry((640, 480), np.array([(0.5, -0.866)] + [(0, 0)] * 5), np.array([60, 0, 80, 0, 0, 0]), (10, 120)),
    np.full((240, 320, 3), 120, np.uint8),
    Regions(
        np.array([[0, 1], [0, 1]], np.uint8), np.array([[1, 1], [0, 0]], bool), (0.25, 0.6), (False, True)
    ),
    Evidence(95, 1234, 0.9, ("Give it more footage.",)),
    "generic",
    b"",
    "facebook/detr-resnet-50",
)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test if it logs an error, opens a dialog or fetches anything."""
    faults, pages = [], []

    def visit(html, device=LAPTOP):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        pages.append(page := browser.new_page(**device))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def report_of(frames, zones=SHAPES, scene=LEANING, every="auto", **options):
    counter = Counter(zones or Zones(), every)
    report = Report(counter, scene, **options)
    replay(frames, counter, report.write)
    return report.html()


def on_screen(page, x, y):
    page.locator("#stage").scroll_into_view_if_needed()
    box = page.locator("#picture").bounding_box()
    return box["x"] + box["width"] * x / 640, box["y"] + box["height"] * y / 480


def click(page, *points):
    for point in points:
        page.mouse.click(*on_screen(page, *point))


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()


def download(page):
    with page.expect_download() as pending:
        page.click("#save")
    assert pending.value.suggested_filename == "zones.toml"
    zones = Zones.load(pending.value.path())
    assert zones.size == LEANING.size
    return replace(zones, size=None)


def assert_near(points, expected, within=1):
    np.testing.assert_allclose(points, expected, atol=within)


def test_the_report_shows_the_counts_and_marks_the_gap(visit):
    noon = datetime(2026, 6, 1, 12, tzinfo=UTC)
    frames = [*stroll(150, 450, 31), standing(31, time=200.0, gap=196.9)]
    page = visit(
        report_of([replace(p, clock=noon + timedelta(seconds=p.time)) for p in frames], every="1min")
    )
    expect(page.locator("header")).to_contain_text("Monday 1 June 2026, 12:00:00 to 12:03:20")
    expect(page.locator(".figures dd")).to_have_text(["1 in 0 out", "1 visit", "1 appearance", "1 in view"])
    expect(page.locator(".notice")).to_contain_text("3 min 17 s of video is missing")
    door = page.get_by_label("Crossings of door")
    assert [tip.split("\n")[1] for tip in door.locator("title").all_text_contents()] == [
        "in 1, out 0",
        "no video",
        "no video",
        "in 0, out 0",
    ]
    expect(door.locator(".missing")).to_be_visible()
    expect(page.locator(".paths polyline.right")).to_have_count(1)
    arrow, line = (page.locator(each).first.bounding_box() for each in (".arrow", "polyline.lines"))
    assert arrow["x"] + arrow["width"] / 2 > line["x"] + line["width"] / 2 + 5


def test_the_heat_is_where_people_stood_and_not_where_they_are_ignored(visit):
    frames = [standing(n, [(160, 360), (350, 200)]) for n in range(20)]
    page = visit(report_of(frames, Zones(ignore={"screen": ROOM})))
    png = base64.b64decode(page.locator(".heat").get_attribute("href").split(",")[1])
    alpha = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)[..., 3]
    assert_near(np.argwhere(alpha).mean(axis=0) / alpha.shape, (0.75, 0.25), 0.01)


@pytest.mark.parametrize(("frames", "text"), [([], "no frames"), (walk(None, None), "0 in 0 out")])
def test_a_report_of_nothing_without_a_scene(visit, frames, text):
    expect(visit(report_of(frames, scene=None)).locator("main")).to_contain_text(text)


def test_names_stay_text_and_fit_a_phone(visit):
    zones = Zones({MARKUP: DOOR}, {MARKUP: ROOM})
    report = visit(report_of(stroll(150, 450, 31), zones, title=MARKUP), PHONE)
    scene = replace(LEANING, evidence=Evidence(1, 1, None, (MARKUP,)), teacher=MARKUP)
    editor = visit(scene_page(scene, zones, title=MARKUP), PHONE)
    for page in (report, editor):
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    expect(report.locator(".figures dt").first).to_have_text(MARKUP)
    assert download(editor) == zones


def test_show_draws_what_was_learned(visit, tmp_path):
    LEANING.save(tmp_path / "door.scene")
    (tmp_path / "zones.toml").write_text(SHAPES_TOML)
    command = [Path(sys.executable).with_name("passerby"), "show", "door.scene", "--zones", "zones.toml"]
    subprocess.run(command, cwd=tmp_path, check=True)
    page = visit((tmp_path / "door.html").read_text(encoding="utf-8"))
    for text in ("Give it more footage.", "1 min 35 s", "1,234", "Empty areas: 50%", "Too small: 17%"):
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("#thresholds td")).to_have_text(
        ["1", "25%", "0.25", "shared", "2", "25%", "0.60", "its own"]
    )
    figures = page.locator("#figures use").evaluate_all(
        "all => all.map(use => use.transform.baseVal.consolidate().matrix).map(m => [m.f, -m.c, -m.d])"
    )
    assert len(figures) > 20
    for feet_y, *to_head in figures:
        assert_near(to_head, max(feet_y / 4, 10) * np.array([0.5, -0.866]), 0.2)
    page.uncheck("#see-figures")
    expect(page.locator("#figures")).to_be_hidden()
    assert download(page) == SHAPES


def test_drawn_shapes_are_saved_and_count_the_way_the_arrow_points(visit):
    page = visit(scene_page(LEANING))
    page.click("[data-draw=lines]")
    click(page, *DOOR)
    page.keyboard.type("front door\n")
    page.click("[data-draw=zones]")
    click(page, *ROOM, ROOM[0])
    page.click("[data-draw=ignore]")
    click(page, (20, 20), (90, 20))
    page.mouse.dblclick(*on_screen(page, 90, 90))
    zones = download(page)
    assert_near(zones.lines["front door"], DOOR)
    assert_near(zones.zones["zone-1"], ROOM)
    assert_near(zones.ignore["ignored-1"], [(20, 20), (90, 20), (90, 90)])
    for _ in range(2):
        points_right = page.locator(".inward").bounding_box()["x"] > on_screen(page, *DOOR[0])[0]
        assert run(walk(150, 250), download(page))[0][0].direction == ("in" if points_right else "out")
        page.locator("li.lines .flip").click()


def test_shapes_are_moved_reshaped_deleted_and_restored(visit):
    page = visit(scene_page(LEANING, SHAPES))
    drag(page, (200, 250), (150, 260))
    drag(page, (150, 110), (100, 110))
    click(page, (350, 200))
    drag(page, (400, 200), (450, 200))
    page.mouse.dblclick(*on_screen(page, 300, 100))
    moved = download(page)
    assert_near(moved.lines["door"], [(150, 310), (100, 110)], 2)
    assert_near(moved.zones["room"], [(400, 100), (450, 200), (400, 300), (300, 300)])
    page.keyboard.press("Delete")
    page.locator("li.lines .delete").click()
    assert download(page) == Zones()
    page.click("#undo")
    page.keyboard.press("Control+z")
    assert download(page) == moved


def test_a_file_that_would_be_refused_cannot_be_saved(visit):
    page = visit(scene_page(LEANING, SHAPES))
    page.click("[data-draw=lines]")
    drag(page, (50, 400), (150, 400))
    for name, problem in (("door", "Another one has this name."), (" ", "Give it a name.")):
        page.locator("#list input").last.fill(name)
        expect(page.locator(".problem").last).to_have_text(problem)
        expect(page.locator("#save")).to_be_disabled()
    page.locator("#list input").last.fill("a.b")
    assert list(download(page).lines) == ["door", "a.b"]


def test_drawing_with_a_finger(visit):
    page = visit(scene_page(LEANING), PHONE)
    page.tap("[data-draw=zones]")
    for point in ROOM:
        page.touchscreen.tap(*on_screen(page, *point))
    page.tap("#done")
    assert_near(download(page).zones["zone-1"], ROOM, 2)


def test_the_editor_keeps_a_least_dwell(visit):
    page = visit(scene_page(LEANING, replace(SHAPES, min_dwell={"room": 2.5}, size=(1280, 960))))
    page.locator("#list .zones input").fill("queue")
    assert download(page).min_dwell == {"queue": 2.5}


def test_the_report_says_when_and_why_video_is_missing(visit):
    blind = [standing(n, gap=0.1, blind="blank") for n in range(31, 131)]
    page = visit(report_of([*stroll(150, 450, 31), *blind, standing(131), standing(132, time=20.2, gap=7.0)]))
    expect(page.locator(".notice summary")).to_contain_text(
        "10 s covered or without signal, 7 s not recorded."
    )
    expect(page.locator(".notice td")).to_have_text(
        ["0:00:03", "10 s", "covered or without signal", "0:00:13", "7 s", "not recorded"]
    )
