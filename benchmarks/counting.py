"""How right and how fast counting is.

python benchmarks/counting.py error TRACKS LABELS.txt --fps 7 [--scene FILE]
python benchmarks/counting.py day [--frames 2000000] [--format jsonl|csv|txt]
"""

import argparse
import cmath
import os
import random
import subprocess
import sys
import time
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from passerby import Counter, People, Scene, Zones, read_tracks
from passerby.formats.csv import CsvWriter
from passerby.formats.jsonl import JsonLinesWriter
from passerby.formats.mot import MotWriter
from passerby.geometry import boxes

RATE, IN_VIEW = 25, 6
DAY_ZONES = """
lines.west.points = [[250, 50], [250, 550]]
lines.east.points = [[520, 550], [520, 50]]
zones.queue.points = [[100, 200], [300, 180], [340, 400], [120, 420]]
zones.desk.points = [[450, 250], [650, 250], [700, 380], [560, 450], [440, 380]]
ignore.mirror.points = [[700, 0], [768, 0], [768, 200], [700, 200]]
"""


def spreads_of_lines(feet: np.ndarray) -> dict[str, Zones]:
    """Lines placed by rule in the box that holds 96% of the labelled feet."""
    low, high = np.percentile(feet, (2, 98), axis=0)
    across = []
    for x, y in np.linspace(low, high, 11)[1:-1]:
        across += [[(x, -1e4), (x, 1e4)], [(-1e4, y), (1e4, y)]]
    xs, ys = np.linspace(low, high, 7)[1:-1].T
    halves = [np.max(high - low) / 8 * np.array([np.cos(a), np.sin(a)]) for a in np.radians([0, 45, 90, 135])]
    short = [[np.subtract((x, y), half), np.add((x, y), half)] for x, y, half in product(xs, ys, halves)]
    spreads = {"right across the view": across, "a quarter as long, at four angles": short}
    return {name: Zones({f"{n}": line for n, line in enumerate(lines)}) for name, lines in spreads.items()}


def crossings(frames: list[People], zones: Zones) -> np.ndarray:
    counter = Counter(zones)
    for people in frames:
        counter.update(people)
    counter.finish()
    return np.array([[line["in"], line["out"]] for line in counter.totals()["lines"].values()])


def only(people: People, kept: np.ndarray) -> People:
    columns = ("ids", "xyxy", "corners", "feet", "scores")
    return replace(people, **{name: getattr(people, name)[kept] for name in columns})


def error(options: argparse.Namespace) -> None:
    """Misses and false counts cancel within one line and direction, and nowhere else."""
    scene = Scene.load(options.scene) if options.scene else None
    tracks, labels = (
        list(read_tracks(path, options.fps, scene)) for path in (options.tracks, options.labels)
    )
    labels = [only(people, people.scores > 0) for people in labels]  # a flag of 0 marks a label to leave out
    for name, zones in spreads_of_lines(np.concatenate([people.feet for people in labels])).items():
        counted, true = crossings(tracks, zones), crossings(labels, zones)
        print(
            f"{len(zones.lines)} lines {name}: {counted.sum()} counted, {true.sum()} labelled, "
            f"summed error {np.abs(counted - true).sum() / true.sum():.1%}"
        )


def walkers(frames: int):
    """Six people at all times, each crossing the view in about 10 s, with a pixel of jitter."""
    chance, noise = random.Random(0), np.random.default_rng(0)
    start = datetime.fromisoformat("2026-03-14T00:00:00+01:00")
    ids, people, steps = np.zeros(IN_VIEW, int), np.zeros((IN_VIEW, 6)), np.zeros((IN_VIEW, 2))
    people[:] = (-1, 0, 30, 80, 0, -1)
    for frame in range(frames):
        people[:, :2] += steps
        for index in np.flatnonzero(np.abs(people[:, 0] - 384) > 384):
            way = chance.choice((-1, 1))
            step = way * cmath.rect(chance.uniform(2, 4), chance.uniform(-0.2, 0.2))
            ids[index], steps[index] = ids.max() + 1, (step.real, step.imag)
            people[index, :2] = 384 - 383 * way, chance.uniform(150, 450)
        seen = people.copy()
        seen[:, :2] += noise.normal(size=(IN_VIEW, 2))
        shapes = boxes.xyxy(seen), boxes.corners(seen), boxes.feet(seen)
        clock = start + timedelta(seconds=frame / RATE)
        yield People(frame, frame / RATE, ids.copy(), *shapes, np.full(IN_VIEW, 0.9), clock)


def day(options: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder:
        tracks, zones = Path(folder, f"day.{options.format}"), Path(folder, "zones.toml")
        zones.write_text(DAY_ZONES)
        output = {"jsonl": JsonLinesWriter, "csv": CsvWriter, "txt": MotWriter}[options.format](
            tracks, SimpleNamespace(live=False, size=(768, 576))
        )
        for people in walkers(options.frames):
            output.write(people)
        output.close(complete=True)
        print(f"{options.frames:,} frames of {IN_VIEW} people, {tracks.stat().st_size / 1e6:,.0f} MB")
        command = [Path(sys.executable).with_name("passerby"), "count", tracks, "--zones", zones]
        for name in ("counts.json", "report.html"):
            arguments = ["--every", "15min", "--fps", str(RATE), "--out", Path(folder, name)]
            started = time.perf_counter()
            process = subprocess.Popen([*command, *arguments], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("passerby count failed")
            wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
            print(f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB")
        frames, counter = list(walkers(20_000)), Counter(Zones.load(zones), "15min")
    started = time.process_time()
    for people in frames:
        counter.update(people)
    print(f"Counter.update: {(time.process_time() - started) / len(frames) * 1e6:.0f} µs a frame")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("error", help="the summed count error against labels")
    command.add_argument("tracks")
    command.add_argument("labels")
    command.add_argument("--fps", type=float, required=True)
    command.add_argument("--scene", help="finds the feet of leaning people in upright boxes")
    command.set_defaults(run=error)
    command = commands.add_parser("day", help="the time and memory for a day of tracks (needs 2 GB of disk)")
    command.add_argument("--frames", type=int, default=2_000_000)
    command.add_argument("--format", choices=("jsonl", "csv", "txt"), default="jsonl")
    command.set_defaults(run=day)
    options = parser.parse_args()
    options.run(options)
