import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import pytest
from pages import LAPTOP

import passerby

EXAMPLE = Path(__file__).parent.parent / "examples" / "walkway.mp4"
VERSION_1 = Path(__file__).parent / "data" / "version-1"
EFFORT = "0.4"


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if "first_run" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


def fail_if_skipped_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Fills Numba's cache, so that no test's stream waits for the compiler."""
    passerby.Tracker(VERSION_1 / "walkway.scene")


@pytest.fixture(scope="session")
def example_clip():
    return EXAMPLE


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """The folder in which a new user has run `passerby track` on the example."""
    folder = tmp_path_factory.mktemp("first-run")
    command = [Path(sys.executable).with_name("passerby"), "track", EXAMPLE, "--effort", EFFORT]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (folder / "stderr.txt").write_text(done.stderr)
    return folder


@pytest.fixture(scope="session")
def scene_file(tmp_path_factory):
    """A copy of the example's scene as version 1 learned it."""
    return Path(shutil.copy(VERSION_1 / "walkway.scene", tmp_path_factory.mktemp("scene")))


@pytest.fixture(scope="session")
def scene(scene_file):
    return passerby.Scene.load(scene_file)


@pytest.fixture(scope="session")
def short_clip(tmp_path_factory):
    """The example's first 40 frames."""
    path = tmp_path_factory.mktemp("short") / "short.mp4"
    with av.open(EXAMPLE) as source, av.open(path, "w") as target:
        stream = target.add_stream("libx264", 7, {"crf": "16", "preset": "veryfast"}, width=768, height=576)
        for _, frame in zip(range(40), source.decode(video=0), strict=False):
            target.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(), "yuv420p")))
        target.mux(stream.encode())
    return path


@pytest.fixture(scope="module")  # while it is open, Playwright holds this thread's event loop
def browser():
    """The system's Chromium, or else Playwright's own."""
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if not path:
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path)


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


@pytest.fixture
def at_noon():
    """A time zone in which no test meets midnight, and with it a new day's counts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"NOON{time.gmtime().tm_hour - 12:+}")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def in_brussels():
    """Local time goes forward at 02:00 on 29 March 2026, and back at 03:00 on 25 October."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()
