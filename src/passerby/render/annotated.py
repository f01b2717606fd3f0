"""The annotated picture, drawn once for every place that shows it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from passerby.analytics import Counter, Summary
from passerby.files import Closable, close_all
from passerby.geometry.boxes import Array
from passerby.people import People
from passerby.render.blur import REACH_SECONDS, IgnoredArea, hide_people
from passerby.render.overlay import Overlay
from passerby.video import Frame


class Screen(Closable, Protocol):
    """Somewhere for annotated pictures to go."""

    def wants(self, time: float) -> bool:
        """Called for every frame. A picture that no screen wants is not drawn."""
        ...

    def show(self, picture: Array, time: float) -> None: ...


class Annotator:
    """Shows the shapes and totals of `counter`.

    Args:
        presence: Gives the zones' occupancy, if `counter` has not seen a frame by the time that it gets here.
        blur: Pictures are then held back until it is known who turns up just after them.
    """

    def __init__(
        self,
        screens: Sequence[Screen],
        counter: Counter,
        ignored: Sequence[IgnoredArea] = (),
        *,
        presence: Counter | None = None,
        blur: bool,
    ) -> None:
        self._screens, self._counter, self._blur = screens, counter, blur
        self._presence, self._overlay, self._ignored = presence or counter, Overlay(), ignored
        self._waiting: deque[tuple[People, Frame, Summary]] = deque()
        self._around: deque[People] = deque()

    def draw(self, people: People, frame: Frame, *, tracked: bool = True) -> None:
        totals = self._counter.totals()
        for zone, inside in self._presence.occupancy.items():
            totals["zones"][zone]["occupancy"] = inside
        self._waiting.append((people, frame, totals))
        self._around.append(people if tracked else replace(people, blind="in doubt"))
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
        people, frame, totals = self._waiting.popleft()
        while self._around[0].time < people.time - REACH_SECONDS:
            self._around.popleft()
        self._overlay.update(people)
        if screens := [screen for screen in self._screens if screen.wants(frame.time)]:
            picture = frame.bgr()
            if self._blur:
                for area in self._ignored:
                    area.hide(picture, people.shift)
                hide_people(picture, people.time, self._around)
            self._overlay.draw(picture, people, self._presence.zones, totals)
            for screen in screens:
                screen.show(picture, frame.time)
