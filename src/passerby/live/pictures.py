"""A camera's newest frame as a JPEG, made only when someone has asked for it."""

from dataclasses import replace

import cv2
import numpy as np

from passerby.analytics import Zones
from passerby.geometry.boxes import Array
from passerby.live.status import Style, Totals
from passerby.people import People
from passerby.render.overlay import Overlay

_WIDTHS = {"full": (768, 1280), "small": (480, 480), "plain": (0, 1600)}  # the least and most, in pixels
_QUALITY = 80
_NO_COUNTS: Totals = {"lines": {}, "zones": {}}


def unshifted(picture: Array, shift: tuple[float, float]) -> Array:
    """The view as the scene has it, where shapes lie. `shift` is in the picture's pixels."""
    if not any(shift):
        return picture
    back = np.array([[1, 0, -shift[0]], [0, 1, -shift[1]]])
    return cv2.warpAffine(picture, back, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


class Painter:
    """For one run of a camera, in which its shapes and size stay the same."""

    def __init__(self) -> None:
        self._overlays: dict[Style, tuple[Overlay, Zones]] = {}

    def paint(
        self,
        picture: Array,
        style: Style,
        people: People | None = None,
        zones: Zones | None = None,
        counts: Totals = _NO_COUNTS,
    ) -> bytes:
        """`picture` is drawn on. `zones` are fitted to it, and `counts` has each zone's occupancy too."""
        least, most = _WIDTHS[style]
        zoom = min(max(picture.shape[1], least), most) / picture.shape[1]
        if zoom != 1:
            how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
            picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=how)
        if people is not None and zones is not None:
            shift = (people.shift[0] * zoom, people.shift[1] * zoom)
            places = {name: getattr(people, name) * zoom for name in ("xyxy", "corners", "feet")}
            people = replace(people, shift=shift, **places)
            if style not in self._overlays:
                shapes = Zones() if style == "plain" else replace(zones, size=people.size)
                self._overlays[style] = Overlay(), shapes.fitted(picture.shape[1::-1])
            overlay, shapes = self._overlays[style]
            overlay.update(people)
            overlay.draw(picture, people, shapes, counts)
            picture = unshifted(picture, shift) if style == "plain" else picture
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
