"""Writes convolutional networks as ONNX in 8-bit integers, with standard operators, to run anywhere."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from passerby.geometry.boxes import Array

# x86 processors without VNNI add two products in 16 bits, which weights of 7 bits cannot overflow.
MAX_WEIGHT = 63
CLIPPED_SHARE = 1e-5  # of each layer's activations, to give the rest finer steps

Shape = Sequence[int | str]


class QuantisedGraph:
    """Builds a graph, and runs it on samples as it goes, to learn the range of each activation.

    Its methods take and return the names of tensors.
    """

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._values: dict[str, Tensor] = {}
        self._steps: dict[str, float] = {}

    def byte_input(self, name: str, shape: Shape, samples: Tensor) -> str:
        """Levels from 0 to 255, less 128."""
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.UINT8, shape))
        name = self._add("DequantizeLinear", name, np.array(1, np.float32), np.array(128, np.uint8))
        self._values[name], self._steps[name] = samples - 128.0, 1.0
        return name

    def float_input(self, name: str, shape: Shape, samples: Tensor) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return self._quantised(name, samples)

    def convolve(self, source: str, weight: Tensor, bias: Tensor, stride: int, rectified: bool) -> str:
        padding = weight.shape[2] // 2
        # A channel that is all but dead keeps a step in which its bias can be counted.
        least = bias.abs() / self._steps[source] / 2**30 + 1e-8
        steps = (weight.abs().amax((1, 2, 3)) / MAX_WEIGHT).clamp(min=least)
        levels = weight / steps[:, None, None, None]
        # Activations are mostly positive, so what rounding takes from the weights is made up in the bias.
        lost = (levels - levels.round()).sum((2, 3)) @ self._values[source].mean((0, 2, 3))
        inputs = [
            self._integers(levels, steps, np.int8),
            self._integers(
                (bias / steps + lost) / self._steps[source], steps * self._steps[source], np.int32
            ),
        ]
        name = self._add("Conv", source, *inputs, strides=[stride] * 2, pads=[padding] * 4)
        values = functional.conv2d(self._values[source], weight, bias, stride, padding)
        return self._quantised(name, values, rectified)

    def convolve_exactly(self, source: str, weight: Tensor, bias: Tensor) -> str:
        """One pixel at a time and in floating point, for an output that needs more than 256 steps."""
        return self._add("Conv", source, weight.contiguous().numpy(), bias.numpy())

    def add(self, one: str, other: str, rectified: bool) -> str:
        return self._quantised(
            self._add("Add", one, other), self._values[one] + self._values[other], rectified
        )

    def pixel_shuffle(self, source: str) -> str:
        name = self._add("DepthToSpace", source, blocksize=2, mode="CRD")
        return self._quantised(name, functional.pixel_shuffle(self._values[source], 2), like=source)

    def max_pool(self, source: str) -> str:
        name = self._add("MaxPool", source, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        return self._quantised(name, functional.max_pool2d(self._values[source], 3, 2, 1), like=source)

    def model(self, output: str, shape: Shape, **properties: str) -> bytes:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, shape)]
        model = helper.make_model(
            helper.make_graph(self._nodes, "detector", self._inputs, outputs, self._weights),
            opset_imports=[helper.make_opsetid("", 17)],
            ir_version=8,
        )
        helper.set_model_props(model, properties)
        return model.SerializeToString()

    def _quantised(self, name: str, values: Tensor, rectified: bool = False, like: str | None = None) -> str:
        """The floor of the range rectifies. An operator that only moves values keeps the range of `like`."""
        values = values.relu() if rectified else values
        ranged = (self._values[like] if like else values).numpy().ravel("K")
        clipped = int(CLIPPED_SHARE * len(ranged))
        low, high = np.partition(ranged, clipped)[clipped], np.partition(ranged, ~clipped)[~clipped]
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
                self._weights.append(numpy_helper.from_array(value, f"weight{len(self._weights)}"))
            names.append(value if isinstance(value, str) else self._weights[-1].name)
        output = f"{operator.lower()}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], output, **attributes))  # type: ignore[arg-type]
        return output
