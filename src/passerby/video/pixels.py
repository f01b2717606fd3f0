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

# Matrices from (Y, U, V, 1) to video-range BT.601. Those for BT.709 follow from the standards' luma weights:
# red and blue count 0.2126 and 0.0722 there, and 0.299 and 0.114 in BT.601.
PLAIN = np.eye(3, 4)
_FROM_FULL_RANGE = np.array([[219, 0, 0, 16 * 255], [0, 224, 0, 128 * 31], [0, 0, 224, 128 * 31]]) / 255
_FROM_BT709 = np.array(
    [(1, 0.0993, 0.1917, -37.248), (0, 0.9899, -0.1107, 15.462), (0, -0.0725, 0.9834, 11.405)]
)
_MIXES = {  # by whether it is BT.709, and full range
    (False, False): PLAIN,
    (False, True): _FROM_FULL_RANGE,
    (True, False): _FROM_BT709,
    (True, True): _FROM_BT709 @ np.r_[_FROM_FULL_RANGE, [[0, 0, 0, 1]]],
}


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


def decoded_planes(picture: av.VideoFrame, display: Display) -> tuple[Planes, Array]:
    """Upright 4:2:0 planes, and the matrix that makes their colours plain. Usually copies nothing."""
    layout, matrix = picture.format.name, picture.colorspace
    if layout in _COMMON_LAYOUTS and (matrix in _BT601_OR_UNKNOWN or matrix == _BT709):
        y, u, v = map(_view, picture.planes)
        if layout.endswith("422p"):
            u, v = u[::2], v[::2]
        mix = _MIXES[matrix == _BT709, layout.startswith("yuvj") or picture.color_range == _FULL_RANGE]
    else:
        plain = picture.reformat(format="yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG", threads=1)
        (y, u, v), mix = map(_view, plain.planes), PLAIN
    if picture.interlaced_frame:
        y, u, v = map(_blend_fields, (y, u, v))
    return (display.turn(y), display.turn(u), display.turn(v)), mix


def mixed(planes: Planes, mix: Array) -> Planes:
    """Whole planes in video-range BT.601."""
    if mix is PLAIN:
        return planes
    y, u, v = planes
    shift = cv2.addWeighted(u, mix[0, 1], v, mix[0, 2], mix[0, 3] + 128)
    u, v = (cv2.addWeighted(u, of_u, v, of_v, rest) for _, of_u, of_v, rest in mix[1:])
    # Four times as fast as cv2.resize.
    doubled = cv2.merge([shift, shift]).reshape(len(shift), -1).repeat(2, axis=0)
    return cv2.addWeighted(y, mix[0, 0], doubled[: y.shape[0], : y.shape[1]], 1, -128), u, v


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


def _blend_fields(image: Array) -> Array:
    """Weighs each row 1:2:1 with its neighbours, which removes the comb on whoever moves between fields."""
    return cv2.GaussianBlur(image, (1, 3), 0)
