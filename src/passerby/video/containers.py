"""Opens a file by its content, and takes packets from it whatever state it is in."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags

from passerby.errors import SourceError
from passerby.video.decoding import open_input

# The timestamps that FFmpeg would make up for AVI are in the wrong order, and we measure the rate ourselves.
_OPTIONS = {"protocol_whitelist": "none", "fflags": "-genpts", "fpsprobesize": "0"}
_MAX_FAILURES = 1000  # In a row. Some demuxers fail for ever at one spot.


class Unreadable(Exception):
    """The rest of a file cannot be read."""


class _File(FileIO):
    def seek(self, offset: int, whence: int = 0) -> int:
        """A damaged index points past what the disk allows. FFmpeg copes, if it is told in C's way."""
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """FFmpeg gets a nameless file and may open nothing else, so a playlist in disguise reaches nothing."""
    with ExitStack() as opened:
        try:
            file = opened.enter_context(_File(path))
            file.name, head = "", file.read(8)
            if not head:
                raise SourceError(f"{path} is empty.")
            file.seek(0)
            container = opened.enter_context(open_input(file, _OPTIONS))
        except av.FFmpegError:
            if head[4:] == b"ftyp":
                raise SourceError(
                    f"{path} is an MP4 file without a readable index. "
                    "It is still being written, or its recorder or copy was stopped before the end."
                ) from None
            raise SourceError(f"{path} is not a video, or its start is damaged.") from None
        except OSError as error:
            raise SourceError(f"Cannot read {path}: {error.strerror}.") from None
        yield container


def packets_of(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Goes on after unreadable data, and marks the next packet as corrupt. None of the packets is empty."""
    failures = 0
    while failures < _MAX_FAILURES:
        try:
            for packet in container.demux(stream):
                if packet.size:
                    if failures:
                        packet.is_corrupt, failures = True, 0
                    yield packet
                elif packet.dts is None and packet.pos is None:
                    return  # PyAV's end mark. Past it, PyAV may trip over a stream that appeared mid-file.
            return
        except (av.FFmpegError, OSError):
            failures += 1
    raise Unreadable


def has_timestamps(container: InputContainer) -> bool:
    """FFmpeg makes some up for bare streams of pictures, at 25 a second."""
    kind = container.format
    return Flags.no_timestamps not in Flags(kind.flags) and not kind.name.endswith(("_pipe", "mpjpeg"))


def is_jumpy(container: InputContainer) -> bool:
    """Whether the format lets timestamps jump, as MPEG-TS, MPEG-PS and Dahua's do."""
    return Flags.ts_discont in Flags(container.format.flags)


def promised_end(container: InputContainer, stream: av.VideoStream) -> float | None:
    """The timestamp, in seconds, at which the header says that `stream` ends."""
    if is_jumpy(container) or not has_timestamps(container):
        return None  # These have no header: FFmpeg guesses their length.
    tick = float(stream.time_base or 0)
    if container.format.name == "avi":
        return stream.frames * tick
    if stream.duration:
        return ((stream.start_time or 0) + stream.duration) * tick
    if len(container.streams) == 1:
        return (container.duration or 0) / av.time_base
    # Matroska's own length is that of the longest stream, which may be the sound.
    tag = re.fullmatch(r"([0-9]{1,6}):([0-9]{2}):([0-9]{2}\.[0-9]+)", stream.metadata.get("DURATION", ""))
    return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) if tag else None
