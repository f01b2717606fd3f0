"""The annotated picture, drawn once for every place that shows it."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

from passerby.analytics import Zones
from passerby.boxes import Array
from passerby.outputs.base import PictureOutput, close_all
from passerby.outputs.blur import REACH_SECONDS, IgnoredArea, hide_people
from passerby.outputs.drawing import Overlay
from passerby.people import People
from passerby.video import Frame


class Screen(Protocol):
    """Somewhere for annotated pictures to go."""

    def wants(self, time: float) -> bool:
        """Called for every frame. A picture that no screen wants is not drawn."""
        ...

    def show(self, picture: Array, time: float) -> None: ...

    def close(self, *, complete: bool) -> None: ...


class Annotated(PictureOutput):
    """With `blur`, pictures are held back until it is known who turns up just after them."""

    def __init__(
        self,
        screens: Sequence[Screen],
        zones: Zones | None,
        ignored: Sequence[IgnoredArea] = (),
        *,
        blur: bool,
    ) -> None:
        self._screens, self._blur = screens, blur
        self._overlay, self._ignored = Overlay(zones or Zones()), ignored
        self._waiting: deque[tuple[People, Frame]] = deque()
        self._around: deque[People] = deque()

    def write(self, people: People, frame: Frame) -> None:
        self._waiting.append((people, frame))
        self._around.append(people)
        delay = REACH_SECONDS if self._blur else 0
        while self._waiting and self._waiting[0][0].time + delay <= people.time:
            self._show_next()

    def close(self, *, complete: bool) -> None:
        try:
            while complete and self._waiting:
                self._show_next()
        except BaseException:
            close_all(self._screens, complete=False)
            raise
        close_all(self._screens, complete=complete)

    def _show_next(self) -> None:
        people, frame = self._waiting.popleft()
        while self._around[0].time < people.time - REACH_SECONDS:
            self._around.popleft()
        self._overlay.update(people)
        if screens := [screen for screen in self._screens if screen.wants(frame.time)]:
            picture = frame.bgr().copy()
            if self._blur:
                for area in self._ignored:
                    area.hide(picture)
                hide_people(picture, people.time, self._around)
            self._overlay.draw(picture, people)
            for screen in screens:
                screen.show(picture, frame.time)
