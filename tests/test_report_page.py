"""The report, in Chromium."""

import base64
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest
from crossings import DOOR, ROOM, SHAPES, standing, stroll, walk
from pages import LEANING, MARKUP, PHONE

from passerby import Counter, Zones
from passerby.counting import replay
from passerby.reports.counts import Report

expect = pytest.importorskip("playwright.sync_api").expect


def report_of(frames, zones=SHAPES, scene=LEANING, every="auto", **options):
    counter = Counter(zones or Zones(), every)
    report = Report(counter, scene, **options)
    replay(frames, counter, report.write)
    return report.html()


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
    np.testing.assert_allclose(np.argwhere(alpha).mean(axis=0) / alpha.shape, (0.75, 0.25), atol=0.01)


@pytest.mark.parametrize(("frames", "text"), [([], "no frames"), (walk(None, None), "0 in 0 out")])
def test_a_report_of_nothing_without_a_scene(visit, frames, text):
    expect(visit(report_of(frames, scene=None)).locator("main")).to_contain_text(text)


def test_names_stay_text_and_fit_a_phone(visit):
    page = visit(report_of(stroll(150, 450, 31), Zones({MARKUP: DOOR}, {MARKUP: ROOM}), title=MARKUP), PHONE)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    expect(page.locator(".figures dt").first).to_have_text(MARKUP)


def test_the_report_says_when_and_why_video_is_missing(visit):
    blind = [standing(n, gap=0.1, blind="blank") for n in range(31, 131)]
    page = visit(report_of([*stroll(150, 450, 31), *blind, standing(131), standing(132, time=20.2, gap=7.0)]))
    expect(page.locator(".notice summary")).to_contain_text(
        "10 s covered or without signal, 7 s not recorded."
    )
    expect(page.locator(".notice td")).to_have_text(
        ["0:00:03", "10 s", "covered or without signal", "0:00:13", "7 s", "not recorded"]
    )
