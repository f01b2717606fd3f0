"""Which of several scenes of one camera tracks some footage better, with the teacher as the judge."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from passerby.detectors.base import Teacher
from passerby.detectors.search import search
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import NO_BOXES, Array
from passerby.scene import Scene
from passerby.scene.picture import Picture
from passerby.settings import Progress
from passerby.tracking import Tracker
from passerby.video import Video

TILES = 400  # that the teacher looks at, with an effort of 1
MIN_TILES = 30
MATCH_IOU = 0.5
STAGE = "Comparing the scenes"


def compare(
    scenes: Sequence[Scene], clips: Sequence[Path], teacher: Teacher, effort: float, progress: Progress
) -> list[float]:
    """Each scene's F-measure on `clips`, which none of them should have been trained on.

    The teacher looks wherever any of them sees someone. Whom they all miss cannot change their order.
    """
    right, claimed, people = np.zeros(len(scenes)), np.zeros(len(scenes)), 0
    for done, clip in enumerate(clips):
        tracks = [_boxes(clip, scene) for scene in scenes]
        places = [_distinct(np.concatenate(boxes)) for boxes in zip(*tracks, strict=True)]
        stride = max(sum(map(len, places)) * len(clips) // round(max(TILES * effort, MIN_TILES)), 1)
        with Video(clip) as video:
            for frame, tiles, *found in zip(video, places, *tracks, strict=True):
                progress(STAGE, done + frame.index / len(places), len(clips))
                if frame.index % stride != stride // 2 or not len(tiles):
                    continue
                picture = Picture(frame.planes(), frame.size)
                seen = search(teacher, picture, picture, tiles, np.zeros(len(tiles), np.intp))
                truth = seen.boxes[seen.scores >= teacher.threshold]
                people += len(truth)
                claimed += [len(boxes) for boxes in found]
                right += [_matches(boxes, truth) for boxes in found]
    return (2 * right / np.maximum(claimed + people, 1)).tolist()


def _boxes(clip: Path, scene: Scene) -> list[Array]:
    """For each frame, in its own pixels. A scene that does not know the view finds nobody."""
    tracker = Tracker(scene)
    with Video(clip) as video:
        results = (tracker.step(frame) for frame in video)
        return [oriented.from_corners(each.corners) if len(each) else NO_BOXES for each in results]


def _distinct(boxes: Array) -> Array:
    return boxes[~np.tril(oriented.iou(boxes, boxes) > MATCH_IOU, -1).any(1)]


def _matches(boxes: Array, truth: Array) -> int:
    close = oriented.iou(boxes, truth) >= MATCH_IOU
    return int(min(close.any(0).sum(), close.any(1).sum()))
