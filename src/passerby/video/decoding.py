"""Decoder settings and limits that files, images and live streams share."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import TypeVar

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
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}

_MAX_THREADS = 4  # Each holds a picture in memory, and more would outrun the tracker.

T = TypeVar("T")


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The first video stream that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            if stream.codec_context is None:
                raise SourceError(f"{name} uses a video codec that FFmpeg cannot decode.")
            if stream.width * stream.height > MAX_PIXELS:
                raise SourceError(f"{name} has pictures of {stream.width}x{stream.height}. {LIMITS}")
            return stream
    raise SourceError(f"{name} holds no video.")


def display_of(picture: av.VideoFrame, pixel_aspect: Fraction | None, name: str) -> Display:
    display = Display.of(picture, pixel_aspect)
    if min(display.size) < _SIDES[0] or max(display.size) > _SIDES[1]:
        raise SourceError(f"{name} has pictures of {display.size[0]}x{display.size[1]}. {LIMITS}")
    return display


def decoder_of(stream: av.VideoStream, threads: bool = False) -> av.VideoCodecContext:
    """With `threads`, FFmpeg decodes the next few pictures while the caller works, without the GIL."""
    decoder = stream.codec_context
    decoder.options = dict(DECODER_OPTIONS)
    # Otherwise one lost H.265 picture takes with it all the others up to the next key frame.
    decoder.flags |= Flags.output_corrupt
    decoder.thread_type = "FRAME"
    decoder.thread_count = min(cpu_count() + 1, _MAX_THREADS) if threads else 1
    return decoder


def packet_of(picture: bytes | av.Packet) -> av.Packet:
    """A copy of one whole coded picture, with the padding that decoders read past its end."""
    packet = av.Packet(len(memoryview(picture)))
    packet.update(picture)  # type: ignore[arg-type]
    packet.is_keyframe = True  # Or FFmpeg adds each PNG to the one before.
    return packet


def read_ahead(items: Iterator[T], depth: int = 3) -> Generator[T, None, None]:
    """`items`, made in a second thread, for the codecs that FFmpeg cannot run beside the caller."""
    with ThreadPoolExecutor(1, "passerby-read") as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
