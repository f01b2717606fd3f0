import json
import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from crossings import DOOR, HEIGHT, ROOM, SHAPES, run, standing, stroll, walk
from walkers import people_at

from passerby import Counter, InputError, Zones
from passerby.analytics.intervals import parse_every
from passerby.geometry.polygons import inside
from passerby.reports.counts import Report

BERLIN = ZoneInfo("Europe/Berlin")


def directions(frames, zones=SHAPES):
    return [event.direction for event in run(frames, zones)[0] if event.kind == "cross"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param((150, 250), ["in"], id="to the right"),
        pytest.param((250, 150), ["out"], id="to the left"),
        pytest.param((150, 250, 150, 250), ["in", "out", "in"], id="to and fro"),
        pytest.param((150, 209, 150), [], id="not far enough"),
        pytest.param((150, 211, 150), ["in", "out"], id="just far enough"),
        pytest.param((150, *(195, 205) * 50, 250), ["in"], id="loitering, then on"),
        pytest.param((150, *(195, 205) * 50, 150), [], id="loitering, then back"),
        pytest.param((150, 215, *(195, 215) * 50), ["in"], id="loitering once counted"),
        pytest.param((150, 200, 200, 250), ["in"], id="exactly on it"),
        pytest.param((150, *[None] * 80, 250), ["in"], id="hidden while crossing"),
        pytest.param(((150, 90), (250, 90)), [], id="beyond its end"),
        pytest.param(((150, 50), (250, 50), (250, 200), (150, 200)), ["out"], id="round it, back through"),
        pytest.param(((195, 110), (205, 105), (205, 50), (150, 50)), [], id="along it and off the end"),
        pytest.param(((195, 110), (205, 105), (205, 50), (250, 50)), ["in"], id="through its tip"),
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
    assert directions(upside_down(240, 270), line) == ["in"]


def test_random_walks_agree_with_the_rule_applied_to_every_frame():
    random = np.random.default_rng(0)
    paths = 250 + random.normal(0, 9, (1500, 12, 2)).cumsum(axis=0)
    zones = Zones({"a": [(230, 1e5), (230, -1e5)]}, {"room": ROOM})
    _, summary = run((standing(frame, feet) for frame, feet in enumerate(paths)), zones)
    crossings, visits = {"in": 0, "out": 0}, 0
    for path in paths.transpose(1, 0, 2):
        side, within = np.sign(path[0, 0] - 230), False
        for x, y in path:
            if (x - 230) * side <= -10:
                side = -side
                crossings["in" if side > 0 else "out"] += 1
            outside_by = np.hypot(max(300 - x, x - 400, 0), max(100 - y, y - 300, 0))
            visits += not within and outside_by == 0
            within = outside_by == 0 or (within and outside_by < 10)
    assert min(*crossings.values(), visits) > 20
    assert (summary["lines"]["a"], summary["zones"]["room"]["visits"]) == (crossings, visits)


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
    assert [sum(each["lines"]["door"].values()) for each in intervals] == [7, 12, 12, 12, 4]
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


def test_a_clock_set_back_loses_no_counts_and_one_set_decades_on_is_refused():
    noon = datetime(2026, 6, 1, 12, tzinfo=UTC)
    frames = [
        standing(n, [(150 + n % 2 * 100, 200)], clock=noon + timedelta(minutes=minutes))
        for n, minutes in enumerate((0, 1, 2, 1, -5, 3))
    ]
    intervals = run(frames, every="1min")[1]["intervals"]
    assert [sum(each["lines"]["door"].values()) for each in intervals] == [1, 2, 1, 1]
    with pytest.raises(InputError, match="Choose longer"):
        run([standing(0, clock=noon.replace(year=1970)), standing(1, clock=noon)], every="1min")


def test_interval_lengths():
    assert [*map(parse_every, ("30s", "15min", " 15 Min", "1.5h", "2 days", 90))] == [
        30,
        900,
        900,
        5400,
        172800,
        90,
    ]
    for text in ("15", "0s", "-1h", "1 month", "nan", "", float("inf")):
        with pytest.raises(InputError, match="15min"):
            parse_every(text)


def test_memory_stays_flat():
    counter, sizes = Counter(SHAPES, "auto"), []
    report = Report(counter)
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
