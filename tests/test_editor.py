"""The scene's page and its editor, in Chromium."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from crossings import DOOR, ROOM, SHAPES, SHAPES_TOML, run, walk
from editing import Fingers, assert_near, click, download, drag, middle_of, on_screen, tap
from pages import LAPTOP, LEANING, MARKUP, PHONE

from passerby import Zones
from passerby.reports.editor import editor_start
from passerby.reports.scene import scene_page
from passerby.scene.evidence import Evidence
from passerby.scene.geometry import Geometry

expect = pytest.importorskip("playwright.sync_api").expect

# People are 60 pixels tall, and walk to and fro along the lower half.
CORRIDOR = replace(
    LEANING,
    geometry=Geometry((640, 480), np.outer(np.eye(6)[0], (0, -1)), np.eye(6)[0] * 60, (60, 60)),
    evidence=Evidence(95, 1234, walks=tuple(((10, y), (320, y + 4), (630, y)) for y in range(280, 440, 10))),
)


def test_names_stay_text_and_fit_a_phone(visit):
    zones = Zones({MARKUP: DOOR}, {MARKUP: ROOM})
    scene = replace(LEANING, evidence=Evidence(1, 1, None, (MARKUP,)), teacher=MARKUP, name=MARKUP)
    page = visit(scene_page(scene, zones, title=MARKUP, video=MARKUP), PHONE)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert download(page) == zones
    assert shlex.split(page.inner_text("#command"))[2:5] == [MARKUP, "--scene", MARKUP]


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
    tap(page, *ROOM)
    page.tap("#done")
    assert_near(download(page).zones["zone-1"], ROOM, 2)


def test_the_editor_keeps_a_least_dwell(visit):
    page = visit(scene_page(LEANING, replace(SHAPES, min_dwell={"room": 2.5}, size=(1280, 960))))
    page.locator("#list .zones input").fill("queue")
    assert download(page).min_dwell == {"queue": 2.5}


def test_save_finishes_a_zone_that_looks_closed_and_refuses_half_a_shape(visit):
    page = visit(scene_page(LEANING))
    page.click("[data-draw=zones]")
    click(page, *ROOM[:2])
    page.click("#save")
    expect(page.locator("#refusal")).to_contain_text("Not saved. A shape is half drawn.")
    expect(page.locator("#saved")).to_be_hidden()
    click(page, *ROOM[2:])
    assert_near(download(page).zones["zone-1"], ROOM)
    expect(page.locator("#refusal")).to_be_empty()
    page.click("[data-draw=ignore]")
    click(page, *ROOM[:3])
    page.click("[data-draw=lines]")  # nor does another tool lose it
    assert list(download(page).ignore) == ["ignored-1"]


def test_undo_takes_back_a_drafts_points_and_redo_restores_anything(visit):
    page = visit(scene_page(LEANING))
    page.click("[data-draw=lines]")
    click(page, *DOOR)
    page.click("[data-draw=zones]")
    click(page, *ROOM[:3], (50, 50))
    page.keyboard.press("Control+z")
    page.click("#undo")
    page.click("#redo")
    click(page, ROOM[3], ROOM[0])
    both = download(page)
    assert_near(both.lines["line-1"], DOOR)
    assert_near(both.zones["zone-1"], ROOM)
    for key, rows in (("z", 1), ("z", 0), ("Shift+Z", 1), ("y", 2)):
        page.keyboard.press(f"Control+{key}")
        expect(page.locator("#list li")).to_have_count(rows)
    expect(page.locator("#redo")).to_be_disabled()
    assert download(page) == both


@pytest.mark.parametrize("device", [LAPTOP, PHONE])
def test_a_double_click_on_delete_removes_one_shape(visit, device):
    zones = Zones(zones={name: np.add(ROOM, (0, 170)) for name in "abc"})
    page = visit(scene_page(LEANING, zones), device)
    page.locator("#list li").last.scroll_into_view_if_needed()
    place = middle_of(page, "#list li:first-child .delete")
    if device is PHONE:
        Fingers(page).double_tap(place)
    else:
        page.mouse.dblclick(*place)
    assert list(download(page).zones) == ["b", "c"]


def test_keys_work_right_after_drawing(visit):
    page = visit(scene_page(LEANING, Zones(zones={"room": ROOM})))
    for keys in (["Delete"], ["Control+z"], ["ArrowRight"] * 5 + ["Escape", "ArrowDown", "Delete"]):
        page.click("[data-draw=lines]")
        click(page, *DOOR)
        for key in keys:
            page.keyboard.press(key)
    (line,) = download(page).lines.values()
    assert_near(line, np.add(DOOR, (5, 0)))


@pytest.mark.parametrize("chosen", [False, True])
@pytest.mark.parametrize("start", [(200, 200), (350, 200)])
def test_a_swipe_from_a_shape_scrolls_the_page(visit, start, chosen):
    page = visit(scene_page(LEANING, SHAPES), PHONE)
    tap(page, *[start] * chosen)
    expect(page.locator("#list .chosen")).to_have_count(int(chosen))
    Fingers(page).press(on_screen(page, *start)).slide((0, -150)).lift()
    assert page.evaluate("scrollY") > 50
    assert download(page) == SHAPES


def test_a_finger_moves_the_chosen_shape_by_its_handles(visit):
    page = visit(scene_page(LEANING, SHAPES), PHONE)
    step = np.subtract(on_screen(page, 0, 0), on_screen(page, 0, 60))
    tap(page, (200, 200))
    Fingers(page).press(on_screen(page, *DOOR[0])).slide(step).lift()
    Fingers(page).press(middle_of(page, ".knob")).slide(step).lift()
    assert page.evaluate("scrollY") == 0
    assert_near(download(page).lines["door"], [(200, 180), (200, 40)], 2)


def test_a_pinch_zooms_the_picture_and_moves_no_shape(visit):
    page = visit(scene_page(LEANING, SHAPES), PHONE)
    tap(page, (200, 200))
    end, width = np.array(on_screen(page, *DOOR[0])), page.locator("#picture").bounding_box()["width"]
    fingers = Fingers(page).press(end).slide((-20, 0))  # which drags the end, until the second finger lands
    fingers.press(end + (20, 0)).slide((-40, 0), (40, 0)).lift()
    assert page.locator("#picture").bounding_box()["width"] == pytest.approx(3 * width, rel=0.02)
    assert_near(on_screen(page, *DOOR[0]), end, 2)
    assert page.evaluate("[visualViewport.scale, scrollY]") == [1, 0]

    Fingers(page).press(end + (0, -80)).slide((30, 20)).lift()  # one finger now pans
    assert_near(on_screen(page, *DOOR[0]), end + (30, 20), 2)
    page.tap("[data-draw=lines]")
    Fingers(page).press(end).press(end + (40, 0)).slide((-5, 0), (5, 0)).lift()  # and a pinch draws nothing
    tap(page, (180, 280), (240, 280))
    zones = download(page)
    assert_near(zones.lines["line-1"], [(180, 280), (240, 280)])
    assert (zones.lines["door"], zones.zones) == (SHAPES.lines["door"], SHAPES.zones)


def test_a_laptop_zooms_by_buttons_and_trackpad(visit):
    page = visit(scene_page(LEANING, SHAPES))
    whole, corner = page.locator("#picture").bounding_box(), on_screen(page, *ROOM[0])
    page.mouse.move(*corner)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -50)
    page.keyboard.up("Control")
    expect(page.locator("#zoom-out")).to_be_enabled()
    assert_near(on_screen(page, *ROOM[0]), corner, 2)
    page.click("#zoom-out")
    assert page.locator("#picture").bounding_box() == whole


def test_a_shape_off_the_picture_is_flagged_and_can_be_brought_back(visit):
    everything = [(-50, -50), (900, -50), (900, 900), (-50, 900)]
    page = visit(scene_page(LEANING, Zones({"lost": np.add(DOOR, (0, 900))}, {"all": everything})))
    expect(page.locator(".advice")).to_have_text(["Off the picture, where nobody is seen.", ""])
    page.click(".lines .back")
    expect(page.locator(".advice")).to_have_text(["", ""])
    assert_near(download(page).lines["lost"], [(320, 340), (320, 140)])


@pytest.mark.parametrize(
    ("line", "with_walks", "without"),
    [
        ([(300, 250), (300, 460)], "", ""),
        ([(300, -10), (300, 490)], "", ""),
        ([(200, 260), (400, 450)], "", ""),
        ([(100, 340), (500, 390)], "walk along this line", ""),
        ([(15, 250), (15, 460)], "Too near the picture's edge", "Too near the picture's edge"),
        ([(100, 40), (500, 40)], "Too near the picture's edge", "Too near the picture's edge"),
        ([(300, 80), (300, 200)], "Nobody was seen", "Nobody was seen"),
    ],
)
def test_a_poor_line_is_warned_of_as_it_is_drawn(visit, line, with_walks, without):
    for scene, warning in ((CORRIDOR, with_walks), (replace(CORRIDOR, evidence=LEANING.evidence), without)):
        page = visit(scene_page(scene))
        page.click("[data-draw=lines]")
        click(page, *line)
        shown = page.locator(".advice, #hint.warning").all_text_contents()
        assert [warning in text for text in shown if text] == [True, True] * bool(warning)
        expect(page.locator("#save")).to_be_enabled()


def test_a_line_can_be_drawn_at_feet_that_are_below_a_close_view(visit):
    walks = tuple(tuple((x, y + 220) for x, y in each) for each in CORRIDOR.evidence.walks)
    page = visit(scene_page(replace(CORRIDOR, evidence=replace(CORRIDOR.evidence, walks=walks))))
    page.click("[data-draw=lines]")
    click(page, (300, 490), (300, 650))
    expect(page.locator(".advice")).to_be_empty()
    assert_near(download(page).lines["line-1"], [(300, 490), (300, 650)], 2)


def test_the_editor_needs_no_scene(visit, monkeypatch):
    monkeypatch.setattr(
        "passerby.reports.scene.editor_start", lambda size, zones, _: editor_start(size, zones)
    )
    zones = Zones({"edge": [(5, 0), (5, 480)], "lost": np.add(DOOR, (0, 900))})
    page = visit(scene_page(LEANING, zones))
    expect(page.locator(".advice")).to_have_text(["", "Off the picture, where nobody is seen."])
    assert download(page) == zones


def test_walks_are_drawn_where_they_were(visit):
    page = visit(scene_page(CORRIDOR))
    assert_near(middle_of(page, "#walks"), on_screen(page, 320, 356), 4)
    page.uncheck("#see-walks")
    expect(page.locator("#walks")).to_be_hidden()


def test_a_scene_of_version_1_shows_one_number_of_sightings_and_how_to_get_walks(visit, scene):
    remark = "Learned from 201 sightings of people in 30 s. More would be better."
    page = visit(scene_page(replace(scene, evidence=replace(scene.evidence, remarks=(remark,)))))
    text = page.inner_text("main")
    assert "1,063 sightings" in text and "201" not in text
    assert "More would be better" in text and "learn it again to see that" in text


def test_sideways_figures_are_explained_only_where_there_are_some(visit):
    outwards = replace(CORRIDOR.geometry, up=np.eye(6)[:, 1:3], round_radius=0.3)
    expect(visit(scene_page(replace(CORRIDOR, geometry=outwards))).locator("#overhead")).to_be_visible()
    expect(visit(scene_page(CORRIDOR)).locator("#overhead")).to_have_count(0)


def test_the_command_that_follows_save_counts_with_the_saved_file(visit, scene_file, short_clip, tmp_path):
    (tmp_path / "front door.scene").symlink_to(scene_file)
    (tmp_path / "front door.mp4").symlink_to(short_clip)
    shell = {"shell": True, "cwd": tmp_path, "check": True, "text": True, "stdout": subprocess.PIPE}
    env = os.environ | {"HOME": str(tmp_path), "PATH": str(Path(sys.executable).parent)}
    subprocess.run("passerby show 'front door.scene'", env=env, **shell)
    page = visit((tmp_path / "front door.html").read_text(encoding="utf-8"))
    page.click("[data-draw=lines]")
    click(page, (400, 150), (400, 400))
    page.keyboard.type("gate\n")
    expect(page.locator("#command")).to_be_hidden()
    with page.expect_download() as pending:
        page.click("#save")
    pending.value.save_as(tmp_path / "Downloads" / pending.value.suggested_filename)
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    printed = subprocess.run(page.inner_text("#command"), env=env, **shell).stdout
    assert sum(map(int, re.search(r"gate +(\d+) +(\d+)", printed).groups())) > 0
    page.click(".flip")
    expect(page.locator("#command")).to_be_hidden()  # it would count with the old line
