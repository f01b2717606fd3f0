"""The detector that was trained for one camera, run by ONNX Runtime."""

import math
from copy import copy
from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from passerby.compiling import Indices, compiled, inlined
from passerby.detectors.runtime import open_session
from passerby.errors import SceneError
from passerby.geometry.boxes import TYPICAL_ASPECT, Array
from passerby.scene.network import PLANES, STRIDE
from passerby.scene.onnx_schema import ModelProto
from passerby.scene.regions import MAX_REGIONS
from passerby.scene.tiles import TileShape

BOX_CHANNELS = 4  # x and y offset in cells, log width and log height; heat maps follow
HEAT_CHANNELS = MAX_REGIONS + 1  # the classifier of each region, and then the shared one
SIZE_UNIT = 0.25  # of the two logarithms, which gives them about the range of the offsets
CLOSE_UP = 1.0, 1.5  # person-heights
SIDE_STEP = 2 * STRIDE
WEAKEST = 0.15
BATCH = 16  # larger batches fall out of the processor's cache


def close_up_shape(person: int) -> TileShape:
    width, height = (math.ceil(side * person / SIDE_STEP) * SIDE_STEP for side in CLOSE_UP)
    return TileShape(width, height, person)


class LearnedDetector:
    sees_background = True
    threshold = 0.45
    group_zoom = 1.15

    def __init__(self, model: bytes, name: str = "the scene") -> None:
        try:
            self._session, (self._planes, height, width) = _session(model)
            self.shape = TileShape(
                width, height, int(self._session.get_modelmeta().custom_metadata_map["person"])
            )
            maps = self._run(np.zeros((1, PLANES, height, width), np.uint8))
            close_up = close_up_shape(self.shape.person)
            self._run(np.zeros((1, PLANES, close_up.height, close_up.width), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise SceneError(f"The detector in {name} is damaged: {error}") from error
        if maps.shape != (1, BOX_CHANNELS + HEAT_CHANNELS, height // STRIDE, width // STRIDE):
            raise SceneError(f"The detector in {name} is damaged: its output has the shape {maps.shape}.")

    def close_up(self) -> "LearnedDetector":
        """The same network, for a tile that only just holds one person."""
        detector = copy(self)
        detector.shape = close_up_shape(self.shape.person)
        return detector

    def detect(self, pixels: Array, regions: Array) -> Array:
        maps = [self._run(pixels[first : first + BATCH]) for first in range(0, len(pixels), BATCH)]
        return _peaks(np.concatenate(maps), np.asarray(regions, np.intp), self.shape.person)

    def _run(self, pixels: Array) -> Array:
        tiles = np.zeros((len(pixels), self._planes, *pixels.shape[2:]), np.uint8)
        tiles[:, :PLANES] = pixels
        return self._session.run(None, {"tiles": tiles})[0]


@compiled
def _peaks(maps: Annotated[Array, np.float32, 4], regions: Indices, person: int) -> Array:
    """The rows that `detect` gives: one for each cell that is warmer than those round it."""
    tiles, _, rows, columns = maps.shape
    found, count = np.empty((tiles * rows * columns, 6)), 0
    for tile in range(tiles):
        heat = maps[tile, BOX_CHANNELS + min(max(regions[tile], 0), HEAT_CHANNELS - 1)]
        for row in range(rows):
            for column in range(columns):
                if heat[row, column] > math.log(WEAKEST / (1 - WEAKEST)) and _is_peak(heat, row, column):
                    box, peak = maps[tile, :, row, column], found[count]
                    peak[0], peak[5] = tile, 1 / (1 + math.exp(-heat[row, column]))
                    peak[1], peak[2] = (column + 0.5 + box[0]) * STRIDE, (row + 0.5 + box[1]) * STRIDE
                    peak[3] = math.exp(min(max(box[2] * SIZE_UNIT, -2), 2)) * person * TYPICAL_ASPECT
                    peak[4] = math.exp(min(max(box[3] * SIZE_UNIT, -2), 2)) * person
                    count += 1
    return found[:count]


@inlined
def _is_peak(heat: Array, row: int, column: int) -> bool:
    for y in range(max(row - 1, 0), min(row + 2, heat.shape[0])):
        for x in range(max(column - 1, 0), min(column + 2, heat.shape[1])):
            if heat[y, x] > heat[row, column]:
                return False
    return True


@lru_cache(maxsize=4)
def _session(model: bytes) -> tuple[Any, list[int]]:
    """A session for tiles of any size, and the planes, height and width of its own. A batch shares one."""
    parsed = ModelProto.FromString(model)
    graph = parsed.graph
    shape = [side.dim_value for side in graph.input[0].type.tensor_type.shape.dim[1:]]
    for tensor in (graph.input[0], graph.output[0]):
        for side in tensor.type.tensor_type.shape.dim[2:]:
            side.Clear()
    del graph.value_info[:]
    return open_session(parsed.SerializeToString()), shape
