"""Cameras as MQTT topics, and as the Home Assistant devices that read them."""

import json
import re
import zlib
from importlib.metadata import version
from typing import Any

from passerby.analytics import Event, Zones
from passerby.live.camera import Status
from passerby.live.mqtt import OFFLINE, ONLINE, Publisher

Entity = dict[str, Any]

_PEOPLE = {"unit_of_measurement": "people", "icon": "mdi:account-multiple"}


def topic_level(name: str) -> str:
    """`name` in the characters that Home Assistant allows in ids, none of which is special to MQTT.

    A name that had to change gets a checksum, so that "Tür" and "Tor?" stay apart from "T_r" and "Tor_".
    """
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}-{zlib.crc32(name.encode()):08x}"


class CameraDevice:
    """One camera's topics under TOPIC/NAME, announced to Home Assistant as one device."""

    def __init__(self, publisher: Publisher, name: str, zones: Zones) -> None:
        topic, discovery_prefix = publisher.settings.topic, publisher.settings.discovery_prefix
        self._publisher = publisher
        self._root = root = f"{topic}/{topic_level(name)}"
        device_id = topic_level(topic) + "_" + topic_level(name)
        release = version("passerby")
        discovery = {
            "device": {"identifiers": [device_id], "name": name, "model": "Passerby", "sw_version": release},
            "origin": {"name": "Passerby", "sw_version": release},
            "availability": [{"topic": publisher.status_topic}, {"topic": f"{root}/status"}],
            "availability_mode": "all",
            "components": {
                topic_level(path): entity | dict.fromkeys(("unique_id", "state_topic"), f"{root}/{path}")
                for path, entity in _entities(zones, publisher.status_topic).items()
            },
        }
        publisher.retain(f"{discovery_prefix}/device/{device_id}/config", json.dumps(discovery))
        self._retain("status", OFFLINE)

    def show(self, status: Status) -> None:
        """A camera that is blind or not running is unavailable, which is not the same as seeing nobody."""
        for kind, shapes in (status.totals or {}).items():
            for name, counts in shapes.items():
                for key, count in counts.items():
                    self._retain(f"{kind}/{topic_level(name)}/{key}", count)
        if status.state == "running":
            self._retain("people", status.people)
            for zone, inside in status.occupancy.items():
                self._retain(f"zones/{topic_level(zone)}/occupancy", inside)
        self._retain("state", status.state)
        self._retain("status", ONLINE if status.state == "running" else OFFLINE)

    def announce(self, event: Event) -> None:
        clock = event.clock and event.clock.isoformat(timespec="milliseconds")
        details = {"id": event.id, "clock": clock, "direction": event.direction, "dwell": event.dwell}
        payload = {"event_type": event.kind} | {key: v for key, v in details.items() if v is not None}
        kind = "lines" if event.kind == "cross" else "zones"
        self._publisher.announce(f"{self._root}/{kind}/{topic_level(event.name)}/event", json.dumps(payload))

    def close(self) -> None:
        self._retain("state", "stopped")
        self._retain("status", OFFLINE)

    def _retain(self, path: str, value: object) -> None:
        self._publisher.retain(f"{self._root}/{path}", str(value))


def _entities(zones: Zones, status_topic: str) -> dict[str, Entity]:
    """A camera's entities, by the end of their topic."""
    entities = {"people": _sensor("People", "measurement")}
    # It says why the others are unavailable, so it is available as long as `watch` is.
    diagnostic = {"entity_category": "diagnostic", "availability": [{"topic": status_topic}]}
    entities["state"] = {"platform": "sensor", "name": "State", "icon": "mdi:cctv", **diagnostic}
    for line in zones.lines:
        path = f"lines/{topic_level(line)}"
        entities[f"{path}/in"] = _sensor(f"{line} in", "total_increasing")
        entities[f"{path}/out"] = _sensor(f"{line} out", "total_increasing")
        entities[f"{path}/event"] = _event(f"{line} crossing", "cross")
    for zone in zones.zones:
        path = f"zones/{topic_level(zone)}"
        entities[f"{path}/occupancy"] = _sensor(f"{zone} occupancy", "measurement")
        entities[f"{path}/visits"] = _sensor(f"{zone} visits", "total_increasing")
        entities[f"{path}/event"] = _event(f"{zone} visitor", "enter", "leave")
    return entities


def _sensor(name: str, state_class: str) -> Entity:
    return {"platform": "sensor", "name": name, "state_class": state_class, **_PEOPLE}


def _event(name: str, *event_types: str) -> Entity:
    return {"platform": "event", "name": name, "event_types": event_types, "icon": "mdi:walk"}
