import json
import re
import subprocess
import sys
from contextlib import closing

import pytest
from broker import Broker, Subscriber, needs_mosquitto, wait_for
from hypothesis import given, settings
from hypothesis import strategies as st

from passerby.analytics import Event, Zones
from passerby.errors import OutputError
from passerby.formats.changes import Change
from passerby.live.home_assistant import CameraDevice, topic_level
from passerby.live.mqtt import Publisher
from passerby.live.site import MqttTable
from passerby.live.status import Status

pytestmark = needs_mosquitto


def publisher(broker, **options):
    return closing(
        Publisher(MqttTable("127.0.0.1", broker.port, topic="site", discovery_prefix="ha", **options))
    )


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


@pytest.fixture
def guarded_broker(tmp_path):
    """Wants TLS, and the password "sésame" from "door"."""
    certificate, key, passwords = (tmp_path / name for name in ("ca.pem", "key.pem", "passwords"))
    self_signed = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*self_signed.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "door", "sésame"], check=True)
    with Broker(
        tmp_path, f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}"
    ) as running:
        yield running


def test_values_are_retained_and_events_are_not(broker):
    with Subscriber(broker) as early, publisher(broker) as mqtt:
        for value in "112":
            mqtt.retain("site/people", value)
        mqtt.announce("site/event", "enter")
        early.expect("site/event", "enter")
        assert early.all("site/people") == ["1", "2"]
    with Subscriber(broker) as late:
        late.expect("site/status", "offline")
        late.expect("site/people", "2")
        assert late.all("site/event") == []


def test_the_totals_that_follow_a_burst_of_events_survive_the_close(broker):
    for total in map(str, range(10)):
        with publisher(broker) as mqtt:
            for _ in range(8):
                mqtt.announce("site/event", "leave")
            mqtt.retain("site/total", total)
        with Subscriber(broker) as late:
            assert wait_for(lambda late=late: late.last("site/total"), 10) == total


def test_a_restarted_broker_gets_the_present_values(broker):
    with publisher(broker) as mqtt:
        mqtt.retain("site/unchanged", "1")
        mqtt.retain("site/changed", "1")
        broker.kill()
        wait_for(lambda: not mqtt.connected)
        mqtt.retain("site/changed", "2")
        mqtt.announce("site/event", "stale")
        with Subscriber(broker.start()) as subscriber:
            subscriber.expect("site/status", "online")
            mqtt.announce("site/event", "fresh")
            subscriber.expect("site/event", "fresh")
            assert subscriber.all("site/event") == ["fresh"]
            assert (subscriber.all("site/unchanged"), subscriber.all("site/changed")) == (["1"], ["2"])


def test_events_of_a_silent_outage_are_not_sent_afterwards(broker):
    with publisher(broker) as mqtt:
        broker.freeze()
        mqtt.announce("site/event", "stale")
        broker.kill()
        with Subscriber(broker.start()) as subscriber:
            subscriber.expect("site/status", "online")
            mqtt.announce("site/event", "fresh")
            subscriber.expect("site/event", "fresh")
            assert subscriber.all("site/event") == ["fresh"]


def test_a_broker_that_starts_late_is_waited_for(broker, caplog):
    broker.kill()
    with publisher(broker) as mqtt:
        mqtt.retain("site/people", "3")
        with Subscriber(broker.start()) as subscriber:
            subscriber.expect("site/people", "3")
    assert "cannot be reached" in caplog.text


@pytest.mark.parametrize(
    ("topic", "cue"),
    [("homeassistant/status", "online"), ("ha/status", "online"), ("site/status", "offline")],
)
def test_home_assistant_starting_or_a_late_will_brings_everything_again(broker, topic, cue):
    with Subscriber(broker) as subscriber, publisher(broker) as mqtt:
        mqtt.retain("site/people", "3")
        subscriber.expect("site/people", "3")
        subscriber.client.publish(topic, cue)
        wait_for(lambda: subscriber.all("site/people") == ["3", "3"])
        subscriber.expect("site/status", "online")


def test_the_last_will_tells_of_a_crash(broker):
    table = f"m.MqttTable('127.0.0.1', {broker.port}, topic='site')"
    script = f"import passerby.live.mqtt as m; p = m.Publisher({table}); input()"
    with Subscriber(broker) as subscriber:
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process:
            subscriber.expect("site/status", "online")
            process.kill()
        subscriber.expect("site/status", "offline")


def test_password_and_tls(guarded_broker, tmp_path):
    secure = {"username": "door", "tls": True, "ca_file": tmp_path / "ca.pem"}
    with (
        publisher(guarded_broker, password="sésame", **secure),
        Subscriber(guarded_broker, ("door", "sésame"), secure["ca_file"]) as subscriber,
    ):
        subscriber.expect("site/status", "online")
    with pytest.raises(OutputError, match="Check username and password") as refusal:
        publisher(guarded_broker, password="barley", **secure)
    assert "barley" not in str(refusal.value)
    with pytest.raises(OutputError, match="not trusted"):
        publisher(guarded_broker, username="door", password="sésame", tls=True)
    with pytest.raises(OutputError, match=r"absent\.pem"):
        publisher(guarded_broker, tls=True, ca_file=tmp_path / "absent.pem")


def test_every_discovered_entity_gets_what_it_expects(broker):
    line, zone = "in/out #1 + {{ 6 * 7 }}", "Küche"
    with Subscriber(broker) as subscriber, publisher(broker) as mqtt:
        triangle = [(0, 0), (90, 0), (90, 90)]
        device = CameraDevice(mqtt, "Front door", Zones({line: triangle}, {zone: triangle}))
        totals = {"lines": {line: {"in": 7, "out": 9}}, "zones": {zone: {"visits": 3}}}
        today = {"lines": {line: {"in": 1, "out": 2}}, "zones": {zone: {"visits": 0}}}
        change = Change(0, 3600, "lines", line, "changed")
        device.show(
            Status("running", people=2, occupancy={zone: 1}, totals=totals, today=today, changed=change)
        )
        device.announce(Event("cross", line, 4, 0.0, direction="in"))
        device.announce(Event("enter", zone, 5, 0.0))
        wait_for(lambda: subscriber.last(f"site/{topic_level('Front door')}/zones/{topic_level(zone)}/event"))

        [message] = [message for message in subscriber.heard if message.topic.startswith("ha/")]
        assert re.fullmatch(r"ha/device/[a-zA-Z0-9_-]+/config", message.topic)
        config = json.loads(message.payload)
        assert config["device"]["name"] == "Front door"
        assert [subscriber.last(entry["topic"]) for entry in config["availability"]] == ["online", "online"]
        assert len({entity["unique_id"] for entity in config["components"].values()}) == 13
        for key, value in {
            "state": "running",
            "problem": "OFF",
            "changed": "1970-01-01T01:00:00+01:00",
        }.items():
            entity = config["components"].pop(key)
            assert subscriber.last(entity["state_topic"]) == value
            assert entity["availability"] == [{"topic": "site/status"}]
        entities = config["components"].values()
        states = {entity["name"]: json.loads(subscriber.last(entity["state_topic"])) for entity in entities}
    assert states == {
        "People": 2,
        f"{line} in": 7,
        f"{line} out": 9,
        f"{line} in today": 1,
        f"{line} out today": 2,
        "Küche visits today": 0,
        f"{line} crossing": {"event_type": "cross", "id": 4, "direction": "in"},
        "Küche occupancy": 1,
        "Küche visits": 3,
        "Küche visitor": {"event_type": "enter", "id": 5},
    }


@settings(derandomize=True, deadline=None)
@given(st.sets(st.text(min_size=1), min_size=2, max_size=5))
def test_any_names_give_distinct_plain_topic_levels(names):
    levels = {topic_level(name) for name in names}
    assert len(levels) == len(names)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", level) for level in levels)
