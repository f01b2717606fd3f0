"""Gives training tiles the light, noise and stale backgrounds of days that the footage did not show."""

import cv2
import numpy as np
import torch
from torch import Tensor

from passerby.learning.network import INPUT_MIX, SHAPE
from passerby.scene.sampling import BLACK

PATTERNS = 512


class PhotometricJitter:
    def __init__(self, rng: np.random.Generator, device: torch.device) -> None:
        self._rng, self._device = rng, device
        self._lights = self._tensor(np.array([_light(rng) for _ in range(PATTERNS)]))
        self._noises = self._tensor(np.array([_noise(rng) for _ in range(PATTERNS)]))

    def __call__(self, pixels: Tensor) -> Tensor:
        """Turns uint8 tiles and backgrounds into the network's input."""
        rng, count = self._rng, len(pixels)
        x = pixels.float()
        # Batches are shuffled, so fixed shares of one are as good as a draw for each tile.
        absorbed, shaken = slice(0, count // 16), slice(count // 16, count // 6)
        x[absorbed, 3:].lerp_(x[absorbed, :3], float(rng.uniform(0.5, 0.9)))
        x[shaken, 3:] = x[shaken, 3:].roll(rng.integers(-1, 2, 2).tolist(), (2, 3))

        # Sun and shade fall on both pictures, or have come or gone since the background was learned.
        strengths = rng.normal(0, 0.45, (2, count, 1, 1)) * (rng.random((2, count, 1, 1)) < 0.3)
        both, one = self._lights[rng.integers(PATTERNS, size=(2, count))] * self._tensor(strengths)
        in_tile = self._tensor(rng.random((count, 1, 1)) < 0.6)
        exposure = self._tensor(rng.normal(0, 0.25, (count, 1, 1)) + rng.normal(0, 0.05, (2, count, 1, 1)))
        for plane, light in (0, one * in_tile + exposure[0]), (3, one * (1 - in_tile) + exposure[1]):
            x[:, plane] = ((x[:, plane] - BLACK) * (both + light).exp() + BLACK).clamp_(max=250)
        x -= 128
        grain = rng.exponential(2.5, (count, 1, 1, 1))
        x[:, :3].addcmul_(self._noises[rng.integers(PATTERNS, size=count)], self._tensor(grain))
        mix = INPUT_MIX.to(self._device) @ self._tensor(_colour_changes(rng, count))
        casts = self._tensor(rng.normal(0, 1, (count, 1, 6)) * [0, 0.2, 0.2, 0, 0.12, 0.12])
        mixed = torch.baddbmm(casts, x.flatten(2).transpose(1, 2), mix.transpose(1, 2))
        return mixed.view(count, SHAPE.height, SHAPE.width, 6).permute(0, 3, 1, 2)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.astype(np.float32)).to(self._device)


def _colour_changes(rng: np.random.Generator, count: int) -> np.ndarray:
    """(count, 6, 6) matrices that turn hues and change saturation, at times to the grey of infrared."""
    turn = rng.normal(0, 0.5, count)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]).transpose(2, 0, 1)
    rotation *= np.exp(rng.normal(0, 0.3, (count, 1, 1)))
    grey = rng.random((count, 1, 1))
    matrices = np.tile(np.eye(6), (count, 1, 1))
    matrices[:, 1:3, 1:3] = rotation * (grey > 0.12)
    matrices[:, 4:6, 4:6] = rotation * (grey > 0.08)
    return matrices


def _light(rng: np.random.Generator) -> np.ndarray:
    """Patches from -1 to 1, with soft or hard edges."""
    patches = rng.normal(0, 1, rng.integers(2, (12, 7))).astype(np.float32)
    smooth = cv2.resize(patches, (SHAPE.width, SHAPE.height), interpolation=cv2.INTER_CUBIC)
    return np.tanh((smooth + rng.normal(0, 0.7)) * rng.choice([0.7, 3, 10]))


def _noise(rng: np.random.Generator) -> np.ndarray:
    """Sensor noise, blotches of compression or streaks of rain."""
    rows, columns = np.array([SHAPE.height, SHAPE.width]) // [(1, 1), (1, 1), (2, 2), (5, 1)][rng.integers(4)]
    planes = [rng.normal(0, 1, (rows, columns)), *rng.normal(0, 0.4, (2, 16, 12))]
    return np.array([cv2.resize(plane, (SHAPE.width, SHAPE.height)) for plane in planes])
