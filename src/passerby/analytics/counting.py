"""Counting saved tracks."""

import logging
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Protocol

from passerby.analytics.counter import Counter
from passerby.analytics.overlap import Span, check_follows
from passerby.analytics.records import Record
from passerby.analytics.saved import format_of, read_records, tracks_files
from passerby.analytics.summary import Summary, without_times
from passerby.analytics.zones import Zones
from passerby.scene import Scene

log = logging.getLogger(__name__)

_LIKELY_FPS = 25.0  # only decides after how many frames someone hidden is given up


class Listener(Protocol):
    def update(self, people: Record) -> object: ...

    def finish(self) -> object: ...


def count(
    tracks: str | PathLike[str],
    zones: Zones | str | PathLike[str],
    *,
    every: str | float | None = None,
    fps: float | None = None,
    scene: Scene | None = None,
    progress: Callable[[str, float, float], None] | None = None,
) -> Summary:
    """Counts a tracks file, or a folder of one camera's `.jsonl` files. Returns what `counts.json` holds.

    Args:
        every: Also count per interval, as in "15min".
        fps: The frame rate of MOTChallenge rows. Without it, what is measured in seconds is None.
        scene: Which way is up, to find the feet in MOTChallenge's boxes.
        progress: Called with a stage's name, the files done and their total.
    """
    path = Path(tracks)
    counter = Counter(zones if isinstance(zones, Zones) else Zones.load(zones), every)
    if path.is_file() and format_of(path) == ".txt" and fps is None and every is None:
        replay(path, counter, _LIKELY_FPS, scene, progress)
        if counter.zones.zones:
            log.warning("%s has no times. For dwell times, give the video's frame rate with --fps.", path)
        return without_times(counter.summary())
    replay(path, counter, fps, scene, progress)
    return counter.summary()


def replay(
    path: Path,
    listener: Listener,
    fps: float | None = None,
    scene: Scene | None = None,
    progress: Callable[[str, float, float], None] | None = None,
) -> None:
    """Gives every saved frame to `listener`. Each file is a run of its own, since ids start again in each."""
    files, record, before = tracks_files(path), None, None
    for done, file in enumerate(files, 1):
        start = None
        for record in read_records(file, fps, scene):
            if not start and (start := record.clock) and before:
                check_follows(before, file, start)
            listener.update(record)
        listener.finish()
        if start and record and record.clock:
            before = Span(file, start, record.clock)
        if progress and len(files) > 1:
            progress("Counting", done, len(files))
    if record is None:
        log.warning("There are no frames in %s.", path)
