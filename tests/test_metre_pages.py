"""Metres in the editor and the report, in Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest
from cameras import SIZE
from editing import assert_near, click, download, tap
from pages import LAPTOP, LEANING, MARKUP, PHONE
from test_metres import FLOOR, FRAMES, HALL, RECTANGLE, SCENE, ZONES

from passerby import Counter, Zones
from passerby.counting import replay
from passerby.reports import counts
from passerby.reports.recording import Recording
from passerby.reports.scene import scene_page
from passerby.scene.evidence import Evidence, Survey
from passerby.scene.measure import Measure

expect = pytest.importorskip("playwright.sync_api").expect

WALKED = replace(
    SCENE, evidence=Evidence(9, 9, walks=(((200, 300), (500, 250)),), survey=Survey(None, 5, 20, 1.3))
)


def saved(page):
    with page.expect_download() as pending:
        page.click("#save")
    return Zones.load(pending.value.path())


def assert_grid_is_whole_metres_of(floor, page):
    path = page.locator("#grid path").first.get_attribute("d")
    points = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path), float)
    places = floor.to_metres(points)
    assert len(points) > 100 and np.abs(places - places.round()).min(axis=1).max() < 0.03


def test_a_known_length_rescales_the_grid_and_is_saved(visit):
    wide = replace(WALKED, floor=type(FLOOR)(SIZE, FLOOR.homography, -0.1))
    page = visit(scene_page(wide))
    expect(page.locator("#survey")).to_contain_text("5.0 m high")
    assert_grid_is_whole_metres_of(wide.floor, page)
    page.click("[data-draw=length]")
    click(page, *HALL[:2])
    expect(page.locator("#save")).to_be_disabled()
    page.keyboard.type("5,3")
    zones = saved(page)
    assert_near(zones.measure.points, HALL[:2])
    assert zones.measure.metres == 5.3
    assert_grid_is_whole_metres_of(zones.floor(wide.floor), page)
    page.click("#unmeasure")
    assert download(page) == Zones()
    page.click("#undo")
    assert saved(page) == zones


def test_four_points_give_a_grid_where_the_fit_gave_none(visit):
    page = visit(scene_page(replace(LEANING, evidence=Evidence(9, 9, survey=Survey("low")))), PHONE)
    expect(page.locator("#survey")).to_contain_text("eye level")
    expect(page.locator("[data-draw=length]")).to_be_disabled()
    page.tap("[data-draw=corners]")
    tap(page, (200, 250), (450, 250), (550, 400), (100, 400))
    for places, problem in ([(0, 0), (4, 3), (4, 0), (0, 3)], "Check their order"), (RECTANGLE, "^$"):
        for field, value in zip(page.locator("#corners input").all(), np.ravel(places), strict=True):
            field.fill(str(value))
        expect(page.locator("#misfit")).to_have_text(re.compile(problem))
    assert_grid_is_whole_metres_of(saved(page).floor(None), page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def test_a_measure_outlasts_editing(visit):
    zones = replace(ZONES, measure=Measure(HALL, RECTANGLE))
    assert saved(visit(scene_page(WALKED, zones))) == zones


@pytest.mark.parametrize("device", [LAPTOP, PHONE])
def test_the_report_has_a_plan_densities_and_flows(visit, device):
    counter = Counter(
        replace(ZONES, lines={MARKUP: ZONES.lines["west"], "east": ZONES.lines["east"]}), "auto"
    )
    replay(FRAMES, counter, (recording := Recording(counter, SCENE)).write)
    page = visit(counts.page({"": recording.camera()}), device)
    expect(page.locator(".metres .key")).to_contain_text("1.21 m/s")
    expect(page.locator(".metres tbody tr").first.locator("td").nth(2)).to_have_text("0.25")
    expect(page.locator(".flows tbody th")).to_have_text([MARKUP, "east"])
    expect(page.locator(".flows td")).to_have_text(["0", "2", "1", "0"])
    hall = page.locator(".plan polygon.zones").first.evaluate(
        "each => [each.getBBox().width, each.getBBox().height]"
    )
    assert hall[0] / hall[1] == pytest.approx(4 / 3, rel=0.01)
    assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
