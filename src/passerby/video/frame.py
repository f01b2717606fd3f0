"""One picture with its place in time."""

from datetime import datetime

import av
import numpy as np

from passerby.boxes import Array


class Frame:
    """A picture with its true time. Pixels are converted only when asked for."""

    __slots__ = ("_picture", "_planes", "clock", "gap", "index", "size", "time")

    def __init__(
        self,
        picture: av.VideoFrame | Array,
        index: int,
        time: float,
        size: tuple[int, int],
        clock: datetime | None = None,
        gap: float = 0.0,
    ) -> None:
        self._picture = picture
        self._planes: tuple[Array, Array, Array] | None = None
        self.index, self.time, self.size, self.clock, self.gap = index, time, size, clock, gap

    @classmethod
    def from_bgr(cls, bgr: Array, index: int, time: float) -> "Frame":
        return cls(bgr, index, time, (bgr.shape[1], bgr.shape[0]))

    def planes(self) -> tuple[Array, Array, Array]:
        if self._planes is None:
            picture = self._picture
            if not isinstance(picture, av.VideoFrame):
                picture = av.VideoFrame.from_ndarray(picture, "bgr24")
            if picture.format.name != "yuv420p":
                picture = picture.reformat(
                    format="yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG", threads=1
                )
            y, u, v = (
                np.ndarray((p.height, p.width), np.uint8, p, 0, (p.line_size, 1)) for p in picture.planes
            )
            self._planes = y, u, v
        return self._planes

    def bgr(self) -> Array:
        if not isinstance(self._picture, av.VideoFrame):
            return self._picture
        return np.ascontiguousarray(
            self._picture.to_ndarray(format="bgr24", width=self.size[0], height=self.size[1], threads=1)
        )
