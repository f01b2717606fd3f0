"""Counts saved tracks into files."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from passerby.analytics import Counter, Summary
from passerby.analytics.history import History
from passerby.analytics.lengths import HOUR
from passerby.analytics.overview import choose_entrances
from passerby.analytics.selection import Selection, days_before
from passerby.analytics.summary import summarise, without_times
from passerby.analytics.zones import zones_from
from passerby.counting import LIKELY_FPS, check_seen, grain_for, has_no_times, read_stored, replay, stored_at
from passerby.files import PartialFile, check_outputs, check_suffix
from passerby.formats.counts import EventsCsv, counts_csv, counts_json
from passerby.formats.stored_counts import notes_on
from passerby.formats.track_files import read_records
from passerby.jobs import check_paths, log, save
from passerby.jobs.cameras import CameraFiles
from passerby.scene import Scene
from passerby.settings import Progress


class Outputs(NamedTuple):
    """`title` and `entrances` are for the report."""

    out: list[Path]
    events: Path | None = None
    title: str | None = None
    entrances: Sequence[str] = ()


def count_to_files(
    cameras: Mapping[str, CameraFiles],
    outputs: Outputs,
    selection: Selection,
    every: str | None,
    fps: float | None,
    progress: Progress,
) -> dict[str, Summary]:
    inputs = [path for files in cameras.values() for path in files]
    paths, events = check_paths(outputs.out, (".json", ".csv", ".html"), inputs), outputs.events
    if events:
        check_suffix(events, [".csv"])
        check_outputs([*outputs.out, events], inputs)
    grain = grain_for(every, selection, hourly=bool(paths[".html"] or (paths[".csv"] and not every)))
    # The report looks back as far as the dates reach on, which without a last day is not yet known.
    first, recordings = selection.first, {}
    if paths[".html"]:
        first = days_before(first, selection.last)[0] if first and selection.last else None
    stored = {
        name: read_stored(folder, every, grain, selection, (first, selection.last))
        for name, files in cameras.items()
        if (folder := stored_at(files.tracks, grain, recount=bool(files.zones or events)))
    }
    scenes = {name: Scene.load(files.scene) for name, files in cameras.items() if files.scene}
    floors = {name: scene.floor for name, scene in scenes.items()}
    counters = {
        name: Counter(zones_from(files.zones), grain, floor=floors.get(name))
        for name, files in cameras.items()
        if name not in stored
    }
    lines = {
        name: (stored[name].history if name in stored else counters[name].zones).lines for name in cameras
    }
    choose_entrances(lines, outputs.entrances)
    if paths[".html"]:
        from passerby.reports.recording import Recording

        recordings = {name: Recording(counters[name], scenes.get(name), selection) for name in counters}
    needs_times = fps or every or events or recordings
    timeless = {n for n in counters if not needs_times and has_no_times(cameras[n].tracks, counters[n].zones)}
    with PartialFile(events).closing() if events else nullcontext() as file:
        listing = EventsCsv(file, selection) if file else None
        for name, counter in counters.items():
            rate, days = LIKELY_FPS if name in timeless else fps, (first, selection.last)
            told = progress if len(cameras) == 1 else partial(_progress_of, name, progress)
            replay(
                read_records(cameras[name].tracks, rate, scenes.get(name), told, days=days),
                counter,
                recordings[name].write if recordings else None,
                partial(_list_events, name, listing) if listing else None,
            )
        histories = {
            name: stored[name].history if name in stored else counters[name].history() for name in cameras
        }
        selected = {name: history.during(selection) for name, history in histories.items()}
        check_seen(selected.values(), selection)
        summaries = {name: _summary(selected[name], every, timed=name not in timeless) for name in cameras}
        summaries |= {name: each.annotate(summaries[name]) for name, each in stored.items()}
    if events:
        log.info("Wrote %s", events)
    if paths[".html"]:
        from passerby.reports.counts import Camera, page

        title = outputs.title or (", ".join(cameras) if len(cameras) <= 3 else f"{len(cameras)} cameras")
        parts = {
            name: Camera(histories[name]) if name in stored else recordings[name].camera() for name in cameras
        }
        save(
            paths[".html"],
            lambda: page(
                parts,
                selection,
                title=title,
                every=every,
                entrances=outputs.entrances,
                notes=notes_on(stored),
            ),
        )
    save(paths[".json"], lambda: counts_json(summaries))
    if paths[".csv"]:
        hourly = {name: _hourly(each) for name, each in selected.items() if each.by_clock and not every}
        save(
            paths[".csv"],
            lambda: counts_csv({name: each | hourly.get(name, {}) for name, each in summaries.items()}),
        )
    return summaries


def _summary(history: History, every: str | None, *, timed: bool) -> Summary:
    summary = summarise(history.per(every))
    return summary if timed else without_times(summary)


def _hourly(history: History) -> Summary:
    return summarise(history.per(max(HOUR, history.every or 0)))


def _list_events(camera: str, listing: EventsCsv, counter: Counter) -> None:
    listing.write(camera, counter.events)


def _progress_of(camera: str, progress: Progress, stage: str, done: float, total: float) -> None:
    progress(f"{stage} {camera}", done, total)
