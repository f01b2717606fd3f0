"""How many live cameras `passerby watch` holds.

python benchmarks/watching.py CLIP SCENE [--cameras 40] [--seconds 45] [--workers N]

MediaMTX loops CLIP over RTSP on loopback, each camera from another place in it, and shares the cores. Every
camera counts a line and a zone. Needs the `mediamtx` and `ffmpeg` commands, and psutil.
"""

import argparse
import json
import socket
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

import numpy as np
import psutil

from passerby.live.site import Site
from passerby.live.status import Status
from passerby.live.supervisor import watch
from passerby.video import Video

VERSIONS = 8  # of the clip; were all cameras in step, their key frames and crowds would come at once
SETTLE_SECONDS = 3.0


def serve(clip: Path, cameras: int, scratch: Path) -> tuple[subprocess.Popen[bytes], int]:
    """Streams as a camera would send them: no B-frames, and a key frame every 50."""
    for version in range(VERSIONS):
        start = version * (Video(clip).duration or 0) / VERSIONS
        command = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", clip, "-ss", str(start), "-t", "20"]
        encoding = ["-an", "-preset", "veryfast", "-bf", "0", "-g", "50", "-pix_fmt", "yuv420p"]
        subprocess.run([*command, *encoding, scratch / f"{version}.mp4"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    paths = {
        f"camera-{n}": {"alwaysAvailable": True, "alwaysAvailableFile": f"{scratch}/{n % VERSIONS}.mp4"}
        for n in range(cameras)
    }
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "paths": paths}
    settings |= dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False)
    (scratch / "mediamtx.yml").write_text(json.dumps(settings))
    server = subprocess.Popen(["mediamtx", scratch / "mediamtx.yml"], stdout=subprocess.DEVNULL)
    sleep(1)
    return server, port


def site_for(options: argparse.Namespace, port: int, scratch: Path) -> Site:
    width, height = Video(options.clip).size
    middle = [[width / 2, 0], [width / 2, height]]
    (scratch / "zones.toml").write_text(
        f"lines.middle.points = {middle}\nzones.left.points = {[*middle, [0, height], [0, 0]]}"
    )
    text = f"workers = {options.workers}\n" if options.workers else ""
    for n in range(options.cameras):
        text += f'[cameras.camera-{n}]\nurl = "rtsp://127.0.0.1:{port}/camera-{n}"\n'
        text += f'scene = {json.dumps(str(options.scene.absolute()))}\nzones = "zones.toml"\n'
    (scratch / "cameras.toml").write_text(text)
    return Site.load(scratch / "cameras.toml")


def measure(site: Site, seconds: float, server: psutil.Process) -> None:
    now: dict[str, Status] = {}
    stop = threading.Event()
    thread = threading.Thread(target=watch, args=(site, stop, now.update))
    thread.start()
    try:
        while thread.is_alive() and not (now and all(status.frames for status in now.values())):
            sleep(0.2)
        sleep(SETTLE_SECONDS)
        ours = [psutil.Process(), *(child for child in psutil.Process().children() if child != server)]

        def counters(statuses: Mapping[str, Status]) -> np.ndarray:
            frames, dropped = np.sum([(each.frames, each.dropped) for each in statuses.values()], axis=0)
            cpu = [sum(sum(each.cpu_times()[:2]) for each in group) for group in (ours, [server])]
            return np.array([monotonic(), frames, dropped, *cpu])

        start, lags, people = counters(now), [], []
        while monotonic() < start[0] + seconds:
            sleep(0.2)
            lags += [status.lag for status in now.values()]
            people += [status.people for status in now.values()]
        elapsed, frames, dropped, cpu, serving = counters(now) - start
        memory = [each.memory_full_info() for each in ours]
    finally:
        stop.set()
        thread.join()
    cameras = len(site.cameras)
    print(f"{cameras} cameras in {min(site.workers, cameras)} workers, {np.mean(people):.1f} people in each")
    print(f"{frames / elapsed / cameras:.1f} fps each; {dropped:.0f} of {frames + dropped:.0f} dropped")
    print(f"lag: median {np.median(lags):.3f} s, most {max(lags):.3f} s")
    print(
        f"cores: {cpu / elapsed:.2f} ({1000 * cpu / frames:.2f} ms a frame), server {serving / elapsed:.2f}"
    )
    rss, pss = (sum(getattr(each, kind) for each in memory) / 1e6 for kind in ("rss", "pss"))
    print(f"memory: {pss:.0f} MB, or {rss:.0f} MB counting shared libraries in every process")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--cameras", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=45)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        mediamtx, rtsp_port = serve(arguments.clip, arguments.cameras, Path(folder))
        try:
            measure(
                site_for(arguments, rtsp_port, Path(folder)), arguments.seconds, psutil.Process(mediamtx.pid)
            )
        finally:
            mediamtx.kill()
