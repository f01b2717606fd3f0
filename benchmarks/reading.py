"""What reading through `Video` costs beside bare PyAV, in CPU time on one thread, and what threads gain.

Usage: python benchmarks/reading.py VIDEO...
"""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice

import av

from passerby.video import Video, excerpts

REPEATS = 9
FRAMES = 1000


def bare(path: str) -> Iterable[object]:
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def seconds(work: Callable[[], Iterable[object]]) -> float:
    began = time.process_time()
    deque(islice(work(), FRAMES), maxlen=0)
    return time.process_time() - began


def with_work(path: str, threads: bool, work: float) -> float:
    """Wall-clock seconds with a caller that holds the GIL for `work` seconds a frame, on every third."""
    video, began = Video(path, threads=threads), time.perf_counter()
    for _ in islice(video, 0, FRAMES, 3):
        until = time.thread_time() + 3 * work
        while time.thread_time() < until:
            pass
    return time.perf_counter() - began


def measure(path: str) -> None:
    video = Video(path, threads=False)
    frames = sum(1 for _ in islice(video, FRAMES))
    jobs: list[Callable[[], Iterable[object]]] = [
        lambda: bare(path),
        lambda: video,
        lambda: (frame.planes() for frame in video),
        lambda: [Video(path, threads=False)],
        lambda: (next(run) for run in excerpts(path, 100)),
    ]
    # Taking turns, and keeping the best of each, lets other work on the machine cancel out.
    rounds = [[seconds(job) for job in jobs] for _ in range(REPEATS)]
    decoding, reading, looking, checking, sampling = map(min, zip(*rounds, strict=True))
    print(
        f"{path}, {video.size[0]}x{video.size[1]}: decoding {decoding / frames * 1e3:.2f} ms a frame, "
        f"Video {(reading - decoding) / frames * 1e6:+.0f} µs, "
        f"planes() {(looking - reading) / frames * 1e6:+.0f} µs; "
        f"checking the file {checking * 1e3:.1f} ms; 100 excerpts {sampling:.2f} s"
    )
    alone, beside = (
        min(with_work(path, threads, decoding / frames) for _ in range(3)) for threads in (False, True)
    )
    print(f"  with a caller as busy as the decoder, threads make it {alone / beside:.2f} times as fast")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(argument)
