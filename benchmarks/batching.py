"""How `passerby batch` scales with workers, and what a file costs beyond its frames.

python benchmarks/batching.py scaling CLIP SCENE [--files 40] [--cluster]
python benchmarks/batching.py small-files CLIP SCENE [--files 10000] [--workers 2] [--cluster]

Needs the `ffmpeg` command, and for --cluster the `cluster` extra.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

PASSERBY = Path(sys.executable).with_name("passerby")


@contextmanager
def pool(workers: int, cluster: bool) -> Iterator[list[str]]:
    """The options that give `batch` so many workers."""
    if not cluster:
        yield ["--workers", str(workers)]
        return
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as started:
        yield ["--cluster", started.scheduler_address]


def timed_batch(source: Path, scene: Path, out: Path, options: list[str]) -> float:
    started = perf_counter()
    subprocess.run([PASSERBY, "batch", source, "--scene", scene, "--out-dir", out, *options], check=True)
    return perf_counter() - started


def fill(folder: Path, clip: Path, files: int) -> Path:
    folder.mkdir()
    for number in range(files):
        shutil.copy(clip, folder / f"{number:06}{clip.suffix}")
    return folder


def scaling(options: argparse.Namespace, scratch: Path) -> None:
    recordings = fill(scratch / "recordings", options.clip, options.files or 40)
    seconds = []
    for workers in 1, 2:
        with pool(workers, options.cluster) as flags:
            seconds.append(timed_batch(recordings, options.scene, scratch / f"out-{workers}", flags))
    one, two = seconds
    print(f"One worker: {one:.1f} s. Two: {two:.1f} s, or {one / two:.2f} times as fast, start-up included.")


def small_files(options: argparse.Namespace, scratch: Path) -> None:
    """Each file has one frame, whose cost is left in: the figure errs on the high side."""
    clip, files = scratch / "frame.mp4", options.files or 10_000
    subprocess.run(["ffmpeg", "-v", "error", "-i", options.clip, "-frames:v", "1", clip], check=True)
    recordings = fill(scratch / "recordings", clip, files)
    with pool(options.workers, options.cluster) as flags:
        first, again = (timed_batch(recordings, options.scene, scratch / "out", flags) for _ in range(2))
    each = 1000 * first * options.workers / files
    print(f"{files:,} files: {first:.1f} s, or {each:.1f} ms of a worker each. A second run: {again:.1f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=["scaling", "small-files"])
    parser.add_argument("clip", type=Path)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--files", type=int)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cluster", action="store_true", help="use Dask workers on loopback")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        (scaling if arguments.figure == "scaling" else small_files)(arguments, Path(folder))
