"""The pages on which a site is seen and set up. They change it only through the API."""

from datetime import date, datetime
from functools import cache
from typing import Any
from urllib.parse import quote

from flask import Blueprint, abort

from passerby.formats.changes import changes_in
from passerby.formats.database import Database
from passerby.formats.stored_counts import folder_of
from passerby.live.scenes import load_scene
from passerby.live.site import is_loopback
from passerby.live.status import PictureRequest
from passerby.live.web import camera_or_404, supervisor
from passerby.reports.editor import editor_start
from passerby.reports.rendering import photo_uri, render
from passerby.reports.scripts import bundle
from passerby.video.names import is_url

routes = Blueprint("pages", __name__)

_CHANGES_SHOWN = 10
_bundle = cache(bundle)


def page(template: str, *, script: str = "site.js", **values: Any) -> str:
    def path(*parts: str) -> str:
        return "".join(f"/{quote(part, safe='')}" for part in parts)

    return render(f"site/{template}", program=_bundle(f"site/{script}"), path=path, **values)


@routes.get("/")
def overview() -> str:
    return page("overview.html", **_now())


@routes.get("/cameras/<name>")
def camera(name: str) -> str:
    camera, changes = camera_or_404(name), []
    if folder_of(camera.folder):
        with Database(camera.folder) as database:
            changes = changes_in(database)[::-1][:_CHANGES_SHOWN]
    return page("camera.html", **_now(), name=name, camera=camera, changes=changes, place=_place(camera.url))


@routes.get("/cameras/<name>/lines")
def lines(name: str) -> str:
    camera, boss = camera_or_404(name), supervisor()
    scene = load_scene(camera.scene_in_use.path) if camera.scene_in_use else None
    if not (boss.statuses[name].size or scene):
        boss.pictures.picture(PictureRequest(name, "plain"))  # with which comes its size
    if not (size := boss.statuses[name].size or (scene and (camera.zones.size or scene.size))):
        abort(503, f"There is no picture to draw on yet. {boss.why_no_picture(name)}")
    start, still = editor_start(size, camera.zones, scene), photo_uri(scene.background) if scene else "data:,"
    return page(
        "lines.html", script="lines.js", name=name, status=boss.statuses[name], start=start, still=still
    )


@routes.get("/settings")
def settings() -> str:
    return page("settings.html", **_now(), other_devices=not is_loopback(supervisor().site.web.host))


def _now() -> dict[str, Any]:
    boss = supervisor()
    return {
        "site": boss.site,
        "statuses": boss.statuses.copy(),
        "headcounts": boss.headcounts,
        "problems": boss.problems.values(),
        "today": date.today(),
        "clock": datetime.fromtimestamp,
    }


def _place(url: str) -> str:
    """Its kind alone. A password or token may be in any part of an address."""
    return url.partition(":")[0].partition("+")[0].upper() if is_url(url) else "Webcam"
