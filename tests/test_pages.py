"""The scene's page and its editor, in Chromium."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from crossings import DOOR, ROOM, SHAPES, SHAPES_TOML, run, walk
from pages import LEANING, MARKUP, PHONE

from passerby import Zones
from passerby.reports.scene import scene_page
from passerby.scene.evidence import Evidence

expect = pytest.importorskip("playwright.sync_api").expect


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


def test_names_stay_text_and_fit_a_phone(visit):
    zones = Zones({MARKUP: DOOR}, {MARKUP: ROOM})
    scene = replace(LEANING, evidence=Evidence(1, 1, None, (MARKUP,)), teacher=MARKUP)
    page = visit(scene_page(scene, zones, title=MARKUP), PHONE)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert download(page) == zones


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
