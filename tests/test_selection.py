"""Counting over dates, months and opening hours, for several cameras, and for motion clips."""

import json
from datetime import date, datetime, timedelta

import pandas
import pytest
from shop import HOURS, MONDAY, SHOP_TOML, arrivals, fortnight, record
from test_count_command import passerby

from passerby import InputError, count
from passerby.analytics.lengths import midnight
from passerby.analytics.selection import OpeningHours, days_before


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder, and the visitors that `front` filmed on each day."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "front.toml").write_text(SHOP_TOML)
    (folder / "side.toml").write_text(SHOP_TOML.replace("lines.door", 'lines."侧门"'), "utf-8")
    record(folder / "side", MONDAY, 9, 18, arrivals(MONDAY, 20))
    return folder, fortnight(folder / "front", scale=0.3)


def counted(folder, camera="front", **options):
    return count(folder / camera, folder / "front.toml", **options)


def ins(summary):
    return [each["lines"]["door"]["in"] for each in summary["intervals"]]


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        ("9-17", "daily 09:00-17:00"),
        (
            "Mo-Fr 09:00-12:30,13:30-18:00; Sa 10:00-16:00",
            "Mon-Fri 09:00-12:30 and 13:30-18:00, Sat 10:00-16:00",
        ),
        ("9.30 \N{EN DASH} 18, sunday closed", "Mon-Sat 09:30-18:00"),
        ("Tues, Thurs: 8 to 12", "Tue 08:00-12:00, Thu 08:00-12:00"),
        ("Sat-Mon 18-2", "Mon 18:00-02:00, Sat-Sun 18:00-02:00"),
        ("0-24", "daily 00:00-24:00"),
    ],
)
def test_opening_hours_as_people_write_them(text, read_as):
    assert str(OpeningHours(text)).replace("\N{EN DASH}", "-") == read_as


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Mon",
        "9-17 Sat",
        "9am-5pm",
        "9-5",
        "9-25",
        "9:07-17",
        "9:75-17",
        "Lun 9-17",
        "Mo-Fr 9-17, Th 9-21",
    ],
)
def test_opening_hours_are_not_guessed_at(text):
    with pytest.raises(InputError, match="Mon-Fri 9-17:30"):
        OpeningHours(text)


def test_sunday_night_runs_into_monday():
    hours = OpeningHours("Sun 22-02")
    assert [hours.is_open(midnight(MONDAY) + hour * 3600) for hour in (-3, -2, 1, 2)] == [
        False,
        True,
        True,
        False,
    ]


def test_the_period_before_has_the_same_weekdays_or_is_whole_months():
    assert days_before(date(2026, 3, 9), date(2026, 3, 11)) == (date(2026, 3, 2), date(2026, 3, 4))
    assert days_before(date(2026, 3, 9), date(2026, 3, 18)) == (date(2026, 2, 23), date(2026, 3, 4))
    assert days_before(date(2026, 1, 1), date(2026, 3, 31)) == (date(2025, 10, 1), date(2025, 12, 31))


def test_dates_take_in_both_ends_and_nothing_else(site):
    folder, filmed = site
    summary = counted(folder, every="1d", first="2026-03-04", last=date(2026, 3, 6))
    assert ins(summary) == [filmed[date(2026, 3, day)] for day in (4, 5, 6)]
    assert summary["lines"]["door"]["in"] == sum(ins(summary))
    assert sum(each["visits"] for each in summary["zones"]["queue"]["dwell_histogram"]) == sum(ins(summary))
    assert (summary["start"], summary["end"]) == ("2026-03-04T00:00:00+01:00", "2026-03-07T00:00:00+01:00")
    assert summary["seconds"] + summary["missing"] == pytest.approx(3 * 86400)
    assert sum(each["seconds"] for each in summary["outages"]) == pytest.approx(summary["missing"])


def test_days_beyond_the_tracks_are_missing_and_none_with_video_is_refused(site):
    folder, filmed = site
    assert ins(counted(folder, every="1d", first="2026-03", last="2026-03")) == [
        filmed.get(date(2026, 3, day)) or None for day in range(1, 32)
    ]
    for dates in ({"first": "2026-04"}, {"last": "2026-02"}, {"first": "2026-03-08", "last": "2026-03-08"}):
        with pytest.raises(InputError, match="no video in the dates"):
            counted(folder, **dates)


def test_closed_time_is_not_missing_and_its_people_are_left_out(site):
    folder, filmed = site
    summary = counted(folder, hours=HOURS, every="1h")
    assert summary["lines"]["door"]["in"] == sum(filmed.values()) - 1
    assert summary["missing"] == pytest.approx(3 * 3600)
    assert [(each["start"][8:16], each["end"][8:16]) for each in summary["outages"]] == [
        ("10T11:00", "10T14:00")
    ]
    assert {each["start"][11:13] for each in summary["intervals"]} == {f"{hour:02}" for hour in range(9, 18)}


def test_hours_that_cut_an_interval(tmp_path):
    (tmp_path / "front.toml").write_text(SHOP_TOML)
    record(tmp_path / "front", MONDAY, 9, 11, [9 * 3600 + 60 * minute for minute in (10, 25, 35, 70)])
    summary = counted(tmp_path, hours="9:30-18", every="1h")
    assert ins(summary) == [1, 1]
    assert (summary["intervals"][0]["seconds"], summary["intervals"][0]["closed"]) == (1800, 1800)


@pytest.mark.parametrize("options", [{}, {"hours": HOURS}])
def test_calendar_months_across_a_change_of_clocks(tmp_path, in_brussels, options):
    (tmp_path / "front.toml").write_text(SHOP_TOML)
    for visitors, day in enumerate(
        [date(2026, 2, 28), date(2026, 3, 2), date(2026, 3, 31), date(2026, 4, 1)], 1
    ):
        record(tmp_path / "front", day, 9, 18, arrivals(day, visitors))
    summary = counted(tmp_path, every="month", **options)
    assert ins(summary) == [1, 5, 4]
    assert [each["end"] for each in summary["intervals"]] == [
        "2026-03-01T00:00:00+01:00",
        "2026-04-01T00:00:00+02:00",
        "2026-05-01T00:00:00+02:00",
    ]
    assert ins(counted(tmp_path, every="3mo", **options)) == [6, 4]


def test_no_clip_means_nobody_came_but_only_between_the_clips(tmp_path):
    (tmp_path / "front.toml").write_text(SHOP_TOML)
    for day, hour in ((MONDAY, 10), (MONDAY, 13), (MONDAY + timedelta(days=2), 11)):
        record(tmp_path / "front", day, hour, hour + 0.05, [hour * 3600 + 5])
    assert ins(counted(tmp_path, every="1d")) == [2, None, 1]
    for every, expected in (("1d", [2, 0, 1]), ("1w", [3])):
        summary = counted(tmp_path, every=every, motion_clips=True)
        assert (ins(summary), summary["missing"], summary["outages"]) == (expected, 0, [])
    summary = counted(tmp_path, every="1d", motion_clips=True, first="2026-03-01", last="2026-03-05")
    assert ins(summary) == [None, 2, 0, 1, None]
    assert summary["missing"] == 2 * 86400


def test_a_blind_camera_is_missing_also_with_motion_clips(tmp_path):
    frames = [
        {"frame": n, "time": n, "people": [], **({"blind": "dark", "gap": 1} if n else {})} for n in range(9)
    ]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(frame) + "\n" for frame in frames))
    assert count(tmp_path / "a.jsonl", motion_clips=True)["missing_by_cause"] == {"dark": 8}


def test_the_csv_of_several_cameras_pivots_as_it_is(site):
    folder, filmed = site
    zones = ["--zones", "side.toml", "--zones", "front.toml"]  # paired by name
    outs = ["--out", "counts.csv", "--out", "counts.json", "--events", "events.csv"]
    done = passerby(folder, "front", "side", *zones, *outs, "--to", "2026-03-07")
    assert done.returncode == 0, done.stderr
    week = {str(day): visitors for day, visitors in filmed.items() if day <= date(2026, 3, 7)}
    table = pandas.read_csv(folder / "counts.csv")
    for column in ("in", "visits", "tracks"):
        by_day = table.pivot_table(column, "date", "camera", "sum")
        assert by_day["front"].to_dict() == week and by_day["side"].sum() == 20
    side = table.query("name == '侧门' and date == '2026-03-02'").set_index("hour")
    assert side["in"].loc[9:12].tolist() == [1, 2, 4, 3] and set(side["weekday"]) == {"Monday"}
    assert (folder / "counts.csv").read_bytes().startswith(b"\xef\xbb\xbf")

    cameras = json.loads((folder / "counts.json").read_text("utf-8"))["cameras"]
    assert cameras["front"] == counted(folder, last="2026-03-07")
    events = pandas.read_csv(folder / "events.csv").query("direction == 'in'")
    assert events["camera"].value_counts().to_dict() == {"front": sum(week.values()), "side": 20}
    assert max(map(datetime.fromisoformat, events["clock"])).date() == date(2026, 3, 7)
