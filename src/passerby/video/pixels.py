"""From whatever a decoder gives to upright video-range BT.601 planes, or to BGR."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from passerby.geometry.boxes import Array

Planes = tuple[Array, Array, Array]

# Cameras send these, and OpenCV converts them about three times as fast as FFmpeg.
_COMMON_LAYOUTS = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p"})

# FFmpeg's AVColorRange and AVColorSpace.
_FULL_RANGE = 2
_BT709 = 1
_BT601_OR_UNKNOWN = frozenset({2, 4, 5, 6})

# Each row is the weight of BT.709's (U - 128, V - 128) in BT.601's Y, U or V. It follows from the
# standards' luma weights: red and blue count 0.2126 and 0.0722 in the first, 0.299 and 0.114 in the second.
_BT709_MIX = np.array([(0.0993, 0.1917), (0.9899, -0.1107), (-0.0725, 0.9834)])
_TO_VIDEO_RANGE = 219 / 255, 16, 224 / 255  # Luma's gain and black level, and chroma's gain.


@dataclass(frozen=True, slots=True)
class Display:
    """How a player shows a source: transposed, then flipped, then stretched to `size` (width, height)."""

    size: tuple[int, int]
    transposed: bool = False
    flip: int | None = None  # As cv2.flip takes it.
    stored_width: int | None = None  # Once upright, and before the stretch.

    @classmethod
    def of(cls, picture: av.VideoFrame, pixel_aspect: float) -> "Display":
        a, b, c, d = 1, 0, 0, 1
        if (matrix := picture.side_data.get("DISPLAYMATRIX")) is not None:
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        aspect = pixel_aspect if 0.25 <= pixel_aspect <= 4 else 1
        transposed = abs(b) + abs(c) > abs(a) + abs(d)
        if transposed:
            width, height, across, down = picture.height / aspect, picture.width, c, b
        else:
            width, height, across, down = picture.width * aspect, picture.height, a, d
        flip = {(True, True): -1, (True, False): 1, (False, True): 0}.get((across < 0, down < 0))
        stored_width = picture.height if transposed else picture.width
        return cls((max(round(width), 1), height), transposed, flip, stored_width)

    def turn(self, image: Array) -> Array:
        if self.transposed:
            image = cv2.transpose(image)
        return image if self.flip is None else cv2.flip(image, self.flip)


def planes_of(picture: av.VideoFrame, display: Display) -> Planes:
    """Copies nothing for plain yuv420p."""
    layout, matrix = picture.format.name, picture.colorspace
    if layout in _COMMON_LAYOUTS and (matrix in _BT601_OR_UNKNOWN or matrix == _BT709):
        y, u, v = map(_view, picture.planes)
        if layout.endswith("422p"):
            u, v = u[::2], v[::2]
        full_range = layout.startswith("yuvj") or picture.color_range == _FULL_RANGE
        if matrix == _BT709:
            y, u, v = _from_bt709(y, u, v, *(_TO_VIDEO_RANGE if full_range else (1, 0, 1)))
        elif full_range:
            y, u, v = _from_full_range(y, u, v, *_TO_VIDEO_RANGE)
    else:
        plain = picture.reformat(format="yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG", threads=1)
        y, u, v = map(_view, plain.planes)
    if picture.interlaced_frame:
        y, u, v = map(_blend_fields, (y, u, v))
    return display.turn(y), display.turn(u), display.turn(v)


def bgr_of(picture: av.VideoFrame, display: Display) -> Array:
    bgr = picture.to_ndarray(format="bgr24", threads=1)
    bgr = display.turn(_blend_fields(bgr) if picture.interlaced_frame else bgr)
    if bgr.shape[1::-1] != display.size:
        return cv2.resize(bgr, display.size)
    # Callers draw on it, so it must not be the decoder's own memory.
    return bgr.copy() if picture.format.name == "bgr24" else np.ascontiguousarray(bgr)


def planes_of_bgr(bgr: Array) -> Planes:
    height, width = bgr.shape[:2]
    if height % 2 or width % 2:
        bgr = cv2.copyMakeBorder(bgr, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    packed, rows = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), len(bgr)
    u, v = packed[rows:].reshape(2, rows // 2, -1)
    return packed[:height, :width], u, v


def _view(plane: VideoPlane) -> Array:
    """Read-only, because the decoder predicts later pictures from this memory."""
    step = plane.line_size
    rows = np.frombuffer(memoryview(plane).toreadonly(), np.uint8).reshape(-1, abs(step))[:, : plane.width]
    return rows if step > 0 else rows[::-1].copy()  # Some AVI files are stored bottom row first.


def _from_full_range(y: Array, u: Array, v: Array, gain: float, black: int, chroma_gain: float) -> Planes:
    u, v = (cv2.convertScaleAbs(plane, alpha=chroma_gain, beta=128 * (1 - chroma_gain)) for plane in (u, v))
    return cv2.convertScaleAbs(y, alpha=gain, beta=black), u, v


def _from_bt709(y: Array, u: Array, v: Array, gain: float, black: int, chroma_gain: float) -> Planes:
    shift, u, v = (
        cv2.addWeighted(u, of_u, v, of_v, 128 * (1 - of_u - of_v)) for of_u, of_v in chroma_gain * _BT709_MIX
    )
    # Four times as fast as cv2.resize.
    doubled = cv2.merge([shift, shift]).reshape(len(shift), -1).repeat(2, axis=0)
    return cv2.addWeighted(y, gain, doubled[: y.shape[0], : y.shape[1]], 1, black - 128), u, v


def _blend_fields(image: Array) -> Array:
    """Weighs each row 1:2:1 with its neighbours, which removes the comb on whoever moves between fields."""
    return cv2.GaussianBlur(image, (1, 3), 0)
