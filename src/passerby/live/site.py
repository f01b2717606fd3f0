"""`cameras.toml`: a site's cameras, and buildings, where their results go, its page and its MQTT broker."""

import ipaddress
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from loky import cpu_count
from msgspec import Meta, Struct, structs

from passerby import settings
from passerby.analytics import Zones
from passerby.errors import InputError, SourceError
from passerby.files import PathName
from passerby.live.scenes import Version, scene_in_use
from passerby.video import hide_passwords, is_live
from passerby.video.cameras import check_scheme

MAX_CAMERAS, MAX_BUILDINGS = 1000, 100
MIN_PASSWORD_LENGTH = 8
_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")  # it becomes a folder's name
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MIN_SECRET_LENGTH = 4  # hiding a value such as "1" would garble every message, and protect nothing

_Text = Annotated[str, Meta(pattern=r"^[^\x00]+\Z", description="text in quotes, and not empty")]
_Url = Annotated[_Text | int, Meta(description="a URL in quotes, or a webcam's number")]
_Port = Annotated[int, Meta(ge=1, le=65535, description="from 1 to 65535")]
_HangSeconds = Annotated[float, Meta(ge=1, le=sys.float_info.max, description="1 second or more")]
# Strict, as `true` taken for 1 would delete all but yesterday's files.
_Days = Annotated[int, Meta(ge=1, le=36500, description="1 to 36500, unquoted", extra={"strict": True})]
_Patience = Annotated[float, Meta(ge=1, le=30 * 86400, description="from 1 second to 30 days")]
_Doors = Annotated[
    list[Annotated[str, Meta(pattern="^[^/]+/.")]], Meta(description='a list such as ["CAMERA/LINE"]')
]
_TimeOfDay = Annotated[
    str, Meta(pattern=r"^([01]?[0-9]|2[0-3]):[0-5][0-9]\Z", description='a time in quotes, such as "03:00"')
]
_Capacity = Annotated[int, Meta(ge=1, le=10**7, description="a whole number from 1")]
_Host = Annotated[
    str,
    Meta(pattern=r"^([\w.-]+|[0-9A-Fa-f:]+|\$\{\w+\})\Z", max_length=253),
    Meta(description="a bare name or address; port, tls and username are keys of their own"),
]
_Topic = Annotated[
    str,
    Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z", max_length=100),
    Meta(description="up to 100 letters, digits, - and _, in levels parted by /"),
]


class MqttTable(Struct, frozen=True):
    """`Site.load` fills in `port` and `tls`, which depend on each other."""

    host: _Host
    port: _Port = 0
    username: str | None = None
    password: str | None = None
    tls: bool | None = None
    ca_file: str | None = None
    topic: _Topic = "passerby"
    discovery_prefix: _Topic = "homeassistant"

    def __repr__(self) -> str:
        return f"MqttTable(host={self.host!r}, port={self.port})"  # and no password


class LearningTable(Struct, frozen=True):
    """Attributes:
    again: Whether a camera that was moved, or sees new light, is learned again.
    patience: For how many seconds it must have been so.
    keep_footage: Whether a sample of each light is kept, and not filmed anew when it is needed.
    """

    effort: settings.Effort = 1.0
    teacher: _Text = settings.DEFAULT_TEACHER
    device: settings.Device | None = None
    again: bool = True
    patience: _Patience = 600.0
    keep_footage: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        """For `learn`."""
        return {"effort": self.effort, "teacher": self.teacher, "device": self.device}


class WebTable(Struct, frozen=True):
    """With no `port`, the usual one is taken if it is free, and else any."""

    enabled: bool = True
    host: _Host = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="from 0 to 65535")] | None = None
    password: str | None = None

    def __repr__(self) -> str:
        return f"WebTable(host={self.host!r}, port={self.port})"  # and no password


class _BuildingTable(Struct):
    doors: _Doors = []
    reversed: _Doors = []
    reset_at: _TimeOfDay = "03:00"
    capacity: _Capacity | None = None


class _CameraTable(Struct):
    url: _Url
    scene: _Text | None = None
    zones: _Text | None = None
    interval: settings.DetectionInterval = settings.DEFAULT_INTERVAL
    hindsight: settings.Hindsight = settings.DEFAULT_HINDSIGHT


class _SiteTable(Struct):
    cameras: Annotated[
        dict[str, _CameraTable],
        Meta(max_length=MAX_CAMERAS),
        Meta(description=f"up to {MAX_CAMERAS} tables, each headed [cameras.NAME]"),
    ] = {}
    buildings: Annotated[
        dict[str, _BuildingTable],
        Meta(max_length=MAX_BUILDINGS),
        Meta(description=f"up to {MAX_BUILDINGS} tables, each headed [buildings.NAME]"),
    ] = {}
    out_dir: _Text = "results"
    keep_tracks: bool = True
    keep_days: _Days | None = None
    workers: settings.WorkerCount | None = None
    hang_seconds: _HangSeconds = 30.0
    learning: LearningTable = LearningTable()
    web: WebTable = WebTable()
    mqtt: MqttTable | None = None


@dataclass(frozen=True)
class Camera:
    """Attributes:
    scene: Learned and saved here if there is no such file.
    scene_in_use: That file as it is now, or the one that was learned to succeed it. None if there is none.
    folder: Where its counts and tracks go.
    patience: As in `LearningTable`.
    """

    name: str
    url: str = field(repr=False)
    scene: Path
    scene_in_use: Version | None
    zones: Zones
    zones_file: Path | None
    interval: float
    hindsight: float
    folder: Path
    keep_tracks: bool
    patience: float


@dataclass(frozen=True)
class Building:
    """Attributes:
    doors: By camera and line, the direction that leads inside.
    """

    name: str
    doors: Mapping[tuple[str, str], Literal["in", "out"]]
    reset_at: time
    capacity: int | None


@dataclass(frozen=True)
class Site:
    """Attributes:
    path: Its file.
    keep_days: For how many days before today tracks are kept; None for ever.
    workers: How many processes share the cameras.
    hang_seconds: How long a camera or worker may make no progress before it is restarted.
    secrets: The values that came from the environment, by their variable's name.
    """

    path: Path
    cameras: tuple[Camera, ...]
    buildings: tuple[Building, ...]
    out_dir: Path
    keep_tracks: bool
    keep_days: int | None
    workers: int
    hang_seconds: float
    learning: LearningTable
    web: WebTable
    mqtt: MqttTable | None
    secrets: Mapping[str, str] = field(repr=False)

    @staticmethod
    def load(path: PathName) -> "Site":
        """Reads a cameras file and the zones it names. A mistake raises `InputError` with its key."""
        return settings.load_toml(path, partial(build_site, Path(path).absolute()))

    def camera(self, name: str) -> Camera:
        """Raises `KeyError` if there is none."""
        return {camera.name: camera for camera in self.cameras}[name]

    def with_present_scenes(self) -> "Site":
        cameras = (replace(each, scene_in_use=scene_in_use(each.scene, each.folder)) for each in self.cameras)
        return replace(self, cameras=tuple(cameras))

    def hide_secrets(self, text: str) -> str:
        """`text` without passwords or values from the environment: a token may be anywhere in a URL."""
        for name, value in sorted(self.secrets.items(), key=lambda secret: -len(secret[1])):
            if len(value) >= _MIN_SECRET_LENGTH:
                for spelling in value, quote(value, safe=""), hide_passwords(value):
                    text = text.replace(spelling, f"${{{name}}}")
        return hide_passwords(text)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_name(name: str, what: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name[:80]!r} cannot name a {what}. Use up to 60 letters, digits, spaces, - . _.")


def build_site(path: Path, document: dict[str, Any]) -> Site:
    """From the tables that the file at `path` has, or is about to have."""
    home, table = path.parent, settings.convert(document, _SiteTable, lenient=True)
    secrets: dict[str, str] = {}
    out_dir = _path(home, table.out_dir)
    cameras: dict[str, Camera] = {}
    for name, camera in table.cameras.items():
        key = settings.subkey("cameras", name)
        check_name(name, "camera")
        if twin := cameras.get(name.casefold()):
            raise InputError(f"the cameras {twin.name!r} and {name!r} must differ by more than case.")
        zones_file = _path(home, camera.zones) if camera.zones else None
        cameras[name.casefold()] = Camera(
            name=name,
            url=_live_url(str(camera.url), f"{key}.url", secrets),
            scene=_path(home, camera.scene) if camera.scene else out_dir / name / f"{name}.scene",
            scene_in_use=None,
            zones=Zones.load(zones_file) if zones_file else Zones(),
            zones_file=zones_file,
            interval=camera.interval,
            hindsight=camera.hindsight,
            folder=out_dir / name,
            keep_tracks=table.keep_tracks,
            patience=table.learning.patience,
        )
    return Site(
        path=path,
        cameras=tuple(cameras.values()),
        buildings=tuple(_building(name, each, table.cameras) for name, each in table.buildings.items()),
        out_dir=out_dir,
        keep_tracks=table.keep_tracks,
        keep_days=table.keep_days,
        workers=table.workers or cpu_count(),
        hang_seconds=table.hang_seconds,
        learning=table.learning,
        web=_guarded(table.web),
        mqtt=table.mqtt and _completed(table.mqtt, home),
        secrets=secrets,
    ).with_present_scenes()


def _building(name: str, table: _BuildingTable, cameras: Mapping[str, object]) -> Building:
    """A line need not exist yet. Its building is uncertain until it does."""
    check_name(name, "building")
    doors: dict[tuple[str, str], Literal["in", "out"]] = {}
    for door in *table.doors, *table.reversed:
        camera, _, line = door.partition("/")
        if camera not in cameras or (camera, line) in doors:
            fault = "twice" if camera in cameras else f"but there is no camera {camera!r}"
            raise InputError(f"{settings.subkey('buildings', name)} has the door {door!r}, {fault}.")
        doors[camera, line] = "in" if door in table.doors else "out"
    hour, minute = map(int, table.reset_at.split(":"))
    return Building(name, doors, time(hour, minute), table.capacity)


def _guarded(web: WebTable) -> WebTable:
    host, password = (
        _expand(web.host, "web.host", {}),
        web.password and _expand(web.password, "web.password", {}),
    )
    if password is not None and len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"web.password must have at least {MIN_PASSWORD_LENGTH} characters.")
    if web.enabled and not password and not is_loopback(host):
        raise InputError("web.password is needed, since web.host lets other devices in.")
    return structs.replace(web, host=host, password=password)


def _live_url(text: str, key: str, secrets: dict[str, str]) -> str:
    url = _expand(text, key, secrets).strip()
    # A space in the user name would keep the password from being found, and hidden, in a message.
    url = re.sub(r"^[\w+]+://[^:/]*(?=:.*@)", lambda start: start[0].replace(" ", "%20"), url)
    with suppress(SourceError):  # whose message would show the URL
        check_scheme(url)
        if is_live(url):
            return url
    raise InputError(
        f"{key} must be a webcam, or an rtsp://, rtmp:// or http:// stream. For files, use `passerby batch`."
    )


def _path(home: Path, text: PathName) -> Path:
    return home / os.path.expanduser(text)  # noqa: PTH111 - pathlib raises for an unknown user


def _completed(mqtt: MqttTable, home: Path) -> MqttTable:
    if mqtt.password is not None and mqtt.username is None:
        raise InputError("mqtt.password needs mqtt.username.")
    # Whoever names the TLS port or an authority does not mean their password to travel in the clear.
    tls = (mqtt.ca_file is not None or mqtt.port == 8883) if mqtt.tls is None else mqtt.tls
    texts = {key: getattr(mqtt, key) for key in ("host", "username", "password")}
    return structs.replace(
        mqtt,
        **{key: text and _expand(text, f"mqtt.{key}", {}) for key, text in texts.items()},
        tls=tls,
        port=mqtt.port or (8883 if tls else 1883),
        ca_file=mqtt.ca_file and str(_path(home, mqtt.ca_file)),
    )


def _expand(text: str, key: str, used: dict[str, str]) -> str:
    """Puts in the environment's value for each ${NAME}, and notes it in `used`."""

    def value_of(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[1])):
            raise InputError(f"{key} needs the environment variable {match[1]}, which is not set.")
        used[match[1]] = value
        before, after = text[: match.start()], text[match.end() :]
        if re.fullmatch(r"[\w+]+://[^/]*", before) and re.match(r"[^/]*@", after):
            # A URL's user name or password. The colon of a variable that holds both stays.
            return quote(value, safe="" if ":" in before.partition("://")[2] else ":")
        return value

    return _VARIABLE.sub(value_of, text)
