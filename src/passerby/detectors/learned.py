"""The detector that was trained for one camera, run by ONNX Runtime."""

import os
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from passerby.errors import SceneError
from passerby.geometry.boxes import TYPICAL_ASPECT, Array
from passerby.scene.regions import MAX_REGIONS
from passerby.scene.tiles import TileShape

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

STRIDE = 4  # tile pixels per output cell
BOX_CHANNELS = 4  # x and y offset in cells, log width and log height; heat maps follow
HEAT_CHANNELS = MAX_REGIONS + 1  # the classifier of each region, and then the shared one
SIZE_UNIT = 0.25  # of the two logarithms, which gives them about the range of the offsets
WEAKEST = 0.15
BATCH = 16  # larger batches fall out of the processor's cache


class LearnedDetector:
    sees_background = True
    threshold = 0.45

    def __init__(self, model: bytes, name: str = "the scene") -> None:
        try:
            self._session = _session(model)
            _, _, height, width = self._session.get_inputs()[0].shape
            self.shape = TileShape(
                width, height, int(self._session.get_modelmeta().custom_metadata_map["person"])
            )
            (maps,) = self._session.run(None, {"tiles": np.zeros((1, 6, height, width), np.uint8)})
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise SceneError(f"The detector in {name} is damaged: {error}") from error
        if maps.shape != (1, BOX_CHANNELS + HEAT_CHANNELS, height // STRIDE, width // STRIDE):
            raise SceneError(f"The detector in {name} is damaged: its output has the shape {maps.shape}.")
        self._typical_size = np.array([TYPICAL_ASPECT, 1]) * self.shape.person

    def detect(self, pixels: Array, regions: Array) -> Array:
        batches = [pixels[first : first + BATCH] for first in range(0, len(pixels), BATCH)]
        maps = np.concatenate([self._session.run(None, {"tiles": batch})[0] for batch in batches])
        heat = maps[np.arange(len(maps)), BOX_CHANNELS + regions]
        stacked = heat.reshape(-1, heat.shape[2])
        # Stacking lets one tile's last row meet the next one's first, but those rows are out of reach anyway.
        peaks = (stacked >= cv2.dilate(stacked, None)) & (stacked > np.log(WEAKEST / (1 - WEAKEST)))
        tile, row, column = np.nonzero(peaks.reshape(heat.shape))
        box = maps[tile, :BOX_CHANNELS, row, column]
        rows = np.empty((len(tile), 6))
        rows[:, 0] = tile
        rows[:, 1] = (column + 0.5 + box[:, 0]) * STRIDE
        rows[:, 2] = (row + 0.5 + box[:, 1]) * STRIDE
        rows[:, 3:5] = np.exp(np.clip(box[:, 2:] * SIZE_UNIT, -2, 2)) * self._typical_size
        rows[:, 5] = 1 / (1 + np.exp(-heat[tile, row, column]))
        return rows


@lru_cache(maxsize=4)
def _session(model: bytes) -> Any:
    """Sessions hold no state between calls, so the files of a batch can share one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every batch size
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
