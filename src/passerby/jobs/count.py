"""Counts saved tracks into files."""

from contextlib import nullcontext
from pathlib import Path

from passerby.analytics import Counter, Summary
from passerby.analytics.summary import without_intervals
from passerby.analytics.zones import zones_from
from passerby.counting import count, replay
from passerby.files import PartialFile, check_outputs, check_suffix
from passerby.formats.counts import EventsCsv, counts_csv, counts_json
from passerby.formats.track_files import name_of, read_records
from passerby.jobs import check_paths, log, save
from passerby.scene import Scene
from passerby.settings import Progress


def count_to_files(
    tracks: Path,
    out: list[Path],
    events: Path | None,
    zones: Path | None,
    every: str | None,
    fps: float | None,
    scene: Path | None,
    progress: Progress,
) -> Summary:
    paths = check_paths(out, (".json", ".csv", ".html"), inputs := (tracks, zones, scene))
    if events:
        check_suffix(events, [".csv"])
        check_outputs([*out, events], inputs)
    camera = Scene.load(scene) if scene else None
    if paths[".html"] or events:
        counter, report = Counter(zones_from(zones), every or "auto"), None
        if paths[".html"]:
            from passerby.reports.counts import Report

            report = Report(counter, camera, title=name_of(tracks.resolve()))
        with PartialFile(events).closing() if events else nullcontext() as file:
            listing = EventsCsv(file) if file else None
            decided = (lambda counter: listing.write(counter.events)) if listing else None
            replay(
                read_records(tracks, fps, camera, progress),
                counter,
                report.write if report else None,
                decided,
            )
        if events:
            log.info("Wrote %s", events)
        if report:
            save(paths[".html"], report.html)
        summary = counter.summary() if every else without_intervals(counter.summary())
    else:
        summary = count(tracks, zones, every=every, fps=fps, scene=camera, progress=progress)
    save(paths[".json"], lambda: counts_json(summary))
    save(paths[".csv"], lambda: counts_csv(summary))
    return summary
