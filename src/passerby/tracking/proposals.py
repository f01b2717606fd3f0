"""Where to look ([VB] 3.3): at expected tracks, at what moves, and now and then at what has changed."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from passerby.compiling import Flags, Indices, Matrix, Vector, compiled, inlined
from passerby.geometry import boxes as oriented
from passerby.geometry.boxes import HEIGHT, Array
from passerby.scene.geometry import Geometry
from passerby.scene.regions import look_up
from passerby.scene.tiles import REACH, covers, fewest_tiles
from passerby.tracking.foreground import fill_boxes
from passerby.tracking.search_points import SearchPoints

TRACK_REACH = 0.36  # less than a tile's, since a track is not quite where it is expected
NEAR_HEIGHT = 64  # pixels; smaller people have no more detail to show, and their boxes only shrink
POINTS_PER_TILE = 10  # that are considered
FIRST_PICTURE_ALLOWANCE = 5
EMPTY_AREA_ATTENTION = 0.25
SWEEP_SECONDS = 0.6


class Budget(NamedTuple):
    """Attributes:
    tiles: For one picture, which is the ceiling on cost when everything moves.
    waits: The least and most seconds until a place is looked at again. They double each time it is nobody.
    """

    tiles: int
    waits: tuple[float, float]


MOVING, CHANGED = Budget(10, (0.05, 1.6)), Budget(4, (2.0, 8.0))

_search_points = lru_cache(maxsize=2)(SearchPoints)  # they never change, so a batch's files share them


class Proposals:
    """Chooses each picture's tiles.

    Args:
        group_zoom: How much larger the detector should see groups, where people are near enough for that.

    Attributes:
        stirring: Whether the last picture had foreground where nobody was expected.
    """

    def __init__(self, geometry: Geometry, empty: Array, group_zoom: float) -> None:
        self.points, self.stirring, self._group_zoom = _search_points(geometry), False, group_zoom
        self._size, self._sweep_due = geometry.size, -math.inf
        in_empty_area = look_up(empty, oriented.feet(self.points.boxes), self._size)
        self._search, self._sweep = (_Search(self.points, in_empty_area, each) for each in (MOVING, CHANGED))

    def tiles(
        self, foreground: Array, changes: Callable[[], Array], expected: Array, grouped: Array, time: float
    ) -> Array:
        """Oriented boxes to cut tiles for.

        Args:
            foreground: The mask of what has moved lately.
            changes: Makes the mask of all that is not as in the empty view, where someone may stand still.
            expected: The boxes of all tracks, which explain their part of the masks.
            grouped: Those of them that must be covered.
        """
        points, fit = self._unexplained(foreground.copy(), expected)
        tiles, self.stirring = self.shared_tiles(grouped), len(points) > 0
        tiles = self._search.extend(tiles, points, fit, time)
        if time >= self._sweep_due:
            self._sweep_due = time + SWEEP_SECONDS
            tiles = self._sweep.extend(tiles, *self._unexplained(changes(), expected), time)
        return tiles

    def shared_tiles(self, grouped: Array) -> Array:
        return _shared_tiles(grouped, self._group_zoom)

    def _unexplained(self, mask: Array, expected: Array) -> tuple[Array, Array]:
        return self.points.find(fill_boxes(mask, expected, self._size, 0, grow=1.15))


class _Search:
    """Gives tiles to search points: first to those that fit best, and less often where nobody was found."""

    def __init__(self, points: SearchPoints, in_empty_area: Array, budget: Budget) -> None:
        self._boxes, self._budget, self._allowance = points.boxes, budget, FIRST_PICTURE_ALLOWANCE
        # Whether each point is in an empty area, how long it last waited, and when its turn comes.
        self._schedule = in_empty_area, np.zeros(len(points.boxes)), np.full(len(points.boxes), -np.inf)

    def extend(self, planned: Array, points: Array, fit: Array, time: float) -> Array:
        """The `planned` tiles, and more for those of `points` that are due."""
        most, self._allowance = self._budget.tiles * self._allowance, 1
        points, patience = _due(points, fit, *self._schedule, self._budget.waits, time)
        if not len(points):
            return planned
        points = points[patience.argsort(kind="stable")[: most * POINTS_PER_TILE]]
        boxes = self._boxes[points]
        unseen = boxes[~_covered(boxes, planned)]
        tiles = np.concatenate([planned, unseen[fewest_tiles(unseen, REACH, most)]])
        _put_off(points[_covered(boxes, tiles)], *self._schedule, self._budget.waits, time)
        return tiles


@compiled
def _due(
    points: Indices,
    fit: Vector,
    in_empty_area: Flags,
    wait: Vector,
    due: Vector,
    waits: tuple[float, float],
    time: float,
) -> tuple[Array, Array]:
    """Those of `points` whose turn has come, and how well each could be left for later."""
    chosen, patience, count = np.empty(len(points), np.intp), np.empty(len(points)), 0
    for index, point in enumerate(points):
        if due[point] < time - waits[1]:
            wait[point] = 0
        if due[point] <= time:
            chosen[count], patience[count] = point, wait[point] + 0.3 * in_empty_area[point] - fit[index]
            count += 1
    return chosen[:count], patience[:count]


@compiled
def _put_off(
    points: Indices, in_empty_area: Flags, wait: Vector, due: Vector, waits: tuple[float, float], time: float
) -> None:
    for point in points:
        least = waits[0] / (EMPTY_AREA_ATTENTION if in_empty_area[point] else 1.0)
        wait[point] = min(max(wait[point] * 2, least), waits[1])
        due[point] = time + wait[point]


@compiled
def _covered(people: Matrix, tiles: Matrix) -> Array:
    covered = np.zeros(len(people), np.bool_)
    for index, person in enumerate(people):
        for tile in tiles:
            covered[index] |= covers(tile, person, REACH)
    return covered


@compiled
def _shared_tiles(people: Matrix, zoom: float) -> Array:
    """Few tiles that cover `people`: neighbours share one, which is centred between them."""
    tiles, waiting, count = np.empty((len(people), 6)), np.ones(len(people), np.bool_), 0
    while count < len(people):
        most, best = 0, (0, 0)
        for one in range(len(people)):
            for other in range(one, len(people)):
                if covers(people[one], people[other], 2 * TRACK_REACH):
                    served = _serve(tiles[count], people, (one, other), waiting, False)
                    most, best = (served, (one, other)) if served > most else (most, best)
        if most < 2:
            break
        _serve(tiles[count], people, best, waiting, True)
        count += 1
    for index in range(len(people)):
        if waiting[index]:  # who shares with nobody is in the middle of their own
            _serve(tiles[count], people, (index, index), waiting, False)
            count += 1
    for tile in tiles[:count]:
        tile[HEIGHT] /= zoom if tile[HEIGHT] >= NEAR_HEIGHT else 1.0
    return tiles[:count]


@inlined
def _serve(tile: Array, people: Array, pair: tuple[int, int], waiting: Array, for_good: bool) -> int:
    """Puts `tile` between a pair of people, and counts those of the `waiting` whom it covers."""
    for column in range(6):
        tile[column] = (people[pair[0], column] + people[pair[1], column]) / 2
    length, served = max(math.hypot(tile[4], tile[5]), 1e-9), 0
    tile[4], tile[5] = tile[4] / length, tile[5] / length
    for index, person in enumerate(people):
        if waiting[index] and covers(tile, person, TRACK_REACH):
            waiting[index], served = not for_good, served + 1
    return served
