"""Ctrl-C, SIGTERM and a closed terminal all mean the same: stop, and leave the files in order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupted(BaseException):
    """Raised by a signal outside `stopping`. `main` prints one line and exits with 128 plus its number."""

    def __init__(self, number: int) -> None:
        self.number = number


class Stop(Event):
    """Set by a signal, whose number it keeps."""

    number = 0


def interrupt_on_signals() -> None:
    def interrupt(number: int, _: object) -> None:
        raise Interrupted(number)

    _handle(interrupt)


@contextmanager
def stopping(on_stop: Callable[[], object] = lambda: None) -> Iterator[Stop]:
    """Within it, a signal sets the event and calls `on_stop`, so that the work can end at a clean place.

    Further signals do nothing: `timeout` and shells often send two, and the outputs are being finished.
    """
    stop = Stop()

    def request(number: int, _: object) -> None:
        if not stop.number:
            stop.number = number
            stop.set()
            on_stop()

    earlier = _handle(request)
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _handle(handler: Callable[[int, object], None]) -> dict[int, "signal._HANDLER"]:
    # Under nohup the hang-up is ignored, and must stay so.
    wanted = [n for n in _SIGNALS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in wanted}
