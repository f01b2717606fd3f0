"""Where to look ([VB] 3.3): at expected tracks, at unexplained foreground, and slowly at everything else."""

from functools import lru_cache

import cv2
import numpy as np

from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import CENTRE, HEIGHT, NO_BOXES, TYPICAL_ASPECT, UP, Array
from passerby.scene.geometry import Geometry
from passerby.scene.regions import look_up
from passerby.scene.tiles import REACH, covers, fewest_tiles
from passerby.tracking.foreground import fill_boxes, grid_size

POINT_SPACING = 0.3  # person-heights between search points: about a body's width
SCALE_STEP = 1.4
MAX_SQUARE_HEIGHTS = 9000  # in one picture, which bounds memory: people of 30 pixels at 4K, and 15 at 1080p
MIN_BLOB_CELLS = 2
MIN_AREA_SHARE = 0.15  # of a person's expected area, as in [VB]
GROWTH_CELLS = 1.5
MIN_FILL = 0.3

TRACK_REACH = 0.36  # less than a tile's, since a track is not quite where it is expected
MAX_SEARCH_POINTS, MAX_SEARCH_TILES = 96, 10  # per picture: the ceiling on cost when everything moves
FIRST_PICTURE_ALLOWANCE = 5
RETRY_SECONDS, MAX_RETRY_SECONDS = 0.05, 1.6  # doubles each time that foreground turns out to be nobody
EMPTY_AREA_ATTENTION = 0.25
SWEEP_SECONDS = 0.6  # per tile

_BODY = np.array([(x, y) for x in (-0.22, 0.22) for y in (-0.38, -0.19, 0, 0.19, 0.38)])
_SURROUND = np.array([(0, 0.68), (0, -0.68), (-1.0, 0.2), (1.0, 0.2)])


def places(geometry: Geometry, spacing: float) -> Array:
    """Boxes of everyone who could be in view, `spacing` person-heights apart.

    Each scale has its own grid of centres, of which those remain whose feet fit that scale. So a high camera
    gets one scale at each place, and a low one gets several.
    """
    low, high = geometry.height_range
    low = max(low, (np.prod(geometry.size) / MAX_SQUARE_HEIGHTS) ** 0.5)
    high = max(high, low)
    found = []
    for height in np.geomspace(low, high, int(np.log(high / low) / np.log(SCALE_STEP)) + 2):
        xs, ys = (np.linspace(0, side, int(side / (spacing * height)) + 2) for side in geometry.size)
        centres = np.stack(np.meshgrid((xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2), -1).reshape(-1, 2)
        up = geometry.up_at(centres) * height
        ends = [
            np.maximum(geometry.height_at(centres - up * (0.5 + step)), low)
            for step in (-spacing / 2, spacing / 2)
        ]
        heights = np.clip(height, np.minimum(*ends), np.maximum(*ends))
        fits = np.abs(np.log(heights / height)) <= np.log(SCALE_STEP) / 2
        found.append(geometry.boxes_at(centres[fits], heights[fits]))
    return np.concatenate(found)


class SearchPoints:
    """Turns a foreground mask into the places where a person would explain it."""

    def __init__(self, geometry: Geometry) -> None:
        self.grid = columns, rows = grid_size(geometry)
        self.boxes = places(geometry, POINT_SPACING)
        cells = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
        self._centres = look_up(cells, self.boxes[:, CENTRE], geometry.size)
        self._probes = look_up(cells, oriented.points_in(self.boxes, np.r_[_BODY, _SURROUND]), geometry.size)
        self._cell = geometry.size[0] / columns, geometry.size[1] / rows
        middles = (np.indices(self.grid).T.reshape(-1, 2) + 0.5) * self._cell
        # A body is about the ellipse inside its box.
        expected = geometry.height_at(middles) ** 2 * TYPICAL_ASPECT * np.pi / 4 / np.prod(self._cell)
        self._least_area = np.maximum(MIN_AREA_SHARE * expected, MIN_BLOB_CELLS).reshape(rows, columns)

    def blobs(self, mask: Array) -> list[Array]:
        """The outlines, in grid cells, of the connected components that are large enough to be someone."""
        # The smallest people are two cells wide, so the opening removes only what is alone.
        opened = cv2.bitwise_and(mask, cv2.dilate(mask, _NEIGHBOURS))
        kept = []
        for contour in cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            area = cv2.contourArea(contour) + len(contour) / 2 + 1  # Pick's theorem
            if area >= self._least_area[y + height // 2, x + width // 2]:
                kept.append(contour)
        return kept

    def find(self, mask: Array) -> tuple[Array, Array]:
        """The numbers of the search points in grown blobs, and how well a person there fits the mask."""
        if not cv2.countNonZero(mask) or not (blobs := self.blobs(mask)):
            return np.empty(0, np.intp), np.empty(0)
        outside = cv2.drawContours(np.ones_like(mask), blobs, -1, 0, cv2.FILLED)
        grown = cv2.distanceTransform(outside, cv2.DIST_L2, 3) <= GROWTH_CELLS
        points = np.flatnonzero(grown.ravel()[self._centres])
        seen = mask.ravel()[self._probes[points]] > 0
        fill, surround = (seen @ _PROBE_MEANS).T
        return points[fill >= MIN_FILL], (fill - 0.6 * surround)[fill >= MIN_FILL]


_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_PROBE_MEANS = np.repeat([[1 / len(_BODY), 0], [0, 1 / len(_SURROUND)]], [len(_BODY), len(_SURROUND)], axis=0)


_search_points = lru_cache(maxsize=2)(SearchPoints)  # they never change, so a batch's files share them


class Proposals:
    """Chooses each picture's tiles."""

    def __init__(self, geometry: Geometry, empty: Array) -> None:
        self._size = geometry.size
        self.points = _search_points(geometry)
        self._in_empty_area = look_up(empty, oriented.feet(self.points.boxes), self._size)
        self._wait = np.zeros(len(self.points.boxes))
        self._due = np.full(len(self.points.boxes), -np.inf)
        self._allowance = FIRST_PICTURE_ALLOWANCE
        self._sweep = _sweep_order(geometry, empty)
        self._swept, self._sweep_due = 0, -np.inf

    def tiles(self, mask: Array, expected: Array, resting: Array, time: float) -> tuple[Array, bool]:
        """Oriented boxes to cut tiles for, and whether there is foreground where nobody is `expected`."""
        tiles = _shared_tiles(expected[~resting])
        points, fit = self.points.find(fill_boxes(mask.copy(), expected, self._size, 0, grow=1.15))
        searched = self._search(points, fit, tiles, time)
        return np.concatenate([tiles, searched, self._next_swept(time)]), len(points) > 0

    def _search(self, points: Array, fit: Array, planned: Array, time: float) -> Array:
        allowance, self._allowance = self._allowance, 1
        due = self._due[points] <= time
        points, fit = points[due], fit[due]
        if not len(points):
            return NO_BOXES
        self._wait[points[self._due[points] < time - MAX_RETRY_SECONDS]] = 0
        urgency = fit - 0.3 * self._in_empty_area[points] - self._wait[points]
        points = points[np.argsort(-urgency, kind="stable")[: MAX_SEARCH_POINTS * allowance]]
        boxes = self.points.boxes[points]
        boxes = boxes[~covers(planned, boxes, REACH).any(0)]
        tiles = boxes[fewest_tiles(boxes, REACH, MAX_SEARCH_TILES * allowance)]
        seen = points[covers(np.concatenate([planned, tiles]), self.points.boxes[points], REACH).any(0)]
        least = np.where(self._in_empty_area[seen], RETRY_SECONDS / EMPTY_AREA_ATTENTION, RETRY_SECONDS)
        self._wait[seen] = np.minimum(np.maximum(self._wait[seen] * 2, least), MAX_RETRY_SECONDS)
        self._due[seen] = time + self._wait[seen]
        return tiles

    def _next_swept(self, time: float) -> Array:
        if time < self._sweep_due:
            return NO_BOXES
        self._swept, self._sweep_due = (self._swept + 1) % len(self._sweep), time + SWEEP_SECONDS
        return self._sweep[self._swept, None]


def _shared_tiles(people: Array) -> Array:
    """Few tiles that cover `people`: neighbours share one, which is centred between them."""
    if len(people) < 2:
        return people
    one, other = np.nonzero(covers(people, people, 2 * TRACK_REACH))
    tiles = (people[one[one <= other]] + people[other[one <= other]]) / 2
    tiles[:, UP] /= np.maximum(np.hypot(tiles[:, 4:5], tiles[:, 5:6]), 1e-9)
    wanted = covers(tiles, people, TRACK_REACH)
    chosen = []
    while (counts := wanted.sum(1)).max() > 1:
        chosen.append(best := counts.argmax())
        wanted &= ~wanted[best]
    return np.concatenate([tiles[chosen], people[wanted.any(0)]])


def _sweep_order(geometry: Geometry, empty: Array) -> Array:
    """Tiles that cover the view; large ones first, and those in empty areas less often."""
    tiles = places(geometry, 1.8 * REACH)
    tiles = tiles[np.argsort(-tiles[:, HEIGHT], kind="stable")]
    in_empty_area = look_up(empty, oriented.feet(tiles), geometry.size)
    shares = np.array_split(tiles[in_empty_area], round(1 / EMPTY_AREA_ATTENTION))
    return np.concatenate([part for share in shares for part in (tiles[~in_empty_area], share)])
