"""The sample of walks that a scene keeps."""

from dataclasses import replace

import numpy as np
import pytest

import passerby
from passerby.learning.footage import sample_footage
from passerby.learning.self_training import track_footage
from passerby.learning.walks import by_person, sample_walks
from passerby.scene.evidence import MAX_WALK_POINTS, MAX_WALKS


def quiet(*_):
    pass


def test_walks_lie_where_the_tracker_sees_feet(scene, short_clip):
    footage = sample_footage([short_clip], None, 1, quiet)
    walks = sample_walks(by_person(track_footage(scene, footage.runs, "", quiet)), scene.geometry)
    feet = np.concatenate([people.feet for people in passerby.track(short_clip, scene)])
    gaps = np.linalg.norm(np.concatenate(walks)[:, None] - feet, axis=2).min(axis=1)
    assert len(walks) >= 3 and np.median(gaps) < 5


@pytest.mark.parametrize("count", [1, 1000])
def test_walks_are_bounded_keep_their_direction_and_come_back_from_the_file(scene, tmp_path, count):
    rows = []
    for moment, x in enumerate(np.linspace(10_000, -10_000, 2 * MAX_WALK_POINTS)):
        feet = np.array([(x, 300)] * count + [(400 + 20 * (moment % 2), 300)])  # the last one only sways
        rows.append(np.c_[np.full(count + 1, moment), scene.geometry.standing_at(feet)])
    walks = sample_walks(list(np.stack(rows, axis=1)), scene.geometry)
    assert np.shape(walks) == (min(2 * count, MAX_WALKS), MAX_WALK_POINTS, 2)
    assert (walks[0][0], walks[-1][-1]) == ((10_000, 300), (-10_000, 300))
    replace(scene, evidence=replace(scene.evidence, walks=walks)).save(tmp_path / "door.scene")
    assert passerby.Scene.load(tmp_path / "door.scene").evidence.walks == walks
