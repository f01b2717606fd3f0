"""Passes what a site's cameras report on to MQTT."""

from collections.abc import Iterable

from passerby.analytics import Event
from passerby.live.camera import Status
from passerby.live.home_assistant import CameraDevice
from passerby.live.mqtt import Publisher
from passerby.live.site import Camera, MqttTable


class MqttBridge:
    def __init__(self, mqtt: MqttTable, cameras: Iterable[Camera]) -> None:
        assert mqtt.port, "Site.load fills it in"
        self._publisher = Publisher(
            mqtt.host,
            mqtt.port,
            status_topic=f"{mqtt.topic}/status",
            birth_topic=f"{mqtt.discovery_prefix}/status",
            username=mqtt.username,
            password=mqtt.password,
            tls=bool(mqtt.tls),
            ca_file=mqtt.ca_file,
        )
        self._devices = {
            camera.name: CameraDevice(
                self._publisher,
                camera.name,
                camera.zones.lines,
                camera.zones.zones,
                topic=mqtt.topic,
                discovery_prefix=mqtt.discovery_prefix,
            )
            for camera in cameras
        }

    def status(self, camera: str, status: Status) -> None:
        """A camera that is not running is unavailable, which is not the same as seeing nobody."""
        device = self._devices[camera]
        if status.totals:
            device.set_totals(status.totals)
        if status.state == "running":
            device.set_present(status.people, status.occupancy)
        device.set_available(status.state == "running")

    def event(self, camera: str, event: Event) -> None:
        clock = event.clock and event.clock.isoformat(timespec="milliseconds")
        details = {"id": event.id, "clock": clock, "direction": event.direction, "dwell": event.dwell}
        self._devices[camera].announce(
            "lines" if event.kind == "cross" else "zones",
            event.name,
            event.kind,
            **{key: value for key, value in details.items() if value is not None},
        )

    def close(self) -> None:
        for device in self._devices.values():
            device.set_available(False)
        self._publisher.close()
