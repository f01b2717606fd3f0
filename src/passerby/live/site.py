"""`cameras.toml`: a site's cameras, where their results go, and its MQTT broker."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from loky import cpu_count
from msgspec import Meta, Struct, structs

from passerby import settings
from passerby.analytics import Zones
from passerby.errors import InputError, SourceError
from passerby.files import PathName
from passerby.video import hide_passwords, is_live
from passerby.video.cameras import check_scheme

MAX_CAMERAS = 1000
_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")  # it becomes a folder's name
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MIN_SECRET_LENGTH = 4  # hiding a value such as "1" would garble every message, and protect nothing

_Text = Annotated[str, Meta(pattern=r"^[^\x00]+\Z", description="text in quotes, and not empty")]
_Url = Annotated[_Text | int, Meta(description="a URL in quotes, or a webcam's number")]
_Port = Annotated[int, Meta(ge=1, le=65535, description="from 1 to 65535")]
_HangSeconds = Annotated[float, Meta(ge=1, le=sys.float_info.max, description="1 second or more")]
# Strict, as `true` taken for 1 would delete all but yesterday's files.
_Days = Annotated[int, Meta(ge=1, le=36500, description="1 to 36500, unquoted", extra={"strict": True})]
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
    """Arguments of `learn`."""

    effort: settings.Effort = 1.0
    teacher: _Text = settings.DEFAULT_TEACHER
    device: settings.Device | None = None


class _CameraTable(Struct):
    url: _Url
    scene: _Text | None = None
    zones: _Text | None = None
    interval: settings.DetectionInterval = settings.DEFAULT_INTERVAL
    hindsight: settings.Hindsight = settings.DEFAULT_HINDSIGHT


class _SiteTable(Struct):
    cameras: Annotated[
        dict[str, _CameraTable],
        Meta(min_length=1, max_length=MAX_CAMERAS),
        Meta(description=f"from 1 to {MAX_CAMERAS} tables, each headed [cameras.NAME]"),
    ]
    out_dir: _Text = "results"
    keep_days: _Days | None = None
    workers: settings.WorkerCount | None = None
    hang_seconds: _HangSeconds = 30.0
    learning: LearningTable = LearningTable()
    mqtt: MqttTable | None = None


@dataclass(frozen=True)
class Camera:
    """Attributes:
    scene: Learned and saved here if there is no such file.
    folder: Where its daily files go.
    keep_days: How many days before today they are kept; None for ever.
    """

    name: str
    url: str = field(repr=False)
    scene: Path
    zones: Zones
    interval: float
    hindsight: float
    folder: Path
    keep_days: int | None


@dataclass(frozen=True)
class Site:
    """Attributes:
    workers: How many processes share the cameras.
    hang_seconds: How long a camera or worker may make no progress before it is restarted.
    secrets: The values that came from the environment, by their variable's name.
    """

    cameras: tuple[Camera, ...]
    out_dir: Path
    workers: int
    hang_seconds: float
    learning: LearningTable
    mqtt: MqttTable | None
    secrets: Mapping[str, str] = field(repr=False)

    @staticmethod
    def load(path: PathName) -> "Site":
        """Reads a cameras file and the zones it names. A mistake raises `InputError` with its key."""
        return settings.load_toml(path, partial(_build, Path(path).absolute().parent))

    def hide_secrets(self, text: str) -> str:
        """`text` without passwords or values from the environment: a token may be anywhere in a URL."""
        for name, value in sorted(self.secrets.items(), key=lambda secret: -len(secret[1])):
            if len(value) >= _MIN_SECRET_LENGTH:
                for spelling in value, quote(value, safe=""), hide_passwords(value):
                    text = text.replace(spelling, f"${{{name}}}")
        return hide_passwords(text)


def _build(home: Path, document: dict[str, Any]) -> Site:
    table = settings.convert({"cameras": {}} | document, _SiteTable, lenient=True)
    secrets: dict[str, str] = {}
    out_dir = _path(home, table.out_dir)
    cameras: dict[str, Camera] = {}
    for name, camera in table.cameras.items():
        key = settings.subkey("cameras", name)
        if not _NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a camera. Use up to 60 letters, digits, spaces, - . _.")
        if twin := cameras.get(name.casefold()):
            raise InputError(f"the cameras {twin.name!r} and {name!r} must differ by more than case.")
        cameras[name.casefold()] = Camera(
            name=name,
            url=_live_url(str(camera.url), f"{key}.url", secrets),
            scene=_path(home, camera.scene) if camera.scene else out_dir / name / f"{name}.scene",
            zones=Zones.load(_path(home, camera.zones)) if camera.zones else Zones(),
            interval=camera.interval,
            hindsight=camera.hindsight,
            folder=out_dir / name,
            keep_days=table.keep_days,
        )
    return Site(
        cameras=tuple(cameras.values()),
        out_dir=out_dir,
        workers=table.workers or 2 * cpu_count(),
        hang_seconds=table.hang_seconds,
        learning=table.learning,
        mqtt=table.mqtt and _completed(table.mqtt, home),
        secrets=secrets,
    )


def _live_url(text: str, key: str, secrets: dict[str, str]) -> str:
    url = _expand(text, key, secrets).strip()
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
