"""Decoder settings and limits that files, images and live streams share."""

from typing import Any, BinaryIO, NamedTuple

import av
from av.codec.context import Flags
from av.container import InputContainer
from av.stream import Disposition
from loky import cpu_count

from passerby.errors import SourceError
from passerby.video.pixels import Display

MAX_PIXELS = 8192 * 8192
"""Twice 8K video. FFmpeg is told too, so that it refuses a larger picture before making room for it."""

_SIDES = (16, 16384)

LIMITS = f"Pictures may have {_SIDES[0]} to {_SIDES[1]} pixels a side, and {MAX_PIXELS // 10**6} megapixels."
_DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
# Before version 19, PyAV has to be asked to put up with metadata that is not UTF-8.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_MAX_THREADS = 4  # Each holds a picture in memory, and more would outrun the tracker.

RawPicture = tuple[av.VideoFrame, float | None, int, bool]
"""A picture, its timestamp in seconds, how many pictures were lost before it, and whether it is damaged."""


class SeekPoint(NamedTuple):
    """A picture at which reading can begin: its number, its time and, in an indexed file, its timestamp."""

    number: int
    time: float
    stamp: int | None = None


def open_input(file: str | BinaryIO, options: dict[str, str], **how: Any) -> InputContainer:
    return av.open(file, "r", container_options=options, options=_DECODER_OPTIONS, **how, **_LENIENT)


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The first video stream that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            if (codec := stream.codec_context) is None:
                raise SourceError(f"{name} uses a video codec that FFmpeg cannot decode.")
            if codec.width * codec.height > MAX_PIXELS:
                raise SourceError(f"{name} has pictures of {codec.width}x{codec.height}. {LIMITS}")
            return stream
    raise SourceError(f"{name} holds no video.")


def display_of(picture: av.VideoFrame, pixel_aspect: float, name: str) -> Display:
    display = Display.of(picture, pixel_aspect)
    if min(display.size) < _SIDES[0] or max(display.size) > _SIDES[1]:
        raise SourceError(f"{name} has pictures of {display.size[0]}x{display.size[1]}. {LIMITS}")
    return display


def decoder_of(stream: av.VideoStream, threads: bool = False) -> av.VideoCodecContext:
    """With `threads`, FFmpeg decodes the next few pictures while the caller works, without the GIL."""
    decoder = stream.codec_context
    decoder.options = dict(_DECODER_OPTIONS)
    # Otherwise one lost H.265 picture takes with it all the others up to the next key frame.
    decoder.flags |= Flags.output_corrupt
    decoder.thread_type = "FRAME"
    decoder.thread_count = min(cpu_count() + 1, _MAX_THREADS) if threads else 1
    return decoder


def packet_of(picture: bytes) -> av.Packet:
    """A copy of one whole coded picture, with the padding that decoders read past its end."""
    packet = av.Packet(len(picture))
    packet.update(picture)
    packet.is_keyframe = True  # Or FFmpeg adds each PNG to the one before.
    return packet
