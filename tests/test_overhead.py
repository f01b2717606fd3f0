"""Views from straight above, where people are round and have no up."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from staging import real_frames

from passerby.geometry import boxes as oriented
from passerby.learning.augment.compositing import CANVAS, ELBOW_ROOM, Composite
from passerby.learning.augment.figures import draw_figure
from passerby.learning.empty_view import Subtraction
from passerby.learning.fitting import OUTWARD, UPRIGHT, fit_round_radius, looks_down
from passerby.learning.footage import Footage, Shot
from passerby.learning.network import SHAPE
from passerby.learning.oracle import Annotation, Oracle
from passerby.learning.overhead import calibrate_from_above
from passerby.learning.propagation import propagate
from passerby.scene.geometry import Geometry
from passerby.scene.picture import Picture
from passerby.scene.tiles import TileShape
from passerby.tracking import clothing
from passerby.tracking.flow import Flow
from passerby.tracking.track_state import Candidates
from passerby.tracking.tracks import Tracks

SIZE = 640, 480
FISHEYE = Geometry(SIZE, OUTWARD, np.array([60.0, 0, 0, 0, 0, 0]), (50, 70), round_radius=0.4)


def test_feet_go_smoothly_from_under_the_middle_to_the_end_of_the_box():
    centres = np.column_stack([np.linspace(320, 639, 320), np.full(320, 240)])
    people = FISHEYE.boxes_at(centres, np.full(320, 60))
    behind = centres[:, 0] - FISHEYE.feet_of(people)[:, 0]
    assert people[[0, -1], 2] == pytest.approx([60, 60 * oriented.TYPICAL_ASPECT])
    assert behind[[0, -1]] == pytest.approx([0, 30], abs=1e-6)
    assert -1e-9 < np.diff(behind).min() <= np.diff(behind).max() < 0.5


@pytest.mark.parametrize("radius", [0.2, 0.6, 2])
def test_roundness_is_fitted_despite_strides_and_boxes_round_pairs(radius):
    rng = np.random.default_rng(0)
    people = replace(FISHEYE, round_radius=radius).boxes_at(rng.uniform(0, SIZE, (400, 2)), np.full(400, 60))
    people[:, 2] *= np.where(np.arange(400) < 60, 1.8, 1 + np.abs(rng.normal(0, 0.15, 400)))
    assert fit_round_radius(FISHEYE, people) == pytest.approx(radius, rel=0.2)


def test_only_a_camera_whose_nadir_is_near_the_picture_looks_down():
    far_below = OUTWARD + 3 * UPRIGHT
    fields = [replace(FISHEYE, up=up) for up in (OUTWARD, OUTWARD + UPRIGHT, -OUTWARD, far_below, UPRIGHT)]
    assert list(map(looks_down, fields)) == [True, True, False, False, False]


def crossing(steps):
    """A round, patterned walker who passes under the camera at 6 pixels a step, and the bare floor."""
    floor = cv2.resize(real_frames()[0], SIZE)
    pattern = cv2.resize(np.random.default_rng(0).integers(0, 255, (9, 9, 3), np.uint8), (50, 50))
    disc = cv2.circle(np.zeros((50, 50), np.uint8), (25, 25), 24, 1, -1)
    pictures = [floor.copy() for _ in range(steps)]
    for step, picture in enumerate(pictures):
        cv2.copyTo(pattern, disc, picture[235:285, 245 + 6 * step : 295 + 6 * step])
    return [Picture.from_bgr(picture, SIZE) for picture in pictures], Picture.from_bgr(floor, SIZE)


def test_flow_follows_those_under_the_camera_only():
    (first, second), _ = crossing(2)
    flow, people = Flow(FISHEYE), FISHEYE.boxes_at(np.array([[270.0, 260], [600, 240]]), np.full(2, 50))
    assert np.isnan(flow.steps(first, people)).all()
    under, aside = flow.steps(second, people)
    assert under == pytest.approx([6, 0], abs=0.5)
    assert np.isnan(aside).all()


def test_one_sure_sighting_labels_the_walk_before_and_after_it():
    pictures, floor = crossing(17)
    shots = [Shot(picture, n / 10, 0, moving=True, follows=n > 0) for n, picture in enumerate(pictures)]
    footage, notes = Footage(SIZE, shots), {shot: Annotation.blank() for shot in shots}
    seen = FISHEYE.boxes_at(np.array([[270.0 + 6 * 8, 260]]), np.full(1, 50))
    notes[shots[8]].add(seen, np.ones(1), oriented.NO_BOXES, oriented.NO_BOXES)
    propagate(footage.runs, notes, Subtraction(footage, floor), FISHEYE)
    centres = np.concatenate([note.people[:, :2] for note in notes.values()])
    assert centres == pytest.approx(np.array([(270 + 6 * n, 260) for n in range(17)]), abs=3)


class FussyTeacher:
    """Boxes whatever is bright, but is sure only of what has about the size that it expects."""

    shape, threshold, group_zoom = TileShape(160, 184, 96), 0.8, 1.0

    def find_objects(self, pixels):
        rows = [np.empty((0, 7))]
        for number, tile in enumerate(pixels):
            stats = cv2.connectedComponentsWithStats((tile[0] > 180).view(np.uint8))[2]
            for left, top, width, height, _ in stats[1:]:
                score = np.exp(-(np.log(height / 64) ** 2))
                rows.append([[number, left + width / 2, top + height / 2, width, height, score, score]])
        return np.concatenate(rows)


def calibrated(width, height):
    """The geometry that is found for a bright ellipse which crosses a dark floor."""
    floor = np.random.default_rng(0).integers(40, 60, (*SIZE[::-1], 3), np.uint8)
    shots = []
    for n in range(24):
        picture = cv2.ellipse(floor.copy(), ((130 + 16 * n, 240), (width, height), 0), (250,) * 3, -1)
        shots.append(Shot(Picture.from_bgr(picture, SIZE), n / 5, 0, moving=True, follows=n > 0))
    footage = Footage(SIZE, shots)
    oracle = Oracle(FussyTeacher(), Subtraction(footage, Picture.from_bgr(floor, SIZE)), lambda *_: None)
    return calibrate_from_above(footage, oracle, np.random.default_rng(0))


@pytest.mark.parametrize("size", [45, 80, 140])
def test_the_size_of_round_people_is_found_by_trying_many(size):
    geometry, middle = calibrated(size, size), np.array([SIZE]) / 2
    assert geometry.height_at(middle) == pytest.approx([size], rel=0.1)
    assert geometry.from_above(middle).all()


def test_people_who_are_long_are_not_seen_from_above():
    assert calibrated(25, 90) is None


@pytest.mark.parametrize("seed", range(5))
def test_a_drawn_crowd_has_elbow_room_and_shows_where_its_labels_are(seed):
    rng, floor = np.random.default_rng(seed), np.full((3, *CANVAS[::-1]), 128, np.uint8)
    composite = Composite(floor, floor, np.empty((0, 4)), rng)
    composite.add_crowd([draw_figure(rng) for _ in range(24)])
    pixels, people, hidden = composite.finish(np.zeros(CANVAS[::-1], bool))
    apart = np.linalg.norm(people[:, None, :2] - people[:, :2], axis=2)[np.triu_indices(len(people), 1)]
    assert len(people) > 2 and not hidden.any()
    assert apart.min() > ELBOW_ROOM * SHAPE.person
    for x, y in people[((people[:, :2] > 4) & (people[:, :2] < np.subtract(CANVAS, 4))).all(1), :2].astype(
        int
    ):
        assert (pixels[1:3, y - 4 : y + 4, x - 4 : x + 4] != 128).any()  # shadows have no colour


@pytest.mark.parametrize(("apart", "people"), [(25, 1), (55, 2)])
def test_two_boxes_on_one_round_person_make_one_track(apart, people):
    tracks = Tracks(SIZE)
    for n in range(12):
        tracks.predict(n / 6, np.tile([6.0, 0], (len(tracks.active), 1)))
        centres = np.array([[300.0 + 6 * n, 240], [300 + 6 * n, 240 + apart]])[: 1 + (n > 3)]
        sure, clothes = np.ones(len(centres)), np.full((len(centres), 4, clothing.BANDS), 1e-3)
        tracks.update(Candidates(FISHEYE.boxes_at(centres, 60 * sure), 0.9 * sure, 0.5 * sure, clothes))
    assert len(tracks.present(11 / 6)) == people
