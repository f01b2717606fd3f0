"""People in a building, from the crossings of its doors."""

import json
from datetime import datetime, timedelta

import pytest
from broker import Broker, Subscriber, needs_mosquitto, wait_for

from passerby.analytics import Event
from passerby.live.buildings import Buildings
from passerby.live.count_writer import CountWriter
from passerby.live.home_assistant import Devices
from passerby.live.site import Site
from passerby.live.status import Status

SITE = """
[cameras]
front = { url = "rtsp://127.0.0.1/front", zones = "zones.toml" }
back = { url = "rtsp://127.0.0.1/back", zones = "zones.toml" }
[buildings.hall]
doors = ["front/sill"]
reversed = ["back/sill"]
reset_at = "4:00"
capacity = 2
"""
NOON = datetime(2026, 3, 1, 12).astimezone()
WELL = dict.fromkeys(("front", "back"), Status("running"))


@pytest.fixture
def load(tmp_path):
    def load(text=SITE):
        (tmp_path / "zones.toml").write_text("lines.sill.points = [[0, 50], [90, 50]]")
        (tmp_path / "cameras.toml").write_text(text)
        (tmp_path / "results").mkdir(exist_ok=True)
        return Site.load(tmp_path / "cameras.toml")

    return load


def at(minutes):
    return (NOON + timedelta(minutes=minutes)).timestamp()


def crossing(minutes, direction, line="sill"):
    return Event("cross", line, 1, 0.0, NOON + timedelta(minutes=minutes), direction)


def hall(buildings, minutes, statuses=WELL):
    return buildings.headcounts(statuses, at(minutes))["hall"]


def test_in_less_out_never_below_zero_in_the_order_that_it_happened(load, caplog):
    buildings = Buildings(load(), at(0))
    buildings.note("front", crossing(1, "out"))
    buildings.note("back", crossing(3, "in"))
    buildings.note("front", crossing(3, "in", line="aisle"))
    assert hall(buildings, 3).people == 0
    for minutes in 2, 4:  # the first is told late, and is who left by the back
        buildings.note("front", crossing(minutes, "in"))
    assert (hall(buildings, 5).people, hall(buildings, 5).full) == (1, False)
    buildings.note("back", crossing(6, "out"))
    assert hall(buildings, 6).full and hall(buildings, 7).full and caplog.text.count("hall is full") == 1
    assert [hall(buildings, 16 * 60 + minutes).people for minutes in (-1, 0)] == [2, 0]


def test_a_correction_holds_through_a_restart_until_the_reset_and_no_crossing_counts_twice(load):
    site = load()
    buildings, writer = Buildings(site, at(0)), CountWriter(site.camera("front").folder, at(0))
    buildings.correct("hall", 30, at(2))
    for event in crossing(1, "in"), crossing(3, "in"), crossing(4, "in"):
        writer.count(event)
        buildings.note("front", event)
    writer.save(at(5), last=True)
    buildings.read("front", at(5))
    for each in buildings, Buildings(site, at(5)):
        assert (hall(each, 5).people, hall(each, 5).corrected) == (32, True)
        assert (hall(each, 16 * 60).people, hall(each, 16 * 60).corrected) == (0, False)


def test_a_building_that_loses_its_doors_loses_their_people(load):
    buildings = Buildings(load(), at(0))
    buildings.note("front", crossing(1, "in"))
    assert hall(buildings, 2).people == 1
    buildings.change(load('buildings.hall.reset_at = "4:00"'), at(2))
    assert hall(buildings, 2).people == 0


def test_it_is_uncertain_while_a_door_is_not_counted(load):
    buildings = Buildings(load(), at(0))
    assert hall(buildings, 0).doubts == ()
    assert hall(buildings, 0, WELL | {"back": Status("dark")}).doubts == ("back is not counting: dark.",)
    assert "moved" in hall(buildings, 0, WELL | {"back": Status("running", unconfirmed=True)}).doubts[0]
    buildings.change(load(SITE.replace("front/sill", "front/gone")), at(0))
    assert hall(buildings, 0).doubts == ("front has no line called gone.",)


@needs_mosquitto
def test_home_assistant_gets_the_building_and_loses_what_is_taken_out(load, tmp_path):
    def config(part):
        return [each.payload for each in subscriber.heard if part in each.topic and "config" in each.topic][
            -1
        ]

    with Broker(tmp_path) as broker, Subscriber(broker) as subscriber:
        mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
        devices, buildings = Devices(site := load(SITE + mqtt)), Buildings(site, at(0))
        buildings.correct("hall", 2, at(0))
        devices.show_headcounts(buildings.headcounts({}, at(1)))
        subscriber.expect("passerby/buildings/hall/uncertain", "ON")
        entities = json.loads(config("building"))["components"].values()
        states = {each["name"]: subscriber.last(each["state_topic"]) for each in entities}
        assert states == {"People inside": "2", "Full": "ON", "Uncertain": "ON"}

        devices.change(load(f'cameras.front.url = "rtsp://127.0.0.1/front"\n{mqtt}'))
        wait_for(lambda: {"platform": "event"} in json.loads(config("front"))["components"].values())
        devices.close()
    assert config("back") == config("building") == b""
