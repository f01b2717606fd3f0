"""The part of ONNX's protobuf schema that a scene's detector may use.

External data, functions, subgraphs and sparse tensors are left out, so they parse as unknown fields. Tracking
thus needs no `onnx` package, which takes longer to import than the first result takes to come.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is its number, its type with a star if it repeats, and its name.
_MESSAGES = {
    "Model": "1 int64 ir_version, 2 string producer_name, 3 string producer_version, 4 string domain, "
    "5 int64 model_version, 6 string doc_string, 7 Graph graph, 8 *OperatorSet opset_import, "
    "14 *Property metadata_props",
    "OperatorSet": "1 string domain, 2 int64 version",
    "Property": "1 string key, 2 string value",
    "Graph": "1 *Node node, 2 string name, 5 *Tensor initializer, 10 string doc_string, 11 *ValueInfo input, "
    "12 *ValueInfo output, 13 *ValueInfo value_info, 16 *Property metadata_props",
    "Node": "1 *string input, 2 *string output, 3 string name, 4 string op_type, 5 *Attribute attribute, "
    "6 string doc_string, 7 string domain, 9 *Property metadata_props",
    "Attribute": "1 string name, 2 float f, 3 int64 i, 4 bytes s, 5 Tensor t, 8 *int64 ints, 20 int32 type",
    "Tensor": "1 *int64 dims, 2 int32 data_type, 4 *float float_data, 5 *int32 int32_data, 8 string name, "
    "9 bytes raw_data, 12 string doc_string, 14 int32 data_location, 16 *Property metadata_props",
    "ValueInfo": "1 string name, 2 Type type, 3 string doc_string, 4 *Property metadata_props",
    "Type": "1 TensorType tensor_type",
    "TensorType": "1 int32 elem_type, 2 Shape shape",
    "Shape": "1 *Dimension dim",
    "Dimension": "1 int64 dim_value, 2 string dim_param",
}


def _model_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="detector.proto")
    for message, fields in _MESSAGES.items():
        add = file.message_type.add(name=message).field.add
        for number, kind, name in map(str.split, fields.split(",")):
            label, kind = "LABEL_REPEATED" if kind[0] == "*" else "LABEL_OPTIONAL", kind.lstrip("*")
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            add(name=name, number=int(number), label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


ModelProto = _model_class()
