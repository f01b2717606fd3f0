"""Writes video as recorders do. Each picture shows its own number, so tests can tell which one they got."""

import struct
from datetime import timedelta
from fractions import Fraction

import av
import cv2
import numpy as np

SIZE = (160, 96)
BITS = 10
ORANGE = (40, 110, 220)
_GRAIN = np.random.default_rng(0).integers(60, 200, (64, 512, 1), np.uint8)


def picture(number, size=SIZE):
    """The number in binary along the top, orange at the bottom left, and moving grain for bulk."""
    bgr = np.empty((SIZE[1], SIZE[0], 3), np.uint8)
    bgr[:32] = np.repeat([230 if number >> bit & 1 else 20 for bit in range(BITS)], 16)[:, None]
    bgr[32:] = np.roll(_GRAIN, 37 * number, axis=1)[:, : SIZE[0]]
    bgr[48:, :48] = ORANGE
    return cv2.resize(bgr, size, interpolation=cv2.INTER_NEAREST)


def number_in(frame):
    luma = frame.planes()[0]
    row = luma[len(luma) // 6]
    return sum(1 << bit for bit in range(BITS) if row[int((bit + 0.5) / BITS * len(row))] > 128)


def numbers_in(frames):
    return [number_in(frame) for frame in frames]


def record(
    path,
    frames=30,
    *,
    first=0,
    rate=10,
    codec="libx264",
    container=None,
    layout="yuv420p",
    size=SIZE,
    times=None,
    options=None,
    muxing=None,
    metadata=None,
    prepare=None,
    draw=picture,
):
    """Writes pictures `first` onwards, at `times` or evenly. `prepare` gets the unopened stream."""
    defaults = {
        "libx264": {"preset": "veryfast", "g": "10", "sc_threshold": "0", "b_strategy": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": "keyint=10:log-level=none:pools=none"},
    }
    with av.open(f"file:{path}", "w", format=container, container_options=muxing or {}) as output:
        output.metadata.update(metadata or {})
        stream = output.add_stream(codec, rate, defaults.get(codec, {"b": "2M"}) | (options or {}))
        coder = stream.codec_context
        coder.width, coder.height, coder.pix_fmt, coder.thread_count = *size, layout, 1
        tick = coder.time_base = Fraction(1, rate if times is None else 1000)
        if prepare:
            prepare(stream)
        for place, time in enumerate(np.arange(frames) / rate if times is None else times):
            frame = av.VideoFrame.from_ndarray(draw(first + place, size), "bgr24").reformat(
                format=layout,
                dst_colorspace="ITU709" if coder.colorspace == 1 else "ITU601",
                dst_color_range="JPEG" if "j" in layout or layout == "gray" else "MPEG",
            )
            frame.pts, frame.time_base = round(time / tick), tick
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def packets(path):
    """The byte position, data and key flag of each packet."""
    with av.open(str(path)) as source:
        return [(packet.pos, bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]


def record_dav(path, start, times, rate=10):
    """Dahua's format, which FFmpeg reads but does not write: a header and a trailer round each packet."""
    raw = record(path.with_suffix(".h264"), len(times), rate=rate, options={"bf": "0"})
    with path.open("wb") as file:
        for number, ((_, data, key), time) in enumerate(zip(packets(raw), times, strict=True)):
            now = start + timedelta(seconds=time)
            day = (now.year - 2000) << 26 | now.month << 22 | now.day << 17
            date = day | now.hour << 12 | now.minute << 6 | now.second
            count = (65000 + round(1000 * time)) % 2**16
            extra = bytes([0x80, 0, SIZE[0] // 8, SIZE[1] // 8, 0x81, 0, 2, rate]) if key else b""
            length = 24 + len(extra) + len(data) + 8
            file.write(
                struct.pack("<4sB3xIIIHBx", b"DHAV", 0xFC + key, number, length, date, count, len(extra))
            )
            file.write(extra + data + b"dhav" + struct.pack("<I", length))
    return path


def record_images(folder, frames=12, name="frame{}.png"):
    folder.mkdir(exist_ok=True)
    for number in range(frames):
        cv2.imwrite(str(folder / name.format(number)), picture(number))
    return folder


def join(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)
    return path
