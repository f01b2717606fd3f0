"""Fetches pictures from the workers for those who are looking. However many they are, each is made once."""

import threading
from collections.abc import Callable
from time import monotonic

from passerby.live.status import Look

WAIT_SECONDS = 2.0
_FRESH_SECONDS = {"full": 0.1, "plain": 0.1, "small": 1.0}


class Gallery:
    def __init__(self, ask: Callable[[Look], None]) -> None:
        self._ask, self._news = ask, threading.Condition()
        self._pictures: dict[Look, tuple[float, bytes]] = {}

    def picture(self, look: Look, *, wait: bool = True) -> bytes | None:
        """A JPEG of the next frame, if the camera sends one soon."""
        since = monotonic() - _FRESH_SECONDS[look.style]

        def fresh() -> bytes | None:
            made, picture = self._pictures.get(look, (since, None))
            return picture if made > since else None

        with self._news:
            if not fresh():
                self._ask(look)
            return self._news.wait_for(fresh, WAIT_SECONDS if wait else 0)

    def add(self, pictures: dict[Look, bytes]) -> None:
        if pictures:
            with self._news:
                self._pictures |= {look: (monotonic(), picture) for look, picture in pictures.items()}
                self._news.notify_all()

    def clear_old(self) -> None:
        with self._news:
            oldest = monotonic() - WAIT_SECONDS
            self._pictures = {look: each for look, each in self._pictures.items() if each[0] > oldest}
