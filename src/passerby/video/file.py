"""A video file."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path

import av
from av.codec import Capabilities
from av.container import InputContainer

from passerby.errors import SourceError
from passerby.video import containers, dahua
from passerby.video.clock import clock_in_metadata
from passerby.video.decoding import LIMITS, RawPicture, SeekPoint, decoder_of, display_of, video_stream
from passerby.video.timing import ASSUMED_RATE, Timer, believable, measure_rate

_HEAD = 32  # Packets from which the frame rate is measured.
_SLACK = 5  # Frames by which headers of whole files miss their length.
_MAX_BEFORE_PICTURE = 18_000  # Packets: five minutes at 60 a second, as a live source is waited for.


class VideoFile:
    """A checked file, which holds nothing open. With `fps` its own timestamps are ignored.

    Attributes:
        rate: Nominal frames a second.
        rate_assumed: Whether nothing told the rate, so that times are a guess.
        jumpy: Whether its timestamps come from a clock that may be set while it records.
        duration: An estimate in seconds.
        clock: When it starts, by its own metadata.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path, self.name, self._stamped = path, str(path), False
        with self.open(threads=False) as reader:
            container, stream = reader.container, reader.stream
            head = list(islice(reader.packets, _HEAD))
            if len(head) == 1 and container.format.name.endswith("_pipe"):
                raise SourceError(
                    f"{path} is a single picture. Give a video, or a folder of numbered images."
                )
            pictures = reader.decode(islice(chain(head, reader.packets), _MAX_BEFORE_PICTURE))
            if not (first := next(pictures, None)):
                raise SourceError(
                    f"{path} holds no readable picture. It is damaged, encrypted or too large. {LIMITS}"
                )
            self.display = display_of(first[0], float(stream.sample_aspect_ratio or 1), self.name)

            stamped_rate = _rate_by_stamps(head, stream) if containers.has_timestamps(container) else None
            own_rate = stamped_rate or believable(stream.codec_context.framerate)
            self.rate = fps or own_rate or ASSUMED_RATE
            self.rate_assumed = not (fps or own_rate)
            self.jumpy = containers.is_jumpy(container)
            self._stamped = bool(stamped_rate) and not fps

            seconds = (container.duration or 0) / av.time_base
            by_size = (container.size or 0) / sum(packet.size for packet in head) * len(head)
            self.duration = (seconds * stamped_rate if stamped_rate and seconds > 0 else by_size) / self.rate
            self.clock = clock_in_metadata(container.metadata)
            if container.format.name == "dhav":
                self.clock = dahua.clock_of(head[0])

    @contextmanager
    def open(self, threads: bool) -> Iterator["FileReader"]:
        with containers.open_container(self.path) as container:
            reader = FileReader(container, self.path, self._stamped, threads)
            try:
                yield reader
            finally:
                del (
                    reader.packets
                )  # It refers back to the reader, and the decoder's memory should go at once.

    def index(self) -> tuple[int, list[SeekPoint]]:
        """How many pictures there really are, and the seek points in order. Decodes nothing."""
        with self.open(threads=False) as reader:
            stream, size = reader.stream, reader.container.size or 0
            if reader.indexed:
                present = (e for e in stream.index_entries if not e.is_discard and e.pos < size)
                marks: Iterator[tuple[int | None, bool]] = ((e.timestamp, e.is_keyframe) for e in present)
            else:
                marks = ((packet.dts, packet.is_keyframe) for packet in reader.packets)
            timer, count, seek_points = Timer(1 / self.rate, self.jumpy), 0, []
            for (stamp, key), (following, _) in pairwise(chain(marks, [(None, False)])):
                time, _gap = timer.place(reader.seconds(stamp), reader.seconds(following), key=key)
                if key:
                    seek_points.append(SeekPoint(count, time, stamp if reader.indexed else None))
                count += 1
            return count, seek_points


def _rate_by_stamps(head: list[av.Packet], stream: av.VideoStream) -> float | None:
    """None if the timestamps are no use. The header's rate is the more exact, where it is true at all."""
    tick, declared = float(stream.time_base or 0), believable(stream.guessed_rate)
    stamps = [None if packet.dts is None else packet.dts * tick for packet in head]
    if len(stamps) - stamps.count(None) < 2:
        return declared
    measured = measure_rate(stamps)
    return declared if declared and measured and abs(declared / measured - 1) < 0.03 else measured


class FileReader:
    """One pass over a file.

    Attributes:
        indexed: Whether the file lists every frame, as MP4 and AVI do.
        has_threads: Whether FFmpeg can decode its pictures beside the caller.
        lost_at_end: Once the pictures have run out, how many pictures after the last could not be read.
        shortfall: And by how many seconds the file falls short of the length in its header.
    """

    def __init__(self, container: InputContainer, path: Path, stamped: bool, threads: bool) -> None:
        self.container, self._path, self._stamped = container, path, stamped
        self.stream = video_stream(container, str(path))
        self.indexed = 0 < len(self.stream.index_entries) == self.stream.frames
        self.lost_at_end, self.shortfall = 0, 0.0
        self._tick = float(self.stream.time_base or 0)
        self._decoder = decoder_of(self.stream, threads)
        self.has_threads = bool(self._decoder.codec.capabilities & Capabilities.frame_threads)
        self._taken = 0
        self.packets = self._demux()

    def seconds(self, stamp: int | None) -> float | None:
        return stamp * self._tick if self._stamped and stamp is not None else None

    def pictures(self, point: SeekPoint | None = None) -> Iterator[RawPicture]:
        """The pictures in order. Call it again with a later `point` to jump ahead."""
        if point:
            self._jump(point)
        return self.decode(self.packets)

    def decode(self, packets: Iterator[av.Packet]) -> Iterator[RawPicture]:
        """Packet by packet, since PyAV's own loop stops at the first damaged one."""
        lost, started, end = 0, False, None
        suspect: int | None = None  # The timestamp of a damaged packet whose picture is still to come.
        for packet in chain(packets, [None]):
            if packet is not None and packet.is_corrupt and suspect is None:
                suspect = packet.pts or packet.dts or 0
            try:
                pictures = self._decoder.decode(packet)
            except av.FFmpegError:
                lost += 1
                continue
            for picture in pictures:
                damaged, stamp = picture.is_corrupt, picture.best_effort_timestamp
                if damaged and not started and not picture.key_frame:
                    lost += 1  # A file cut between key frames begins with grey mush.
                    continue
                if suspect is not None and (stamp is None or stamp >= suspect):
                    damaged, suspect = True, None
                if stamp is not None:
                    end = stamp + picture.duration
                yield picture, self.seconds(stamp), lost, damaged
                lost, started = 0, True
        self.lost_at_end += lost
        if end is not None and (promised := containers.promised_end(self.container, self.stream)):
            shortfall = promised - end * self._tick
            self.shortfall = shortfall if shortfall * float(self.stream.guessed_rate or 1) > _SLACK else 0.0

    def _demux(self) -> Iterator[av.Packet]:
        packets = containers.packets_of(self.container, self.stream)
        if self.container.format.name == "dhav":
            packets = dahua.restamp(packets, self._path)
        size = 0
        try:
            for packet in packets:
                self._taken += 1
                size += packet.size
                yield packet
        except containers.Unreadable:
            unread = (self.container.size or 0) - size
            self.lost_at_end += max(1, self._taken * unread // max(size, 1))
        else:
            # Unlike a length in a header, an index lists only frames that were recorded.
            self.lost_at_end += max(0, self.stream.frames - self._taken) if self.indexed else 0

    def _jump(self, point: SeekPoint) -> None:
        self._decoder.flush_buffers()
        if (stamp := point.stamp) is None:
            deque(islice(self.packets, max(point.number - self._taken, 0)), maxlen=0)
            return
        with suppress(av.FFmpegError, OSError):  # Then the packets on the way are skipped one by one.
            self.container.seek(stamp, stream=self.stream)
        self.packets = dropwhile(lambda packet: (packet.dts or 0) < stamp, self._demux())
