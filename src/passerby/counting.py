"""Counts tracks that were saved: the pipeline without its video and tracker."""

import logging
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

from passerby.analytics import Counter, Summary, Zones
from passerby.analytics.records import Record
from passerby.analytics.summary import without_times
from passerby.analytics.zones import zones_from
from passerby.files import PathName
from passerby.formats.track_files import AnyTracks, format_of, read_records, read_tracks
from passerby.people import People
from passerby.scene import Scene, scene_from
from passerby.settings import Progress

log = logging.getLogger(__name__)

_LIKELY_FPS = 25.0  # for rows with no times; only decides after how many frames someone hidden is given up


def count(
    tracks: AnyTracks,
    zones: Zones | PathName | None = None,
    *,
    every: str | float | None = None,
    fps: float | None = None,
    scene: Scene | PathName | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Counts crossings and visits. Returns what `counts.json` holds.

    Args:
        tracks: A tracks file, a folder of one camera's `.jsonl`, or whatever else `read_tracks` takes.
        zones: The lines and zones, or their file. Without any, only the people in view are counted.
        every: Also count per interval, as in "15min".
        fps: The frame rate of MOTChallenge rows. Without it, what is measured in seconds is None.
        scene: Which way is up, to find the feet in MOTChallenge's boxes.
        progress: Called with a stage's name, the files done and their total.
    """
    counter = Counter(zones_from(zones), every)
    if not isinstance(tracks, str | PathLike):
        replay(read_tracks(tracks), counter)
        return counter.summary()
    path = Path(tracks)
    timeless = path.is_file() and format_of(path) == ".txt" and fps is None and every is None
    camera = scene_from(scene) if scene else None
    replay(read_records(path, _LIKELY_FPS if timeless else fps, camera, progress), counter)
    if timeless and counter.zones.zones:
        log.warning("%s has no times. For dwell times, give the video's frame rate with --fps.", path)
    return without_times(counter.summary()) if timeless else counter.summary()


def replay(
    frames: Iterable[People | Record],
    counter: Counter,
    write: Callable[[People | Record], None] | None = None,
    decided: Callable[[Counter], None] | None = None,
) -> None:
    """Gives tracked frames to `counter`, and then to `write`.

    Args:
        decided: Called whenever the counter has new events or near misses.
    """
    people = None
    for people in frames:
        counter.update(people)
        if write:
            write(people)
        if decided and (counter.events or counter.near_misses):
            decided(counter)
    counter.finish()
    if decided:
        decided(counter)
    if people is None:
        log.warning("There are no frames in the tracks.")
