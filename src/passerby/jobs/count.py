"""Counts saved tracks into files."""

from pathlib import Path

from passerby.analytics import Counter, Summary
from passerby.analytics.summary import without_intervals
from passerby.counting import count, replay
from passerby.formats.counts import counts_csv, counts_json
from passerby.formats.track_files import read_runs
from passerby.jobs import check_paths, save
from passerby.pipeline import zones_from
from passerby.scene import Scene
from passerby.settings import Progress


def count_to_files(
    tracks: Path,
    out: list[Path],
    zones: Path | None,
    every: str | None,
    fps: float | None,
    scene: Path | None,
    progress: Progress,
) -> Summary:
    paths = check_paths(out, (".json", ".csv", ".html"), inputs=(tracks, zones, scene))
    camera = Scene.load(scene) if scene else None
    if paths[".html"]:
        from passerby.reports.counts import Report

        counter = Counter(zones_from(zones), every or "auto")
        report = Report(counter, camera, title=Path(tracks.resolve().name.removesuffix(".partial")).stem)
        replay(read_runs(tracks, fps, camera, progress), counter, report.write)
        save(paths[".html"], report.html)
        summary = counter.summary() if every else without_intervals(counter.summary())
    else:
        summary = count(tracks, zones, every=every, fps=fps, scene=camera, progress=progress)
    save(paths[".json"], lambda: counts_json(summary))
    save(paths[".csv"], lambda: counts_csv(summary))
    return summary
