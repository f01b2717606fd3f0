"""Writes the scene's network as ONNX."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from passerby.detectors.learned import BOX_CHANNELS, HEAT_CHANNELS, STRIDE
from passerby.detectors.quantisation import QuantisedGraph
from passerby.geometry.boxes import Array
from passerby.learning.network import INPUT_MIX, SHAPE, Network
from passerby.scene.network import PADDED_PLANES, PLANES


def to_onnx(network: Network, samples: Array, specialised: Sequence[bool] = ()) -> bytes:
    """A model for tiles like `samples`. Regions that are not `specialised` get the shared classifier."""
    network = deepcopy(network).cpu().eval().requires_grad_(False)
    graph = QuantisedGraph()

    def convolve(source: str, block: nn.Sequential, mix: Tensor | None = None) -> str:
        conv = nn.utils.fuse_conv_bn_eval(block[0], block[1])
        weight = conv.weight if mix is None else torch.einsum("oihw,ij->ojhw", conv.weight, mix)
        return graph.convolve(source, weight, conv.bias, conv.stride[0], rectified=True)

    blank = PADDED_PLANES - PLANES
    padded = nn.functional.pad(torch.from_numpy(samples), (0, 0, 0, 0, 0, blank))
    fine = graph.byte_input("tiles", ["n", *padded.shape[1:]], padded)
    for index, block in enumerate(network.fine):
        fine = convolve(fine, block, nn.functional.pad(INPUT_MIX, (0, blank)) if index == 0 else None)
    coarse = fine
    for block in network.coarse:
        coarse = convolve(coarse, block)
    coarse = graph.convolve(coarse, network.widen.weight, network.widen.bias, 1, rectified=False)
    features = convolve(graph.add(fine, graph.pixel_shuffle(coarse), rectified=False), network.merge)
    own = [region for region, keeps in enumerate(specialised) if keeps]
    head = []
    for shared, corrections in zip(network.head.parameters(), network.region_heads.parameters(), strict=True):
        head.append(shared[[*range(BOX_CHANNELS), *[BOX_CHANNELS] * HEAT_CHANNELS]])
        head[-1][BOX_CHANNELS:][own] += corrections[own]
    shape = "n", BOX_CHANNELS + HEAT_CHANNELS, SHAPE.height // STRIDE, SHAPE.width // STRIDE
    return graph.model(graph.convolve_exactly(features, *head), shape, person=str(SHAPE.person))
