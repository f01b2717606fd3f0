"""The floor that learning finds, for cameras of known pose."""

import numpy as np
import pytest
from cameras import SIZE, KnownCamera, distance_errors, walk_past
from hypothesis import example, given, settings
from hypothesis import strategies as st

from passerby.learning.metres import find_floor

STREET = KnownCamera(height=5, tilt=30)


@st.composite
def cameras(draw):
    fisheye = draw(st.booleans())
    return KnownCamera(
        height=draw(st.integers(4, 12)),
        tilt=draw(st.integers(0, 90)),
        view=draw(st.integers(110, 180) if fisheye else st.integers(65, 100)),
        roll=draw(st.sampled_from([0, 5, -90, 180])),
        fisheye=fisheye,
    )


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(cameras(), st.integers(0, 999))
@example(KnownCamera(3, 0), 0)
@example(KnownCamera(7, 17, view=35), 0)
@example(KnownCamera(4, 90, view=90), 0)
@example(KnownCamera(5, 90, view=180, fisheye=True), 0)
def test_distances_are_right_from_level_to_straight_down(camera, seed):
    tracks, geometry, truth = walk_past(camera, seed)
    floor, survey = find_floor(tracks, geometry)
    if camera.tilt > 75 and survey.doubt == "pace":
        return  # the scale is loose from there, and the fit's own check may catch it
    assert floor, survey
    places = floor.to_metres(geometry.feet_of(np.concatenate(tracks)[:, 1:]))
    error, after_one_length = distance_errors(places, truth)
    assert error < 0.05 + 2 * survey.error and after_one_length < 0.07
    assert error < 0.08 or not 20 <= camera.tilt <= 65
    assert survey.height == pytest.approx(camera.height, rel=0.1)
    assert survey.tilt == pytest.approx(camera.tilt, abs=5)


def test_the_floor_lies_as_the_picture_does_with_the_camera_over_its_origin():
    floor, survey = find_floor(*walk_past(STREET, 1)[:2])
    pixels = STREET.pixels(np.array([9j, 3 + 9j]))
    places = floor.to_metres(np.c_[pixels.real, pixels.imag])
    np.testing.assert_allclose(places, [(0, 9), (3, 9)], atol=0.4)
    assert floor.size == SIZE and survey.speed == pytest.approx(1.3, abs=0.1) and str(survey) == ""


@pytest.mark.parametrize(
    ("camera", "walks", "doubt", "advice"),
    [
        (KnownCamera(1.6, 0), {}, "low", "eye level"),
        (KnownCamera(4.5, 90, view=50), {"people": 200}, "overhead", "hide their own feet"),
        (STREET, {"people": 4}, "few", "too few people"),
        (STREET, {"speed": 0.05}, "few", "too few people"),
        (STREET, {"level": lambda at: np.clip(0.6 * (at.imag - 8), 0, 1.5)}, "uneven", "stairs"),
        (STREET, {"level": lambda at: np.clip(0.6 * at.real, 0, 1.5)}, "uneven", "stairs"),
        (KnownCamera(6, 12, view=15), {"headings": 0.01}, "loose", "different directions"),
        (STREET, {"speed": 2.6}, "pace", "frame rate"),
    ],
)
def test_an_unsound_fit_gives_no_floor_and_says_what_would_help(camera, walks, doubt, advice):
    floor, survey = find_floor(*walk_past(camera, 1, **walks)[:2])
    assert (floor, survey.doubt) == (None, doubt)
    assert advice in str(survey) and "four points" in str(survey)


def test_no_tracks_are_too_few():
    assert find_floor([], walk_past(STREET, 1, people=1)[1])[1].doubt == "few"
