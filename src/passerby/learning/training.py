"""Trains the network, and judges the regions' classifiers on examples that it was not trained on."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from passerby.detectors.generic import choose_device
from passerby.detectors.learned import STRIDE, close_up_shape
from passerby.learning.augment.photometric import PhotometricJitter
from passerby.learning.examples import Examples
from passerby.learning.muon import Muon
from passerby.learning.network import INPUT_MIX, SHAPE, Network
from passerby.learning.targets import BOX_WEIGHT, HEAT, HEAT_WEIGHT
from passerby.settings import Progress

BATCH = 24
SHARDS = 2  # of a batch, on any number of cores, so that the result does not depend on them
ADAM_RATE, MUON_RATE = 6e-3, 0.06
CLOSE_UP_SHARE = 0.3
WARM_UP_STEPS = 60
BOX_LOSS_WEIGHT = 0.5
MIN_REGION_GAIN = 0.01  # of the held-out loss


class Trainer:
    def __init__(self, rng: np.random.Generator, device: str | None) -> None:
        self._rng, self._device = rng, choose_device(device)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(rng.integers(2**31)))
            self.network = Network().to(self._device, memory_format=torch.channels_last)
        self._jitter = PhotometricJitter(rng, self._device)
        parameters = list(self.network.parameters())
        self._muon = Muon(each for each in parameters if each.shape[2:] == (3, 3))
        others = [each for each in parameters if each.shape[2:] != (3, 3)]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def train(self, examples: Examples, steps: int, last_rate: float, stage: str, progress: Progress) -> None:
        """The learning rate holds, and then falls to `last_rate` times itself."""
        self.network.train()
        epochs = math.ceil(steps * BATCH / len(examples.pixels))
        order = np.concatenate([self._rng.permutation(len(examples.pixels)) for _ in range(epochs)])
        batches = (self._varied(examples, order[step * BATCH : (step + 1) * BATCH]) for step in range(steps))
        parameters = list(self.network.parameters())
        # Copies share the weights, and keep their own statistics for normalisation.
        copies = SHARDS - 1 if self._device.type == "cpu" else 0
        networks = [
            self.network,
            *(deepcopy(self.network, {id(p): p for p in parameters}) for _ in range(copies)),
        ]
        with (
            _own_threads(len(networks)) as pool,
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            batch = next(batches)
            for step in range(steps):
                shards = pool.map(_gradients, networks, *(each.chunk(len(networks)) for each in batch))
                batch = next(batches, batch)
                for parameter, first, *rest in zip(parameters, *shards, strict=True):
                    parameter.grad = torch.empty_like(parameter).copy_(sum(rest, first))  # laid out alike
                rate = min((step + 1) / WARM_UP_STEPS, 1, last_rate + (1 - step / steps) * 1.6)
                self._adam.param_groups[0]["lr"] = ADAM_RATE * rate
                self._adam.step()
                self._muon.step(MUON_RATE * rate)
                progress(stage, step + 1, steps)

    def specialised_regions(self, held_out: Examples, count: int) -> tuple[bool, ...]:
        """Per region, whether its own classifier beats the shared one."""
        self.network.eval()
        losses = np.zeros((count, 2))
        for numbers in np.array_split(
            np.arange(len(held_out.pixels)), math.ceil(len(held_out.pixels) / BATCH)
        ):
            pixels, targets, regions = self._batch(held_out, numbers)
            with torch.no_grad():
                mixed = torch.einsum("nchw,mc->nmhw", pixels - 128.0, INPUT_MIX.to(self._device))
                _, shared, by_region = self.network(mixed)
                batch = _heat_losses(shared, by_region, targets, regions)
            np.add.at(losses, held_out.regions[numbers], batch.cpu().numpy())
        return tuple((losses[:, 1] < (1 - MIN_REGION_GAIN) * losses[:, 0]).tolist())

    def _varied(self, examples: Examples, numbers: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """A batch as the network takes it: in other light, and perhaps mirrored or cropped."""
        pixels, targets, regions = self._batch(examples, numbers)
        if self._rng.random() < 0.5:
            pixels, targets = pixels.flip(3), targets.flip(3)
            targets[:, 0] *= -1
        mixed = self._jitter(pixels)
        if self._rng.random() < CLOSE_UP_SHARE:
            mixed, targets = self._close_ups(mixed, targets)
        return mixed, targets, regions

    def _close_ups(self, tiles: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The middle of each, in the size that tracking cuts for one person."""
        width, height, _ = close_up_shape(SHAPE.person)
        left, top = (SHAPE.width - width) // 2, (SHAPE.height - height) // 2
        tiles = tiles[..., top:-top, left:-left].contiguous(memory_format=torch.channels_last)
        return tiles, targets[..., top // STRIDE : -top // STRIDE, left // STRIDE : -left // STRIDE]

    def _batch(self, examples: Examples, numbers: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        pixels, targets, regions = (torch.from_numpy(array[numbers]).to(self._device) for array in examples)
        return pixels, targets.float(), regions.long()


@contextmanager
def _own_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that meet once a step. Torch's meet at every layer, which is very slow on busy cores."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(min(count, cores), initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(cores)


def _gradients(network: Network, mixed: Tensor, targets: Tensor, regions: Tensor) -> tuple[Tensor, ...]:
    boxes, shared, by_region = network(mixed)
    heat_loss = _heat_losses(shared, by_region, targets, regions).sum()
    box_loss = ((boxes - targets[:, :4]).abs().sum(1) * targets[:, BOX_WEIGHT]).sum()
    return torch.autograd.grad((heat_loss + BOX_LOSS_WEIGHT * box_loss) / BATCH, list(network.parameters()))


def _heat_losses(shared: Tensor, by_region: Tensor, targets: Tensor, regions: Tensor) -> Tensor:
    """(n, 2) quality focal losses of the shared classifier, and of that of each tile's region."""
    own = (by_region * functional.one_hot(regions, by_region.shape[1])[..., None, None]).sum(1, keepdim=True)
    logits = torch.cat([shared, own], 1)
    heat = targets[:, HEAT, None].expand_as(logits)
    entropy = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    return (entropy * (logits.sigmoid() - heat).abs() * targets[:, HEAT_WEIGHT, None]).sum((2, 3))
