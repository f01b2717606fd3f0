"""Checks a scene's ONNX model before any runtime sees it.

A runtime obeys a model: it reads the files that it names and allocates whatever it asks for. So only a plain
convolutional network gets through, and its cost is worked out here, without trusting the shapes it declares.
"""

import math
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from passerby.scene.onnx_schema import ModelProto

MAX_MODEL_BYTES = 2 << 20
MAX_NODES = 512
MAX_TILE_SIDE = 128
MAX_OUTPUT_CHANNELS = 16
MAX_VALUES = 4_000_000  # weights, and all activations of one tile
MAX_MULTIPLICATIONS = 500_000_000  # for one tile
MIN_OPSET = 13
STRIDE = 4  # tile pixels per output cell
PLANES, PADDED_PLANES = 6, 8  # the runtime has a faster way with a multiple of four, so two may be blank

Shape = tuple[int, ...]

# Stands for the number of tiles. A tensor that has it anywhere but in front is far over the limit.
_TILES = 2**31 - 1
_CHANNEL_BLOCK = 16  # runtimes pad a convolution's channels to a multiple of this
_FLOAT, _UINT8 = 1, 2
_NUMBER_TYPES = {_FLOAT, _UINT8, 3, 6, 10}  # and int8, int32, float16

_ATTRIBUTES = {
    "Add": set(),
    "Cast": {"to", "saturate"},
    "Concat": {"axis"},
    "Constant": {"value"},
    "Conv": {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
    "DepthToSpace": {"blocksize", "mode"},
    "DequantizeLinear": {"axis"},
    "Identity": set(),
    "Mul": set(),
    "QuantizeLinear": {"axis", "saturate"},
    "Relu": set(),
    "Sigmoid": set(),
    "Sub": set(),
    "Transpose": {"perm"},
}


def check_network(content: bytes) -> None:
    """Raises `ValueError`, saying why, unless `content` is a small network from tiles to heat maps."""
    model = _parse(content)
    graph = model.graph
    _require(len(graph.node) <= MAX_NODES, f"has more than {MAX_NODES} nodes")
    _require(len(graph.initializer) <= 4 * MAX_NODES, "has too many weights")
    _require(len(graph.input) == len(graph.output) == 1, "must have one input and one output")
    tiles = _tile_shape(model)
    shapes = {"tiles": tiles}
    values, multiplications = _size(tiles), 0

    def define(name: str, shape: Shape) -> None:
        nonlocal values
        _require(name not in shapes and len(shape) <= 4 and min(shape, default=1) > 0, "has a bad tensor")
        shapes[name] = shape
        values += _size(shape)
        _require(values <= MAX_VALUES, "needs too much memory")

    for tensor in graph.initializer:
        define(tensor.name, _weight_shape(tensor))
    for node in graph.node:
        _require(len(node.output) == 1 and all(name in shapes for name in node.input), "has a loose node")
        inputs = [shapes[name] for name in node.input]
        define(node.output[0], shape := _output_shape(node, inputs))
        if node.op_type == "Conv":
            padded = [_size(s) // s[1] * (-s[1] % _CHANNEL_BLOCK) for s in (inputs[0], shape)]
            values += sum(padded)
            multiplications += (_size(shape) + padded[1]) * math.prod(inputs[1][1:])
    _require(values <= MAX_VALUES, "needs too much memory")
    _require(multiplications <= MAX_MULTIPLICATIONS, "needs too much time")

    output = graph.output[0]
    shape = shapes.get(output.name, ())
    _require(
        output.type.tensor_type.elem_type == _FLOAT
        and (*shape[:1], *shape[2:]) == (_TILES, tiles[2] / STRIDE, tiles[3] / STRIDE)
        and shape[1] <= MAX_OUTPUT_CHANNELS,
        "does not give heat maps",
    )


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(f"the detector {complaint}")


def _parse(content: bytes) -> Any:
    # With this mark ONNX Runtime would read the same bytes in a format of its own.
    _require(content[4:8] != b"ORTM", "is not ONNX")
    try:
        model = ModelProto.FromString(content)
    except DecodeError:
        raise ValueError("the detector is not ONNX") from None
    size = model.ByteSize()
    model.DiscardUnknownFields()
    _require(model.ByteSize() == size, "uses parts of ONNX that a scene may not")
    opsets = [opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")]
    _require(min(opsets, default=0) >= MIN_OPSET, f"needs an opset of {MIN_OPSET} or later")
    return model


def _tile_shape(model: Any) -> Shape:
    tiles = model.graph.input[0]
    dims = tuple(dim.dim_value for dim in tiles.type.tensor_type.shape.dim)  # 0 where it is free
    _require(
        (tiles.name, tiles.type.tensor_type.elem_type, len(dims)) == ("tiles", _UINT8, 4)
        and dims[:2] in ((0, PLANES), (0, PADDED_PLANES))
        and all(4 * STRIDE <= side <= MAX_TILE_SIDE for side in dims[2:]),
        f"must take tiles of {PLANES} or {PADDED_PLANES} planes, "
        f"{4 * STRIDE} to {MAX_TILE_SIDE} pixels a side",
    )
    stated = [entry.value for entry in model.metadata_props if entry.key == "person"]
    _require(stated in ([str(height)] for height in range(8, dims[2] + 1)), "must state a person's height")
    return (_TILES, *dims[1:])


def _size(shape: Shape) -> int:
    return math.prod(shape[1:] if shape[:1] == (_TILES,) else shape)


def _weight_shape(tensor: Any) -> Shape:
    _require(not tensor.data_location, "may not use external data")
    _require(tensor.data_type in _NUMBER_TYPES, "has weights of an unknown type")
    _require(max(tensor.dims, default=1) <= MAX_VALUES, "needs too much memory")
    if tensor.data_type == _FLOAT:
        raw = np.frombuffer(tensor.raw_data, "<f4", len(tensor.raw_data) // 4)
        _require(np.isfinite(raw).all() and all(map(math.isfinite, tensor.float_data)), "has broken weights")
    return tuple(tensor.dims)


def _output_shape(node: Any, inputs: list[Shape]) -> Shape:
    _require(not node.domain and node.op_type in _ATTRIBUTES, f"may not use {node.op_type[:40]!a}")
    given = {attribute.name: attribute for attribute in node.attribute}
    malformed = f"has a malformed {node.op_type}"
    _require(len(given) == len(node.attribute) and given.keys() <= _ATTRIBUTES[node.op_type], malformed)
    for attribute in node.attribute:
        _require(attribute.HasField("t") == (attribute.name == "value"), malformed)
    if "value" in given:
        return _weight_shape(given["value"].t)
    shape = _apply(node.op_type, inputs, given)
    if shape is None:
        raise ValueError(f"the detector {malformed}")
    return shape


def _apply(operator: str, inputs: list[Shape], given: dict[str, Any]) -> Shape | None:
    """The shape that `operator` makes of `inputs`, or None if they do not suit it."""
    match operator, inputs:
        case "Relu" | "Sigmoid" | "Identity" | "QuantizeLinear" | "DequantizeLinear", [shape, *_]:
            return shape
        case "Cast", [shape] if "to" in given and given["to"].i in _NUMBER_TYPES:
            return shape
        case "Add" | "Sub" | "Mul", [a, b]:
            a, b = (1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b
            if all(x == y or 1 in (x, y) for x, y in zip(a, b, strict=True)):
                return tuple(map(max, a, b))
        case "Concat", [(_, _, _, _), *_] if "axis" in given and -4 <= given["axis"].i < 4:
            axis = given["axis"].i % 4
            if len({(len(s), s[:axis], s[axis + 1 :]) for s in inputs}) == 1:
                return (*inputs[0][:axis], sum(s[axis] for s in inputs), *inputs[0][axis + 1 :])
        case "Transpose", [shape] if "perm" in given and sorted(given["perm"].ints) == [*range(len(shape))]:
            return tuple(shape[axis] for axis in given["perm"].ints)
        case "DepthToSpace", [(n, channels, height, width)] if "blocksize" in given:
            block = given["blocksize"].i
            if block > 0 and channels % block**2 == 0:
                return n, channels // block**2, height * block, width * block
        case "Conv", [(_, _, _, _) as picture, (_, _, _, _) as kernels, *_]:
            return _convolve(picture, kernels, given)
    return None


def _convolve(picture: Shape, kernels: Shape, given: dict[str, Any]) -> Shape | None:
    settings = {"kernel_shape": kernels[2:], "strides": (1, 1), "dilations": (1, 1), "pads": (0, 0, 0, 0)}
    for name in settings.keys() & given.keys():
        stated = tuple(given[name].ints)
        if len(stated) != len(settings[name]) or not all((name != "pads") <= x <= 16 for x in stated):
            return None
        settings[name] = stated
    groups = given["group"].i if "group" in given else 1
    padding = given["auto_pad"].s if "auto_pad" in given else b"NOTSET"
    if (settings["kernel_shape"], picture[1], padding) != (kernels[2:], kernels[1] * groups, b"NOTSET"):
        return None
    sides = []
    for axis in (0, 1):
        reach = settings["dilations"][axis] * (kernels[2 + axis] - 1) + 1
        padded = picture[2 + axis] + sum(settings["pads"][axis::2])
        sides.append((padded - reach) // settings["strides"][axis] + 1)
    return (picture[0], kernels[0], *sides)
