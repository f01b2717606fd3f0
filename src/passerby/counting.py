"""Counts tracks that were saved: the pipeline without its video and tracker."""

import logging
from collections.abc import Callable, Iterable
from datetime import date
from os import PathLike
from pathlib import Path

from passerby.analytics import Counter, Summary, Zones
from passerby.analytics.history import History
from passerby.analytics.lengths import common_length, parse_every
from passerby.analytics.records import Record
from passerby.analytics.selection import Selection
from passerby.analytics.summary import summarise, without_times
from passerby.analytics.zones import zones_from
from passerby.errors import InputError
from passerby.files import PathName
from passerby.formats.track_files import AnyTracks, format_of, read_records, read_tracks
from passerby.people import People
from passerby.scene import Scene, scene_from
from passerby.settings import Progress

log = logging.getLogger(__name__)

LIKELY_FPS = 25.0  # for rows with no times; only decides after how many frames someone hidden is given up


def count(
    tracks: AnyTracks,
    zones: Zones | PathName | None = None,
    *,
    every: str | float | None = None,
    first: str | date | None = None,
    last: str | date | None = None,
    hours: str | None = None,
    motion_clips: bool = False,
    fps: float | None = None,
    scene: Scene | PathName | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Counts crossings and visits. Returns what `counts.json` holds.

    Args:
        tracks: A tracks file, a folder of one camera's `.jsonl`, or whatever else `read_tracks` takes.
        zones: The lines and zones, or their file. Without any, only the people in view are counted.
        every: Also count per interval, as in "15min" or "month".
        first, last: The days or months to count, both included, as in "2026-03-14" or "2026-03".
        hours: Count only in these opening hours, as in "Mon-Fri 9-17:30, Sat 10-16".
        motion_clips: The recorder saves only on motion, so nobody came in time that was not recorded.
        fps: The frame rate of MOTChallenge rows. Without it, what is measured in seconds is None.
        scene: Finds the feet in MOTChallenge's boxes, and gives metres to tracks that carry no floor.
        progress: Called with a stage's name, the files done and their total.
    """
    selection = Selection.parse(first, last, hours, motion_clips)
    camera = scene_from(scene) if scene else None
    floor = camera.floor if camera else None
    counter, timeless = Counter(zones_from(zones), grain_for(every, selection), floor=floor), False
    frames: Iterable[People | Record]
    if isinstance(tracks, str | PathLike):
        timeless = fps is None and every is None and has_no_times(Path(tracks), counter.zones)
        days = selection.first, selection.last
        frames = read_records(Path(tracks), LIKELY_FPS if timeless else fps, camera, progress, days=days)
    else:
        frames = read_tracks(tracks)
    replay(frames, counter)
    check_seen([history := counter.history().during(selection)], selection)
    summary = summarise(history.per(every))
    return without_times(summary) if timeless else summary


def grain_for(every: str | float | None, selection: Selection, *, hourly: bool = False) -> str | float | None:
    """What to count per, so that `selection` and then `every` can be applied. `hourly` keeps hours apart."""
    if every not in (None, "auto"):
        length = parse_every(every or 0)
        return common_length(length, selection.grain) if hourly or selection.by_clock else length
    return selection.grain if selection.by_clock else "auto" if hourly else every


def has_no_times(path: Path, zones: Zones) -> bool:
    """Whether these are MOTChallenge rows, which without a frame rate are counted at `LIKELY_FPS`."""
    if (timeless := path.is_file() and format_of(path) == ".txt") and zones.zones:
        log.warning("%s has no times. For dwell times, give the video's frame rate with --fps.", path)
    return timeless


def check_seen(selected: Iterable[History], selection: Selection) -> None:
    """Totals of zero would say that nobody came."""
    if selection.by_clock and not any(each.tally.seen for history in selected for each in history.intervals):
        raise InputError("The tracks have no video in the dates and hours that are to be counted.")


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
