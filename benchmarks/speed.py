"""Where tracking's time goes on your own footage, on one core.

python benchmarks/speed.py stages VIDEO SCENE [--truth LABELS] [--interval SECONDS]
python benchmarks/speed.py idle SCENE
python benchmarks/speed.py start VIDEO SCENE
python benchmarks/speed.py memory VIDEO SCENE [--frames N]
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import av
import cv2
import numpy as np
import psutil

import passerby
from passerby.detectors import search
from passerby.detectors.learned import LearnedDetector
from passerby.evaluation import Labels, compare, measure, read_labels
from passerby.settings import DEFAULT_INTERVAL
from passerby.tracking import (
    background,
    follow,
    foreground,
    paths,
    proposals,
    sight,
    tracks,
    verification,
)
from passerby.video import Video

STAGES = {
    "Shake, exposure, background": [
        (sight.Sight, "look"),
        (background.Background, "meter"),
        (background.Background, "update"),
    ],
    "Foreground": [(foreground.MixtureModel, "foreground")],
    "Proposals": [(proposals.Proposals, "tiles")],
    "Warping": [(search, "warp")],
    "Network": [(LearnedDetector, "detect")],
    "Mapping back, suppression": [(search, "map_back"), (search, "suppress")],
    "Colours, association": [(verification.Verifier, "verify"), (tracks.Tracks, "update")],
    "Hindsight": [(paths.Paths, "untangle"), (paths.Paths, "at")],
}


def best_ms(work, repeats=3):
    """Milliseconds for each item that `work()` yields."""

    def once():
        start = perf_counter()
        count = sum(1 for _ in work())
        return 1000 * (perf_counter() - start) / count

    return min(once() for _ in range(repeats))


def decoded(video):
    with av.open(str(video)) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def stages(video, scene, truth, interval):
    scene = passerby.Scene.load(scene)
    decoding = best_ms(lambda: decoded(video))
    whole = best_ms(lambda: passerby.track(video, scene, interval=interval))
    print(f"decoding alone: {decoding:.2f} ms a frame")
    print(f"passerby.track: {whole:.2f} ms, {1000 / whole:.0f} fps, {whole / decoding:.1f} times decoding")
    pictures = [(frame.bgr(), frame.time) for frame in itertools.islice(Video(video), 150)]
    own = best_ms(lambda: itertools.starmap(passerby.Tracker(scene, interval=interval).update, pictures))
    print(f"Tracker.update: {own:.2f} ms")

    spent, tiles = Counter(), []

    def timed(stage, function):
        def wrapper(*arguments, **options):
            start = perf_counter()
            result = function(*arguments, **options)
            spent[stage] += perf_counter() - start
            if stage == "Warping":
                tiles[-1] += len(result)
            return result

        return wrapper

    for stage, parts in STAGES.items():
        for owner, name in parts:
            setattr(owner, name, timed(stage, getattr(owner, name)))
    by_tiles = defaultdict(list)

    def frames():
        start = perf_counter()
        for frame in Video(video):
            tiles.append(0)
            yield frame
            by_tiles[min(tiles[-1], 32) // 4 * 4 if tiles[-1] else -1].append(perf_counter() - start)
            start = perf_counter()

    found = list(follow(frames(), passerby.Tracker(scene, interval=interval), hindsight=3))
    print(f"\n{sum(tiles) / len(found):.1f} tiles a frame\n\n| Stage | ms a frame |\n|---|---|")
    for stage in STAGES:
        print(f"| {stage} | {1000 * spent[stage] / len(found):.2f} |")
    print("\n| Tiles in the frame | Frames | Frames a second |\n|---|---|---|")
    for count, seconds in sorted(by_tiles.items()):
        name = "none" if count < 0 else f"{count} to {count + 3}" if count < 32 else "more"
        print(f"| {name} | {len(seconds)} | {1 / np.median(seconds):.0f} |")
    if truth:
        figures = measure(compare(read_labels(truth), Labels.from_people(found))).figures()
        print("\n" + ", ".join(f"{name} {figures[name]:.1f}" for name in ("HOTA", "MOTA", "IDF1")))


def idle(scene):
    """The scene's background with sensor noise, at 25 frames a second; then with everything flickering."""
    scene, rng = passerby.Scene.load(scene), np.random.default_rng(0)
    print("| Video | Decoding, ms | Tracking, ms | Added, ms | Ratio |\n|---|---|---|---|---|")
    for size, noise in (((384, 288), 2), ((1920, 1080), 2), ((3840, 2160), 2), ((384, 288), 30)):
        still = cv2.resize(scene.background, size).astype(np.float32)
        grains = [cv2.resize(rng.normal(0, noise, (288, 384)).astype(np.float32), size) for _ in range(6)]
        pictures = [(still + grain[..., None]).clip(0, 255).astype(np.uint8) for grain in grains]
        frames = [
            av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format="yuv420p") for picture in pictures
        ]
        with tempfile.TemporaryDirectory() as folder:
            with av.open(video := f"{folder}/idle.mp4", "w") as out:
                stream = out.add_stream("libx264", 25, {"preset": "superfast"}, width=size[0], height=size[1])
                for number in range(1500 if size[0] < 1000 else 250):
                    frames[number % 6].pts = number
                    out.mux(stream.encode(frames[number % 6]))
                out.mux(stream.encode())
            decoding = best_ms(lambda video=video: decoded(video), 2)
            whole = best_ms(lambda video=video: passerby.track(video, scene), 2)
        name = f"{size[0]}x{size[1]}, {'empty' if noise < 10 else 'all moving'}"
        print(f"| {name} | {decoding:.2f} | {whole:.2f} | {whole - decoding:.2f} | {whole / decoding:.2f} |")


def start(video, scene):
    first = "import sys, passerby; next(passerby.track(sys.argv[1], passerby.Scene.load(sys.argv[2])))"
    commands = {
        "--help": [Path(sys.executable).with_name("passerby"), "--help"],
        "first result": [sys.executable, "-c", first, video, scene],
    }
    for name, command in commands.items():
        print(f"{name}: {best_ms(lambda c=command: [subprocess.check_output(c)], 5) / 1000:.2f} s")


def memory(video, scene, frames):
    """Resident memory while the video plays over and over."""

    def laps():
        offset = 0.0
        while True:
            for frame in Video(video):
                yield replace(frame, time=offset + frame.time)
            offset += frame.time + 0.04

    tracked = follow(laps(), passerby.Tracker(passerby.Scene.load(scene)), hindsight=3)
    for number, _ in enumerate(itertools.islice(tracked, frames), 1):
        if number % (frames // 5) == 0:
            print(f"{number} frames: {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    verbs = parser.add_subparsers(required=True)
    for function in (stages, idle, start, memory):
        verb = verbs.add_parser(function.__name__)
        verb.set_defaults(function=function)
        for name in ["scene"] if function is idle else ["video", "scene"]:
            verb.add_argument(name)
    verbs.choices["stages"].add_argument("--truth", help="labels, for accuracy")
    verbs.choices["stages"].add_argument("--interval", type=float, default=DEFAULT_INTERVAL)
    verbs.choices["memory"].add_argument("--frames", type=int, default=100_000)
    arguments = vars(parser.parse_args())
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    arguments.pop("function")(**arguments)


if __name__ == "__main__":
    main()
