"""Cameras as MQTT topics, and as the Home Assistant devices that read them."""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from passerby.live.mqtt import OFFLINE, ONLINE, Publisher

Entity = dict[str, Any]


def topic_level(name: str) -> str:
    """`name` in the characters that Home Assistant allows in ids, none of which is special to MQTT.

    A name that had to change gets a checksum, so that "Tür" and "Tor?" stay apart from "T_r" and "Tor_".
    """
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}-{zlib.crc32(name.encode()):08x}"


class CameraDevice:
    """One camera's topics under `topic`/NAME, announced to Home Assistant as one device."""

    def __init__(
        self,
        publisher: Publisher,
        name: str,
        lines: Iterable[str],
        zones: Iterable[str],
        *,
        topic: str,
        discovery_prefix: str,
    ) -> None:
        self._publisher = publisher
        self._root = f"{topic}/{topic_level(name)}"
        device_id = topic_level(topic) + "_" + topic_level(name)
        entities = _entities(lines, zones)
        release = version("passerby")
        discovery = {
            "device": {"identifiers": [device_id], "name": name, "model": "Passerby", "sw_version": release},
            "origin": {"name": "Passerby", "sw_version": release},
            "availability": [{"topic": publisher.status_topic}, {"topic": f"{self._root}/status"}],
            "availability_mode": "all",
            "components": {
                topic_level(path): {
                    **entity,
                    "unique_id": f"{self._root}/{path}",
                    "state_topic": f"{self._root}/{path}",
                }
                for path, entity in entities.items()
            },
        }
        publisher.retain(f"{discovery_prefix}/device/{device_id}/config", json.dumps(discovery))
        self.set_available(False)

    def set_available(self, available: bool) -> None:
        self._publisher.retain(f"{self._root}/status", ONLINE if available else OFFLINE)

    def set_present(self, people: int, occupancy: Mapping[str, int]) -> None:
        """Publishes how many people are in view, and in each zone."""
        self._publisher.retain(f"{self._root}/people", str(people))
        for zone, inside in occupancy.items():
            self._publisher.retain(f"{self._root}/zones/{topic_level(zone)}/occupancy", str(inside))

    def set_totals(self, totals: Mapping[str, Mapping[str, Mapping[str, int]]]) -> None:
        """Takes counts shaped as {"lines": {NAME: {"in": 7, "out": 9}}, "zones": {NAME: {"visits": 3}}}."""
        for group, places in totals.items():
            for place, counts in places.items():
                for key, count in counts.items():
                    self._publisher.retain(f"{self._root}/{group}/{topic_level(place)}/{key}", str(count))

    def announce(self, group: str, place: str, event_type: str, **details: object) -> None:
        """Publishes an event at one of the "lines" or "zones"."""
        payload = json.dumps({"event_type": event_type, **details})
        self._publisher.announce(f"{self._root}/{group}/{topic_level(place)}/event", payload)


def _entities(lines: Iterable[str], zones: Iterable[str]) -> dict[str, Entity]:
    """A camera's entities, by the end of their topic."""
    entities = {"people": _sensor("People", "measurement")}
    for line in lines:
        path = f"lines/{topic_level(line)}"
        entities[f"{path}/in"] = _sensor(f"{line} in", "total_increasing")
        entities[f"{path}/out"] = _sensor(f"{line} out", "total_increasing")
        entities[f"{path}/event"] = _event(f"{line} crossing", "cross")
    for zone in zones:
        path = f"zones/{topic_level(zone)}"
        entities[f"{path}/occupancy"] = _sensor(f"{zone} occupancy", "measurement")
        entities[f"{path}/visits"] = _sensor(f"{zone} visits", "total_increasing")
        entities[f"{path}/event"] = _event(f"{zone} visitor", "enter", "leave")
    return entities


def _sensor(name: str, state_class: str) -> Entity:
    return {
        "platform": "sensor",
        "name": name,
        "state_class": state_class,
        "unit_of_measurement": "people",
        "icon": "mdi:account-multiple",
    }


def _event(name: str, *event_types: str) -> Entity:
    return {"platform": "event", "name": name, "event_types": event_types, "icon": "mdi:walk"}
