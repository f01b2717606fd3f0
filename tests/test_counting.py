import json
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from crossings import DOOR, HEIGHT, ROOM, SHAPES, run, standing, stroll, walk
from walkers import people_at

from passerby import Counter, InputError, Zones
from passerby.analytics.lengths import parse_every
from passerby.geometry.polygons import inside
from passerby.reports.recording import Recording

BERLIN = ZoneInfo("Europe/Berlin")
NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def directions(frames, zones=SHAPES):
    return [event.direction for event in run(frames, zones)[0] if event.kind == "cross"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param((150, 250), ["in"], id="to the right"),
        pytest.param((250, 150), ["out"], id="to the left"),
        pytest.param((150, 250, 150, 250), ["in", "out", "in"], id="to and fro"),
        pytest.param((150, 209, 150), [], id="not far enough"),
        pytest.param((150, 229, 150), [], id="a U-turn in the doorway"),
        pytest.param((150, 231, 150), ["in", "out"], id="just far enough"),
        pytest.param((150, *(188, 212) * 50, 250), ["in"], id="swaying, then on"),
        pytest.param((189, 211), ["in"], id="first and last seen just past it"),
        pytest.param((191, 250), [], id="first seen on it"),
        pytest.param((150, 209), [], id="last seen on it"),
        pytest.param((150, 215, 195), ["in"], id="last seen on it, having been past"),
        pytest.param((150, 215, 185), [], id="last seen back on the first side"),
        pytest.param((150, 215, *[None] * 50, 250), ["in"], id="given up just past it, and seen again"),
        pytest.param(((150, 90), (220, 90), (220, 150), (150, 150)), [], id="just round it, back through"),
        pytest.param((150, *(195, 205) * 50, 250), ["in"], id="loitering, then on"),
        pytest.param((150, *(195, 205) * 50, 150), [], id="loitering, then back"),
        pytest.param((150, 215, *(195, 215) * 50), ["in"], id="loitering once counted"),
        pytest.param((150, 200, 200, 250), ["in"], id="exactly on it"),
        pytest.param((150, *[None] * 80, 250), ["in"], id="hidden while crossing"),
        pytest.param(((150, 90), (250, 90)), [], id="beyond its end"),
        pytest.param(((150, 50), (250, 50), (250, 200), (150, 200)), ["out"], id="round it, back through"),
        pytest.param(((185, 110), (205, 105), (205, 50), (150, 50)), [], id="along it and off the end"),
        pytest.param(((185, 110), (205, 105), (205, 50), (250, 50)), ["in"], id="through its tip"),
    ],
)
def test_crossings(steps, expected):
    assert directions(walk(*steps)) == expected


def test_in_is_to_the_right_of_the_line_as_drawn():
    downwards = walk((100, 150), (100, 250))
    assert directions(downwards, Zones({"a": [(0, 200), (300, 200)]})) == ["in"]
    assert directions(downwards, Zones({"a": [(300, 200), (0, 200)]})) == ["out"]


def test_a_bent_line_counts_once_even_through_its_corner():
    bent = Zones({"a": [(100, 300), (200, 200), (100, 100)]})
    assert directions(walk(150, 200, 250), bent) == ["in"]
    assert directions(walk((150, 50), (150, 350)), bent) == []


def test_feet_count_wherever_they_point():
    def upside_down(*centres):
        return [people_at(n, [(100, y)], degrees=180, height=HEIGHT) for n, y in enumerate(centres)]

    line = Zones({"a": [(0, 200), (300, 200)]})
    assert directions(upside_down(100, 240), line) == []
    assert directions(upside_down(230, 270), line) == ["in"]


def test_random_walks_agree_with_the_rule_applied_to_every_frame():
    random = np.random.default_rng(0)
    paths = 250 + random.normal(0, 9, (150, 200, 2)).cumsum(axis=0)
    _, summary = run(
        (standing(n, feet) for n, feet in enumerate(paths)), Zones({"a": [(230, 1e5), (230, -1e5)]})
    )
    steps = []
    for offsets in paths[..., 0].T - 230:
        past = offsets[abs(offsets) > 10]
        steps += np.diff(np.sign([*past[:1], *past[abs(past) > 30], *past[-1:]])).tolist()
    assert steps.count(2) > 50
    assert summary["lines"]["a"] == {"in": steps.count(2), "out": steps.count(-2)}


def test_what_a_closed_bent_line_lets_in_is_still_inside_or_was_let_out():
    random = np.random.default_rng(2)
    star = [
        (250, 0),
        (300, 200),
        (520, 230),
        (310, 310),
        (260, 520),
        (200, 300),
        (0, 260),
        (190, 190),
        (250, 0),
    ]
    for _ in range(30):
        wander = 250 + random.normal(0, 30, (60, 2)).cumsum(axis=0)
        ways = directions(walk((-99, -99), *map(tuple, wander), (250, 250)), Zones({"a": star}))
        assert ways == ["in", "out"] * (len(ways) // 2) + ["in"]


def test_a_crossing_has_the_time_and_interval_in_which_it_happened():
    frames = walk(150, 190, 210, 190, 215, *[215] * 30, 250)
    events, summary = run([replace(p, clock=NOON + timedelta(seconds=p.time)) for p in frames], every="1s")
    assert [(e.time, (e.clock - NOON).total_seconds()) for e in events] == [pytest.approx((0.34, 0.34))]
    assert [each["lines"]["door"]["in"] for each in summary["intervals"]] == [1, 0, 0, 0]


def test_someone_last_seen_just_past_the_line_counts_within_seconds():
    counter = Counter(SHAPES)
    told = [people.time for people in walk(150, 215, *[None] * 60) if counter.update(people)]
    assert len(told) == 1 and 3 < told[0] < 4
    assert (counter.finish(), counter.totals()["lines"]["door"]["in"]) == ([], 1)


def test_a_crossing_during_a_gap_is_not_put_in_missing_time():
    _, summary = run([*walk(150), standing(1, [(250, 200)], time=30.0, gap=29.9)], every="10s")
    assert [each["lines"]["door"]["in"] for each in summary["intervals"]] == [0, None, None, 1]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param((None, 25, 60, 99), ["in"], id="appears beyond it"),
        pytest.param((None, 3, 25, 60), ["in"], id="appears before it"),
        pytest.param((99, 60, 25, None), ["out"], id="vanishes short of it"),
        pytest.param((99, 25, 3, None), ["out"], id="vanishes beyond it"),
        pytest.param((99, 25, *[None] * 50, 25, 99), ["out", "in"], id="comes back with the same id"),
        pytest.param((None, 15, 20, 15, None), [], id="looks in"),
        pytest.param((None, 70, 99, 70, None), [], id="appears and vanishes further in"),
        pytest.param((25, 99, 25), [], id="is there as the video starts and ends"),
    ],
)
def test_a_line_at_the_pictures_edge(steps, expected):
    assert directions(walk(*steps, size=(640, 480)), Zones({"a": [(8, 400), (8, 0)]})) == expected


def test_shapes_follow_the_view():
    standing_still = [*walk(180, 180), *walk(280, 280, first=2, shift=(100, 0))]
    assert run(standing_still)[0] == []
    shifted = [standing(p.frame, np.add(p.feet, (90, -40)), shift=(90, -40)) for p in stroll(150, 450, 31)]
    assert run(shifted) == run(stroll(150, 450, 31))


def test_stepping_over_a_thin_zone_is_a_visit():
    strip = Zones(zones={"mat": [(200, 100), (210, 100), (210, 300), (200, 300)]})
    events, _ = run(walk(155, 255, rate=1), strip)
    assert [(e.kind, e.time, e.dwell) for e in events] == [
        ("enter", pytest.approx(0.45, abs=1e-3), None),
        ("leave", pytest.approx(0.55, abs=1e-3), 0.1),
    ]
    assert run(walk(*(195, 215) * 9), strip)[1]["zones"]["mat"]["visits"] == 1
    assert run(walk((155, 90), (255, 90)), strip)[0] == run(walk(155, *[None] * 99, 255), strip)[0] == []


def test_a_visit_counts_once_it_has_lasted_the_least_dwell():
    zones = Zones(zones={"room": ROOM}, min_dwell={"room": 2})
    frames = walk(*[350] * 15, *[450] * 4, *[350] * 30, 450)
    events, summary = run(frames, zones, every="2s")
    assert [(e.kind, e.time, e.dwell) for e in events] == [("enter", 1.9, None), ("leave", 4.9, 3.0)]
    assert [each["zones"]["room"]["visits"] for each in summary["intervals"]] == [1, 0, 0]
    counter = Counter(zones)
    assert [people.time for people in frames if counter.update(people)] == [3.9, 4.9]


def test_missing_time_keeps_its_cause():
    frames = walk(*[None] * 100)
    frames += [standing(n, gap=0.1, blind="dark" if n < 350 else "frozen") for n in range(100, 400)]
    frames += [standing(400), standing(401, time=45.0, gap=4.9)]
    summary = run(frames, every="10s")[1]
    assert (summary["missing"], summary["missing_by_cause"]) == (34.9, {"dark": 25, "frozen": 5, "lost": 4.9})
    assert [tuple(each.values()) for each in summary["outages"]] == [
        (9.9, 34.9, 25, "dark"),
        (34.9, 39.9, 5, "frozen"),
        (40.1, 45, 4.9, "lost"),
    ]
    dark = summary["intervals"][1]
    assert (dark["missing_by_cause"], dark["lines"]["door"]["in"]) == ({"dark": 10}, None)


def test_of_countless_outages_the_longest_are_listed():
    frames = [standing(n, time=10.0 * n, gap=5.0 if n == 7 else 1.0 * bool(n)) for n in range(2500)]
    summary = run(frames)[1]
    assert (summary["missing"], len(summary["outages"])) == (2503, 1000)
    assert max(each["seconds"] for each in summary["outages"]) == 5


def test_inside_agrees_with_the_winding_of_the_corners_round_a_point():
    random = np.random.default_rng(1)
    points = random.uniform(0, 100, (300, 2))
    for corners in (3, 4, 9):
        polygon = random.uniform(0, 100, (corners, 2))
        rays = (polygon - points[:, None]) @ (1, 1j)
        turns = np.angle(rays / np.roll(rays, 1, axis=1)).sum(1) / (2 * np.pi)
        assert inside(polygon, points).tolist() == (turns.round() % 2 == 1).tolist()


@pytest.mark.parametrize("offset", [0, 15_000])
def test_left_and_top_edges_belong_to_a_zone_in_tracking_and_counting_alike(offset):
    room, edges = np.add(ROOM, offset), np.add([(300, 200), (350, 100), (400, 200), (350, 300)], offset)
    assert inside(room, edges).tolist() == [True, True, False, False]
    events, _ = run([standing(0, edges)], Zones(zones={"room": room}))
    assert [event.id for event in events if event.kind == "enter"] == [1, 2]


def test_a_visit_is_timed_from_entering_to_leaving():
    events, summary = run(walk(*[250] * 10, *[350] * 30, *[450] * 11))
    assert [(e.kind, e.name, e.id, e.time, e.dwell) for e in events] == [
        ("enter", "room", 1, 1.0, None),
        ("leave", "room", 1, 4.0, 3.0),
    ]
    room = summary["zones"]["room"]
    assert (room["visits"], room["peak_occupancy"], room["mean_occupancy"]) == (1, 1, 0.6)
    assert room["mean_dwell"] == room["median_dwell"] == room["max_dwell"] == 3.0


def test_dwell_statistics():
    steps = [step for seconds in (1, 3, 4, 40) for step in (*[350] * (10 * seconds), 450)]
    room = run(walk(*steps))[1]["zones"]["room"]
    assert (room["mean_dwell"], room["median_dwell"], room["max_dwell"]) == (12, 3.5, 40)
    assert {bin["under"]: bin["visits"] for bin in room["dwell_histogram"] if bin["visits"]} == {
        2: 1,
        5: 2,
        60: 1,
    }


def test_standing_on_the_edge_or_hiding_briefly_is_one_visit():
    assert run(walk(*(305, 295) * 50))[1]["zones"]["room"]["visits"] == 1
    assert run(walk(350, *[None] * 25, 350))[1]["zones"]["room"]["visits"] == 1
    assert run(walk(350, *[None] * 45, 350))[1]["zones"]["room"]["visits"] == 2
    assert run(walk(350, 350, 350, rate=0.1))[1]["zones"]["room"]["max_dwell"] == 20


def test_someone_who_vanishes_leaves_as_of_their_last_sighting():
    counter, occupancy, events = Counter(SHAPES), [], []
    for people in walk(*[350] * 11, *[None] * 50):
        events += counter.update(people)
        occupancy.append(counter.occupancy["room"])
    assert (occupancy[35], occupancy[-1], events[-1].dwell) == (1, 0, 1.0)


def test_a_change_of_id_does_not_double_the_peak():
    frames = walk(*[350] * 5) + walk(*[350] * 5, first=5, ids=[2])
    assert run(frames)[1]["zones"]["room"]["peak_occupancy"] == 1


def test_ignored_areas_silence_lines_zones_and_the_view():
    zones = Zones(
        {"door": DOOR}, {"room": ROOM}, {"mirror": [(100, 150), (500, 150), (500, 250), (100, 250)]}
    )
    events, summary = run(stroll(120, 480, 40), zones)
    assert (events, summary["view"]["visits"], summary["view"]["peak_occupancy"]) == ([], 0, 0)
    assert run(stroll(50, 550, 60), zones)[0] == []
    assert directions(walk(150, (150, 280), (250, 280)), zones) == ["in"]


def test_totals_resume_and_pass_over_renamed_shapes():
    first = Counter(SHAPES)
    for people in stroll(150, 350, 20):
        first.update(people)
    saved = json.loads(json.dumps(first.totals()))
    assert saved == {"lines": {"door": {"in": 1, "out": 0}}, "zones": {"room": {"visits": 1, "occupancy": 1}}}
    _, summary = run(stroll(150, 350, 20), Zones({"door": DOOR}, {"hall": ROOM}), totals=saved)
    assert (summary["lines"]["door"]["in"], summary["zones"]["hall"]["visits"]) == (2, 1)


def test_ids_of_a_new_run_are_other_people():
    assert directions(walk(150, 150) + walk(250, 250)) == []


def test_a_gap_is_missing_and_a_quiet_interval_is_zero():
    after = [standing(200 + n, time=45 + n / 10, gap=25.0 * (n == 0)) for n in range(10)]
    _, summary = run(walk(150, 250, *[None] * 198) + after, every="10s")
    figures = [
        (i["start"], i["seconds"], i["missing"], i["lines"]["door"]["in"]) for i in summary["intervals"]
    ]
    assert figures == [(0, 10, 0, 1), (10, 10, 0, 0), (20, 0, 10, None), (30, 0, 10, None), (40, 0.9, 5, 0)]
    assert summary["missing"] == 25
    assert set(summary["intervals"][2]["zones"]["room"].values()) == {None}


def pacing(start, hours):
    """A frame and a crossing every five minutes, with clocks as a file stores them."""
    for n in range(hours * 12):
        clock = (start.astimezone(UTC) + timedelta(minutes=5 * n)).astimezone(BERLIN)
        feet = [(150 + n % 2 * 100, 200)]
        yield standing(n, feet, time=300.0 * n, clock=datetime.fromisoformat(clock.isoformat()))


@pytest.mark.parametrize(
    ("month", "day", "expected"),
    [
        (3, 29, ["00:00:00+01:00", "01:00:00+01:00", "03:00:00+02:00", "04:00:00+02:00", "05:00:00+02:00"]),
        (10, 25, ["00:00:00+02:00", "01:00:00+02:00", "02:00:00+02:00", "02:00:00+01:00", "03:00:00+01:00"]),
    ],
)
def test_hours_follow_the_clock_when_it_changes(month, day, expected):
    intervals = run(pacing(datetime(2026, month, day, 0, 20, tzinfo=BERLIN), 4), every="1h")[1]["intervals"]
    assert [each["start"][11:] for each in intervals] == expected
    assert [each["end"] for each in intervals[:-1]] == [each["start"] for each in intervals[1:]]
    assert [sum(each["lines"]["door"].values()) for each in intervals] == [8, 12, 12, 12, 3]
    assert {each["missing"] for each in intervals} == {0}


@pytest.mark.parametrize(("month", "day", "hours"), [(3, 28, 23), (10, 24, 25)])
def test_days_run_from_midnight_to_midnight(month, day, hours):
    days = run(pacing(datetime(2026, month, day, 12, tzinfo=BERLIN), 48), every="1d")[1]["intervals"]
    assert {each["start"][11:19] for each in days} == {"00:00:00"}
    assert (days[1]["seconds"], sum(days[1]["lines"]["door"].values())) == (hours * 3600, hours * 12)


@pytest.mark.parametrize(
    ("hours", "every"), [(20, 900), (90, 3600), (200, 10800), (400, 21600), (700, 86400)]
)
@pytest.mark.parametrize("start", [datetime(2026, 3, 28, 18, 10), datetime(2026, 10, 24, 18, 10)])
def test_automatic_intervals_equal_those_asked_for(start, hours, every):
    frames = list(pacing(start.replace(tzinfo=BERLIN), hours))
    assert run(frames, every="auto")[1] == run(frames, every=every)[1]


def test_weeks_start_on_monday():
    weeks = run(pacing(datetime(2026, 6, 3, tzinfo=BERLIN), 1), every="1w")[1]["intervals"]
    assert weeks[0]["start"] == "2026-06-01T00:00:00+02:00"


@pytest.mark.parametrize("every", ["1h", "auto"])
def test_hours_come_twice_when_the_clock_is_set_back(every):
    frames = list(pacing(NOON, 30 if every == "auto" else 4))
    frames[12:] = [replace(people, clock=people.clock - timedelta(hours=3)) for people in frames[12:]]
    summary = run(frames, every=every)[1]
    assert [each["start"][11:13] for each in summary["intervals"][:4]] == ["14", "12", "13", "14"]
    assert {each["seconds"] for each in summary["intervals"][:3]} == {3600}
    crossings = [sum(each["lines"]["door"].values()) for each in summary["intervals"]]
    assert max(crossings) <= 13  # with the one that was under way as the clock was set
    assert (sum(crossings), summary["missing"]) == (len(frames) - 1, 0)


def test_a_clock_that_is_only_corrected_starts_no_interval():
    frames = [standing(n, clock=NOON + timedelta(seconds=n / 10 - 20 * (n > 5))) for n in range(300)]
    assert len(run(frames, every="1h")[1]["intervals"]) == 1


@pytest.mark.parametrize("local", [True, False])
@pytest.mark.parametrize(("month", "day", "hours"), [(3, 28, 23), (10, 24, 25)])
def test_a_change_of_clocks_inside_a_gap_lands_on_its_day(request, month, day, hours, local):
    """In another time zone than the camera's, the change is taken to be on the day that video resumes."""
    if local:
        request.getfixturevalue("in_brussels")
    last = datetime(2026, month, day + 3 if local else day + 1, 23, 30, tzinfo=BERLIN)
    before, after = (
        next(pacing(datetime(2026, month, day - 1, 23, 30, tzinfo=BERLIN), 1)),
        next(pacing(last, 1)),
    )
    lost = (after.clock - before.clock).total_seconds()
    days = run([before, replace(after, frame=1, time=lost, gap=lost)], every="1d")[1]["intervals"]
    spans = [[datetime.fromisoformat(each[end]) for end in ("start", "end")] for each in days]
    assert {moment.hour for span in spans for moment in span} == {0}
    assert [(end - start) / timedelta(hours=1) for start, end in spans[:3]] == [24, 24, hours]
    assert spans[-1][0].date() == last.date()


def test_a_clock_set_decades_on_is_refused():
    with pytest.raises(InputError, match="Choose longer"):
        run([standing(0, clock=NOON.replace(year=1970)), standing(1, clock=NOON)], every="1min")


def test_interval_lengths():
    assert [*map(parse_every, ("30s", "15min", " 15 Min", "1.5h", "2 days", 90))] == [
        30,
        900,
        900,
        5400,
        172800,
        90,
    ]
    for text in ("15", "0s", "-1h", "1.5 months", "13mo", "m", "1M", "nan", "", float("inf")):
        with pytest.raises(InputError, match="15min"):
            parse_every(text)


def test_memory_stays_flat():
    counter, sizes = Counter(SHAPES, "auto"), []
    report = Recording(counter)
    tracemalloc.start()
    for frame in range(9000):
        counter.update(
            people := standing(frame, [(150 + frame % 3 * 100, 200)], ids=[frame // 3 + 1], rate=1)
        )
        report.write(people)
        if frame in (2999, 8999):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert counter.totals()["lines"]["door"]["in"] == 3000
    assert sizes[1] < sizes[0] + 100_000
