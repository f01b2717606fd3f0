"""A stream or webcam as frames: the newest wins, and times follow this computer's clock."""

import weakref
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from time import monotonic
from time import time as wall_time
from typing import NamedTuple

import av

from passerby.errors import SourceError
from passerby.video.cameras import camera_name, check_scheme
from passerby.video.decoding import LIMITS, display_of
from passerby.video.frame import Frame
from passerby.video.losses import Loss, LossLog, Reason
from passerby.video.names import Source
from passerby.video.pixels import Display
from passerby.video.receiver import MIN_GAP, PATIENCE, Arrival, Receiver

_MAX_BEFORE_PICTURE = 250  # Packets, counted from a key frame.
_WAIT = 0.5  # Seconds between checks that the receiving thread is not stuck.
_MAX_DRIFT = 1.0  # Seconds that the camera's clock may fall behind before it is reset.
_CATCH_UP = 0.02  # The share of its lateness by which each frame moves the camera's clock towards ours.


class Metronome:
    """Times live pictures: as evenly as the camera stamped them, and never later than they arrived."""

    def __init__(self) -> None:
        self._time = float("-inf")
        self._stamp: float | None = None

    def place(self, stamp: float | None, arrival: float) -> float:
        time = arrival
        if stamp is not None and self._stamp is not None and stamp > self._stamp:
            stamped = self._time + stamp - self._stamp
            if 0 < arrival - stamped < _MAX_DRIFT:
                time = stamped + _CATCH_UP * (arrival - stamped)
        self._time, self._stamp = max(time, self._time + 1e-3), stamp
        return self._time


class _Decoded(NamedTuple):
    picture: av.VideoFrame
    time: float
    arrival: Arrival


class LiveStream:
    """One caller at a time iterates it. `close` may come from anywhere."""

    duration = None

    def __init__(self, source: Source, patient: bool) -> None:
        check_scheme(source)
        self.name, self.losses = camera_name(source), LossLog()
        self.size, self.rate, self.lag = (0, 0), 0.0, 0.0
        self.display = Display(self.size)
        self._metronome = Metronome()
        self._index = self._passed_over = self._dropped_before_start = self._unused = 0
        self._origin = self._silence = self._time = self._step = 0.0
        self._behind, self._stalled, self._undecodable = False, False, 0
        self._arrival: Arrival | None = None
        self._ready: deque[_Decoded] = deque()
        self.receiver = Receiver(source, patient)
        weakref.finalize(self, self.receiver.close)
        if not patient:
            self._await_first_picture()

    def _await_first_picture(self) -> None:
        tried = 0
        while self.receiver.state in ("connecting", "running") and tried < _MAX_BEFORE_PICTURE:
            if arrival := self.receiver.take(_WAIT)[0]:
                tried += 1
                self._decode(arrival)
                if self._ready:
                    return
        self.close()
        raise SourceError(
            self.receiver.problem
            or f"{self.name} sends no readable picture. It is encrypted or too large. {LIMITS}"
        )

    @property
    def dropped(self) -> int:
        """What went by before the first frame was asked for does not count."""
        return self._passed_over + self.receiver.skipped - self._dropped_before_start if self._index else 0

    def close(self) -> None:
        self.receiver.close()

    def __iter__(self) -> Iterator[Frame]:
        return filter(None, self.with_stalls())

    def with_stalls(self) -> Iterator[Frame | None]:
        while self.receiver.state != "closed":
            if not self._ready or monotonic() - self._ready[0].arrival.time > PATIENCE:
                self._fetch()
            if self._ready:
                yield self._frame(self._ready.popleft())
            elif not self._stalled and self._is_overdue():
                self._stalled = True
                yield None

    def _is_overdue(self) -> bool:
        """Whether the next frame, however the metronome times it, is bound to follow a gap."""
        if not self._index or self.receiver.backlog:
            return False
        waited = monotonic() - self._origin - self._time
        return waited > MIN_GAP + _MAX_DRIFT + 3 * max(self._step, 1 / self.rate)

    def _frame(self, decoded: _Decoded) -> Frame:
        picture, moment, arrival = decoded
        if not self._index:
            self._origin, self._silence = moment, arrival.silence
            self._dropped_before_start = self._passed_over + self.receiver.skipped
        time, now = moment - self._origin, monotonic()
        gap, reason = self._gap(time - self._time, arrival)
        if gap:
            self.losses.add(Loss(self.name, self._time, gap, reason))
        self._undecodable, self._stalled, self._step = 0, False, time - self._time - gap
        self.losses.flush(time)
        # Asked afresh each time: over weeks the clock is corrected, and summer time comes and goes.
        clock = datetime.fromtimestamp(wall_time() - (now - moment), UTC).astimezone()
        self._index, self._time, self._silence = self._index + 1, time, arrival.silence
        self._unused, self.lag = self._passed_over + arrival.skipped, now - arrival.time
        return Frame(picture, self.display, self._index - 1, time, clock, gap)

    def _gap(self, step: float, arrival: Arrival) -> tuple[float, Reason]:
        """How many of the `step` seconds since the last frame are lost, and why."""
        silence, hole = min(arrival.silence - self._silence, step), step - 1 / self.rate
        dropped = self._passed_over + arrival.skipped > self._unused
        if dropped and hole - silence >= MIN_GAP:  # Too long to follow anyone through.
            return hole, "dropped"
        if self._stalled:
            return max(silence, hole), "interrupted"
        return (silence, "interrupted") if silence else (min(self._undecodable / self.rate, step), "damaged")

    def _fetch(self) -> None:
        """Decodes the next packet or, once the caller is behind, all that wait, to keep only the newest."""
        self._pass_over(keep=0)
        arrival, waiting = self.receiver.take(_WAIT)
        if arrival is None:
            return
        began = monotonic()
        age = began - arrival.time
        # Staying with the newest until there is no choice keeps a slow caller's frames evenly spaced.
        self._behind = waiting > 0 and (self._behind or age > PATIENCE)
        self._decode(arrival)
        while self._behind and (arrival := self.receiver.take(0)[0]):
            self._decode(arrival)
            self._pass_over(keep=1)
            if (now := monotonic()) - began > PATIENCE and now - arrival.time > age:
                self.receiver.skip_to_key_frame()  # Decoding alone is slower than the camera.
                return

    def _pass_over(self, keep: int) -> None:
        while len(self._ready) > keep:
            self._ready.popleft()
            self._passed_over += 1

    def _decode(self, arrival: Arrival) -> None:
        connection, before, self._arrival = arrival.connection, self._arrival, arrival
        try:
            pictures = connection.decoder.decode(arrival.packet)
        except av.FFmpegError:
            self._undecodable += 1
            return
        if before and before.connection is connection and before.silence < arrival.silence:
            return  # FFmpeg holds each picture until the next begins, so this one is from before the silence.
        for picture in pictures:
            if not self.rate:
                self.display = display_of(picture, connection.pixel_aspect, self.name)
                self.size, self.rate = self.display.size, connection.rate
            stamp = picture.best_effort_timestamp
            seconds = stamp * connection.tick if stamp is not None and connection.tick else None
            self._ready.append(_Decoded(picture, self._metronome.place(seconds, arrival.time), arrival))
