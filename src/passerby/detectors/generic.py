"""The generic detector: a pretrained Transformers model, shown upright tiles. It is the oracle's teacher."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cv2
import numpy as np

from passerby.detectors.sheets import pack
from passerby.errors import InputError, LearningError, require_extra
from passerby.geometry.boxes import Array
from passerby.scene.tiles import TileShape, to_bgr

require_extra("learn", "torch", "transformers", "timm", "onnx", "skimage")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # or the hub's client calls home, even for a local folder

import torch  # noqa: E402
import transformers  # noqa: E402

from passerby.detectors.backbone import fold_frozen_norms, quantise_backbone  # noqa: E402

# Tiles are laid side by side on a sheet: such models expect a large picture with several things in it.
# On a lone small tile DETR invents people, and on a sheet of twelve it stops at about twenty.
SHEET_SIZE = 544, 448  # for models that take pictures of any size
MIN_SHEET_SIDE = 320
GUTTER = 8
# A softmax head scores a clear person near 1. Sigmoid heads score the fit of the box too, and so lower.
SOFTMAX_THRESHOLD, SIGMOID_THRESHOLD = 0.8, 0.5
WEAKEST = 0.3  # of the threshold


class GenericDetector:
    """Any Transformers object detector that knows "person", by name or folder."""

    shape = TileShape(width=160, height=184, person=96)
    sees_background = False
    group_zoom = 1.35

    def __init__(self, name: str, download: bool = True, device: str | None = None) -> None:
        self._model, self._processor = _load(name, download, choose_device(device))
        labels = {label.lower(): int(number) for number, label in self._model.config.id2label.items()}
        if "person" not in labels:
            raise LearningError(f"The generic detector {name} has no class named 'person'.")
        self._person = labels["person"]
        # Models that are trained at one size have it built into their anchors and position embeddings.
        size = self._processor.size
        self._fixed_size = (size["width"], size["height"]) if size.get("width") else None
        try:
            classes = self._run(np.zeros((*(self._fixed_size or (64, 64))[::-1], 3), np.uint8)).logits.shape[
                -1
            ]
        except Exception as error:  # each architecture fails in its own way
            raise LearningError(f"Cannot run the generic detector {name}: {error}") from error
        self._softmax = classes > self._model.config.num_labels
        self.threshold = SOFTMAX_THRESHOLD if self._softmax else SIGMOID_THRESHOLD

    def detect(self, pixels: Array, regions: Array) -> Array:
        rows = self.find_objects(pixels)
        return rows[rows[:, 5] > WEAKEST * self.threshold, :6]

    def find_objects(self, pixels: Sequence[Array] | Array) -> Array:
        sizes = np.array([tile.shape[:0:-1] for tile in pixels]) + GUTTER
        sheets = pack(sizes.tolist(), tuple(np.maximum(self._fixed_size or SHEET_SIZE, sizes.max(0))))
        # A sheet for each core is faster than all cores on each sheet, by far if the machine is busy.
        cores = torch.get_num_threads()
        workers = min(cores, len(sheets)) if self._model.device.type == "cpu" else 1
        try:
            with ThreadPoolExecutor(
                workers, initializer=torch.set_num_threads, initargs=(cores // workers,)
            ) as pool:
                return np.concatenate(list(pool.map(partial(self._detect_on_sheet, pixels, sizes), sheets)))
        finally:
            torch.set_num_threads(cores)

    def _detect_on_sheet(self, pixels: Sequence[Array] | Array, sizes: Array, places: Array) -> Array:
        numbers, corners = places[:, 0], places[:, 1:]
        ends, origins = corners + sizes[numbers], corners + GUTTER // 2
        width, height = np.maximum(ends.max(0), self._fixed_size or MIN_SHEET_SIDE)
        sheet = np.zeros((height, width, 3), np.uint8)
        for number, (left, top), (right, bottom) in zip(numbers, origins, ends - GUTTER // 2, strict=True):
            sheet[top:bottom, left:right] = to_bgr(pixels[number])
        rows = self._objects_in(sheet)
        rows = rows[rows[:, 2:4].min(1) > 1]
        box, tile = np.nonzero(((rows[:, None, :2] >= corners) & (rows[:, None, :2] < ends)).all(2))
        return np.column_stack([numbers[tile], rows[box, :2] - origins[tile], rows[box, 2:]])

    def _objects_in(self, bgr: Array) -> Array:
        """Rows of centre x, centre y, width, height, the score of a person, and that of any object."""
        outputs = self._run(
            cv2.cvtColor(cv2.resize(bgr, self._fixed_size or bgr.shape[1::-1]), cv2.COLOR_BGR2RGB)
        )
        logits = outputs.logits[0]
        scores = logits.softmax(-1) if self._softmax else logits.sigmoid()
        anything = 1 - scores[:, -1] if self._softmax else scores.amax(-1)
        rows = torch.column_stack([outputs.pred_boxes[0], scores[:, self._person], anything]).cpu().numpy()
        return rows[rows[:, 5] > WEAKEST * self.threshold] * (*bgr.shape[1::-1], *bgr.shape[1::-1], 1, 1)

    def _run(self, rgb: Array) -> Any:
        inputs = self._processor(images=rgb, do_resize=False, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            return self._model(inputs.to(self._model.device, memory_format=torch.channels_last))


def choose_device(name: str | None) -> torch.device:
    """CUDA if there is one, and else the CPU. Any other, such as Apple's MPS, only if it is named."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return (torch.ones(1, device=name) + 1).device
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each for some device
        raise InputError(f"torch cannot use the device {name}: {str(error).splitlines()[0][:200]}") from error


def _load(name: str, download: bool, device: torch.device) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"trust_remote_code": False, "local_files_only": not download}
    try:
        model = transformers.AutoModelForObjectDetection.from_pretrained(name, **options)
        processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
    except (OSError, ValueError, ImportError) as error:
        raise LearningError(
            f"Cannot load the generic detector {name}: {str(error).strip().splitlines()[0]} "
            "Without a network, give --teacher a folder that holds the model."
        ) from error
    fold_frozen_norms(model.eval())
    if device.type == "cpu":
        quantise_backbone(model, processor)
    return model.to(device, memory_format=torch.channels_last), processor
