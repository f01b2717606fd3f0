"""Times `passerby evaluate` on made-up crowds of three lengths: python benchmarks/evaluating.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PEOPLE, STAY = 20, 250  # in view at once, and for how many frames each


def write_crowd(folder: Path, frames: int) -> None:
    rng = np.random.default_rng(0)
    frame, slot = np.divmod(np.arange(frames * PEOPLE), PEOPLE)
    visit, age = np.divmod(frame + slot * STAY // PEOPLE, STAY)
    ids = visit * PEOPLE + slot
    starts, steps = rng.uniform(0, 700, (ids.max() + 1, 2)), rng.normal(0, 1, (ids.max() + 1, 2))
    sizes = np.tile((30, 80, 1), (len(ids), 1))
    rows = np.column_stack([frame + 1, ids + 1, starts[ids] + steps[ids] * age[:, None], sizes])
    np.savetxt(folder / "truth.txt", rows, "%.7g", ",")
    rows[:, 1] = 2 * rows[:, 1] + (age > 200)
    rows[:, 2:6] += rng.normal(0, 3, (len(rows), 4)).round(1)
    rows[:, 6] = rng.random(len(rows)).round(3)
    np.savetxt(folder / "found.txt", rows[rng.random(len(rows)) < 0.9], "%.7g", ",")


def main() -> None:
    print("| Labelled boxes | Seconds | CPU seconds |\n|---|---|---|")
    for frames in (500, 5_000, 50_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_crowd(folder, frames)
            command = [
                Path(sys.executable).with_name("passerby"),
                "evaluate",
                "found.txt",
                "--truth",
                "truth.txt",
            ]
            started, before = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - before
        print(f"| {frames * PEOPLE:,} | {seconds:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
