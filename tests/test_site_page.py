"""A site set up in a browser, from an empty folder, with a real RTSP server."""

import json
import re
import shutil
from pathlib import Path

import pytest
from broker import wait_for
from pages import LAPTOP, MARKUP, PHONE
from sites import announced_link, busy_camera, command
from streams import PASSWORD, needs_mediamtx

from passerby import count

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [needs_mediamtx, pytest.mark.usefixtures("at_noon")]

PATIENCE = 90_000  # milliseconds; the limit only ends a test that has failed
SOME = re.compile(r"[1-9]")


def add_camera(page, name, address, password):
    page.get_by_role("link", name="Now").click()
    if not page.get_by_label("Address").is_visible():
        page.get_by_text("Add a camera").click()
    for label, text in ("Name", name), ("Address", address), ("User name", "admin"), ("Password", password):
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_from_an_empty_folder_to_a_counted_crossing_and_through_a_restart(
    browser, example_clip, scene_file, tmp_path, monkeypatch
):
    (home := tmp_path / "site").mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    expect.set_options(timeout=PATIENCE)
    page, faults, asked = browser.new_page(**LAPTOP), [], []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: asked.append(request.url))

    def shot(name):
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert fits(page) and "s3cr" not in page.content()

    with busy_camera(example_clip, tmp_path) as server:
        address = server.url.replace(f"admin:{PASSWORD}@", "")
        with command():
            page.goto(announced_link(Path("messages.txt").read_text))
            shot("empty")
            add_camera(page, "Yard", address, "s3cr but wrong")
            expect(page.locator(".why")).to_contain_text("password is wrong")
            add_camera(page, "Front door", address, PASSWORD)
            expect(page.locator(".view img")).to_be_visible()
            expect(page.locator(".badge")).to_have_text("learning")
            shot("learning")
            Path(shutil.copy(scene_file, tmp_path)).replace(
                "results/Front door/Front door.scene"
            )  # saves minutes
            expect(page.locator(".badge")).to_have_text("counting")

            page.get_by_role("link", name="Draw lines and zones").click()
            expect(page.locator("#picture")).to_have_attribute("href", re.compile("^blob:"))
            page.get_by_label("Draw a line").click()
            box = page.locator("#picture").bounding_box()
            for down in 0.1, 0.95:
                page.mouse.click(box["x"] + 0.52 * box["width"], box["y"] + down * box["height"])
            page.get_by_label("Name").fill(MARKUP[:44])
            page.click("#save")
            expect(page.locator("#saved")).to_be_visible()
            shot("editor")
            page.get_by_role("link", name="See the counts").click()
            expect(page.locator(".today .in, .today .out").filter(has_text=SOME).first).to_be_visible()
            shot("camera")

            page.get_by_role("link", name="Settings").click()
            page.get_by_text("Add a building").click()
            page.get_by_label("Name", exact=True).fill("Library")
            page.get_by_label("Full with").fill("50")
            page.get_by_label("Front door").select_option("doors")
            shot("settings")
            page.get_by_role("button", name="Add").click()
            page.get_by_text("Correct it").click()
            page.get_by_label("People inside now").fill("80")
            page.get_by_role("button", name="Set").click()
            expect(page.locator(".building .badge")).to_have_text(["full"])
            shot("overview")
        expect(page.locator("#offline")).to_be_visible()
        [(line, before)] = count("results/Front door")["lines"].items()
        first_log = Path("messages.txt").read_text()

        with command():
            link = announced_link(lambda: Path("messages.txt").read_text().removeprefix(first_log))
            page.set_viewport_size(PHONE["viewport"])
            page.goto(root := link.partition("login")[0])  # still signed in

            def today():
                counts = page.request.get(f"{root}api/v1/site").json()["cameras"]["Front door"]["today"]
                return sum(counts["lines"][line].values()) if counts else 0

            assert wait_for(today) >= sum(before.values())
            wait_for(lambda: today() > sum(before.values()))
            expect(page.locator(".building .badge")).to_have_text(["full"])
            expect(page.locator(".view img").last).to_be_attached()
            shot("phone")
            assert "passerby_line_crossings_total{" in page.request.get(f"{root}metrics").text()
            page.get_by_role("link", name="History").click()
            expect(page.locator("#notes")).to_contain_text("was added")
            shot("history")
            with page.expect_download() as download:
                page.get_by_role("button", name="Download CSV").click()
            assert "Front door" in Path(download.value.path()).read_text()
            page.close()

    assert line == MARKUP[:44] and faults == []
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:", url) for url in asked)
    assert not re.search("s3cr|Traceback", Path("messages.txt").read_text())
    assert not list(Path("results").rglob("*.jsonl*"))
    assert json.loads(Path("results/Front door/state.json").read_text())["lines"][line]["in"] >= before["in"]
