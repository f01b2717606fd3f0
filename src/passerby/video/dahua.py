"""The times in Dahua's `.dav` files.

Each frame's header holds the recorder's date, to the second, and a 16-bit count of milliseconds. FFmpeg
starts the count afresh at each new second, which puts a false hole in the first and a jolt in the others.
"""

import struct
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import av

_HEADER = struct.Struct("<4s16xH")
_MAX_DISAGREEMENT = 2000  # Milliseconds between the count and the date, past which the date is right.


def restamp(packets: Iterator[av.Packet], path: Path) -> Iterator[av.Packet]:
    """Times `packets` by the count, except where the date shows that the recorder paused."""
    stamp, last_count = None, 0
    with path.open("rb", buffering=0) as file:
        for packet in packets:
            if packet.pos is not None and packet.pts is not None:
                file.seek(packet.pos)
                magic, count = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
                step = (count - last_count) % 2**16 if magic == b"DHAV" else 0
                counted = stamp + step if stamp is not None and step else packet.pts
                stamp = counted if abs(counted - packet.pts) <= _MAX_DISAGREEMENT else packet.pts
                packet.pts = packet.dts = stamp
                last_count = count
            yield packet


def clock_of(packet: av.Packet) -> datetime | None:
    """FFmpeg gives the recorder's local time as if it were in UTC."""
    stamp = (packet.pts or 0) / 1000
    return (datetime(1970, 1, 1) + timedelta(seconds=stamp)).astimezone() if 9e8 < stamp < 4e9 else None
