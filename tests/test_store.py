"""A live camera's daily files, totals and retention."""

import json
import os
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from disks import fill, small_disk
from pytest import approx
from walkers import described, people_at

from passerby import count
from passerby.analytics import Counter, Zones
from passerby.errors import OutputError
from passerby.live.daily_tracks import HEADROOM
from passerby.live.store import Store

ZONES = Zones(lines={"sill": [(0, 50), (90, 50)]}, zones={"mat": [(100, 0), (190, 0), (190, 90), (100, 90)]})
NOON = datetime(2026, 3, 1, 12).astimezone()
HOUR = 3600
# Where someone is in even and in odd frames. From the second frame on, they cross in every one.
STANDING, PACING, VISITING = [(20, 0), (20, 0)], [(20, 0), (20, 40)], [(150, 20), (150, 20)]


def feed(store, results):
    """What a pipeline does with a store, and another thread meanwhile."""
    counter = Counter(ZONES)
    store.open(described(live=True), counter)
    for people in results:
        counter.update(people)
        store.write(people)
        store.save(people.clock.date())
    counter.finish()
    store.close(complete=True)
    store.save(people.clock.date())
    return store


def walking(start, frames=3, walk=STANDING):
    """A tracker's run, at one frame a second: someone who follows `walk`, and someone far away."""
    clocks = ((start.astimezone(UTC) + timedelta(seconds=n)).astimezone() for n in range(frames))
    return [people_at(n, [walk[n % 2], (300, 40)], rate=1, clock=clock) for n, clock in enumerate(clocks)]


def run(store, start, frames=3, walk=STANDING):
    return feed(store, walking(start, frames, walk))


def counts_on(folder, day):
    return json.loads((folder / f"2026-{day}.counts.json").read_text())


def crossings(counts):
    return sum(counts["lines"]["sill"].values())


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
    assert store.totals == {"lines": {"sill": {"in": 2, "out": 2}}, "zones": {"mat": {"visits": 1}}}
    assert counts_on(tmp_path, "03-01") == {
        "version": 1,
        **store.totals,
        "seconds": 6,
        "missing": 12 * HOUR + 116,
        "missing_by_cause": {"lost": 12 * HOUR + 116},
    }
    assert {event.id for event in store.events} == {5}


def test_midnight_starts_new_files_and_people_keep_their_ids(tmp_path):
    run(Store(tmp_path, ZONES), NOON)
    store = run(Store(tmp_path, ZONES), NOON.replace(hour=23, minute=59, second=58), 6, PACING)
    days = [counts_on(tmp_path, day) for day in ("03-01", "03-02")]
    # The second crossing is seen at midnight, and was half a second before it.
    assert [crossings(counts) for counts in (*days, store.totals)] == [2, 3, 5]
    assert [day["seconds"] + day["missing"] for day in days] == [24 * HOUR, 3]
    before, after = lines(tmp_path / "2026-03-01.jsonl")[-1], lines(tmp_path / "2026-03-02.jsonl")[0]
    assert (
        [person["id"] for person in after["people"]]
        == [person["id"] for person in before["people"]]
        == [3, 4]
    )
    assert (after["time"], after["size"]) == (before["time"] + 1, [320, 240])


@pytest.mark.parametrize("lost", [0, 10_000])
def test_ids_from_early_in_a_long_file_stay_taken_without_reading_it_all(tmp_path, monkeypatch, lost):
    monkeypatch.setattr("passerby.live.daily_tracks.BOOKMARK_FRAMES", 50)
    monkeypatch.setattr("passerby.live.daily_tracks._TAIL_BYTES", 10_000)
    path = tmp_path / "2026-03-01.jsonl"
    results = [people_at(n, [(20, 40), (70, 40)], ids=[1, 2 if n else 77], clock=NOON) for n in range(109)]
    feed(Store(tmp_path, ZONES), results)
    content = path.read_bytes().replace(b'"id":77', b'"id":99')  # which only a full read would notice
    path.write_bytes(content[: len(content) - lost])
    run(Store(tmp_path, ZONES), NOON + timedelta(hours=1))
    assert [person["id"] for person in lines(path)[-1]["people"]] == [78, 79]


def test_a_line_that_is_taken_out_for_a_while_keeps_its_total(tmp_path):
    run(Store(tmp_path, ZONES), NOON, walk=PACING)
    without = Store(tmp_path, Zones())
    without.note_absence(NOON.timestamp() + HOUR)
    without.save(NOON.date())
    assert without.totals == {"lines": {}, "zones": {}}
    assert Store(tmp_path, ZONES).totals["lines"]["sill"]["in"] == 1


def test_retention_deletes_only_old_files_that_it_made(tmp_path):
    foreign = {"2020-01-01.jsonl", "2026-03-01.jsonl.bak", "2026-03-02.jsonl", "door.scene"}
    for name in foreign:
        (tmp_path / name).touch()
    for day in range(4):
        run(Store(tmp_path, ZONES), NOON + timedelta(days=day), walk=PACING)
    Store(tmp_path, ZONES, keep_days=1).save(date(2026, 3, 5))
    kept = {"2026-03-04.jsonl", "2026-03-04.counts.json", "state.json"}
    assert {path.name for path in tmp_path.iterdir()} == foreign | kept

    (tmp_path / "2026-03-01.jsonl").write_text("back from the archive")
    store = Store(tmp_path, ZONES, keep_days=1)
    store.save(date(2026, 3, 5))
    assert (tmp_path / "2026-03-01.jsonl").exists()
    assert store.totals["lines"]["sill"]["in"] == 4


def test_counts_that_cannot_be_saved_are_told_and_saved_later(tmp_path):
    store = run(Store(tmp_path, ZONES), NOON)
    (obstacle := tmp_path / "state.json.partial").mkdir()
    run(store, NOON + timedelta(hours=1), walk=PACING)
    assert crossings(store.totals) == 2 and "not saved" in store.problem
    obstacle.rmdir()
    store.save(NOON.date())
    assert crossings(Store(tmp_path, ZONES).totals) == 2 and not store.problem


@pytest.mark.parametrize("free", [0, HEADROOM // 2])
def test_counts_outlive_tracks_on_a_full_disk_and_the_hole_is_a_gap(tmp_path, free):
    def results():
        for people in walking(NOON, 40, PACING):
            if people.frame == 10:
                filler = fill(disk, leaving=free)
            if people.frame == 30:
                assert "tracks are not saved" in store.problem
                assert crossings(Store(disk, ZONES).totals) == crossings(counts_on(disk, "03-01")) == 29
                filler.unlink()
            yield people

    with small_disk(tmp_path) as disk:
        feed(store := Store(disk, ZONES), results())
        assert crossings(counts_on(disk, "03-01")) == 39 and not store.problem
        written = lines(disk / "2026-03-01.jsonl")
        assert [line["time"] for line in written] == [*range(10), *range(30, 40)]
        assert count(disk)["missing"] == written[10]["gap"] == 21


def test_a_day_that_begins_on_a_full_disk_gets_its_files_once_there_is_room(tmp_path):
    def results():
        for people in walking(NOON.replace(hour=23, minute=59, second=50), 30, PACING):
            if people.frame == 6:
                filler = fill(disk)
            if people.frame == 20:
                assert crossings(Store(disk, ZONES).totals) == 19
                filler.unlink()
            yield people

    with small_disk(tmp_path) as disk:
        feed(Store(disk, ZONES), results())
        assert [crossings(counts_on(disk, day)) for day in ("03-01", "03-02")] == [10, 19]
        assert lines(disk / "2026-03-02.jsonl")[0]["gap"] == count(disk)["missing"] == 15


def test_a_write_that_fails_between_looks_at_the_disk_leaves_no_torn_line(tmp_path, monkeypatch):
    monkeypatch.setattr("passerby.live.daily_tracks.HEADROOM", 0)
    crowd = [(x, 200) for x in range(60)]  # whose line is longer than a block

    def results():
        filler = fill(disk, leaving=os.statvfs(disk).f_bsize)
        for n in range(8):
            if n == 4:
                filler.unlink()
            yield people_at(n, crowd, rate=1, clock=NOON + timedelta(seconds=n))

    with small_disk(tmp_path) as disk:
        feed(Store(disk, ZONES), results())
        assert [line["time"] for line in lines(disk / "2026-03-01.jsonl")] == [4, 5, 6, 7]


def test_blind_time_is_missing_with_its_cause(tmp_path):
    def blinded(people):
        return people_at(people.frame, rate=1, clock=people.clock, gap=1, blind="frozen")

    results = [blinded(each) if 5 <= each.frame < 12 else each for each in walking(NOON, 20)]
    feed(Store(tmp_path, ZONES), results)
    counts = counts_on(tmp_path, "03-01")
    assert (counts["seconds"], counts["missing_by_cause"]) == (12, {"lost": 12 * HOUR, "frozen": 7})


def test_time_is_missing_while_the_camera_is_away_and_only_once(tmp_path):
    def results():
        *before, last = walking(NOON)
        yield from before
        store.note_absence(NOON.timestamp() + HOUR)
        store.save(NOON.date())
        assert counts_on(tmp_path, "03-01")["missing"] == approx(13 * HOUR, abs=5)
        yield replace(last, time=2 * HOUR, clock=NOON + timedelta(hours=2), gap=2 * HOUR - 2)

    feed(store := Store(tmp_path, ZONES), results())
    counts = counts_on(tmp_path, "03-01")
    assert (counts["seconds"], counts["missing"]) == (2, 14 * HOUR - 2)


@pytest.mark.parametrize(("day", "hours"), [("03-29", 23), ("10-25", 25)])
def test_a_day_on_which_the_clocks_change_has_its_true_length(tmp_path, in_brussels, day, hours):
    noon = datetime.fromisoformat(f"2026-{day}T12:00")
    run(Store(tmp_path, ZONES), noon - timedelta(days=1))
    run(Store(tmp_path, ZONES), datetime.fromisoformat(f"2026-{day}T00:59:55Z"), 11, PACING)
    run(Store(tmp_path, ZONES), noon + timedelta(days=2))
    counts = counts_on(tmp_path, day)
    assert (crossings(counts), counts["seconds"], counts["missing"]) == (10, 10, hours * HOUR - 10)
    assert counts_on(tmp_path, f"{noon + timedelta(days=1):%m-%d}")["missing"] == 24 * HOUR


def test_a_clock_that_is_set_back_over_midnight_loses_no_count(tmp_path):
    results = walking(NOON.replace(hour=23, minute=59, second=55), 30, PACING)
    results[10:] = [replace(each, clock=each.clock - timedelta(seconds=15)) for each in results[10:]]
    store = feed(Store(tmp_path, ZONES), results)
    days = [counts_on(tmp_path, day) for day in ("03-01", "03-02")]
    assert [crossings(counts) for counts in (*days, store.totals)] == [16, 13, 29]
    assert [day["seconds"] for day in days] == [16, 13]
    for path in tmp_path.glob("*.jsonl"):
        times = [line["time"] for line in lines(path)]
        assert times == sorted(set(times)) and len(times) == 15


def test_a_clock_that_starts_at_1970_does_not_fill_the_folder(tmp_path):
    run(run(Store(tmp_path, ZONES), datetime(1970, 1, 3)), NOON)
    assert len(list(tmp_path.iterdir())) < 40


@pytest.mark.parametrize("text", ["", "{", '{"version": 2}', '{"lines": {"sill": {"in": "many"}}}'])
def test_damaged_totals_are_not_quietly_reset(tmp_path, text):
    (tmp_path / "state.json").write_text(text)
    with pytest.raises(OutputError, match=r"state\.json is damaged"):
        Store(tmp_path, ZONES)
