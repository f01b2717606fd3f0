"""Fetches pictures from the workers for those who are looking. However many they are, each is made once."""

import threading
from collections.abc import Callable
from time import monotonic

from passerby.live.status import PictureRequest

WAIT_SECONDS = 2.0
_FRESH_SECONDS = {"full": 0.1, "plain": 0.1, "small": 1.0}


class PictureCache:
    def __init__(self, ask: Callable[[PictureRequest], None]) -> None:
        self._ask, self._news = ask, threading.Condition()
        self._pictures: dict[PictureRequest, tuple[float, bytes]] = {}

    def picture(self, request: PictureRequest, *, wait: bool = True) -> bytes | None:
        """A JPEG of the next frame, if the camera sends one soon."""
        since = monotonic() - _FRESH_SECONDS[request.style]

        def fresh() -> bytes | None:
            made, picture = self._pictures.get(request, (since, None))
            return picture if made > since else None

        with self._news:
            if not fresh():
                self._ask(request)
            return self._news.wait_for(fresh, WAIT_SECONDS if wait else 0)

    def add(self, pictures: dict[PictureRequest, bytes]) -> None:
        if pictures:
            with self._news:
                self._pictures |= {request: (monotonic(), picture) for request, picture in pictures.items()}
                self._news.notify_all()

    def clear_old(self) -> None:
        with self._news:
            oldest = monotonic() - WAIT_SECONDS
            self._pictures = {request: each for request, each in self._pictures.items() if each[0] > oldest}
