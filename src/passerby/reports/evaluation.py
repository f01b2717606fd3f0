"""An evaluation as one HTML page: its figures, curves and worst frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passerby.errors import InputError
from passerby.evaluation.evaluation import Evaluation
from passerby.evaluation.metrics import ALPHAS, LOST_FRAMES
from passerby.formats.labels import Labels
from passerby.geometry.boxes import Array
from passerby.reports.rendering import photo_uri, render
from passerby.video import Video

WORST_SHOWN = 6
SWITCHES_SHOWN = 2  # at least: a change of id is one error in one frame, so it seldom ranks by itself
APART = 25  # frames; neighbours would show one mistake six times

Photo = tuple[str, tuple[int, int]]  # a data URI, and the size that boxes are measured in


class BadFrame(NamedTuple):
    clip: str
    frame: int


def page(evaluation: Evaluation, videos: Mapping[str, Path]) -> str:
    """A clip that has no entry in `videos` shows its boxes alone, and so no pictures of people."""
    names, worst = list(evaluation.clips), worst_frames(evaluation)
    photos: dict[BadFrame, Photo] = {}
    for name in videos.keys() & {bad.clip for bad in worst}:
        photos |= _photos(videos[name], {bad.frame: bad for bad in worst if bad.clip == name})
    curve, hota = evaluation.total.curve().thinned(), evaluation.total.hota_curves()
    # Other trackers' scores may have any range.
    low, high = curve.thresholds.min(initial=0), curve.thresholds.max(initial=1)
    along = (curve.thresholds - low) / (high - low)
    return render(
        "evaluation.html",
        title=names[0] if len(names) == 1 else f"{len(names)} clips",
        figures=evaluation.total.figures(),
        table=evaluation.table(),
        lost_frames=LOST_FRAMES,
        left_out=_left_out(evaluation),
        by_recall={"precision": _points(np.r_[0, curve.recall], np.r_[curve.precision[:1], curve.precision])},
        by_threshold={
            "precision": _points(along, curve.precision),
            "recall": _points(along, curve.recall),
            "F-measure": _points(along, curve.f_measure),
        },
        threshold_ticks=[f"{value:.3g}" for value in np.linspace(low, high, 5)],
        by_overlap={name: _points(ALPHAS, values) for name, values in hota.items()},
        worst=[_drawing(evaluation, bad, photos.get(bad)) for bad in worst],
    )


def worst_frames(evaluation: Evaluation) -> list[BadFrame]:
    """The frames with the most errors, worst first. Those with the most changes of id are among them."""
    switches, errors = {}, {}
    for name, clip in evaluation.clips.items():
        score = evaluation.scores[name]
        switches[name] = clip.found.frames[score.boxes_switched]
        wrong = clip.truth.frames[~score.labels_found], clip.found.frames[~score.boxes_right]
        errors[name] = np.concatenate([*wrong, switches[name]])
    chosen = _most_often(switches, SWITCHES_SHOWN, [])
    chosen += _most_often(errors, WORST_SHOWN - len(chosen), chosen)
    return sorted(chosen, key=lambda bad: (-(errors[bad.clip] == bad.frame).sum(), bad))


def _most_often(errors: Mapping[str, Array], wanted: int, shown: list[BadFrame]) -> list[BadFrame]:
    """From each clip's frame numbers, one for each error. They are apart, and not yet `shown`."""
    ranked = []
    for name, wrong in errors.items():
        frames, counts = np.unique(wrong, return_counts=True)
        counts[np.isin(frames, [bad.frame for bad in shown if bad.clip == name])] = 0
        for _ in range(wanted):
            if counts.any():
                frame = frames[counts.argmax()]
                ranked.append((-counts.max(), BadFrame(name, int(frame))))
                counts[np.abs(frames - frame) < APART] = 0
    return [bad for _, bad in sorted(ranked)[:wanted]]


def _left_out(evaluation: Evaluation) -> list[str]:
    found = []
    if evaluation.min_height:
        found.append(f"people under {evaluation.min_height:g} pixels tall (--min-height)")
    if frames := evaluation.frames:
        found.append(f"everything outside frames {frames.start + 1} to {frames.stop} (--frames)")
    return found + ["the ignored areas (--ignore)"] * evaluation.ignores_areas


def _photos(path: Path, wanted: dict[int, BadFrame]) -> dict[BadFrame, Photo]:
    photos = {}
    # Only frame numbers matter here, so any rate will do for a folder of images.
    with Video(path, fps=25 if path.is_dir() else None) as video:
        for frame in video:
            if frame.index in wanted:
                photos[wanted[frame.index]] = photo_uri(frame.bgr()), frame.size
            if len(photos) == len(wanted):
                return photos
    raise InputError(f"{path} ends before frame {max(wanted) + 1}, which has boxes. Is it the right video?")


def _drawing(evaluation: Evaluation, bad: BadFrame, photo: Photo | None) -> dict[str, Any]:
    clip, score = evaluation.clips[bad.clip], evaluation.scores[bad.clip]
    kinds = {
        "ignored": clip.ignored,
        "right": clip.found[score.boxes_right & ~score.boxes_switched],
        "switched": clip.found[score.boxes_switched],
        "missed": clip.truth[~score.labels_found],
        "false": clip.found[~score.boxes_right],
    }
    extent = np.r_[clip.truth.xyxy, clip.found.xyxy][:, 2:].max(0, initial=1).round()
    uri, size = photo or (None, extent.tolist())
    boxes = {kind: _rectangles(labels, bad.frame) for kind, labels in kinds.items()}
    return {"clip": bad.clip, "frame": bad.frame + 1, "photo": uri, "size": size, "boxes": boxes}


def _rectangles(labels: Labels, frame: int) -> list[list[float]]:
    xyxy = labels.xyxy[labels.frames == frame]
    return np.column_stack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]]).round(1).tolist()


def _points(xs: Array, ys: Array) -> str:
    """For an SVG polyline in a box of 100 by 100. The first point is doubled so that a lone one shows."""
    points = [f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in zip(xs, ys, strict=False)]
    return " ".join(points[:1] + points)
