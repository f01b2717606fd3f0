import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import pytest

import passerby

EXAMPLE = Path(__file__).parent.parent / "examples" / "walkway.mp4"
EFFORT = "0.4"


def pytest_addoption(parser):
    parser.addoption("--scene", type=Path, help="a scene of the example clip, to use instead of learning one")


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
def scene_file(request):
    given = request.config.getoption("--scene")
    return given.resolve() if given else request.getfixturevalue("first_run") / "walkway.scene"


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
def in_brussels():
    """Local time goes forward at 02:00 on 29 March 2026, and back at 03:00 on 25 October."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()
