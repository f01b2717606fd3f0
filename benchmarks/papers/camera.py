"""One camera's labelled test clips, and an even sample of their frames."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

import passerby
from passerby.detectors.search import Detections
from passerby.evaluation import Labels, compare, read_areas, read_labels
from passerby.evaluation.clip import Clip
from passerby.geometry import boxes
from passerby.geometry.boxes import Array
from passerby.geometry.ellipses import oriented
from passerby.scene import Scene
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture
from passerby.scene.tiles import REACH, fewest_tiles
from passerby.tracking.background import Background
from passerby.tracking.foreground import MixtureModel, grid_size
from passerby.tracking.search_points import SearchPoints
from passerby.video import Video


class Sample(NamedTuple):
    """One frame. `mask` is the foreground of the mixture model, which has seen the clip up to here."""

    clip: Path
    frame: int
    time: float
    picture: Picture
    mask: Array
    labels: Labels


class Camera:
    """Attributes:
    scene: As `learn` makes it with no labels.
    calibration_labels: CVML files of other clips, if there are any.
    """

    def __init__(
        self, folder: Path, footage: list[Path], scene: Scene, dpm_model: Path, samples: int
    ) -> None:
        self.name, self.scene, self.dpm_model, self._footage = (
            folder.resolve().name,
            scene,
            dpm_model,
            footage,
        )
        self.truth = {
            clip: read_labels(clip.with_suffix(".gt.txt")) for clip in sorted(folder.glob("test/*.mp4"))
        }
        self.calibration_labels = sorted(folder.glob("cvml/*.xml"))
        self.ignore = read_areas(folder / "ignore.json") if (folder / "ignore.json").exists() else []
        self.frames = sum(1 for clip in self.truth for _ in Video(clip))
        self.samples = self._sample(max(self.frames // samples, 1))

    @cached_property
    def labelled_scene(self) -> Scene:
        """As [VB] calibrates. Without CVML files it is `scene`, so that test labels are never fitted to."""
        if not self.calibration_labels:
            return self.scene
        labels = self.calibration_labels
        return passerby.learn(self._footage, labels=labels, detector="dpm", dpm_model=self.dpm_model)

    def summary(self) -> tuple[list[str], list[list[object]]]:
        labels = sum(int((truth.scores != 0).sum()) for truth in self.truth.values())
        sampled = sum(int((sample.labels.scores != 0).sum()) for sample in self.samples)
        header = ["Camera", "Test clips", "Frames", "Labels", "Sampled frames", "Labels in those"]
        return header, [[self.name, len(self.truth), self.frames, labels, len(self.samples), sampled]]

    def compare(self, samples: Sequence[Sample], found: Sequence[Labels]) -> Clip:
        """Takes the samples as the frames of one clip."""
        return compare(_joined([sample.labels for sample in samples]), _joined(found), ignore=self.ignore)

    def _sample(self, step: int) -> list[Sample]:
        samples, seen = [], 0
        for clip, truth in self.truth.items():
            background = Background(self.scene)
            mixture = MixtureModel(background.picture, grid_size(self.scene.geometry))
            for frame in Video(clip):
                picture = Picture([plane.copy() for plane in frame.planes()], self.scene.size)
                background.meter(picture)
                picture = picture.adjusted(np.zeros(2), background.gain)
                mask = mixture.foreground(picture, frame.time)
                if seen % step == step // 2:
                    labels = truth[truth.frames == frame.index]
                    samples.append(Sample(clip, frame.index, frame.time, picture, mask, labels))
                seen += 1
        return samples


def as_labels(found: Detections) -> Labels:
    return without_ids(boxes.xyxy(found.boxes), found.scores)


def without_ids(xyxy: Array, scores: Array) -> Labels:
    return Labels.upright(np.zeros(len(scores)), np.full(len(scores), -1), xyxy, scores)


def standing(labels: Labels, geometry: Geometry) -> Array:
    """Oriented boxes, with the lean that `geometry` expects."""
    return oriented(labels.xyxy, geometry.up_at((labels.xyxy[:, :2] + labels.xyxy[:, 2:]) / 2))


def proposed_tiles(points: SearchPoints, mask: Array, most: int) -> Array:
    """The tiles that the foreground alone asks for, with no tracks to help."""
    numbers, fit = points.find(mask)
    people = points.boxes[numbers[np.argsort(-fit, kind="stable")]]
    return people[fewest_tiles(people, REACH, most)]


def _joined(frames: Sequence[Labels]) -> Labels:
    numbers = np.repeat(np.arange(len(frames)), [len(labels) for labels in frames])
    xyxy, scores = (
        np.concatenate([getattr(labels, name) for labels in frames]) for name in ("xyxy", "scores")
    )
    return Labels.upright(numbers, np.full(len(numbers), -1), xyxy, scores)
