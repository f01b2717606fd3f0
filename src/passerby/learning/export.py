"""Writes the network as ONNX in 8-bit integers, with standard operators only, so that it runs anywhere."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from passerby.detectors.learned import BOX_CHANNELS, HEAT_CHANNELS, STRIDE
from passerby.geometry.boxes import Array
from passerby.learning.network import INPUT_MIX, SHAPE, Network

# x86 processors without VNNI add two products in 16 bits, which weights of 7 bits cannot overflow.
MAX_WEIGHT = 63
CLIPPED_SHARE = 1e-5  # of each layer's activations, to give the rest finer steps


class _Graph:
    """Builds the graph, and runs it on sample tiles as it goes, to learn the range of each activation."""

    def __init__(self, samples: Tensor) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.input = self._add("DequantizeLinear", "tiles", np.array(1, np.float32), np.array(128, np.uint8))
        self._values, self._steps = {self.input: samples - 128.0}, {self.input: 1.0}

    def block(self, source: str, block: nn.Sequential, mix: Tensor | None = None) -> str:
        conv = nn.utils.fuse_conv_bn_eval(block[0], block[1])
        weight = conv.weight if mix is None else torch.einsum("oihw,ij->ojhw", conv.weight, mix)
        return self.convolve(source, weight, conv.bias, conv.stride[0], rectified=True)

    def convolve(self, source: str, weight: Tensor, bias: Tensor, stride: int, rectified: bool) -> str:
        padding = weight.shape[2] // 2
        steps = weight.abs().amax((1, 2, 3)).clamp(min=1e-6) / MAX_WEIGHT
        inputs = [
            self._integers(weight / steps[:, None, None, None], steps, np.int8),
            self._integers(bias / steps / self._steps[source], steps * self._steps[source], np.int32),
        ]
        name = self._add("Conv", source, *inputs, strides=[stride] * 2, pads=[padding] * 4)
        values = nn.functional.conv2d(self._values[source], weight, bias, stride, padding)
        return self._quantised(name, values.relu() if rectified else values)  # the range's floor rectifies

    def unshuffled_sum(self, fine: str, coarse: str) -> str:
        values = nn.functional.pixel_shuffle(self._values[coarse], 2)
        spread = self._quantised(self._add("DepthToSpace", coarse, blocksize=2, mode="CRD"), values)
        return self._quantised(self._add("Add", fine, spread), self._values[fine] + values)

    def head(self, source: str, weight: Tensor, bias: Tensor) -> str:
        """In floating point, since 256 steps are too few for a box."""
        return self._add("Conv", source, weight.contiguous().numpy(), bias.numpy())

    def _quantised(self, name: str, values: Tensor) -> str:
        low, high = np.quantile(values.numpy(), [CLIPPED_SHARE, 1 - CLIPPED_SHARE])
        step = max(high - min(low, 0), 1e-6) / 255
        grid = np.array(step, np.float32), np.array(round(max(-low, 0) / step), np.uint8)
        name = self._add("DequantizeLinear", self._add("QuantizeLinear", name, *grid), *grid)
        self._values[name], self._steps[name] = values, float(step)
        return name

    def _integers(self, values: Tensor, steps: Tensor, dtype: type) -> str:
        integers = values.round().contiguous().numpy().astype(dtype)
        return self._add("DequantizeLinear", integers, steps.numpy(), np.zeros(len(steps), dtype), axis=0)

    def _add(self, operator: str, *inputs: str | Array, **attributes: object) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.weights.append(numpy_helper.from_array(value, f"weight{len(self.weights)}"))
            names.append(value if isinstance(value, str) else self.weights[-1].name)
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], output, **attributes))  # type: ignore[arg-type]
        return output


def to_onnx(network: Network, samples: Array, specialised: Sequence[bool] = ()) -> bytes:
    """A model for tiles like `samples`. Regions that are not `specialised` get the shared classifier."""
    network = deepcopy(network).cpu().eval().requires_grad_(False)
    graph = _Graph(torch.from_numpy(samples))
    fine = graph.input
    for index, block in enumerate(network.fine):
        fine = graph.block(fine, block, INPUT_MIX if index == 0 else None)
    coarse = fine
    for block in network.coarse:
        coarse = graph.block(coarse, block)
    coarse = graph.convolve(coarse, network.widen.weight, network.widen.bias, 1, rectified=False)
    features = graph.block(graph.unshuffled_sum(fine, coarse), network.merge)
    own = [region for region, keeps in enumerate(specialised) if keeps]
    head = []
    for shared, corrections in zip(network.head.parameters(), network.region_heads.parameters(), strict=True):
        head.append(shared[[*range(BOX_CHANNELS), *[BOX_CHANNELS] * HEAT_CHANNELS]])
        head[-1][BOX_CHANNELS:][own] += corrections[own]
    output = graph.head(features, *head)

    tiles = helper.make_tensor_value_info("tiles", TensorProto.UINT8, ["n", 6, SHAPE.height, SHAPE.width])
    shape = BOX_CHANNELS + HEAT_CHANNELS, SHAPE.height // STRIDE, SHAPE.width // STRIDE
    maps = helper.make_tensor_value_info(output, TensorProto.FLOAT, ["n", *shape])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "detector", [tiles], [maps], graph.weights),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    helper.set_model_props(model, {"person": str(SHAPE.person)})
    return model.SerializeToString()
