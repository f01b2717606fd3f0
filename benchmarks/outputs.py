"""What each output format costs a frame, and what loading a scene costs.

Usage: python benchmarks/outputs.py VIDEO SCENE [--frames N]

The people are scripted, so that their number is known. Times are CPU time, the best of three runs.
"""

import argparse
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from passerby import Counter, People, Scene, Zones
from passerby.files import close_all
from passerby.geometry import boxes
from passerby.jobs.outputs import SUFFIXES, open_outputs
from passerby.pipeline import PictureSink
from passerby.video import Video

CROWDS = (0, 5, 30)
RATE = 25
VISIT_FRAMES = 250


def walkers(scene: Scene, crowd: int, frames: int) -> list[People]:
    start, end = np.random.default_rng(0).uniform(0.1, 0.9, (2, crowd, 2)) * scene.size
    results = []
    for frame in range(frames):
        visit, step = divmod(frame, VISIT_FRAMES)
        standing = scene.geometry.standing_at(start + (end - start) * step / VISIT_FRAMES)
        outlines = boxes.xyxy(standing), boxes.corners(standing), boxes.feet(standing)
        ids = np.arange(crowd) + visit * crowd + 1
        results.append(People(frame, frame / RATE, ids, *outlines, np.full(crowd, 0.9)))
    return results


def milliseconds(suffix: str, results: list[People], video: Video, scene: Scene, blur: bool) -> float:
    with TemporaryDirectory() as folder:
        counter = Counter(Zones(), "auto")
        (output,) = open_outputs([Path(folder, f"out{suffix}")], video, counter, scene=scene, blur=blur)
        started = process_time()
        if isinstance(output, PictureSink):
            results = results[:100]
            for people, frame in zip(results, cycle(islice(video, 100))):
                output.draw(people, frame)
        else:
            for people in results:
                counter.update(people)
                output.write(people)
        close_all([output], complete=True)
        return (process_time() - started) / len(results) * 1000


def load_milliseconds(path: Path) -> float:
    """In a new process that has imported what tracking needs anyway."""
    code = (
        "import sys, time, cv2, passerby; started = time.process_time(); passerby.Scene.load(sys.argv[1]); "
        "print((time.process_time() - started) * 1000)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code, path]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--frames", type=int, default=2500)
    arguments = parser.parse_args()
    scene, video = Scene.load(arguments.scene), Video(arguments.video)
    crowds = [walkers(scene, crowd, arguments.frames) for crowd in CROWDS]
    print("| ms a frame |", " | ".join(f"{crowd} people" for crowd in CROWDS), "|")
    print("|---" * (len(CROWDS) + 1) + "|")
    for suffix, blur in [*((suffix, False) for suffix in SUFFIXES), (".mp4", True)]:
        costs = [min(milliseconds(suffix, each, video, scene, blur) for _ in range(3)) for each in crowds]
        print(f"| `{suffix}`{' with `--blur`' * blur} |", " | ".join(f"{cost:.3f}" for cost in costs), "|")
    print(f"\nLoading the scene: {min(load_milliseconds(arguments.scene) for _ in range(3)):.0f} ms")


if __name__ == "__main__":
    main()
