"""What the teacher is shown: upright windows that each hold one person, or a whole group of them."""

from typing import NamedTuple

import cv2
import numpy as np

from passerby.detectors.base import Teacher
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, SIZE, UP, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Shot
from passerby.scene.geometry import Geometry
from passerby.scene.tiles import TileShape

# In person-heights, across and along the body.
MARGIN = np.array([0.3, 0.22])  # a detector needs to see where someone ends
MAX_REACH = np.array([2.5, 2.0])  # from the first person to the group's edge
GROUP_WIDTH = 0.6  # anything wider is more than one person
MAX_GROUP_ENLARGEMENT = 3.0  # beyond it there is only more blur to pay for
MIN_STIRRING = 0.1  # of the pixels round a part of a group; leaves and glints stir fewer
MAX_LEAN = 0.25  # radians between the window's up and that of anyone in it
MAX_PIXELS = np.array([496, 376])
# From above, a crowd is one blob and leans all ways, so a window holds one person and their neighbours.
ROUND_SIDE, ROUND_ZOOM = 2.7, 0.66
BORDER = 0.06  # round a whole picture, so that those at its edge do not pass for cut by the window's
WHOLE_SHARE = 0.97  # of a box, which must lie in a window for the teacher to have seen it


class Window(NamedTuple):
    """A tile of its own `shape`."""

    shot: Shot
    tile: Array
    shape: TileShape

    @property
    def box(self) -> Array:
        """(1, 6): the oriented box of all that it shows."""
        box = self.tile[None].copy()
        box[0, SIZE] = np.multiply(self.shape[:2], self.tile[HEIGHT] / self.shape.person)
        return box

    @property
    def cost(self) -> int:
        return self.shape.width * self.shape.height


def window_round(
    person: Array, shot: Shot, subtraction: Subtraction, geometry: Geometry, teacher: Teacher
) -> Window:
    """Holds the oriented box `person`, and all the foreground that joins onto it."""
    height, half = person[HEIGHT], person[SIZE] / 2
    if geometry.from_above(person[None, CENTRE])[0]:
        return round_window(person, shot, teacher)
    points = _joined_foreground(person, shot, subtraction)
    points = points[geometry.up_at(points) @ person[UP] > np.cos(MAX_LEAN)]
    steps = np.concatenate(oriented.offsets(person[None], points)).T
    steps = steps[(np.abs(steps) < MAX_REACH * height).all(1)]
    if len(steps) and np.ptp(steps[:, 0]) > GROUP_WIDTH * np.ptp(steps[:, 1]):
        # A group also passes for one large person. Its true size is that of someone who stands amid it.
        feet = person[CENTRE] + person[UP] * np.percentile(steps[:, 1], 25)
        height = np.clip(geometry.height_at(feet[None])[0], min(0.6 * np.ptp(steps[:, 1]), height), height)
        half *= height / person[HEIGHT]
    steps = np.vstack([steps, half, -half])
    low, high = steps.min(0), steps.max(0)
    wanted: float = teacher.shape.person
    if high[0] - low[0] > GROUP_WIDTH * height:
        wanted = min(max(MAX_GROUP_ENLARGEMENT * height, wanted), wanted * teacher.group_zoom)
    size = high - low + 2 * MARGIN * height
    scale = int(min(wanted, *(MAX_PIXELS * height / size)))
    right, up = (low + high) / 2
    centre = person[CENTRE] + oriented.right_of(person[UP]) * right + person[UP] * up
    columns, rows = (size * scale / height).round().astype(int).tolist()
    return Window(shot, np.array([*centre, height, height, *person[UP]]), TileShape(columns, rows, scale))


def round_window(person: Array, shot: Shot, teacher: Teacher) -> Window:
    """Holds someone who is seen from above, and their neighbours."""
    scale = round(teacher.shape.person * ROUND_ZOOM)
    return Window(shot, person, TileShape(int(ROUND_SIDE * scale), int(ROUND_SIDE * scale), scale))


def whole_window(shot: Shot, up: Array) -> Window:
    """All of the picture, turned so that `up`, which lies along one of its sides, points up."""
    size = np.array(shot.picture.size)
    sides = (size if up[1] else size[::-1]) + BORDER * size.max()
    width, height = (sides * np.sqrt(MAX_PIXELS.prod() / sides.prod())).astype(int).tolist()
    return Window(shot, np.array([*size / 2, *sides, *up]), TileShape(width, height, height))


def shown(windows: Array, boxes: Array) -> Array:
    """(m,) whether each of `boxes` lies in one of the oriented boxes `windows`."""
    return oriented.intersections(windows, boxes).max(0, initial=0) >= WHOLE_SHARE * oriented.areas(boxes)


def _joined_foreground(person: Array, shot: Shot, subtraction: Subtraction) -> Array:
    """(n, 2) scene points on the outlines of the moving blobs that touch `person`."""
    mask = subtraction.mask(shot)
    zoom = shot.picture.size[0] / mask.shape[1]
    side = int(0.1 * person[HEIGHT] / zoom) | 1
    # Patches of sun are foreground too, but nothing moves in them.
    stirring = (
        cv2.blur((subtraction.motion(shot) > 0).astype(np.float32), (3 * side, 3 * side)) > MIN_STIRRING
    )
    closed = cv2.morphologyEx(mask * stirring, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    body = oriented.points_in(person[None], np.array([(0, y) for y in (-0.3, -0.1, 0.1, 0.3)]))[0] / zoom
    outlines = [
        outline[:, 0]
        for outline in cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if any(cv2.pointPolygonTest(outline, point, False) >= 0 for point in body.tolist())
    ]
    return (np.concatenate([np.empty((0, 2)), *outlines]) + 0.5) * zoom
