"""Templates to text, with pictures, styles and scripts inside, and everything from users escaped."""

import base64
import hashlib
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

import cv2
import jinja2
from markupsafe import Markup

from passerby.geometry.boxes import Array

_MAX_PICTURE_SIDE = 1600  # pixels; more only makes the page too large to mail


def render(template: str, *, script: str | None = None, **values: Any) -> str:
    """The page's policy lets `script` run and nothing else, and lets nothing be fetched."""
    code = _source(script) if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return _templates().get_template(template).render(script=Markup(code), script_digest=digest, **values)


def photo_uri(bgr: Array, quality: int = 88) -> str:
    if (shrink := _MAX_PICTURE_SIDE / max(bgr.shape)) < 1:
        bgr = cv2.resize(bgr, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return _uri("jpeg", cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])


def overlay_uri(bgra: Array) -> str:
    return _uri("png", cv2.imencode(".png", bgra)[1])


def span(seconds: float | None) -> str:
    """A length of time in its two largest units, as in "2 h 5 min"."""
    if seconds is None:
        return "\N{EN DASH}"
    if seconds < 9.95:
        return f"{round(seconds, 1):g}\N{NO-BREAK SPACE}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours // 24, "d"), (hours % 24, "h"), (minutes, "min"), (seconds, "s")]
    first = next(index for index, (number, _) in enumerate(parts) if number)
    return " ".join(
        f"{number}\N{NO-BREAK SPACE}{unit}" for number, unit in parts[first : first + 2] if number
    )


def moment(when: datetime | str | float) -> str:
    """A time of day, also in ISO 8601, or so many seconds into the video."""
    if isinstance(when, float | int):
        minutes, seconds = divmod(int(when), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    clock = datetime.fromisoformat(when) if isinstance(when, str) else when
    return f"{clock:%a} {clock.day} {clock:%b, %H:%M:%S}"


def _uri(kind: str, content: Array) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.tobytes()).decode()}"


def _source(name: str) -> str:
    return (files("passerby.reports") / "templates" / name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["span"] = span
    templates.filters["number"] = lambda value: "\N{EN DASH}" if value is None else f"{value:,}"
    templates.policies["json.dumps_kwargs"] = {}  # keeps shapes in the order they were written
    return templates
