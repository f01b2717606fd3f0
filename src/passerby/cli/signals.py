"""Ctrl-C, SIGTERM and a closed terminal all mean the same: stop, and leave the files in order."""

import signal
from collections.abc import Callable
from threading import Event

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupted(BaseException):
    """Raised by a signal, with its number. `main` prints one line and exits with 128 plus that."""


def interrupt_on_signals() -> None:
    def interrupt(number: int, _: object) -> None:
        raise Interrupted(number)

    _handle(interrupt)


class Stop(Event):
    """Set by a signal, whose number it keeps, so that the work can end at a clean place."""

    number = 0

    def listen(self, on_stop: Callable[[], object] = lambda: None) -> "Stop":
        """From now on, a signal sets this and calls `on_stop`, and no longer interrupts.

        Further signals do nothing: `timeout` and shells often send two, and the outputs are being finished.
        """

        def request(number: int, _: object) -> None:
            if not self.number:
                self.number = number
                self.set()
                on_stop()

        _handle(request)
        return self


def _handle(handler: Callable[[int, object], None]) -> None:
    for number in _SIGNALS:
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, handler)
