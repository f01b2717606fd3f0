"""A live camera's daily files, totals and retention."""

import json
from datetime import date, datetime, timedelta

import pytest
from walkers import described, people_at

from passerby.analytics import Event, Zones
from passerby.errors import OutputError
from passerby.live.store import BOOKMARK_FRAMES, Store

ZONES = Zones(lines={"sill": [(0, 50), (90, 50)]}, zones={"mat": [(0, 0), (90, 0), (90, 90)]})
NOON = datetime(2026, 3, 1, 12).astimezone()
CROSSING, ENTRY = Event("cross", "sill", 1, 0.0, direction="in"), Event("enter", "mat", 1, 0.0)


def run(store, start, frames=3, events=()):
    """A tracker's run: the same two people, one frame a second, with `events` in each."""
    for frame in range(frames):
        people = people_at(frame, [(20, 40), (70, 40)], rate=1, clock=start + timedelta(seconds=frame))
        store.write(people, described(live=True))
        store.count(list(events))
    store.end_run()
    store.save()
    return store


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_restart_carries_on_in_the_days_file_with_new_ids_and_the_old_totals(tmp_path):
    store = run(Store(tmp_path, ZONES), NOON, events=[CROSSING])
    run(store, NOON + timedelta(minutes=1), events=[ENTRY])
    with (tmp_path / "2026-03-01.jsonl").open("a") as tracks:
        tracks.write('{"frame":6,"ti')
    store = run(Store(tmp_path, ZONES), NOON + timedelta(minutes=2), events=[CROSSING])

    written = lines(tmp_path / "2026-03-01.jsonl")
    assert [line["frame"] for line in written] == list(range(9))
    assert [line["time"] for line in written[::3]] == [0, 60, 120]
    assert [line.get("gap") for line in written[::3]] == [None, 58, 58]
    assert [person["id"] for line in written[::3] for person in line["people"]] == [1, 2, 3, 4, 5, 6]
    assert store.totals == {"lines": {"sill": {"in": 6, "out": 0}}, "zones": {"mat": {"visits": 3}}}
    assert json.loads((tmp_path / "2026-03-01.counts.json").read_text()) == {"version": 1, **store.totals}


def test_midnight_starts_new_files_and_people_keep_their_ids(tmp_path):
    run(Store(tmp_path, ZONES), NOON)
    store = run(Store(tmp_path, ZONES), NOON.replace(hour=23, minute=59, second=58), 5, [CROSSING])
    days = [json.loads((tmp_path / f"2026-03-0{day}.counts.json").read_text()) for day in (1, 2)]
    assert [day["lines"]["sill"]["in"] for day in (*days, store.totals)] == [2, 3, 5]
    before, after = lines(tmp_path / "2026-03-01.jsonl")[-1], lines(tmp_path / "2026-03-02.jsonl")[0]
    assert (after["people"], after["time"], after["size"]) == (
        before["people"],
        before["time"] + 1,
        [320, 240],
    )


@pytest.mark.parametrize("lost", [0, 1_000_000])
def test_ids_from_early_in_a_long_file_stay_taken_without_reading_it_all(tmp_path, lost):
    store, path = Store(tmp_path, ZONES), tmp_path / "2026-03-01.jsonl"
    for frame in range(2 * BOOKMARK_FRAMES + 9):
        ids = [1, 2 if frame else 77]
        store.write(people_at(frame, [(20, 40), (70, 40)], ids=ids, clock=NOON), described(live=True))
    store.end_run()
    store.save()
    content = path.read_bytes().replace(b'"id":77', b'"id":99')  # which only a full read would notice
    path.write_bytes(content[: len(content) - lost])
    run(Store(tmp_path, ZONES), NOON + timedelta(hours=1))
    assert [person["id"] for person in lines(path)[-1]["people"]] == [78, 79]


def test_a_line_that_is_taken_out_for_a_while_keeps_its_total(tmp_path):
    run(Store(tmp_path, ZONES), NOON, events=[CROSSING])
    assert run(Store(tmp_path, Zones()), NOON + timedelta(hours=1)).totals == {"lines": {}, "zones": {}}
    assert Store(tmp_path, ZONES).totals["lines"]["sill"]["in"] == 3


def test_retention_deletes_only_old_files_that_it_made(tmp_path):
    foreign = {"2020-01-01.jsonl", "2026-03-01.jsonl.bak", "2026-03-02.jsonl", "door.scene"}
    for name in foreign:
        (tmp_path / name).touch()
    for day in range(4):
        run(Store(tmp_path, ZONES), NOON + timedelta(days=day), events=[CROSSING])
    store = Store(tmp_path, ZONES)
    store.forget(date(2026, 3, 5), keep_days=1)
    store.save()
    kept = {"2026-03-04.jsonl", "2026-03-04.counts.json", "state.json"}
    assert {path.name for path in tmp_path.iterdir()} == foreign | kept

    (tmp_path / "2026-03-01.jsonl").write_text("back from the archive")
    store = Store(tmp_path, ZONES)
    store.forget(date(2026, 3, 5), keep_days=1)
    assert (tmp_path / "2026-03-01.jsonl").exists()
    assert store.totals["lines"]["sill"]["in"] == 12


def test_totals_are_told_only_once_they_are_saved(tmp_path):
    store = run(Store(tmp_path, ZONES), NOON)
    (obstacle := tmp_path / "state.json.partial").mkdir()
    with pytest.raises(OutputError):
        run(store, NOON + timedelta(hours=1), events=[CROSSING])
    assert store.totals["lines"]["sill"]["in"] == 0
    obstacle.rmdir()
    store.save()
    assert store.totals["lines"]["sill"]["in"] == Store(tmp_path, ZONES).totals["lines"]["sill"]["in"] == 3


@pytest.mark.parametrize("text", ["", "{", '{"version": 2}', '{"lines": {"sill": {"in": "many"}}}'])
def test_damaged_totals_are_not_quietly_reset(tmp_path, text):
    (tmp_path / "state.json").write_text(text)
    with pytest.raises(OutputError, match=r"state\.json is damaged"):
        Store(tmp_path, ZONES)
