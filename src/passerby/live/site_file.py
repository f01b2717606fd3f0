"""Changes to a site's files, as its page makes them. Comments and layout stay, and no mistake is written."""

import logging
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomlkit
from tomlkit.container import OutOfOrderTableProxy

from passerby.analytics import Zones
from passerby.errors import InputError, SourceError
from passerby.files import unused_paths, write_whole, writing
from passerby.live.scenes import load_scene
from passerby.live.site import Site, build_site, check_name
from passerby.settings import MAX_BYTES
from passerby.video.cameras import check_scheme
from passerby.video.names import is_url

log = logging.getLogger(__name__)

USUAL_NAME = "cameras.toml"
_NEW_SITE = """\
# This site's cameras and settings. The page of `passerby watch` writes them, and so may you.
keep_tracks = false
"""


def load_or_begin(path: Path) -> Site:
    """Only a file of the usual name is made if it is missing. Any other is more likely a slip."""
    if path.name == USUAL_NAME and not os.path.lexists(path):
        _write(path, _NEW_SITE)
        log.info("Began a new site in %s.", path.absolute())
    return Site.load(path)


def add_camera(site: Site, name: str, url: str) -> None:
    check_name(name, "camera")
    with _editing(site) as document:
        cameras = _table(document, "cameras")
        if name in cameras:
            raise InputError(f"There is a camera called {name} already.")
        if not cameras and "keep_tracks" not in document:
            document["keep_tracks"] = False
        _table(cameras, name)["url"] = url


def set_url(site: Site, name: str, url: str) -> None:
    with _editing(site) as document:
        document["cameras"][name]["url"] = url


def remove_camera(site: Site, name: str) -> None:
    """Its folder stays, with all its counts."""
    with _editing(site) as document:
        del document["cameras"][name]
        for building in document.get("buildings", {}).values():
            for key in {"doors", "reversed"}.intersection(building):
                building[key] = [door for door in building[key] if door.partition("/")[0] != name]


def save_zones(site: Site, name: str, text: str) -> None:
    """A camera that shares its zones file with another gets one of its own."""
    camera = site.camera(name)
    own, scene = camera.folder / "zones.toml", camera.scene_in_use and load_scene(camera.scene_in_use.path)
    write_whole(draft := own.with_name(".zones.toml"), text)
    try:
        Zones.load(draft).floor(scene.floor if scene else None)
    except InputError as error:
        raise InputError(str(error).replace(str(draft), "The zones file")) from None
    finally:
        draft.unlink()
    taken = {each.zones_file.resolve() for each in site.cameras if each.zones_file and each != camera}
    if camera.zones_file and camera.zones_file.resolve() not in taken:
        write_whole(camera.zones_file, text)
        return
    if own.resolve() in taken:
        own = unused_paths(own.with_suffix(""), ".toml")[0]
    with _editing(site) as document:
        write_whole(own, text)
        home = site.path.parent
        document["cameras"][name]["zones"] = (
            own.relative_to(home) if own.is_relative_to(home) else own
        ).as_posix()


def set_keys(site: Site, keys: Mapping[tuple[str, ...], Any]) -> None:
    """Each is given by its path of tables. None takes a key, or a whole table, out."""
    with _editing(site) as document:
        for (*path, key), value in keys.items():
            table = document
            for name in path:
                table = table.get(name, {}) if value is None else _table(table, name)
            if value is None:
                table.pop(key, None)
            elif table.get(key) != value:
                table[key] = value


def network_url(address: str, username: str = "", password: str = "") -> str:
    """Refuses what would let the page read this computer's files, webcams or environment."""
    address = address.strip()
    with suppress(SourceError):
        check_scheme(address)
        if is_url(address) and re.fullmatch(r"[^:]+://[^/\s][^\x00-\x1f]{0,2000}", address):
            scheme, _, rest = as_typed(address).partition("://")
            if not (username or password):
                return address
            if "@" in rest.partition("/")[0]:
                raise InputError("Give the user name and password either in the address or below it.")
            return f"{scheme}://{quote(username, safe='')}:{quote(password, safe='')}@{rest}"
    raise InputError(
        "Only network cameras can be added here. An address starts with rtsp://, rtmp:// or http://."
    )


def as_typed(text: str) -> str:
    """Refuses what the file would take for a variable of the environment, which the page may not read."""
    if "${" in text:
        raise InputError(
            "${ cannot be used here. To take a value from the environment, write it in the file."
        )
    return text


@contextmanager
def _editing(site: Site) -> Iterator[Any]:
    Site.load(site.path)  # a mistake made by hand is reported as such
    with writing(site.path):
        document = tomlkit.parse(site.path.read_text("utf-8-sig"))
    yield document
    if len((text := tomlkit.dumps(document)).encode(errors="replace")) > MAX_BYTES:
        raise InputError(f"{site.path} would be too large: the limit is {MAX_BYTES >> 20} MB.")
    meant = build_site(site.path, document.unwrap())
    with suppress(tomllib.TOMLDecodeError, InputError):
        if build_site(site.path, tomllib.loads(text)) == meant:
            _write(site.path, text)
            return
    raise InputError(f"{site.path} is laid out in a way that cannot be changed here. Edit it by hand.")


def _table(parent: Any, name: str) -> Any:
    if name not in parent:
        # A heading cannot go among dotted keys.
        parent[name] = tomlkit.inline_table() if isinstance(parent, OutOfOrderTableProxy) else {}
    return parent[name]


def _write(path: Path, text: str) -> None:
    with suppress(OSError):  # it is to hold passwords, and the new file takes the mode of the old
        path.chmod(0o600)
    write_whole(path, text)
    with suppress(OSError):
        path.chmod(0o600)
