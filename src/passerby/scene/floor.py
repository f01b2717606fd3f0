"""The map from the picture to the floor, in metres."""

import math
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from passerby.compiling import Numbers, Size, inlined
from passerby.errors import InputError
from passerby.geometry.boxes import Array

# Towards the horizon a pixel spans ever more floor. Past about ten times the usual distance, too much.
MIN_NEARNESS = 0.1
MAX_METRES = 1e4  # from the origin
_EDGE_STEPS = 16  # a wide lens bends a polygon's edges on the floor

_Entry = Annotated[float, Meta(ge=-1e9, le=1e9)]
_Row = tuple[_Entry, _Entry, _Entry]
_Side = Annotated[int, Meta(ge=1, le=2**20)]


@inlined
def centred(x: Numbers, y: Numbers, size: Size) -> tuple[Numbers, Numbers]:
    """From the picture's centre, in halves of its longer side."""
    return (2 * x - size[0]) / max(size), (2 * y - size[1]) / max(size)


@inlined
def on_floor(h: Numbers, distortion: float, x: Numbers, y: Numbers, size: Size) -> tuple[Numbers, ...]:
    """A pixel's place in homogeneous coordinates. The last, its nearness, is 0 at the horizon."""
    x, y = centred(x, y, size)
    z = 1 + distortion * (x * x + y * y)
    return (
        h[0][0] * x + h[0][1] * y + h[0][2] * z,
        h[1][0] * x + h[1][1] * y + h[1][2] * z,
        h[2][0] * x + h[2][1] * y + h[2][2] * z,
    )


class Floor(Struct, frozen=True):
    """One flat floor, as a camera sees it.

    Attributes:
        size: The width and height of the picture in whose pixels points are given.
        homography: Takes a `centred` point, as (x, y, 1 + distortion * (xx + yy)), to homogeneous metres.
            Its last row gives about 1 where people usually are.
        distortion: Of the lens, by the division model. It is negative for a wide one.
        measured: Whether the scale comes from a length or points that were measured, not from people.
    """

    size: tuple[_Side, _Side]
    homography: tuple[_Row, _Row, _Row]
    distortion: Annotated[float, Meta(ge=-100, le=0)] = 0.0
    measured: bool = False

    def __post_init__(self) -> None:
        if not np.linalg.cond(self.homography) < 1e12:
            raise ValueError("the floor's homography has no inverse")

    @classmethod
    def around(cls, usual: ArrayLike, size: Size, homography: Array, distortion: float) -> "Floor":
        """With `homography` at any scale, and of either sign. `usual` are pixels where people are."""
        nearness = _on_floor(homography, distortion, usual, size)[2]
        return cls(size, _rows(homography / np.median(nearness)), _short(distortion))

    @classmethod
    def through(cls, points: ArrayLike, metres: ArrayLike, size: Size, distortion: float = 0.0) -> "Floor":
        """The floor on which four pixels lie at `metres`. Raises `InputError` if no camera could see that."""
        rays = _on_floor(np.eye(3), distortion, points, size)
        frames = _frame(rays), _frame(np.c_[metres, np.ones(4)].T)
        floor = cls.around(points, size, frames[1] @ np.linalg.inv(frames[0]), distortion)
        if np.isnan(floor.to_metres(points)).any():
            raise InputError("its metres do not fit its points. Give both in the same order.")
        return replace(floor, measured=True)

    def scaled(self, ends: ArrayLike, metres: float) -> "Floor":
        """The floor on which two pixels are `metres` apart. Raises `InputError` if it does not reach them."""
        if not (apart := math.dist(*self.to_metres(ends))) > 0:
            raise InputError("its ends must be apart, on the floor, and well below the horizon.")
        factors = np.array([[metres / apart], [metres / apart], [1]])
        return replace(self, homography=_rows(factors * self.homography), measured=True)

    def to_metres(self, points: ArrayLike) -> Array:
        """(n, 2) for (n, 2) pixels. NaN above the horizon, and close to it."""
        *place, nearness = _on_floor(self.homography, self.distortion, points, self.size)
        return np.column_stack(place) / np.where(nearness > MIN_NEARNESS, nearness, np.nan)[:, None]

    def to_pixels(self, places: ArrayLike) -> Array:
        """The inverse of `to_metres`. NaN behind the camera."""
        x, y, z = np.linalg.solve(self.homography, np.c_[places, np.ones(np.shape(places)[0])].T)
        depth = z + np.sqrt(z * z - 4 * self.distortion * (x * x + y * y))
        offsets = np.column_stack([x, y]) / np.where(depth > 0, depth, np.nan)[:, None]
        return offsets * max(self.size) + np.divide(self.size, 2)

    def outline(self, points: ArrayLike, *, closed: bool) -> Array:
        """`to_metres` of a line or polygon, with points enough to follow its edges."""
        corners = np.asarray(points, float)
        corners = np.r_[corners, corners[:1]] if closed else corners
        edges = np.linspace(corners[:-1], corners[1:], _EDGE_STEPS, endpoint=False, axis=1)
        return self.to_metres(np.r_[edges.reshape(-1, 2), corners[-1:]])

    def area(self, polygon: ArrayLike) -> float | None:
        """In square metres. None if it reaches the horizon."""
        outline = self.outline(polygon, closed=True)
        return None if np.isnan(outline).any() else cv2.contourArea((outline - outline[0]).astype(np.float32))


def _on_floor(homography: ArrayLike, distortion: float, points: ArrayLike, size: Size) -> Array:
    x, y = np.reshape(points, (-1, 2)).T
    return np.array(on_floor(homography, distortion, x, y, size))


def _rows(matrix: Array) -> tuple[_Row, _Row, _Row]:
    """Rounded, to be short in a file."""
    first, second, third = ((_short(a), _short(b), _short(c)) for a, b, c in matrix)
    return first, second, third


def _short(value: float) -> float:
    return float(f"{value:.9g}")


def _frame(points: Array) -> Array:
    """The homography that takes the three axes and (1, 1, 1) to four homogeneous columns."""
    volumes = [abs(np.linalg.det(np.delete(points, left_out, axis=1))) for left_out in range(4)]
    if min(volumes) <= 1e-3 * max(volumes):
        raise InputError("three of its points are in one straight line. Spread them round the floor.")
    return points[:, :3] * np.linalg.solve(points[:, :3], points[:, 3])
