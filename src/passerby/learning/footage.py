"""A bounded sample of the footage, and the empty view that it shows."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from passerby.errors import LearningError
from passerby.geometry.boxes import Array
from passerby.scene.picture import Picture, halve
from passerby.settings import Progress
from passerby.video import Frame, Source, Video, excerpts, is_live

MAX_SHOTS, MAX_BYTES = 900, 900_000_000
SHOT_SECONDS = 0.099  # nearer frames are nearly the same picture
MAX_PIXELS = 2_200_000  # larger pictures are halved
MIN_BURSTS = 15  # large pictures get shorter bursts, so that this many fit
BURST_SECONDS, QUIET_SECONDS = 5.0, 0.8
MARKS = 80, 640  # places looked at in long footage, and in a second pass if those were mostly empty
ENOUGH_MOVING_SHOTS = 150
LIVE_MOVING_SHOTS, LIVE_SECONDS = 600, 1800.0
MOTION_SIZE, MOTION_LEVELS, MOTION_CELLS = (240, 180), 10, 4
STAGE = "Sampling the footage"


@dataclass(eq=False)
class Shot:
    """One sampled frame. Shots of one `run` follow each other closely enough to be tracked."""

    picture: Picture
    time: float
    source: int
    moving: bool
    follows: bool  # whether it is the next after the shot before, with nothing skipped
    run: int = 0


@dataclass
class Footage:
    size: tuple[int, int]
    shots: list[Shot]
    runs: list[list[Shot]] = field(init=False)

    def __post_init__(self) -> None:
        self.runs = []
        for before, shot in zip([None, *self.shots], self.shots, strict=False):
            near = before and before.source == shot.source and shot.time - before.time < 1
            if not (shot.follows or near):
                self.runs.append([])
            shot.run = len(self.runs) - 1
            self.runs[-1].append(shot)

    @property
    def seconds(self) -> float:
        return sum(run[-1].time - run[0].time for run in self.runs)


def sample_footage(
    sources: Sequence[Source], fps: float | None, effort: float, progress: Progress
) -> Footage:
    """Short bursts from all over the sources, those with movement first."""
    sizes, durations = [], []
    for source in sources:
        with Video(source, fps=fps) as video:
            sizes.append(video.size)
            durations.append(video.duration or MARKS[0] * BURST_SECONDS)
    enough = max(LIVE_MOVING_SHOTS * min(effort, 1), ENOUGH_MOVING_SHOTS)
    for marks in MARKS:
        shares = [math.ceil(marks * duration / sum(durations)) for duration in durations]
        shots = _liveliest(_bursts(sources, shares, sizes[0], fps, enough, progress))
        seen_all = sum(durations) <= marks * QUIET_SECONDS or any(map(is_live, sources))
        if seen_all or sum(shot.moving for shot in shots) >= min(ENOUGH_MOVING_SHOTS, len(shots) / 2):
            break
    progress(STAGE, 1, 1)
    if not any(shot.moving for shot in shots):
        raise nobody_seen()
    return Footage(sizes[0], shots)


def nobody_seen() -> LearningError:
    return LearningError(
        "Found nobody walking in this footage, so there is nothing to learn from. "
        "Record a minute or more in which people walk through all parts of the view."
    )


def nobody_recognised() -> LearningError:
    return LearningError(
        "Things move in this footage, but the generic detector recognises nobody in it. Record people who "
        "are at least 20 pixels tall, in better light, and at times apart from each other."
    )


def _bursts(
    sources: Sequence[Source],
    shares: list[int],
    size: tuple[int, int],
    fps: float | None,
    enough: float,
    progress: Progress,
) -> Iterator[list[Shot]]:
    for number, (source, share) in enumerate(zip(sources, shares, strict=True)):
        live, moving = is_live(source), 0
        for index, frames in enumerate(excerpts(source, share, fps=fps)):
            if not (burst := _burst(frames, number, size)):
                continue
            yield burst
            moving += sum(shot.moving for shot in burst)
            done = max(moving / enough, burst[-1].time / LIVE_SECONDS) if live else index / share
            progress(STAGE, sum(shares[:number]) + share * min(done, 1), sum(shares))
            if done >= 1:
                break


def _burst(frames: Iterator[Frame], source: int, size: tuple[int, int]) -> list[Shot]:
    shots: list[Shot] = []
    before, moved_at = None, 0.0
    for frame in frames:
        if shots and frame.time - shots[-1].time < SHOT_SECONDS:
            continue
        planes = [plane.copy() for plane in frame.planes()]
        while planes[0].size > MAX_PIXELS:
            planes = [halve(plane) for plane in planes]
        small = cv2.blur(cv2.resize(planes[0], MOTION_SIZE), (2, 2))
        levels = min(MOTION_LEVELS, 2 + cv2.meanStdDev(small)[1].item() / 4)
        moving = before is not None and np.count_nonzero(cv2.absdiff(small, before) > levels) >= MOTION_CELLS
        before, moved_at = small, frame.time if moving or not shots else moved_at
        shots.append(Shot(Picture(planes, size), frame.time, source, bool(moving), bool(shots)))
        long_enough = frame.time - shots[0].time >= BURST_SECONDS or _bytes(shots) >= MAX_BYTES / MIN_BURSTS
        if len(shots) > 1 and (long_enough or frame.time - moved_at >= QUIET_SECONDS):
            break
    return shots


def _liveliest(bursts: Iterator[list[Shot]]) -> list[Shot]:
    heap: list[tuple[float, int, list[Shot]]] = []
    shots = size = 0
    for order, burst in enumerate(bursts):
        # Steps of the golden ratio break ties evenly over time, where footage is busy throughout.
        liveliness = sum(shot.moving for shot in burst) / (len(burst) + 5) + 0.5 * (order * 0.618 % 1)
        heapq.heappush(heap, (liveliness, order, burst))
        shots, size = shots + len(burst), size + _bytes(burst)
        while shots > MAX_SHOTS or size > MAX_BYTES:
            dropped = heapq.heappop(heap)[2]
            shots, size = shots - len(dropped), size - _bytes(dropped)
    return [shot for _, _, burst in sorted(heap, key=lambda entry: entry[1]) for shot in burst]


def _bytes(burst: list[Shot]) -> int:
    return sum(plane.nbytes for shot in burst for plane in shot.picture.planes)


def spread(items: Sequence[Shot], most: int) -> list[Shot]:
    """At most `most` of `items`, evenly spaced."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def plane_sizes(picture: Picture) -> list[tuple[int, int]]:
    return [plane.shape[::-1] for plane in picture.planes]


def aligned_planes(picture: Picture, like: Picture) -> list[Array]:
    """The planes of `picture`, with shake and exposure undone, at the resolution of `like`."""
    return [picture.resampled(number, size) for number, size in enumerate(plane_sizes(like))]
