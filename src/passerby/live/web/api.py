"""The JSON API: the site as it is now, and every change that the page can make to it."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from flask import Blueprint, Response, abort, request
from msgspec import Meta, Struct

from passerby.analytics.intervals import label
from passerby.errors import InputError
from passerby.files import write_whole
from passerby.formats.database import moment
from passerby.live import site_file
from passerby.live.buildings import Headcount
from passerby.live.site import Site, check_name, is_loopback
from passerby.live.site_file import as_typed, network_url
from passerby.live.status import PictureRequest, Status, Style
from passerby.live.web import camera_or_404, supervisor
from passerby.live.web.access import sign_in
from passerby.settings import check, convert

routes = Blueprint("api", __name__, url_prefix="/api/v1")

T = TypeVar("T")
Answer = dict[str, Any]


class _Address(Struct):
    url: str
    username: str = ""
    password: str = ""


class _NewCamera(_Address, kw_only=True):
    name: str


class _Zones(Struct):
    toml: str


class _Correction(Struct):
    people: Annotated[int, Meta(ge=0, le=10**7, description="a whole number from 0")]


class _Building(Struct):
    doors: list[str] = []
    reversed: list[str] = []
    reset_at: str | None = None
    capacity: int | None = None


class _Storage(Struct):
    keep_tracks: bool
    keep_days: int | None = None
    learn_again: bool = True


class _Access(Struct):
    other_devices: bool
    password: str | None = None


class _Broker(Struct):
    host: str | None = None
    port: int | None = None
    username: str | None = None
    password: str | None = None


@routes.get("/site")
def site() -> Answer:
    boss = supervisor()
    return {
        "cameras": {name: _camera(status) for name, status in boss.statuses.copy().items()},
        "buildings": {name: _building(each) for name, each in boss.headcounts.items()},
        "problems": list(boss.problems.values()),
    }


@routes.get("/cameras/<name>/picture.jpg")
def picture(name: str) -> Response:
    style: Any = check(request.args.get("style", "full"), Style, "style")
    boss, wanted = supervisor(), PictureRequest(camera_or_404(name).name, style)
    if not (jpeg := boss.pictures.picture(wanted, wait=not boss.why_no_picture(name))):
        abort(503, boss.why_no_picture(name) or "Waiting for the camera.")
    return Response(jpeg, mimetype="image/jpeg")


@routes.post("/cameras")
def add_camera() -> tuple[Answer, int]:
    new = _body(_NewCamera)
    url = network_url(new.url, new.username, new.password)
    return _edit(lambda site: site_file.add_camera(site, new.name.strip(), url)), 201


@routes.put("/cameras/<name>/address")
def set_address(name: str) -> Answer:
    new = _body(_Address)
    url, camera = network_url(new.url, new.username, new.password), camera_or_404(name)
    return _edit(lambda site: site_file.set_url(site, camera.name, url))


@routes.delete("/cameras/<name>")
def remove_camera(name: str) -> Answer:
    camera_or_404(name)
    return _edit(lambda site: site_file.remove_camera(site, name))


@routes.put("/cameras/<name>/zones")
def set_zones(name: str) -> Answer:
    text, camera = _body(_Zones).toml, camera_or_404(name)
    _edit(lambda site: site_file.save_zones(site, camera.name, text))
    return confirm(name)


@routes.post("/cameras/<name>/confirm")
def confirm(name: str) -> Answer:
    boss, camera = supervisor(), camera_or_404(name)
    boss.call(lambda: boss.confirm(camera.name))
    return site()


@routes.put("/buildings/<name>")
def set_building(name: str) -> Answer:
    check_name(name, "building")
    new = _body(_Building)
    return _set({("buildings", name, key): getattr(new, key) for key in new.__struct_fields__})


@routes.delete("/buildings/<name>")
def remove_building(name: str) -> Answer:
    return _set({("buildings", _building_or_404(name)): None})


@routes.put("/buildings/<name>/people")
def correct(name: str) -> Answer:
    boss, people, building = supervisor(), _body(_Correction).people, _building_or_404(name)
    boss.call(lambda: boss.correct(building, people))
    return site()


@routes.put("/settings/storage")
def set_storage() -> Answer:
    new = _body(_Storage)
    again = None if new.learn_again else False
    return _set(
        {("keep_tracks",): new.keep_tracks, ("keep_days",): new.keep_days, ("learning", "again"): again}
    )


@routes.put("/settings/access")
def set_access() -> Answer:
    """Without a password, the one in force stays. Whoever sets another stays signed in."""
    new, web = _body(_Access), supervisor().site.web
    keys: dict[tuple[str, ...], Any] = {("web", "password"): as_typed(new.password)} if new.password else {}
    if new.other_devices == is_loopback(web.host):
        keys["web", "host"] = "0.0.0.0" if new.other_devices else None
    answer = _set(keys)
    sign_in()
    return answer


@routes.put("/settings/mqtt")
def set_broker() -> Answer:
    """Without a password, the one in force stays, but only for the same broker and user."""
    new, old = _body(_Broker), supervisor().site.mqtt
    if not new.host:
        return _set({("mqtt",): None})
    given = {key: getattr(new, key) or None for key in new.__struct_fields__}
    same = {key for key, value in given.items() if old and value == getattr(old, key)}
    if not new.password and same >= {"host", "port", "username"}:
        same.add("password")
    changed = {key: value for key, value in given.items() if key not in same or (key == "password" and value)}
    return _set({("mqtt", key): as_typed(v) if isinstance(v, str) else v for key, v in changed.items()})


def _body(kind: type[T]) -> T:
    if not isinstance(document := request.get_json(), dict):
        raise InputError("Send a JSON object.")
    return convert(document, kind)


def _edit(change: Callable[[Site], None]) -> Answer:
    """Answers once the change is in force."""
    boss = supervisor()

    def edit() -> None:
        boss.reload()
        before, had_problem = boss.site.path.read_bytes(), "mqtt" in boss.problems
        change(boss.site)
        boss.reload()
        if not had_problem and (
            refusal := boss.problems.get("mqtt")
        ):  # with it, `watch` would not start again
            write_whole(boss.site.path, before)
            boss.reload()
            raise InputError(refusal)

    boss.call(edit)
    return site()


def _set(keys: dict[tuple[str, ...], Any]) -> Answer:
    return _edit(lambda site: site_file.set_keys(site, keys))


def _building_or_404(name: str) -> str:
    if name not in supervisor().headcounts:
        abort(404, f"There is no building called {name[:80]}.")
    return name


def _camera(status: Status) -> Answer:
    running = status.state == "running"
    return {
        "state": status.state,
        "detail": status.detail,
        "learning": status.learning,
        "unconfirmed": status.unconfirmed,
        "changed": status.changed and status.changed.plain(),
        "fps": round(status.fps, 1),
        "lag": round(status.lag, 3),
        "dropped": status.dropped,
        "people": status.people if running else None,
        "occupancy": status.occupancy if running else None,
        "today": status.today and {"seconds": round(status.seconds_today, 1), **status.today},
        "totals": status.totals,
    }


def _building(headcount: Headcount) -> Answer:
    return {
        "people": headcount.people,
        "capacity": headcount.capacity,
        "full": headcount.full,
        "uncertain": bool(headcount.doubts),
        "doubts": headcount.doubts,
        "since": label(*moment(headcount.since), by_clock=True),
        "corrected": headcount.corrected,
    }
