"""A live camera's daily files, totals and retention."""

import json
from datetime import date, datetime, timedelta

import pytest
from walkers import described, people_at

from passerby.analytics import Counter, Zones
from passerby.errors import OutputError
from passerby.live.store import Store

ZONES = Zones(lines={"sill": [(0, 50), (90, 50)]}, zones={"mat": [(100, 0), (190, 0), (190, 90), (100, 90)]})
NOON = datetime(2026, 3, 1, 12).astimezone()
# Where someone is in even and in odd frames. From the second frame on, they cross in every one.
STANDING, PACING, VISITING = [(20, 0), (20, 0)], [(20, 0), (20, 40)], [(150, 20), (150, 20)]


def feed(store, results, zones=ZONES):
    """What a pipeline does with a store."""
    counter = Counter(zones, totals=store.totals())
    store.open(described(live=True), counter)
    for people in map(store.renumber, results):
        counter.update(people)
        store.write(people)
    store.close(complete=True)
    store.save()
    return store


def run(store, start, frames=3, walk=STANDING, zones=ZONES):
    """A tracker's run, at one frame a second: someone who follows `walk`, and someone far away."""
    results = [
        people_at(n, [walk[n % 2], (300, 40)], rate=1, clock=start + timedelta(seconds=n))
        for n in range(frames)
    ]
    return feed(store, results, zones)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_restart_carries_on_in_the_days_file_with_new_ids_and_the_old_totals(tmp_path):
    store = run(Store(tmp_path, ZONES), NOON, walk=PACING)
    run(store, NOON + timedelta(minutes=1), walk=VISITING)
    with (tmp_path / "2026-03-01.jsonl").open("a") as tracks:
        tracks.write('{"frame":6,"ti')
    store = run(Store(tmp_path, ZONES), NOON + timedelta(minutes=2), walk=PACING)

    written = lines(tmp_path / "2026-03-01.jsonl")
    assert [line["frame"] for line in written] == list(range(9))
    assert [line["time"] for line in written[::3]] == [0, 60, 120]
    assert [line.get("gap") for line in written[::3]] == [None, 58, 58]
    assert [person["id"] for line in written[::3] for person in line["people"]] == [1, 2, 3, 4, 5, 6]
    assert store.saved_totals == {"lines": {"sill": {"in": 2, "out": 2}}, "zones": {"mat": {"visits": 1}}}
    assert json.loads((tmp_path / "2026-03-01.counts.json").read_text()) == {
        "version": 1,
        **store.saved_totals,
    }


def test_midnight_starts_new_files_and_people_keep_their_ids(tmp_path):
    run(Store(tmp_path, ZONES), NOON)
    store = run(Store(tmp_path, ZONES), NOON.replace(hour=23, minute=59, second=58), 6, PACING)
    days = [json.loads((tmp_path / f"2026-03-0{day}.counts.json").read_text()) for day in (1, 2)]
    assert [day["lines"]["sill"]["in"] for day in (*days, store.saved_totals)] == [1, 2, 3]
    before, after = lines(tmp_path / "2026-03-01.jsonl")[-1], lines(tmp_path / "2026-03-02.jsonl")[0]
    assert (
        [person["id"] for person in after["people"]]
        == [person["id"] for person in before["people"]]
        == [3, 4]
    )
    assert (after["time"], after["size"]) == (before["time"] + 1, [320, 240])


@pytest.mark.parametrize("lost", [0, 10_000])
def test_ids_from_early_in_a_long_file_stay_taken_without_reading_it_all(tmp_path, monkeypatch, lost):
    monkeypatch.setattr("passerby.live.store.BOOKMARK_FRAMES", 50)
    monkeypatch.setattr("passerby.live.store._TAIL_BYTES", 10_000)
    path = tmp_path / "2026-03-01.jsonl"
    results = [people_at(n, [(20, 40), (70, 40)], ids=[1, 2 if n else 77], clock=NOON) for n in range(109)]
    feed(Store(tmp_path, ZONES), results)
    content = path.read_bytes().replace(b'"id":77', b'"id":99')  # which only a full read would notice
    path.write_bytes(content[: len(content) - lost])
    run(Store(tmp_path, ZONES), NOON + timedelta(hours=1))
    assert [person["id"] for person in lines(path)[-1]["people"]] == [78, 79]


def test_a_line_that_is_taken_out_for_a_while_keeps_its_total(tmp_path):
    run(Store(tmp_path, ZONES), NOON, walk=PACING)
    assert run(Store(tmp_path, Zones()), NOON + timedelta(hours=1), zones=Zones()).saved_totals == {
        "lines": {},
        "zones": {},
    }
    assert Store(tmp_path, ZONES).saved_totals["lines"]["sill"]["in"] == 1


def test_retention_deletes_only_old_files_that_it_made(tmp_path):
    foreign = {"2020-01-01.jsonl", "2026-03-01.jsonl.bak", "2026-03-02.jsonl", "door.scene"}
    for name in foreign:
        (tmp_path / name).touch()
    for day in range(4):
        run(Store(tmp_path, ZONES), NOON + timedelta(days=day), walk=PACING)
    store = Store(tmp_path, ZONES)
    store.forget(date(2026, 3, 5), keep_days=1)
    store.save()
    kept = {"2026-03-04.jsonl", "2026-03-04.counts.json", "state.json"}
    assert {path.name for path in tmp_path.iterdir()} == foreign | kept

    (tmp_path / "2026-03-01.jsonl").write_text("back from the archive")
    store = Store(tmp_path, ZONES)
    store.forget(date(2026, 3, 5), keep_days=1)
    assert (tmp_path / "2026-03-01.jsonl").exists()
    assert store.saved_totals["lines"]["sill"]["in"] == 4


def test_totals_are_told_only_once_they_are_saved(tmp_path):
    store = run(Store(tmp_path, ZONES), NOON)
    (obstacle := tmp_path / "state.json.partial").mkdir()
    with pytest.raises(OutputError):
        run(store, NOON + timedelta(hours=1), walk=PACING)
    assert store.saved_totals["lines"]["sill"]["in"] == 0
    obstacle.rmdir()
    store.save()
    assert (
        store.saved_totals["lines"]["sill"]["in"]
        == Store(tmp_path, ZONES).saved_totals["lines"]["sill"]["in"]
        == 1
    )


@pytest.mark.parametrize("text", ["", "{", '{"version": 2}', '{"lines": {"sill": {"in": "many"}}}'])
def test_damaged_totals_are_not_quietly_reset(tmp_path, text):
    (tmp_path / "state.json").write_text(text)
    with pytest.raises(OutputError, match=r"state\.json is damaged"):
        Store(tmp_path, ZONES)
