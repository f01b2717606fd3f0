"""From files to figures."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from passerby.errors import InputError
from passerby.evaluation.areas import read_areas
from passerby.evaluation.clip import Clip, compare
from passerby.evaluation.metrics import Score, measure
from passerby.evaluation.pairing import pair_files
from passerby.files import PathName
from passerby.formats import jsonl
from passerby.formats.label_files import read_labels
from passerby.formats.labels import Labels
from passerby.geometry.boxes import Array
from passerby.video import Video

log = logging.getLogger(__name__)

VERSION = 1
COLUMNS = ("HOTA", "MOTA", "IDF1", "precision", "recall", "AP", "best_F", "lost")
_MIN_FRAMES_FOR_A_STEP = 10  # labelled frames
_MAX_UNLABELLED = 0.25  # a larger share of the results outside the labelled frames suggests a mistake


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each clip's boxes and score, by its name, and the score of them all. Then what `evaluate` left out."""

    clips: dict[str, Clip]
    scores: dict[str, Score]
    total: Score
    min_height: float = 0
    frames: range | None = None
    ignores_areas: bool = False

    def json(self) -> str:
        curve = self.total.curve().thinned()
        document = {
            "version": VERSION,
            **self.total.figures(),
            "clips": {name: score.figures() for name, score in self.scores.items()},
            "curve": {
                "thresholds": curve.thresholds.round(4).tolist(),
                "precision": (100 * curve.precision).round(2).tolist(),
                "recall": (100 * curve.recall).round(2).tolist(),
            },
        }
        return json.dumps(document, indent=2) + "\n"

    def table(self) -> list[list[str]]:
        """A header, a row for each clip and, if there are several, one for them all."""
        named = [*self.scores.items(), *[("all", self.total)] * (len(self.scores) > 1)]
        rows = [["clip", *(column.replace("_", " ") for column in COLUMNS), "switches", "labels"]]
        for name, score in named:
            figures = score.figures()
            rates = ["-" if figures[column] is None else f"{figures[column]:.1f}" for column in COLUMNS]
            rows.append([name, *rates, str(score.switches), str(score.labels)])
        return rows


def evaluate(
    results: PathName,
    truth: PathName,
    *,
    ignore: Sequence[Array] | PathName = (),
    min_height: float = 0,
    frames: range | None = None,
) -> Evaluation:
    """Scores a results file against a labels file, or a folder of each.

    Args:
        ignore: Polygons (k, 2), or a file for `read_areas`. Boxes centred in one count neither way.
        min_height: Nor do boxes whose longer side has fewer pixels than this.
        frames: The frames that were labelled, counted from 0, if not all were.
    """
    files = pair_files(Path(results), Path(truth))
    return evaluate_files(files, ignore=ignore, min_height=min_height, frames=frames)


def evaluate_files(
    files: Mapping[str, tuple[Path, Path]],
    *,
    ignore: Sequence[Array] | PathName,
    min_height: float,
    frames: range | None,
    videos: Mapping[str, Path] = {},
) -> Evaluation:
    """As `evaluate`, given each clip's results file and labels file. Its video tells the picture's size."""
    clips = {}
    for name, (results_file, truth_file) in files.items():
        size = _picture_size(files[name], videos.get(name))
        areas = read_areas(ignore, size) if isinstance(ignore, str | PathLike) else ignore
        labels = _checked(read_labels(truth_file, size=size), truth_file, frames)
        found = _checked(read_labels(results_file, by_class=False, size=size), results_file, frames)
        found = _in_labelled_steps(found, labels, truth_file)
        if frames is None:
            _warn_if_partly_labelled(labels, found, truth_file)
        clips[name] = compare(labels, found, ignore=areas, min_height=min_height)
    if not any(len(clip.truth) for clip in clips.values()):
        where = truth_file if len(files) == 1 else truth_file.parent
        raise InputError(f"{where} labels no people that count, so there is nothing to measure against.")
    scores = {name: measure(clip) for name, clip in clips.items()}
    return Evaluation(clips, scores, Score.total(list(scores.values())), min_height, frames, len(areas) > 0)


def _picture_size(box_files: tuple[Path, Path], video: Path | None) -> tuple[int, int] | None:
    """That of a clip as a player shows it, if a `.jsonl` among its results and labels, or its video, says."""
    for path in box_files:
        if path.suffix.lower() == ".jsonl" and (first := next(jsonl.read_records(path), None)) and first.size:
            return first.size
    if video is None:
        return None
    with Video(video, fps=25) as opened:  # any rate will do, and with one there is no warning about it
        return opened.size


def _checked(boxes: Labels, path: Path, frames: range | None) -> Labels:
    """The boxes in `frames`, if no id is in one frame twice."""
    tracked = boxes[boxes.ids >= 0]
    tracked = tracked[np.lexsort((tracked.ids, tracked.frames))]
    repeats = tracked[1:][(np.diff(tracked.frames) == 0) & (np.diff(tracked.ids) == 0)]
    if len(repeats):
        where = f"line {repeats.lines[0]}" if repeats.lines[0] else f"frame {repeats.frames[0]}"
        raise InputError(f"{path}, {where}: id {repeats.ids[0]} is in this frame twice.")
    return boxes if frames is None else boxes[(boxes.frames >= frames.start) & (boxes.frames < frames.stop)]


def _in_labelled_steps(found: Labels, labels: Labels, path: Path) -> Labels:
    """Nobody is in view on every nth frame only: such labels were made with a frame step, as CVAT offers."""
    frames = np.unique(labels.frames)
    if len(frames) < _MIN_FRAMES_FOR_A_STEP or (step := np.gcd.reduce(np.diff(frames))) == 1:
        return found
    log.warning("%s labels one frame in %d, so only those frames are scored.", path, step)
    return found[(found.frames - frames[0]) % step == 0]


def _warn_if_partly_labelled(labels: Labels, found: Labels, path: Path) -> None:
    if not len(labels) and len(found):
        log.warning("%s labels nobody, so all of its clip's results count as false alarms.", path)
    elif len(found):
        first, last = labels.frames.min(), labels.frames.max()
        outside = ((found.frames < first) | (found.frames > last)).mean()
        if outside > _MAX_UNLABELLED:
            log.warning(
                f"{path} labels only frames {first + 1}-{last + 1}. The {outside:.0%} of the results outside "
                "them count as false alarms. If the rest was not labelled, give --frames."
            )
