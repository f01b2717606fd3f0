"""Time in which a camera shows nothing usable is missing, and tracking resumes when the view is back."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from staging import RATE, SIZE, all_ids, empty_frame, figures, film, lone_walk, real_frames, with_walker

import passerby
from passerby.tracking import follow
from passerby.video import Frame

BEGIN, END, LENGTH = 28, 84, 105
SHAPE = SIZE[1], SIZE[0], 3


def frames_of(pictures, rate=RATE):
    return (Frame.from_bgr(bgr, number, number / rate) for number, bgr in enumerate(pictures))


def tracked(scene, pictures, hindsight=3, rate=RATE, **options):
    return list(follow(frames_of(pictures, rate), passerby.Tracker(scene, **options), hindsight=hindsight))


def causes(tracks):
    return {people.blind for people in tracks}


@cache
def grain():
    return (
        np.random.default_rng(0).normal(0, 1, (2 * SIZE[1], 2 * SIZE[0], 1)).repeat(3, 2).astype(np.float32)
    )


def noisy(bgr, number, levels):
    x, y = np.random.default_rng(number).integers(SIZE)
    return cv2.addWeighted(bgr, 1, grain()[y : y + SIZE[1], x : x + SIZE[0]], levels, 0, dtype=cv2.CV_8U)


def dimmed(bgr, gain):
    return cv2.convertScaleAbs(bgr, alpha=gain)


def captioned(bgr, number):
    bgr = bgr.copy()
    cv2.putText(bgr, f"2026-03-14 09:30:{number // RATE:02}", (10, 28), 0, 0.8, (255, 255, 255), 2)
    cv2.putText(bgr, "Front door", (360, 370), 0, 0.8, (255, 255, 255), 2)
    return bgr


def black(number):
    return np.zeros(SHAPE, np.uint8)


def unlit(number):
    return noisy(dimmed(real_frames()[number], 0.04), number, 9)


def card(number):
    return cv2.putText(np.full(SHAPE, (160, 0, 0), np.uint8), "NO SIGNAL", (130, 205), 0, 1.5, (255,) * 3, 3)


def bars(number):
    colours = [(b, g, r) for g in (190, 0) for r in (190, 0) for b in (190, 0)]
    return cv2.resize(np.uint8([colours]), SIZE, interpolation=cv2.INTER_NEAREST)


def snow(number):
    return noisy(np.full(SHAPE, 128, np.uint8), number, 70)


def cloth(number):
    return noisy(cv2.resize(np.uint8([[[60, 90, 120], [150] * 3], [[110] * 3, [70] * 3]]), SIZE), number, 3)


def frozen(number):
    return real_frames()[BEGIN - 1]


def frozen_with_noise(number):
    return noisy(frozen(number), number, 4)


def turned(number):
    return np.roll(real_frames()[number], SIZE[0] // 4, axis=1)


def elsewhere(number):
    return real_frames()[number][::-1].copy()


def interrupted(trouble, end=END):
    return (
        captioned(trouble(number) if BEGIN <= number < end else bgr, number)
        for number, bgr in enumerate(real_frames()[:LENGTH])
    )


@pytest.fixture(scope="module")
def captioned_scene(scene):
    """As learned from a camera that writes on its pictures: the writing alone must not pass for the view."""
    return replace(scene, background=captioned(cv2.resize(scene.background, SIZE), 0))


@pytest.fixture(scope="module")
def clean(captioned_scene):
    return tracked(captioned_scene, interrupted(None, end=0))


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        *((each, "dark") for each in (black, unlit)),
        *((each, "blank") for each in (card, bars, snow, cloth)),
        *((each, "moved") for each in (turned, elsewhere)),
        (frozen, "frozen"),
        (frozen_with_noise, "frozen"),
    ],
)
def test_a_blind_stretch_is_missing_and_tracking_resumes(captioned_scene, clean, trouble, cause):
    tracks = tracked(captioned_scene, interrupted(trouble))
    late = 3 * RATE if trouble is frozen_with_noise else 1  # it takes longer to be sure than hindsight lasts
    assert causes(tracks[:BEGIN] + tracks[END + 1 :]) == {None}
    assert causes(tracks[BEGIN + late : END]) == {cause}
    assert not all_ids(tracks[BEGIN + late : END])
    assert passerby.count(tracks)["missing"] == pytest.approx((END - BEGIN) / RATE, abs=(late + 1) / RATE)
    assert not all_ids(tracks[:BEGIN]) & all_ids(tracks[END:])
    found = figures(tracks[END + 1 :], clean[END + 1 :])
    assert min(found["precision"], found["recall"]) > 85


def test_a_freeze_is_found_in_compressed_video(scene, tmp_path):
    tracks = list(passerby.track(film(tmp_path / "frozen.mp4", interrupted(frozen), noise=0), scene))
    assert causes(tracks[BEGIN + 3 : END]) == {"frozen"}


def test_a_freeze_is_found_at_two_frames_a_second(scene):
    tracks = tracked(scene, list(interrupted(frozen))[::3], rate=RATE / 3)
    assert causes(tracks[BEGIN // 3 + 2 : END // 3]) == {"frozen"}


def test_without_hindsight_a_camera_is_blind_within_three_seconds(scene):
    tracks = tracked(scene, interrupted(turned), hindsight=0)
    assert not all_ids(tracks[BEGIN + 3 : END])
    blind = tracks[BEGIN + 3 * RATE : END]
    assert causes(blind) == {"moved"}
    assert [people.gap for people in blind] == pytest.approx([1 / RATE] * len(blind))


def test_a_recording_that_is_frozen_from_its_start(scene):
    assert causes(tracked(scene, map(frozen, range(15 * RATE)))[-RATE:]) == {"frozen"}


def test_an_empty_view_that_loses_its_noise_is_frozen(scene):
    numbers = [*range(24), *[23] * 44, *range(24, 30)]
    tracks = tracked(scene, (noisy(empty_frame(0), number, 2) for number in numbers), rate=2)
    assert causes(tracks[62:68]) == {"frozen"}
    assert causes(tracks[:24] + tracks[68:]) == {None}


def test_a_still_room_with_a_clean_encoder_is_not_frozen(scene):
    room = empty_frame(0)
    pictures = [with_walker(room.copy(), source) for source in lone_walk()] + [room] * 40 * RATE
    tracks = tracked(scene, pictures)
    assert all_ids(tracks)
    assert causes(tracks) == {None}


@pytest.mark.parametrize(("key_frames", "cause"), [(True, None), (False, "frozen")])
def test_noise_in_key_frames_alone_shows_that_someone_is_only_keeping_still(scene, key_frames, cause):
    there = with_walker(empty_frame(0), list(lone_walk())[3])
    tracks = tracked(scene, (noisy(there, number // 8 * key_frames, 1) for number in range(80)), rate=2)
    assert causes(tracks[-10:]) == {cause}
    assert len(tracks[-1]) == key_frames


def test_someone_who_passes_close_to_the_lens_blinds_nothing(scene):
    tracks = tracked(scene, interrupted(cloth, end=BEGIN + RATE))
    assert causes(tracks) == {None}
    assert set(tracks[BEGIN - 1].ids) & set(tracks[BEGIN + 2 * RATE].ids)


@pytest.mark.parametrize("opening", [black, unlit, card, snow, elsewhere])
def test_a_recording_may_open_blind(scene, opening):
    pictures = (captioned(opening(n) if n < BEGIN else real_frames()[n], n) for n in range(BEGIN + RATE))
    tracks = tracked(scene, pictures)
    assert None not in causes(tracks[:BEGIN])
    assert all(len(people) for people in tracks[BEGIN + 1 :])


@pytest.mark.parametrize("night", [unlit, card, snow])
def test_a_recording_with_no_view_at_all_is_missing_and_not_refused(scene, night):
    tracks = tracked(scene, (captioned(night(number), number) for number in range(2 * RATE + 1)))
    assert passerby.count(tracks)["missing"] == pytest.approx(2)


@pytest.mark.parametrize(("gain", "noise"), [(0.05, 9), (0.1, 9), (0.1, 5), (0.2, 9), (0.2, 18)])
def test_noise_in_a_dark_empty_view_is_nobody(scene, gain, noise):
    pictures = (
        empty_frame(n) if n < RATE else noisy(dimmed(empty_frame(n), gain), n, noise) for n in range(42)
    )
    assert not all_ids(tracked(scene, pictures))


@pytest.mark.parametrize(("gain", "noise"), [(0.1, 2), (0.2, 7)])
def test_dim_footage_is_still_tracked(scene, clean, gain, noise):
    tracks = tracked(scene, (noisy(dimmed(real_frames()[n], gain), n, noise) for n in range(42)))
    found = figures(tracks, clean[:42])
    assert causes(tracks) == {None}
    assert min(found["precision"], found["recall"]) > 70


def test_a_slow_fade_does_not_spoil_the_background(captioned_scene, clean):
    def fading(number):
        return noisy(dimmed(real_frames()[number], max(1 - (number - BEGIN) / 35, 0) ** 2), number, 3)

    tracks = tracked(captioned_scene, interrupted(fading))
    found = figures(tracks[END + 1 :], clean[END + 1 :])
    assert tracks[END - 1].blind == "dark"
    assert min(found["precision"], found["recall"]) > 85


@pytest.mark.parametrize("shift", [(20, -15), (4, 0)])
def test_a_nudge_is_known_at_once_and_ids_and_ignored_areas_follow_it(scene, shift):
    begin = BEGIN + 3  # between two of the regular checks
    strip = np.array([(280, 0), (320, 0), (320, SIZE[1]), (280, SIZE[1])])
    pictures = [
        np.roll(bgr, shift, (1, 0)) if n >= begin else bgr for n, bgr in enumerate(real_frames()[:70])
    ]
    for hindsight in (0, 3):
        tracks = tracked(scene, pictures, hindsight, ignore=[strip])
        assert {people.shift for people in tracks[:begin]} == {(0, 0)}
        assert np.abs(np.subtract([people.shift for people in tracks[begin:]], shift)).max() < 1
        assert len(set(tracks[begin - 1].ids) & set(tracks[begin + 5].ids)) >= len(tracks[begin - 1]) - 1
        places = np.concatenate([people.feet[:, 0] - people.shift[0] for people in tracks])
        assert np.histogram(places, [270, 280.01, 319.99, 330])[0].astype(bool).tolist() == [
            True,
            False,
            True,
        ]


def test_a_hole_in_a_callers_own_frames_is_a_gap(scene):
    tracker = passerby.Tracker(scene)
    gaps = [tracker.update(empty_frame(0), time).gap for time in (0, 0.1, 0.2, 0.8, 0.9, 6, 6.1)]
    assert gaps == pytest.approx([0, 0, 0, 0, 0, 5, 0])
