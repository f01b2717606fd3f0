"""Writes the network as ONNX, with standard operators only, so that it runs on any processor."""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from passerby.boxes import Array
from passerby.detectors.learned import BOX_CHANNELS, HEAT_CHANNELS, STRIDE
from passerby.learning.network import INPUT_MIX, SHAPE, Network


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: object) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.weights.append(numpy_helper.from_array(value, f"weight{len(self.weights)}"))
            names.append(value if isinstance(value, str) else self.weights[-1].name)
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], output, **attributes))  # type: ignore[arg-type]
        return output

    def convolve(self, source: str, weight: Tensor, bias: Tensor, stride: int = 1) -> str:
        arrays = (tensor.detach().cpu().contiguous().numpy() for tensor in (weight, bias))
        return self.add("Conv", source, *arrays, strides=[stride] * 2, pads=[weight.shape[2] // 2] * 4)

    def block(self, source: str, block: nn.Sequential, mix: Tensor | None = None) -> str:
        conv = nn.utils.fuse_conv_bn_eval(block[0], block[1])
        weight = (
            conv.weight if mix is None else torch.einsum("oihw,ij->ojhw", conv.weight, mix.to(conv.weight))
        )
        return self.add("Relu", self.convolve(source, weight, conv.bias, conv.stride[0]))


def to_onnx(network: Network, specialised: Sequence[bool] = ()) -> bytes:
    """Takes uint8 tiles. Regions that are not `specialised` get the shared classifier."""
    network.eval()
    graph = _Graph()
    fine = graph.add("Sub", graph.add("Cast", "tiles", to=TensorProto.FLOAT), np.array(128, np.float32))
    for index, block in enumerate(network.fine):
        fine = graph.block(fine, block, INPUT_MIX if index == 0 else None)
    coarse = fine
    for block in network.coarse:
        coarse = graph.block(coarse, block)
    widened = graph.convolve(coarse, network.widen.weight, network.widen.bias)
    merged = graph.add("Add", fine, graph.add("DepthToSpace", widened, blocksize=2, mode="CRD"))
    features = graph.block(merged, network.merge)
    own = [region for region, keeps in enumerate(specialised) if keeps]
    head = []
    for shared, corrections in zip(network.head.parameters(), network.region_heads.parameters(), strict=True):
        head.append(shared.detach()[[*range(BOX_CHANNELS), *[BOX_CHANNELS] * HEAT_CHANNELS]])
        head[-1][BOX_CHANNELS:][own] += corrections.detach()[own]
    output = graph.convolve(features, head[0], head[1])

    tiles = helper.make_tensor_value_info("tiles", TensorProto.UINT8, ["n", 6, SHAPE.height, SHAPE.width])
    cells = [SHAPE.height // STRIDE, SHAPE.width // STRIDE]
    maps = helper.make_tensor_value_info(
        output, TensorProto.FLOAT, ["n", BOX_CHANNELS + HEAT_CHANNELS, *cells]
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "detector", [tiles], [maps], graph.weights),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    helper.set_model_props(model, {"person": str(SHAPE.person)})
    return model.SerializeToString()
