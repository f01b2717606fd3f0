"""Counts tracks that were saved: the pipeline without its video and tracker."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path

from passerby.analytics import Counter, Summary, Zones
from passerby.analytics.history import History
from passerby.analytics.intervals import Interval
from passerby.analytics.lengths import DAY, HOUR, common_length, parse_every
from passerby.analytics.records import Record
from passerby.analytics.selection import Selection
from passerby.analytics.summary import summarise, without_times
from passerby.analytics.zones import zones_from
from passerby.errors import InputError
from passerby.files import PathName
from passerby.formats.compression import GZIP
from passerby.formats.database import QUARTER, start_of
from passerby.formats.stored_counts import Days, Stored, can_give, extent_of, folder_of, read_counts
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
            A camera's folder from `watch` gives the counts that it stored, unless there are `zones`.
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
    grain = grain_for(every, selection)
    if isinstance(tracks, str | PathLike) and (
        folder := stored_at(Path(tracks), grain, recount=zones is not None)
    ):
        stored = read_stored(folder, every, grain, selection, (selection.first, selection.last))
        check_seen([history := stored.history.during(selection)], selection)
        return stored.annotate(summarise(history.per(every)))
    camera = scene_from(scene) if scene else None
    floor = camera.floor if camera else None
    counter, timeless = Counter(zones_from(zones), grain, floor=floor), False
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


def stored_at(path: Path, grain: str | float | None, *, recount: bool) -> Path | None:
    """The folder whose stored counts are meant by `path`, unless its tracks are to be counted anew."""
    folder = folder_of(path)
    has_tracks = folder == path and any(any(path.glob(f"*.jsonl{ending}")) for ending in ("", GZIP))
    if folder and recount and not has_tracks:
        raise InputError(f"{path} holds counts, but no tracks for other zones or a list of events.")
    too_fine = isinstance(grain, int | float) and not can_give(grain)
    return None if has_tracks and (recount or too_fine) else folder


def read_stored(
    folder: Path, every: str | float | None, grain: str | float | None, selection: Selection, days: Days
) -> Stored:
    """In the longest intervals that serve `grain`. What a reader of the totals should know is logged."""
    extent = extent_of(folder)
    if not extent.whole:
        raise InputError(f"Nothing has been counted in {folder} yet.")
    by_days = every in (None, "auto") or common_length(parse_every(every or 0), DAY) == DAY
    if grain is None or (by_days and not selection.hours and extent.inherits(days)):
        grain = DAY
    elif isinstance(grain, str):
        grain = QUARTER if extent.whole[1][0] - extent.whole[0][0] <= DAY else HOUR
    stored = read_counts(folder, grain, days)
    if not stored.history.intervals:  # all of the selection is then missing, as it is with tracks
        start = start_of(selection.first or selection.last or date.fromtimestamp(extent.whole[0][0]))
        blank = [Interval(*start, start[0] + grain, start[1])]
        stored = stored._replace(history=replace(stored.history, intervals=blank, first=start, last=start))
    for note in stored.notes():
        log.warning("%s: %s", folder.resolve().name, note)
    return stored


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
