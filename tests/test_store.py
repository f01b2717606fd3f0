"""A live camera's counts and tracks on disk, and reading them back."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from disks import fill, small_disk
from pytest import approx
from walkers import described, people_at

from passerby import count
from passerby.analytics import Counter, Zones
from passerby.analytics.selection import Selection
from passerby.errors import InputError, OutputError
from passerby.formats.changes import define
from passerby.formats.stored_counts import read_counts
from passerby.jobs.cameras import pair_cameras
from passerby.jobs.count import Outputs, count_to_files
from passerby.live.daily_counts import open_database
from passerby.live.daily_tracks import HEADROOM
from passerby.live.housekeeping import tidy
from passerby.live.store import Store

ZONES = Zones(lines={"sill": [(0, 50), (90, 50)]}, zones={"mat": [(100, 0), (190, 0), (190, 90), (100, 90)]})
NOON = datetime(2026, 3, 1, 12).astimezone()
HOUR = 3600
# Where someone is in even and in odd frames. From the second frame on, they cross in every one.
STANDING, PACING, VISITING = [(20, 0), (20, 0)], [(20, 0), (20, 40)], [(150, 20), (150, 20)]


def store_in(folder, zones=ZONES, now=NOON):
    """As the supervisor and then a worker open it."""
    with open_database(folder, now.timestamp()) as database:
        define(database, zones, now.timestamp())
    return Store(folder, zones, now.timestamp())


def feed(store, results, keep_tracks=True):
    """What a pipeline does with a store, and another thread meanwhile."""
    counter = Counter(store.zones)
    store.open(described(live=True), counter, keep_tracks=keep_tracks)
    for people in results:
        counter.update(people)
        store.write(people)
        store.save(people.clock.timestamp())
    counter.finish()
    store.close(complete=True)
    store.save(people.clock.timestamp(), last=True)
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
    store = run(store_in(tmp_path), NOON, walk=PACING)
    run(store, NOON + timedelta(minutes=1), walk=VISITING)
    with (tmp_path / "2026-03-01.jsonl").open("a") as tracks:
        tracks.write('{"frame":6,"ti')
    store = run(store_in(tmp_path), NOON + timedelta(minutes=2), walk=PACING)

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
    run(store_in(tmp_path), NOON)
    store = run(store_in(tmp_path), NOON.replace(hour=23, minute=59, second=58), 6, PACING)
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
    feed(store_in(tmp_path), results)
    content = path.read_bytes().replace(b'"id":77', b'"id":99')  # which only a full read would notice
    path.write_bytes(content[: len(content) - lost])
    run(store_in(tmp_path), NOON + timedelta(hours=1))
    assert [person["id"] for person in lines(path)[-1]["people"]] == [78, 79]


def test_a_line_that_is_taken_out_for_a_while_keeps_its_total(tmp_path):
    run(store_in(tmp_path), NOON, walk=PACING)
    assert run(store_in(tmp_path, Zones()), NOON + timedelta(hours=1)).totals == {"lines": {}, "zones": {}}
    assert store_in(tmp_path).totals["lines"]["sill"]["in"] == 1


@pytest.mark.parametrize("every", [None, "15min", "1h", "1d"])
def test_stored_counts_are_those_of_the_tracks_also_where_none_are_kept(tmp_path, every):
    start = NOON + timedelta(minutes=59, seconds=40)
    results = walking(start, 60, PACING)
    results[25:45] = walking(start, 60, VISITING)[25:45]
    results[50:] = [
        replace(each, time=each.time + 2000, clock=each.clock + timedelta(0, 2000)) for each in results[50:]
    ]
    results[50] = replace(results[50], gap=2000)
    feed(store_in(tmp_path), results, keep_tracks=False)
    stored = count(tmp_path, every=every)
    assert stored.pop("changes") == [] and not list(tmp_path.glob("*.jsonl"))
    assert stored == count(results, ZONES, every=every)
    assert stored["zones"]["mat"]["visits"] == 1 and stored["missing"] == 2000


def test_count_says_what_stored_counts_cannot_give(tmp_path):
    feed(store_in(tmp_path), walking(NOON), keep_tracks=False)
    with pytest.raises(InputError, match="Choose 15min"):
        count(tmp_path, every="5min")
    with pytest.raises(InputError, match="no tracks for other zones"):
        count(tmp_path, ZONES)


def test_a_camera_that_began_after_the_dates_is_missing_in_them(tmp_path):
    for days, name in enumerate(["early", "late"]):
        run(store_in(tmp_path / name), NOON + timedelta(days))
    cameras = pair_cameras([tmp_path / "early", tmp_path / "late"], [], [])
    late = count_to_files(cameras, Outputs([]), Selection(NOON.date(), NOON.date()), "1d", None, print)[
        "late"
    ]
    assert (late["missing"], late["intervals"][0]["lines"]["sill"]["in"]) == (24 * HOUR, None)


def test_a_total_over_a_changed_line_says_so_everywhere(tmp_path, caplog):
    door, later = tmp_path / "door", NOON + timedelta(days=1)
    run(store_in(door, replace(ZONES, size=(320, 240))), NOON, walk=PACING)
    store_in(
        door, replace(ZONES, size=(320, 240)).fitted((640, 480)), NOON + timedelta(hours=1)
    )  # the same places
    moved = replace(ZONES, lines={"sill": [(0, 50), (95, 50)]}, size=(320, 240))
    run(store_in(door, moved, later), later + timedelta(minutes=1), walk=PACING)
    outputs = Outputs([tmp_path / "report.html", tmp_path / "counts.csv"])
    cameras = pair_cameras([door / "counts.sqlite"], [], [])
    summary = count_to_files(cameras, outputs, Selection(), None, None, print)["door"]
    assert summary["changes"] == [
        {"time": later.isoformat(), "kind": "lines", "name": "sill", "change": "changed"}
    ]
    assert crossings(summary) == 4
    for text in caplog.text, outputs.out[0].read_text():
        assert "The line “sill” was changed on 2 Mar 2026 at 12:00." in text
    assert "door,2026-03-02,Monday,12,12:00:00,change,sill changed," in outputs.out[1].read_text()
    assert count(door, last="2026-03-01")["changes"] == []


@pytest.mark.parametrize("state_is_lost", [False, True])
def test_retention_compresses_and_deletes_only_tracks_that_it_made(tmp_path, state_is_lost):
    foreign = {"2020-01-01.jsonl", "2026-03-01.jsonl.bak", "2026-03-02.jsonl", "door.scene"}
    for name in foreign:
        (tmp_path / name).touch()
    for day in range(5):
        run(store_in(tmp_path), NOON + timedelta(days=day), walk=PACING)
    if state_is_lost:
        (tmp_path / "state.json").unlink()
    yesterday, before = (tmp_path / "2026-03-04.jsonl").read_bytes(), count(tmp_path)
    assert tidy(tmp_path, 1, date(2026, 3, 5)) == []
    left = {path.name for path in tmp_path.iterdir() if path.suffix not in ("", ".json", ".sqlite")}
    assert left == foreign | {"2026-03-04.jsonl.gz", "2026-03-05.jsonl"}
    assert gzip.decompress((tmp_path / "2026-03-04.jsonl.gz").read_bytes()) == yesterday
    assert (
        count(tmp_path) == before and crossings(before) == 10 and crossings(counts_on(tmp_path, "03-01")) == 2
    )

    (tmp_path / "2026-03-01.jsonl").write_text("back from the archive")
    tidy(tmp_path, 1, date(2026, 3, 5))
    assert (tmp_path / "2026-03-01.jsonl").exists()


def test_a_compressed_day_survives_a_crash_and_a_clock_that_returns_to_it(tmp_path):
    plain, packed = tmp_path / "2026-03-01.jsonl", tmp_path / "2026-03-01.jsonl.gz"
    run(store_in(tmp_path), NOON)
    packed.write_bytes(gzip.compress(plain.read_bytes()))  # and then the power went
    tidy(tmp_path, None, date(2026, 3, 2))
    run(store_in(tmp_path), NOON + timedelta(hours=1))
    tidy(tmp_path, None, date(2026, 3, 2))
    assert len(gzip.decompress(packed.read_bytes()).splitlines()) == 6 and not plain.exists()


@pytest.mark.parametrize("state_is_lost", [False, True])
def test_a_folder_of_version_1_is_taken_over_whole_and_once(tmp_path, caplog, state_is_lost):
    folder = shutil.copytree(Path(__file__).parent / "data/version-1/watch/door", tmp_path / "door")
    old = json.loads((folder / "state.json").read_text())
    if state_is_lost:
        (folder / "state.json").unlink()
    before, later = set(folder.iterdir()), datetime(2027, 1, 5, 12).astimezone()
    zones = replace(ZONES, lines={"middle": ZONES.lines["sill"]})
    for hour in range(2):
        store = run(store_in(folder, zones, later), later + timedelta(hours=hour), walk=PACING)
    assert store.totals["lines"]["middle"] == {way: n + 2 for way, n in old["lines"]["middle"].items()}
    assert before <= set(folder.iterdir())
    assert not [path for path in (folder, *before) if path.stat().st_mode & 0o077]
    days = count(folder, every="1d")["intervals"]
    assert [day["lines"]["gate"]["in"] for day in days] == [2, None, None, 0]
    assert (days[0]["zones"]["east"]["visits"], days[0]["missing"], days[1]["missing"]) == (12, 0, 24 * HOUR)
    assert "gate" not in count(folder, every="1h")["lines"] and "by the day alone" in caplog.text
    tidy(folder, 1, later.date())
    assert not list(folder.glob("2027-01-02.jsonl*")) and (folder / "2027-01-02.counts.json").exists()


@pytest.mark.parametrize("frames", [5, 8, 11, 12])
def test_a_crash_loses_nothing_that_hindsight_held_back_and_doubles_nothing(tmp_path, frames):
    results, store = walking(NOON, frames, PACING), store_in(tmp_path)
    at_once, held_back = Counter(ZONES), Counter(ZONES)
    store.open(described(live=True), held_back, keep_tracks=False)
    for number, people in enumerate(results):
        store.add_provisional(at_once.update(people), people.clock.timestamp())
        for earlier in results[number - 5 : number - 3] if number > 4 and number % 2 else ():
            held_back.update(earlier)
            store.write(earlier)
        store.save(people.clock.timestamp())
    assert crossings(store.totals) < frames - 3
    with pytest.raises(OutputError, match="another run"):
        store_in(tmp_path)
    del store  # with no last save
    assert [crossings(store_in(tmp_path).totals) for _ in range(2)] == [frames - 1] * 2


def test_kill_9_in_the_middle_of_saving_keeps_all_that_was_told(tmp_path):
    script = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})
from test_store import *
store = store_in(Path({str(tmp_path)!r}))
results = walking(NOON, 3000, PACING)
feed(store, (print(crossings(store.totals), flush=True) or each for each in results), keep_tracks=False)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if int(line) >= 100)
        process.send_signal(signal.SIGKILL)
        told = max([100, *map(int, process.stdout)])
    saved = crossings(store_in(tmp_path).totals)
    assert told <= saved <= told + 1
    assert [
        read_counts(tmp_path, n, rough=True).history.total().crossings.total() for n in (900, HOUR, 24 * HOUR)
    ] == [saved] * 3


@pytest.mark.parametrize("free", [0, HEADROOM // 2])
def test_counts_outlive_tracks_on_a_full_disk_and_the_hole_is_a_gap(tmp_path, free):
    def results():
        for people in walking(NOON, 40, PACING):
            if people.frame == 10:
                filler = fill(disk, leaving=free)
            if people.frame == 30:
                assert "tracks are not saved" in store.problem
                assert crossings(store.totals) == crossings(count(disk)) == 29
                filler.unlink()
            yield people

    with small_disk(tmp_path) as disk:
        feed(store := store_in(disk), results())
        assert crossings(counts_on(disk, "03-01")) == 39 and not store.problem
        written = lines(disk / "2026-03-01.jsonl")
        assert [line["time"] for line in written] == [*range(10), *range(30, 40)]
        assert count(disk, ZONES)["missing"] == written[10]["gap"] == 21


def test_a_day_that_begins_on_a_full_disk_gets_its_files_once_there_is_room(tmp_path):
    def results():
        for people in walking(NOON.replace(hour=23, minute=59, second=50), 30, PACING):
            if people.frame == 6:
                filler = fill(disk)
            if people.frame == 20:
                assert crossings(count(disk)) == 19
                filler.unlink()
            yield people

    with small_disk(tmp_path) as disk:
        feed(store_in(disk), results())
        assert [crossings(counts_on(disk, day)) for day in ("03-01", "03-02")] == [10, 19]
        assert lines(disk / "2026-03-02.jsonl")[0]["gap"] == count(disk, ZONES)["missing"] == 15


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
        feed(store_in(disk), results())
        assert [line["time"] for line in lines(disk / "2026-03-01.jsonl")] == [4, 5, 6, 7]


def test_blind_time_is_missing_with_its_cause(tmp_path):
    def blinded(people):
        return people_at(people.frame, rate=1, clock=people.clock, gap=1, blind="frozen")

    results = [blinded(each) if 5 <= each.frame < 12 else each for each in walking(NOON, 20)]
    feed(store_in(tmp_path), results)
    counts = counts_on(tmp_path, "03-01")
    assert (counts["seconds"], counts["missing_by_cause"]) == (12, {"lost": 12 * HOUR, "frozen": 7})


def test_time_is_missing_while_the_camera_is_away_and_only_once(tmp_path):
    run(store_in(tmp_path), NOON)
    away = read_counts(tmp_path, HOUR, now=NOON.timestamp() + HOUR).history
    assert away.total().missing == {"lost": HOUR - 2} and [each.seconds for each in away.outages] == [
        HOUR - 2
    ]
    run(store_in(tmp_path), NOON + timedelta(hours=2))
    summary = count(tmp_path)
    assert (summary["seconds"], summary["missing"]) == (4, 2 * HOUR - 2)
    assert [(each["seconds"], each["cause"]) for each in summary["outages"]] == [(2 * HOUR - 2, "lost")]


@pytest.mark.parametrize(("day", "hours"), [("03-29", 23), ("10-25", 25)])
def test_a_day_on_which_the_clocks_change_has_its_true_length(tmp_path, in_brussels, day, hours):
    noon = datetime.fromisoformat(f"2026-{day}T12:00")
    run(store_in(tmp_path), noon - timedelta(days=1))
    run(store_in(tmp_path), datetime.fromisoformat(f"2026-{day}T00:59:55Z"), 11, PACING)
    run(store_in(tmp_path), noon + timedelta(days=2))
    counts = counts_on(tmp_path, day)
    assert (crossings(counts), counts["seconds"], counts["missing"]) == (10, 10, hours * HOUR - 10)
    for rough in False, True:
        days = read_counts(tmp_path, 24 * HOUR, rough=rough).history.intervals[1:3]
        assert [(each.tally.seconds, each.tally.unseen) for each in days] == [
            (10, hours * HOUR - 10),
            (0, 24 * HOUR),
        ]
    assert len(count(tmp_path, every="1h", first=noon.date(), last=noon.date())["intervals"]) == hours


def test_a_clock_that_is_set_back_over_midnight_loses_no_count(tmp_path):
    results = walking(NOON.replace(hour=23, minute=59, second=55), 30, PACING)
    results[10:] = [replace(each, clock=each.clock - timedelta(seconds=15)) for each in results[10:]]
    store = feed(store_in(tmp_path), results)
    days = [counts_on(tmp_path, day) for day in ("03-01", "03-02")]
    assert [crossings(counts) for counts in (*days, store.totals)] == [16, 13, 29]
    assert [day["seconds"] for day in days] == [16, 13]
    for path in tmp_path.glob("*.jsonl"):
        times = [line["time"] for line in lines(path)]
        assert times == sorted(set(times)) and len(times) == 15


def test_a_clock_that_starts_at_1970_does_not_fill_the_folder(tmp_path):
    run(run(store_in(tmp_path), datetime(1970, 1, 3)), NOON)
    assert len(list(tmp_path.iterdir())) < 10
    assert count(tmp_path, first="2026-03")["seconds"] == approx(2)


@pytest.mark.parametrize("text", ["", "{", '{"version": 2}', '{"lines": {"sill": {"in": "many"}}}'])
def test_damaged_totals_are_not_quietly_reset(tmp_path, text):
    (tmp_path / "state.json").write_text(text)
    with pytest.raises(OutputError, match=r"state\.json is damaged"):
        store_in(tmp_path)
    (tmp_path / "counts.sqlite").write_text(text + " is no database" * 100)
    with pytest.raises(OutputError, match=r"counts\.sqlite is damaged"):
        store_in(tmp_path)
