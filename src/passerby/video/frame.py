"""One picture with its place in time."""

from dataclasses import dataclass, field
from datetime import datetime

import av

from passerby.geometry.boxes import Array
from passerby.video.pixels import PLAIN, Display, Planes, bgr_of, decoded_planes, mixed, planes_of_bgr


@dataclass(slots=True, eq=False)
class Frame:
    """A picture with its true time. Its pixels are converted only when asked for: most never are.

    Attributes:
        index: The frame's number, from 0. Lost and dropped frames get none.
        time: Seconds from the start. It always increases.
        clock: The time of day, when known.
        gap: Seconds of video lost just before this frame.
    """

    _picture: av.VideoFrame | Array = field(repr=False)
    _display: Display = field(repr=False)
    index: int
    time: float
    clock: datetime | None = None
    gap: float = 0.0

    @classmethod
    def from_bgr(cls, bgr: Array, index: int, time: float) -> "Frame":
        """Wraps a (height, width, 3) uint8 picture without copying it."""
        return cls(bgr, Display((bgr.shape[1], bgr.shape[0])), index, time)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows the video's first frame."""
        return self._display.size

    def planes(self) -> Planes:
        """Y, U and V as upright 2-D uint8 arrays, not to be written to: video-range BT.601, 4:2:0.

        They have the resolution that was decoded, which differs from `size` if the pixels are not square or
        the stream has changed size.
        """
        return mixed(*self.decoded_planes())

    def decoded_planes(self) -> tuple[Planes, Array]:
        """`planes` in the colours that were decoded, and the (3, 4) matrix that converts those."""
        if isinstance(self._picture, av.VideoFrame):
            return decoded_planes(self._picture, self._display)
        return planes_of_bgr(self._picture), PLAIN

    def bgr(self) -> Array:
        """A new (height, width, 3) uint8 picture of `size`, or the one given to `from_bgr`."""
        picture = self._picture
        return bgr_of(picture, self._display) if isinstance(picture, av.VideoFrame) else picture
