"""Muon (Jordan et al., 2024): momentum whose update to each convolution is made orthogonal.

In a few thousand steps it gets much further than Adam does. torch's own works in bfloat16, which is slow on
most processors, and takes no convolutions.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.03
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # the polynomial that drives singular values towards 1
ITERATIONS = 4


class Muon:
    def __init__(self, kernels: Iterable[Tensor]) -> None:
        self._momenta = [(kernel, torch.zeros_like(kernel)) for kernel in kernels]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        a, b, c = NEWTON_SCHULZ
        for kernel, momentum in self._momenta:
            update = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
            update = update.permute(0, 2, 3, 1)  # as the kernels lie in memory
            matrix = update.flatten(1) / (update.norm() + 1e-7)
            for _ in range(ITERATIONS):
                gram = matrix @ matrix.T
                matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
            kernel.mul_(1 - rate * WEIGHT_DECAY).sub_(
                matrix.view(update.shape).permute(0, 3, 1, 2), alpha=rate
            )
