"""The report, in Chromium: on a laptop, a phone and paper."""

import base64
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import combinations

import cv2
import numpy as np
import pytest
from crossings import CROWDED, DOOR, ROOM, SHAPES, standing, stroll, walk
from pages import LAPTOP, LEANING, MARKUP, PHONE
from shop import HOURS, MONDAY, SHOP_TOML, arrivals, fortnight, record

from passerby import Counter, Zones
from passerby.analytics.selection import Selection
from passerby.counting import replay
from passerby.jobs.cameras import pair_cameras
from passerby.jobs.count import Outputs, count_to_files
from passerby.reports import counts
from passerby.reports.recording import Recording

expect = pytest.importorskip("playwright.sync_api").expect


def report_of(frames, zones=SHAPES, scene=LEANING, every=None, title=""):
    counter = Counter(zones or Zones(), every or "auto")
    recording = Recording(counter, scene)
    replay(frames, counter, recording.write)
    return counts.page({title: recording.camera()}, title=title, every=every)


def report_on(*folders, first=None, last=None, hours=None, motion=False, every=None, entrances=()):
    zones, out = folders[0].with_name("zones.toml"), folders[0].with_name("report.html")
    zones.write_text(SHOP_TOML)
    cameras, selection = (
        pair_cameras(folders, [zones] * len(folders), []),
        Selection.parse(first, last, hours, motion),
    )
    count_to_files(cameras, Outputs([out], entrances=entrances), selection, every, None, lambda *_: None)
    return out.read_text("utf-8")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The folder, the visitors filmed on each day, and the plain report."""
    folder = tmp_path_factory.mktemp("site") / "front"
    filmed = fortnight(folder, scale=0.5)
    return folder, filmed, report_on(folder)


def cards(page):
    return dict(
        zip(*(page.locator(f".figures {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True)
    )


def tips(page, label="Visitors over time"):
    return dict(tip.split("\n") for tip in page.get_by_label(label).locator("title").all_text_contents())


def boxes(locator):
    return locator.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def assert_apart(found):
    for a, b in combinations(found, 2):
        assert min(a["right"], b["right"]) <= max(a["left"], b["left"]) or (
            min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])
        )


def test_the_headline_ranks_by_visitors_and_compares_like_with_like(visit, shop):
    _, filmed, html = shop
    found = cards(visit(html))
    assert found["Visitors"].startswith(f"{sum(filmed.values())}\n")
    assert found["Busiest day"] == "Sat 14 Mar\n72 visitors"
    assert found["Busiest hour"] == "11:00\N{EN DASH}12:00\n15 visitors on Sat 14 Mar"
    now, before = (sum(filmed[date(2026, 3, day)] for day in days) for days in (range(11, 15), range(4, 8)))
    assert found["Last 7 days"].startswith(f"{now / before - 1:+.0%}\n")
    assert found["Last 7 days"].endswith("on 3 to 9 Mar (4 days compared)")


def test_dates_are_compared_with_the_period_before(visit, shop):
    page = visit(report_on(shop[0], first="2026-03-12", last="2026-03-14", hours=HOURS))
    expect(page.locator("header")).to_contain_text("Thursday 12 March to Saturday 14 March 2026")
    assert cards(page)["Change"] == "+20%\n52 a day, from 43 on 5 to 7 Mar"
    expect(page.locator(".notice")).to_have_count(0)


def test_partly_filmed_days_stand_out_and_nights_are_not_outages(visit, shop):
    page = visit(shop[2])
    days = tips(page)
    assert [day for day, tip in days.items() if "partly" in tip] == ["Mon 2 Mar", "Tue 10 Mar", "Mon 16 Mar"]
    assert (days["Sun 8 Mar"], days["Sat 7 Mar"]) == ("closed", "visitors 60")
    assert page.locator(".tall path.partial").get_attribute("d").count("M") == 3
    expect(page.locator(".notice li")).to_have_text(
        [
            f"{when}: not recorded"
            for when in (
                "Mon 2 Mar, 09:00 to 14:00",
                "Tue 10 Mar, 11:00 to 14:00",
                "Mon 16 Mar, 11:00 to 18:00",
            )
        ]
    )
    expect(page.locator(".gap.missing")).to_have_count(0)


def test_an_outage_for_most_of_the_time_is_not_taken_for_closed_days(visit, tmp_path):
    for number in (0, 1, 2, 25, 26):
        record(tmp_path / "front", day := MONDAY + timedelta(days=number), 9, 18, arrivals(day, 2))
    page = visit(report_on(tmp_path / "front"))
    assert list(tips(page).values()) == ["visitors 2"] * 3 + ["no video"] * 22 + ["visitors 2"] * 2
    expect(page.locator(".notice li")).to_have_text("Thu 5 Mar, 09:00 to Thu 26 Mar, 18:00: not recorded")


def test_the_week_leaves_out_a_clip_at_night_and_waits_are_by_day(visit, shop):
    page = visit(shop[2])
    expect(page.locator(".week th[scope=col]")).to_have_text([f"{hour:02}" for hour in range(9, 18)])
    expect(page.locator(".week tr", has_text="Sat").locator("td").nth(2)).to_have_text("14")
    expect(page.locator(".week tr", has_text="Sun")).to_contain_text("closed")
    waits = tips(page, "Stays in queue over time")
    assert re.search(r"typical (8|9|10|11)\smin", waits["Thu 5 Mar"])
    assert re.search(r"typical [34]\d\ss", waits["Mon 9 Mar"])


@pytest.mark.parametrize("device", [LAPTOP, PHONE])
def test_every_day_has_a_label_and_none_touch(visit, shop, device):
    page = visit(shop[2], device)
    ticks = page.locator(".tall .tick:visible")
    assert [text.split()[1] for text in ticks.all_inner_texts()] == [str(day) for day in range(2, 17)]
    assert ticks.nth(5).inner_text().split()[0] in ("Sat", "S")
    for chart in page.locator(".chart").all():
        assert_apart(boxes(chart.locator(".tick:visible, .value:visible")))
    assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]


def test_a_long_table_keeps_its_headings_and_times_when_scrolled(visit, shop):
    table = visit(report_on(shop[0], every="15min"), PHONE).get_by_label(
        "Figures per 15\N{NO-BREAK SPACE}min"
    )
    assert table.locator("tbody tr").count() > 400
    table.evaluate("box => box.scrollTo(500, 3000)")
    assert table.evaluate("box => box.scrollLeft > 0 && box.scrollTop == 3000")
    frame, head, time = (
        each.bounding_box() for each in (table, table.locator("thead"), table.locator("tbody th").last)
    )
    assert (head["y"], time["x"]) == pytest.approx((frame["y"], frame["x"]), abs=1)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_paper_has_the_answers_first_and_every_row_under_its_headings(visit, shop, tmp_path):
    page = visit(report_on(shop[0], every="1h", hours=HOURS))
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True)
    sheets, row = text.split("\f"), r"(?m)^ *\w{3} \d+ Mar, \d\d:00 (?!to).*\S$"
    assert all(words in sheets[0] for words in ("Busiest day", "Visitors per day", "The usual week"))
    assert len(re.findall(row, text)) == 13 * 9
    with_rows = [sheet for sheet in sheets if re.search(row, sheet)]
    assert len(with_rows) > 2 and all(re.search(r"Typical stay +Longest", sheet) for sheet in with_rows)


def test_cameras_add_up_and_a_day_that_one_lacks_is_partial(visit, shop):
    folder, filmed, _ = shop
    for number in (3, 5):
        record(
            side := folder.with_name("side"), day := MONDAY + timedelta(days=number), 9, 18, arrivals(day, 7)
        )
    dates = {"first": "2026-03-05", "last": "2026-03-07", "hours": HOURS}
    page = visit(report_on(folder, side, **dates))
    assert list(tips(page).values()) == ["visitors 36", "visitors 40 (partly filmed)", "visitors 67"]
    expect(page.locator(".notice li")).to_have_text("Fri 6 Mar, 09:00 to 18:00: side not recorded")
    expect(page.locator("h2.camera")).to_have_text(["front", "side"])
    alone = visit(report_on(folder, side, **dates, entrances=["front/door"]))
    assert tips(alone)["Fri 6 Mar"] == f"visitors {filmed[date(2026, 3, 6)]}"


def test_a_day_without_a_motion_clip_is_nobody_and_is_pointed_out(visit, tmp_path):
    for number in (0, 2):
        record(tmp_path / "front", MONDAY + timedelta(days=number), 10, 10.05, [36005])
    page = visit(report_on(tmp_path / "front", first="2026-03-02", last="2026-03-04", motion=True))
    assert list(tips(page).values()) == ["visitors 1", "visitors 0", "visitors 1"]
    expect(page.locator(".notice")).to_contain_text("Nobody at all was seen on Tue 3 Mar.")


def test_a_short_report_shows_the_counts_and_marks_the_gap(visit):
    noon = datetime(2026, 6, 1, 12, tzinfo=UTC)
    frames = [*stroll(150, 450, 31), standing(31, time=200.0, gap=196.9)]
    page = visit(
        report_of([replace(p, clock=noon + timedelta(seconds=p.time)) for p in frames], every="1min")
    )
    expect(page.locator("header")).to_contain_text("Monday 1 June 2026, 12:00:00 to 12:03:20")
    assert cards(page)["Most in view at once"] == "1\nof 1 appearance"
    expect(page.locator(".shapes td")).to_have_text(["door", "1", "0", "room", "1", "1.1 s", "1"])
    expect(page.locator(".notice")).to_contain_text("3 min 17 s of video is missing")
    assert list(tips(page, "Crossings of door").values()) == [
        "in 1, out 0 (partly filmed)",
        "no video",
        "no video",
        "in 0, out 0 (partly filmed)",
    ]
    expect(page.get_by_label("Crossings of door").locator(".missing")).to_be_visible()
    expect(page.locator(".paths polyline.right")).to_have_count(1)
    arrow, line = (page.locator(each).first.bounding_box() for each in (".arrow", "polyline.lines"))
    assert arrow["x"] + arrow["width"] / 2 > line["x"] + line["width"] / 2 + 3


def test_the_report_says_when_and_why_video_is_missing(visit):
    blind = [standing(n, gap=0.1, blind="blank") for n in range(31, 131)]
    page = visit(report_of([*stroll(150, 450, 31), *blind, standing(131), standing(132, time=20.2, gap=7.0)]))
    expect(page.locator(".notice li")).to_have_text(
        ["0:03 to 0:13: covered or without signal", "0:13 to 0:20: not recorded"]
    )


def test_the_heat_is_where_people_stood_and_not_where_they_are_ignored(visit):
    frames = [standing(n, [(160, 360), (350, 200)]) for n in range(20)]
    page = visit(report_of(frames, Zones(ignore={"screen": ROOM})))
    png = base64.b64decode(page.locator(".heat").get_attribute("href").split(",")[1])
    alpha = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)[..., 3]
    np.testing.assert_allclose(np.argwhere(alpha).mean(axis=0) / alpha.shape, (0.75, 0.25), atol=0.01)


def test_twelve_shapes_are_all_listed_and_labelled_apart(visit):
    page, names = visit(report_of(stroll(150, 450, 31), CROWDED), PHONE), [*CROWDED.lines, *CROWDED.zones]
    expect(page.locator(".shapes td:first-child")).to_have_text(names)
    expect(page.locator(".legend bdi")).to_have_text(names)
    expect(page.get_by_label("Heat map").locator(".name")).to_have_text([str(n) for n in range(1, 13)])
    assert_apart(boxes(page.get_by_label("Heat map").locator(".name")))


@pytest.mark.parametrize("scene", [None, LEANING])
@pytest.mark.parametrize(("frames", "text"), [([], "no frames"), (walk(None, None), "Nobody was seen")])
def test_a_report_of_nobody_has_a_map(visit, frames, text, scene):
    page = visit(report_of(frames, scene=scene))
    expect(page.locator("main")).to_contain_text(text)
    expect(page.locator(".map .name")).to_have_text(["door", "room"])


def test_names_stay_text_and_fit_a_phone(visit):
    page = visit(report_of(stroll(150, 450, 31), Zones({MARKUP: DOOR}, {MARKUP: ROOM}), title=MARKUP), PHONE)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    expect(page.locator(".shapes td").first).to_have_text(MARKUP)
