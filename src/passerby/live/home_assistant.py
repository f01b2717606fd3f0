"""Cameras and buildings as MQTT topics, and as the Home Assistant devices that read them."""

import json
import re
import zlib
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from passerby.analytics import Event, Zones
from passerby.live.buildings import Headcount
from passerby.live.mqtt import OFFLINE, ONLINE, Publisher
from passerby.live.site import Site
from passerby.live.status import Status

Entity = dict[str, Any]

_PEOPLE = {"unit_of_measurement": "people", "icon": "mdi:account-multiple"}


def topic_level(name: str) -> str:
    """`name` in the characters that Home Assistant allows in ids, none of which is special to MQTT.

    A name that had to change gets a checksum, so that "Tür" and "Tor?" stay apart from "T_r" and "Tor_".
    """
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}-{zlib.crc32(name.encode()):08x}"


class Devices:
    """A site's cameras and buildings on its broker. Without one, this does nothing."""

    def __init__(self, site: Site) -> None:
        self._publisher: Publisher | None = None
        self._cameras: dict[str, CameraDevice] = {}
        self._buildings: dict[str, BuildingDevice] = {}
        self.change(site)

    def change(self, site: Site) -> None:
        """Devices and entities that the site no longer has are taken out of Home Assistant."""
        if self._publisher and self._publisher.settings != site.mqtt:
            self.close()
        if not site.mqtt:
            return
        publisher = self._publisher = self._publisher or Publisher(site.mqtt)
        for name in self._cameras.keys() - {each.name for each in site.cameras}:
            self._cameras.pop(name).remove()
        for name in self._buildings.keys() - {each.name for each in site.buildings}:
            self._buildings.pop(name).remove()
        for camera in site.cameras:
            if camera.name in self._cameras:
                self._cameras[camera.name].describe(camera.zones)
            else:
                self._cameras[camera.name] = CameraDevice(publisher, camera.name, camera.zones)
        for name in {each.name for each in site.buildings} - self._buildings.keys():
            self._buildings[name] = BuildingDevice(publisher, name)

    def show(self, camera: str, status: Status) -> None:
        if device := self._cameras.get(camera):
            device.show(status)

    def announce(self, camera: str, event: Event) -> None:
        if device := self._cameras.get(camera):
            device.announce(event)

    def show_headcounts(self, headcounts: Mapping[str, Headcount]) -> None:
        for name, device in self._buildings.items():
            device.show(headcounts[name])

    def close(self) -> None:
        for device in self._cameras.values():
            device.close()
        if self._publisher:
            self._publisher.close()
        self._publisher, self._cameras, self._buildings = None, {}, {}


class _Device:
    """Topics under TOPIC/`place`, announced to Home Assistant as one device."""

    def __init__(self, publisher: Publisher, name: str, place: str, own_id: str) -> None:
        topic, discovery_prefix = publisher.settings.topic, publisher.settings.discovery_prefix
        self._publisher, self._name, self._root = publisher, name, f"{topic}/{place}"
        self._id = f"{topic_level(topic)}_{own_id}"
        self._discovery_topic = f"{discovery_prefix}/device/{self._id}/config"
        self._components: dict[str, Entity] = {}
        self._retained: set[str] = set()

    def remove(self) -> None:
        for topic in self._discovery_topic, *self._retained:
            self._publisher.retain(topic, "")

    def _discover(self, entities: dict[str, Entity], *availability: str) -> None:
        release = version("passerby")
        # To Home Assistant, a component with nothing but its platform is one to remove.
        self._components = {key: {"platform": each["platform"]} for key, each in self._components.items()} | {
            topic_level(path): entity | dict.fromkeys(("unique_id", "state_topic"), f"{self._root}/{path}")
            for path, entity in entities.items()
        }
        discovery = {
            "device": {
                "identifiers": [self._id],
                "name": self._name,
                "model": "Passerby",
                "sw_version": release,
            },
            "origin": {"name": "Passerby", "sw_version": release},
            "availability": [{"topic": topic} for topic in (self._publisher.status_topic, *availability)],
            "availability_mode": "all",
            "components": self._components,
        }
        self._publisher.retain(self._discovery_topic, json.dumps(discovery))

    def _retain(self, path: str, value: object) -> None:
        self._retained.add(topic := f"{self._root}/{path}")
        self._publisher.retain(topic, ("ON" if value else "OFF") if isinstance(value, bool) else str(value))


class BuildingDevice(_Device):
    def __init__(self, publisher: Publisher, name: str) -> None:
        super().__init__(publisher, name, f"buildings/{topic_level(name)}", topic_level(f"building/{name}"))
        entities = {"people": _sensor("People inside", "measurement")}
        self._discover(entities | {"full": _alarm("Full"), "uncertain": _alarm("Uncertain")})

    def show(self, headcount: Headcount) -> None:
        self._retain("people", headcount.people)
        self._retain("full", headcount.full)
        self._retain("uncertain", bool(headcount.doubts))


class CameraDevice(_Device):
    def __init__(self, publisher: Publisher, name: str, zones: Zones) -> None:
        super().__init__(publisher, name, topic_level(name), topic_level(name))
        self.describe(zones)
        self._retain("status", OFFLINE)

    def describe(self, zones: Zones) -> None:
        self._discover(_entities(zones, self._publisher.status_topic), f"{self._root}/status")

    def show(self, status: Status) -> None:
        """A camera that is blind or not running is unavailable, which is not the same as seeing nobody."""
        for totals, ending in (status.totals, ""), (status.today, "_today"):
            for kind, shapes in (totals or {}).items():
                for name, counts in shapes.items():
                    for key, count in counts.items():
                        self._retain(f"{kind}/{topic_level(name)}/{key}{ending}", count)
        if status.state == "running":
            self._retain("people", status.people)
            for zone, inside in status.occupancy.items():
                self._retain(f"zones/{topic_level(zone)}/occupancy", inside)
        if status.changed:
            self._retain("changed", status.changed.plain()["time"])
        self._retain("problem", not status.healthy)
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


def _entities(zones: Zones, status_topic: str) -> dict[str, Entity]:
    """A camera's entities, by the end of their topic."""
    entities = {"people": _sensor("People", "measurement")}
    # These say why the others are unavailable, so they are available as long as `watch` is.
    diagnostic = {"entity_category": "diagnostic", "availability": [{"topic": status_topic}]}
    entities["state"] = {"platform": "sensor", "name": "State", "icon": "mdi:cctv", **diagnostic}
    entities["problem"] = _alarm("Problem") | diagnostic
    entities["changed"] = {
        "platform": "sensor",
        "name": "Counting changed",
        "device_class": "timestamp",
        **diagnostic,
    }

    def add_total(path: str, name: str) -> None:
        entities[path] = _sensor(name, "total_increasing")
        entities[f"{path}_today"] = _sensor(f"{name} today", "total_increasing")

    for line in zones.lines:
        path = f"lines/{topic_level(line)}"
        add_total(f"{path}/in", f"{line} in")
        add_total(f"{path}/out", f"{line} out")
        entities[f"{path}/event"] = _event(f"{line} crossing", "cross")
    for zone in zones.zones:
        path = f"zones/{topic_level(zone)}"
        entities[f"{path}/occupancy"] = _sensor(f"{zone} occupancy", "measurement")
        add_total(f"{path}/visits", f"{zone} visits")
        entities[f"{path}/event"] = _event(f"{zone} visitor", "enter", "leave")
    return entities


def _alarm(name: str) -> Entity:
    return {"platform": "binary_sensor", "name": name, "device_class": "problem"}


def _sensor(name: str, state_class: str) -> Entity:
    return {"platform": "sensor", "name": name, "state_class": state_class, **_PEOPLE}


def _event(name: str, *event_types: str) -> Entity:
    return {"platform": "event", "name": name, "event_types": event_types, "icon": "mdi:walk"}
