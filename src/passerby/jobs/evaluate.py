"""Measures tracks against labels, into files."""

from pathlib import Path

from passerby.evaluation.evaluation import Evaluation, evaluate_files
from passerby.evaluation.pairing import pair_files, pair_videos
from passerby.jobs import check_paths, save
from passerby.reports.evaluation import page


def evaluate_to_files(
    results: Path,
    truth: Path,
    out: list[Path],
    ignore: Path | None,
    min_height: float,
    frames: range | None,
    video: Path | None,
) -> Evaluation:
    files = pair_files(results, truth)
    videos = pair_videos(video, files) if video else {}
    inputs = ignore, *videos.values(), *(file for pair in files.values() for file in pair)
    paths = check_paths(out, (".json", ".html"), inputs)
    measured = evaluate_files(files, ignore=ignore or (), min_height=min_height, frames=frames, videos=videos)
    save(paths[".json"], measured.json)
    save(paths[".html"], lambda: page(measured, videos))
    return measured
