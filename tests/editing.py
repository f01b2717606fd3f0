"""A mouse and fingers on the editor, for a picture of 640x480."""

import time
from dataclasses import replace

import numpy as np
from pages import LEANING

from passerby import Zones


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


def tap(page, *points):
    for point in points:
        page.touchscreen.tap(*on_screen(page, *point))


def middle_of(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Fingers:
    """Touches as the screen reports them, so the browser scrolls or zooms unless the page stops it."""

    def __init__(self, page):
        self._page, self._screen, self._down = page, page.context.new_cdp_session(page), np.empty((0, 2))

    def press(self, place):
        self._down = np.vstack([self._down, place])
        return self._send("touchStart")

    def slide(self, *steps):
        """One step for each finger that is down, in the screen's pixels."""
        for _ in range(10):
            self._down += np.divide(steps, 10)
            self._send("touchMove")
        return self

    def lift(self):
        self._down = self._down[:0]
        self._send("touchEnd")

    def double_tap(self, place):
        """The touches carry their own times, so a busy machine does not draw them apart."""
        start = time.time()
        for number, kind in enumerate(["touchStart", "touchEnd"] * 2):
            self._down = np.array([place] * (kind == "touchStart"))
            self._send(kind, timestamp=start + 0.06 * number)

    def _send(self, kind, **more):
        points = [{"id": number, "x": x, "y": y} for number, (x, y) in enumerate(self._down.tolist())]
        self._screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, **more})
        self._page.evaluate("new Promise(requestAnimationFrame)")
        return self
