"""A folder of one camera's files counts as the unbroken video would."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from crossings import SHAPES, run, standing, stroll, walk
from walkers import write_all

from passerby import InputError, count, read_tracks

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def crowd():
    """A minute in which someone sets out every two seconds, from either side, and one stays in the room."""
    random, frames = np.random.default_rng(0), [{1: (350, 280)} for _ in range(600)]
    for person, first in enumerate(range(0, 520, 20), 2):
        xs = np.arange(60, 540, random.uniform(7, 11))[:: random.choice([1, -1])]
        for frame, x in zip(frames[first:], xs, strict=False):
            frame[person] = (x, 120 + person % 5 * 35)
    return frames


def save(path, frames, start, size=(640, 480)):
    frames = [replace(each, clock=start and start + timedelta(seconds=each.time)) for each in frames]
    write_all([path], frames, np.zeros((*size[::-1], 3), np.uint8))


def cut(folder, spans, *, clocked=True):
    """As separate trackers would see the frames in `spans`: other ids, jitter, and some found late."""
    random, everyone = np.random.default_rng(1), crowd()
    for start, end in spans:
        ids, late, frames = random.permutation(40) + 1, random.integers(0, 4, 40) * bool(start), []
        for number, feet in enumerate(everyone[start:end]):
            seen = [person for person in feet if number >= late[person]]
            places = [feet[person] + random.normal(0, 1, 2) for person in seen]
            frames.append(standing(number, places, ids=ids[seen]))
        save(folder / f"{start}.jsonl", frames, NOON + timedelta(seconds=start // 10) if clocked else None)
    return folder


@pytest.mark.parametrize(
    ("spans", "clocked"),
    [
        pytest.param([(n, n + 60) for n in range(0, 600, 60)], True, id="every six seconds"),
        pytest.param([(n, n + 47) for n in range(0, 600, 47)], True, id="names cut to whole seconds"),
        pytest.param([(n, n + 47) for n in range(0, 600, 47)], False, id="no clocks"),
        pytest.param([(0, 200), (158, 350), (303, 600)], True, id="pre-roll"),
        pytest.param([(0, 200), (187, 400), (389, 600)], True, id="a second of pre-roll"),
        pytest.param([(0, 300), (250, 280), (300, 600)], True, id="a clip within another"),
    ],
)
def test_the_answer_is_that_of_one_video(tmp_path, spans, clocked):
    whole = run(standing(n, list(feet.values()), ids=list(feet)) for n, feet in enumerate(crowd()))[1]
    joined = count(cut(tmp_path, spans, clocked=clocked), SHAPES)
    assert joined["lines"] == whole["lines"]
    assert (joined["view"]["visits"], joined["missing"]) == (whole["view"]["visits"], 0)
    assert joined["seconds"] == pytest.approx(whole["seconds"], abs=0.25)
    for key in ("visits", "max_dwell"):
        assert joined["zones"]["room"][key] == pytest.approx(whole["zones"]["room"][key], abs=0.25)
    assert count(read_tracks(tmp_path), SHAPES) == joined


def test_strangers_on_either_side_of_a_cut_are_not_joined(tmp_path):
    save(tmp_path / "a.jsonl", stroll(100, 180, 10), NOON)
    save(tmp_path / "b.jsonl", stroll(280, 220, 10), NOON + timedelta(seconds=1))
    summary = count(tmp_path, SHAPES)
    assert (summary["view"]["visits"], summary["lines"]["door"]) == (2, {"in": 0, "out": 0})


def test_the_time_between_files_is_lost_also_before_a_blind_frame(tmp_path):
    dark = [replace(each, blind="dark", gap=0.1 * bool(each.frame)) for each in walk(*[None] * 21)]
    save(tmp_path / "a.jsonl", stroll(100, 180, 11), NOON)
    save(tmp_path / "b.jsonl", dark, NOON + timedelta(hours=1))
    assert count(tmp_path)["missing_by_cause"] == {"dark": 2, "lost": 3599}


def test_a_live_run_keeps_its_ids_over_midnight(tmp_path):
    frames = walk(150, 150, ids=[7]) + walk(250, 250, first=2, ids=[7])
    save(tmp_path / "a.jsonl", frames[:2], NOON)
    save(tmp_path / "b.jsonl", frames[2:], NOON)
    assert [(each.frame, *each.ids) for each in read_tracks(tmp_path)] == [(0, 7), (1, 7), (2, 7), (3, 7)]


def test_pictures_of_two_sizes_are_one_camera_only_where_watch_wrote_them(tmp_path):
    save(tmp_path / "a.jsonl", stroll(150, 250, 10), NOON)
    save(tmp_path / "b.jsonl", stroll(300, 500, 10), NOON + timedelta(hours=1), (1280, 960))
    with pytest.raises(InputError, match=r"b\.jsonl is 1280x960 and .*a\.jsonl is 640x480"):
        count(tmp_path, SHAPES)
    (tmp_path / "state.json").write_text("{}")
    assert count(tmp_path, replace(SHAPES, size=(640, 480)))["lines"]["door"]["in"] == 2
