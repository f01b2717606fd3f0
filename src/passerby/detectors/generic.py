"""The generic detector: a pretrained Transformers model, shown upright tiles. It is the oracle's teacher."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from passerby.errors import LearningError, require_extra
from passerby.geometry.boxes import Array
from passerby.scene.tiles import TileShape, to_bgr

require_extra("learn", "torch", "transformers", "timm")

import torch  # noqa: E402
import transformers  # noqa: E402

# Tiles are laid side by side on a sheet: such models expect a large picture with several things in it.
# On a lone small tile DETR invents people, and on a sheet of twelve it stops at about twenty.
SHEET_COLUMNS, SHEET_ROWS = 3, 2
GUTTER = 8
WEAKEST = 0.25


class GenericDetector:
    """Any Transformers object detector that knows "person", by name or folder."""

    shape = TileShape(width=160, height=184, person=96)
    sees_background = False
    threshold = 0.8

    def __init__(self, name: str, download: bool = True) -> None:
        self._model, self._processor = _load(name, download)
        labels = {label.lower(): int(number) for number, label in self._model.config.id2label.items()}
        if "person" not in labels:
            raise LearningError(f"The generic detector {name} has no class named 'person'.")
        self._person = labels["person"]

    def detect(self, pixels: Array, regions: Array) -> Array:
        per_sheet = SHEET_COLUMNS * SHEET_ROWS
        sheets = [pixels[first : first + per_sheet] for first in range(0, len(pixels), per_sheet)]
        # A sheet for each core is faster than all cores on each sheet, by far if the machine is busy.
        cores = torch.get_num_threads()
        workers = min(cores, len(sheets)) if self._model.device.type == "cpu" else 1
        try:
            with ThreadPoolExecutor(
                workers, initializer=torch.set_num_threads, initargs=(cores // workers,)
            ) as pool:
                found = list(pool.map(self._detect_on_sheet, sheets))
        finally:
            torch.set_num_threads(cores)
        for number, rows in enumerate(found):
            rows[:, 0] += number * per_sheet
        return np.concatenate(found)

    def _detect_on_sheet(self, pixels: Array) -> Array:
        width, height, _ = self.shape
        cell = np.array([width, height]) + GUTTER
        places = np.column_stack(np.divmod(np.arange(len(pixels)), SHEET_COLUMNS)[::-1])
        origins = places * cell + GUTTER // 2
        sheet = np.zeros((cell[1] * SHEET_ROWS, cell[0] * SHEET_COLUMNS, 3), np.uint8)
        for tile, (x, y) in zip(pixels, origins, strict=True):
            sheet[y : y + height, x : x + width] = to_bgr(tile)
        xyxy, scores = self._people_in(cv2.cvtColor(sheet, cv2.COLOR_BGR2RGB))
        centres, sizes = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
        tile = np.abs(centres[:, None] - (origins + cell / 2)).max(2).argmin(1)
        return np.column_stack([tile, centres - origins[tile], sizes, scores])[sizes.min(1) > 1]

    def _people_in(self, rgb: Array) -> tuple[Array, Array]:
        inputs = self._processor(images=rgb, do_resize=False, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            outputs = self._model(inputs.to(self._model.device, memory_format=torch.channels_last))
        (found,) = self._processor.post_process_object_detection(outputs, WEAKEST, [rgb.shape[:2]])
        people = found["labels"] == self._person
        return found["boxes"][people].cpu().numpy().astype(float), found["scores"][people].cpu().numpy()


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def _load(name: str, download: bool) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"trust_remote_code": False, "local_files_only": not download}
    try:
        model = transformers.AutoModelForObjectDetection.from_pretrained(name, **options)
        processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise LearningError(
            f"Cannot load the generic detector {name}: {str(error).splitlines()[0]} "
            "Without a network, give --teacher a folder that holds the model."
        ) from error
    _fold_frozen_norms(model.eval())
    return model.to(best_device(), memory_format=torch.channels_last), processor


def _fold_frozen_norms(model: torch.nn.Module) -> None:
    """Merges each frozen batch norm of a ResNet into the convolution before it, which saves a pass."""
    for parent in list(model.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, torch.nn.Conv2d) and "FrozenBatchNorm" in type(norm).__name__:
                conv.weight, conv.bias = torch.nn.utils.fuse_conv_bn_weights(
                    conv.weight, conv.bias, norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
                )
                setattr(parent, name, torch.nn.Identity())
