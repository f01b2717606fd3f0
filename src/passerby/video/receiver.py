"""Keeps a live source connected, and notes when each packet arrives.

One thread does nothing else, so the network never queues up behind a slow caller. Packets are decoded by the
caller, who can then skip those that it is too late for.
"""

import random
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread, current_thread
from time import monotonic, sleep
from typing import Literal, NamedTuple

import av
from av.container import InputContainer

from passerby.errors import SourceError
from passerby.video.cameras import STALL, camera_name, explain, open_camera, webcam_packets
from passerby.video.containers import has_timestamps
from passerby.video.decoding import decoder_of, video_stream
from passerby.video.losses import log
from passerby.video.names import Source, is_url
from passerby.video.timing import ASSUMED_RATE, believable

State = Literal["connecting", "running", "overloaded", "reconnecting", "closed"]

PATIENCE = 1 / 3
"""Seconds that a frame may wait before newer ones win. It covers a burst of work, within 0.5 s of lag."""

MIN_GAP = 1.0
"""Seconds without a frame. Less is the network's jitter, and people can be followed through it."""

_BACK_OFF = (0.25, 10.0)  # Seconds before the first retry, and the most between two.
_MAX_BYTES = 64 * 2**20  # Waiting for a caller who is away, from a camera that sends no key frames.
_MAX_KEY_FRAME_SECONDS = 300.0  # With "smart" codecs, such as H.264+, a still view may get one a minute.
_KEY_FRAME_NOTICE = 10.0  # Seconds after which the wait for one is explained.


class Connection(NamedTuple):
    """What is needed to decode one connection's packets. `tick` is 0 if their timestamps are made up."""

    decoder: av.VideoCodecContext
    tick: float
    rate: float
    pixel_aspect: float


class Arrival(NamedTuple):
    """A packet, its monotonic time, and the seconds of silence on this source up to then.

    `skipped` is how many packets before it were thrown away.
    """

    packet: av.Packet
    time: float
    silence: float
    connection: Connection
    skipped: int = 0


class Receiver:
    """Attributes:
    problem: Why it is not running.
    skipped: How many packets were thrown away undecoded.
    """

    def __init__(self, source: Source, patient: bool) -> None:
        self._source, self._name, self._patient = source, camera_name(source), patient
        self._state: State = "connecting"
        self.problem: str | None = None
        self.reconnects = self.skipped = 0
        self._waiting: deque[Arrival] = deque()
        self._bytes, self._lock = 0, Lock()
        self._skipping_since: float | None = None  # All is thrown away until the next key frame.
        # Unlike an Event, these can be rung from a signal handler.
        self._bell: SimpleQueue[None] = SimpleQueue()
        self._stop: SimpleQueue[None] = SimpleQueue()
        self._closed = self._watchful = False
        self._last_arrival = self._silence = self._spacing = 0.0
        self._deadline: float | None = None
        self._start_thread()

    @property
    def state(self) -> State:
        """It is "overloaded" once a skip to the next key frame has taken as long as a stall."""
        if self._closed:
            return "closed"
        return "overloaded" if self._state == "running" and self._skipping_for() > STALL else self._state

    @property
    def backlog(self) -> int:
        """How many packets wait to be taken."""
        return len(self._waiting)

    def close(self) -> None:
        """Wakes the caller at once. The thread hangs up at its next packet or time-out."""
        self._closed = True
        self._bell.put(None)
        self._stop.put(None)

    def take(self, timeout: float) -> tuple[Arrival | None, int]:
        """The oldest waiting packet, if one comes in time, and how many wait behind it."""
        if not self._waiting and not self._closed:
            with suppress(Empty):
                self._bell.get(timeout=timeout)
        with self._lock:
            if self._waiting:
                arrival = self._waiting.popleft()
                self._bytes -= arrival.packet.size
                return arrival._replace(skipped=self.skipped), len(self._waiting)
        self._replace_stuck_thread()
        return None, 0

    def skip_to_key_frame(self) -> None:
        with self._lock:
            self._discard()
            self._skipping_since = monotonic()

    def _skipping_for(self) -> float:
        return 0.0 if (since := self._skipping_since) is None else monotonic() - since

    def _start_thread(self) -> None:
        self._thread = Thread(target=self._keep_connected, name="passerby-receive", daemon=True)
        self._thread.start()

    def _replace_stuck_thread(self) -> None:
        """A camera that sends reports but no video keeps FFmpeg reading for ever. Needed at most once."""
        if self._deadline and monotonic() > self._deadline and not self._watchful and not self._closed:
            self._watchful, self._deadline = True, None
            self._failed(f"Cannot read {self._name}: it has stopped sending video.")
            self._start_thread()

    def _wanted(self) -> bool:
        return not self._closed and self._thread is current_thread()

    def _keep_connected(self) -> None:
        delay = _BACK_OFF[0]
        while self._wanted():
            began = monotonic()
            try:
                with open_camera(self._source, self._watchful) as container:
                    self._receive(container)
                problem = f"Cannot read {self._name}: the stream ended."
            except Exception as error:  # Whatever it is, the thread must live to try again.
                problem = explain(error, self._source)
            if not self._wanted():
                return
            self._deadline = None
            self._failed(problem)
            if self._last_arrival > began + STALL:
                delay = _BACK_OFF[0]
            with suppress(Empty):  # At random, or all the cameras of a recorder would come back at once.
                self._stop.get(timeout=delay * random.uniform(0.7, 1))
            delay = min(2 * delay, _BACK_OFF[1])

    def _failed(self, problem: str) -> None:
        self.problem, before = problem, self.problem
        if self._state == "connecting" and not self._patient:
            self.close()
            return
        if self._state == "running":
            self._state = "reconnecting"
        if problem != before:
            log.warning("%s Trying again.", problem)

    def _receive(self, container: InputContainer) -> None:
        stream = video_stream(container, self._name)
        rate = believable(stream.codec_context.framerate) or believable(stream.average_rate) or ASSUMED_RATE
        tick = float(stream.time_base or 0) if has_timestamps(container) else 0.0
        connection = Connection(decoder_of(stream), tick, rate, float(stream.sample_aspect_ratio or 1))
        packets = container.demux(stream) if is_url(self._source) else webcam_packets(container, stream)
        began, started = monotonic(), False
        self._deadline = began + STALL + 1
        for packet in _paced(packets, tick) if container.format.name == "hls" else packets:
            if not self._wanted():
                return
            now = monotonic()
            if started and now > self._last_arrival + 0.98 * STALL:
                # As FFmpeg gives up, it hands over the old picture that it was still holding.
                raise SourceError(f"Cannot read {self._name}: it has stopped sending video.")
            self._deadline = now + STALL + 1
            if not packet.size:
                continue
            if packet.is_keyframe:
                self.reconnects += self._state == "reconnecting"
                self._skipping_since, self._state, self.problem = None, "running", None
            else:
                self._await_key_frame(self._skipping_for() if started else now - began)
                if not started:
                    continue
            self._note_silence(now, rate, broken=not started)
            self._queue(Arrival(packet, now, self._silence, connection))
            started = True

    def _await_key_frame(self, waited: float) -> None:
        if waited > _MAX_KEY_FRAME_SECONDS:
            raise SourceError(
                f"Cannot read {self._name}: it has sent no key frame in {waited / 60:.0f} minutes."
            )
        notice = (
            f"Waiting for a key frame from {self._name}. A shorter I-frame interval would end this sooner."
        )
        if waited > _KEY_FRAME_NOTICE and self.problem != notice:
            self.problem = notice
            log.warning("%s", notice)

    def _note_silence(self, now: float, rate: float, broken: bool) -> None:
        if self._last_arrival:
            spacing = now - self._last_arrival
            if broken or spacing > max(MIN_GAP, 3 * self._spacing, 3 / rate):
                self._silence += max(spacing - 1 / rate, 1e-3)
            self._spacing = 0.0 if broken else spacing
        self._last_arrival = now

    def _queue(self, arrival: Arrival) -> None:
        with self._lock:
            full = self._bytes > _MAX_BYTES
            if arrival.packet.is_keyframe:
                self._skipping_since = None
                if full or (self._waiting and arrival.time - self._waiting[0].time > PATIENCE):
                    self._discard()
            elif full or self._skipping_since is not None:
                self._skipping_since = self._skipping_since or arrival.time
                self._discard()
                self.skipped += 1
                return
            self._waiting.append(arrival)
            self._bytes += arrival.packet.size
        if self._bell.empty():
            self._bell.put(None)

    def _discard(self) -> None:
        self.skipped += len(self._waiting)
        self._waiting.clear()
        self._bytes = 0


def _paced(packets: Iterator[av.Packet], tick: float) -> Iterator[av.Packet]:
    """HLS comes seconds at a time. Played at its own speed, it does not look like a backlog."""
    offset = 0.0
    for packet in packets:
        if packet.dts is not None:
            early = packet.dts * tick + offset - monotonic()
            if 0 < early < STALL:
                sleep(early)
            elif abs(early) > MIN_GAP:
                offset -= early
        yield packet
