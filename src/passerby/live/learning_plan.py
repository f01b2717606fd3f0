"""Decides what each camera should learn next: its first scene, a new view, or new light."""

import logging
import math
from collections import deque
from typing import Literal, NamedTuple

from passerby.analytics.lengths import DAY
from passerby.errors import PasserbyError
from passerby.live.lighting import THUMBNAILS, LightingConditions, steady_lighting
from passerby.live.scenes import Version, fingerprint, load_scene
from passerby.live.site import Camera, LearningTable
from passerby.live.status import Thumbnail

log = logging.getLogger(__name__)

GATHERING_SECONDS = DAY  # for every light that a camera knows to come round and be filmed


class LearningJob(NamedTuple):
    """While two are equal, the first need not be begun again.

    Attributes:
        lights: The numbers of the one to film, or of those to train on.
    """

    kind: Literal["first", "moved", "film", "retrain"]
    name: str
    url: str
    scene: Version | None
    lights: tuple[int, ...] = ()

    @property
    def urgent(self) -> bool:
        """Whether nothing is counted until it is done."""
        return self.kind in ("first", "moved")

    def __repr__(self) -> str:
        return f"LearningJob({self.kind!r}, {self.name!r})"  # and no password


class LearningPlan:
    """One camera's, for as long as its scene stays the same. Times are in seconds since 1970.

    Attributes:
        shift: How far its view lies from the scene's, as shares of the picture.
    """

    def __init__(self, camera: Camera) -> None:
        self.camera, self.shift = camera, (0.0, 0.0)
        self._moved_since = math.inf
        self._state = "starting"
        self._thumbnails: deque[Thumbnail] = deque(maxlen=THUMBNAILS)
        self._lights: LightingConditions | None = None
        self._light: int | None = None
        self._filmed: list[int] = []

    def note_state(self, state: str, now: float) -> None:
        """A camera that loses its connection meanwhile, or spends the night in the dark, is still moved."""
        if state == "moved":
            self._moved_since = min(self._moved_since, now)
            self._thumbnails.clear()
        elif state == "running":
            self._moved_since = math.inf
        self._state = state

    def note_thumbnail(self, thumbnail: Thumbnail, now: float) -> None:
        self._thumbnails.append(thumbnail)
        self.shift, pixels = thumbnail.shift, steady_lighting(self._thumbnails)
        try:
            self._light = self._known_lights().recognise(pixels, now) if pixels else None
        except PasserbyError as error:
            log.debug("%s: %s", self.camera.name, error)  # its own status says so, for the counts
        self._filmed = self._lights.filmed() if self._lights else []

    def refresh(self) -> None:
        """After a job, which may have changed the files."""
        self._lights, self._light, self._filmed = None, None, []

    def next_job(self, settings: LearningTable, now: float) -> LearningJob | None:
        camera = self.camera
        about = camera.name, camera.url, camera.scene_in_use
        if not camera.scene_in_use:
            return LearningJob("first", *about)
        if not settings.again:
            return None
        if now - self._moved_since >= settings.patience:
            return LearningJob("moved", *about) if self._state == "moved" else None
        lights = self._lights.all if self._lights else []
        new = [number for number, each in enumerate(lights) if not each.tried]
        old, filmed = [number for number, each in enumerate(lights) if each.tried], set(self._filmed)
        # Footage of a known light is of use only beside that of a new one.
        wanted = self._light in new or filmed.intersection(new) or settings.keep_footage
        if self._state == "running" and self._light is not None and self._light not in filmed and wanted:
            return LearningJob("film", *about, (self._light,))
        if (ready := filmed.intersection(new)) and filmed.intersection(old):
            waited = now - min(lights[number].found for number in ready)
            if filmed.issuperset(old) or waited >= GATHERING_SECONDS:
                return LearningJob("retrain", *about, tuple(sorted(filmed)))
        return None

    def _known_lights(self) -> LightingConditions:
        if not self._lights:
            assert self.camera.scene_in_use
            background = load_scene(self.camera.scene_in_use.path).background
            self._lights = LightingConditions(self.camera.folder, fingerprint(self.camera.scene), background)
        return self._lights
