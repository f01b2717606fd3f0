"""Tracks a looped RTSP stream while its server is killed and restarted, and watches memory, files and lag.

Usage: python benchmarks/soak.py CLIP.mp4 CLIP.scene [--minutes 20] [--kills 6]

Needs `mediamtx` on PATH, an H.264 clip, and psutil. Lag is from a frame's `clock` until its line can be read
from the output, so it includes tracking and writing.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import psutil

PASSWORD = "soak-secret"
OUTAGES = (2, 5, 15)  # Seconds, in turn.


def configure_server(folder: Path, clip: Path) -> tuple[Path, str]:
    """Returns MediaMTX's settings, which keep it to loopback, and the stream's URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    looped = json.dumps(str(clip.resolve()))
    (settings := folder / "mediamtx.yml").write_text(
        f"rtspAddress: {address}\nrtspTransports: [tcp]\nrtmp: false\nhls: false\nwebrtc: false\nsrt: false\n"
        f"authInternalUsers: [{{user: soak, pass: {PASSWORD}, permissions: [{{action: read}}]}}]\n"
        f"paths: {{loop: {{alwaysAvailable: true, alwaysAvailableFile: {looped}}}}}\n"
    )
    return settings, f"rtsp://soak:{PASSWORD}@{address}/loop"


def serve(settings: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["mediamtx", settings], stdout=subprocess.DEVNULL)


def new_lines(file: TextIO) -> Iterator[dict[str, Any]]:
    while True:
        position, line = file.tell(), file.readline()
        if not line.endswith("\n"):
            file.seek(position)
            return
        yield json.loads(line)


def soak(clip: Path, scene: Path, minutes: float, kills: int, folder: Path) -> None:
    settings, url = configure_server(folder, clip)
    (tracks := folder / "tracks.jsonl").touch()
    server = serve(settings)
    time.sleep(1)
    command = [sys.executable, "-c", "from passerby.cli import main; main()", "track", url, "--hindsight=0"]
    with (folder / "log").open("w") as log, tracks.open() as lines:
        tracker = psutil.Popen([*command, "--scene", scene, "--out", tracks], stdout=log, stderr=log)
        began, stretch = time.monotonic(), 60 * minutes / (kills + 1)
        gaps, earlier_ids, reused = [], set[int](), set[int]()
        print("| Minute | Frames | Memory, MB | Open files | Threads | Lag, ms: median | 99% | worst |")
        print("|---|---|---|---|---|---|---|---|")
        try:
            for part in range(kills + 1):
                if part:
                    server.kill()
                    server.wait()
                    time.sleep(OUTAGES[(part - 1) % len(OUTAGES)])
                    server = serve(settings)
                lags, ids, resumed = [], set[int](), not part
                while time.monotonic() < began + (part + 1) * stretch and tracker.poll() is None:
                    for line in new_lines(lines):
                        if line.get("gap"):
                            gaps.append(line["gap"])
                            resumed = True
                        if resumed:  # The last lines before an outage are read only after it.
                            lags.append(time.time() - datetime.fromisoformat(line["clock"]).timestamp())
                            ids.update(person["id"] for person in line["people"])
                    time.sleep(0.01)
                if tracker.poll() is not None or not lags:
                    sys.exit(f"Tracking stopped:\n{(folder / 'log').read_text()}")
                reused |= ids & earlier_ids
                earlier_ids |= ids
                lag = " | ".join(f"{1000 * value:.0f}" for value in np.percentile(lags, [50, 99, 100]))
                print(
                    f"| {(time.monotonic() - began) / 60:.1f} | {len(lags)} "
                    f"| {tracker.memory_info().rss / 1e6:.1f} | {tracker.num_fds()} "
                    f"| {tracker.num_threads()} | {lag} |",
                    flush=True,
                )
        finally:
            server.kill()
            if tracker.poll() is None:
                tracker.terminate()
        status = tracker.wait()
    said = (folder / "log").read_text()
    print(f"\n{kills} kills gave {len(gaps)} gaps: {', '.join(f'{gap:.1f}' for gap in gaps)} s.")
    print(f"{len(earlier_ids)} ids, {len(reused)} of them on both sides of an outage. Exit status {status}.")
    print(f"The password appears {(said + tracks.read_text()).count(PASSWORD)} times in the output and log.")
    print(f"The log ends: {said.splitlines()[-3:]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--kills", type=int, default=6)
    with tempfile.TemporaryDirectory() as scratch:
        soak(**vars(parser.parse_args()), folder=Path(scratch))
