"""Reading and editing ONNX models, bodies included."""

from collections.abc import Iterator, Mapping
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]
Feed = Mapping[str, Array]
FLOATS: dict[str, int] = {
    "float32": TensorProto.FLOAT,
    "float16": TensorProto.FLOAT16,
    "bfloat16": TensorProto.BFLOAT16,
}


def copy_of(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def graphs_in(graph: GraphProto) -> list[GraphProto]:
    """The graph and all the bodies in it, inner ones first."""
    bodies = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
    return [*(inner for body in bodies for inner in graphs_in(body)), graph]


def nodes_in(model: ModelProto) -> Iterator[NodeProto]:
    return (node for graph in graphs_in(model.graph) for node in graph.node)


def set_nodes(graph: GraphProto, nodes: list[NodeProto]) -> None:
    replacement = GraphProto(node=nodes)
    graph.ClearField("node")
    graph.node.extend(replacement.node)


def constants_in(model: ModelProto) -> dict[str, TensorProto]:
    found = {t.name: t for graph in graphs_in(model.graph) for t in graph.initializer}
    spelt = (node for node in nodes_in(model) if node.op_type == "Constant")
    return found | {n.output[0]: n.attribute[0].t for n in spelt if n.attribute[0].HasField("t")}


def drop_unused_weights(model: ModelProto) -> None:
    used = {name for node in nodes_in(model) for name in node.input}
    weights = model.graph.initializer
    for index in reversed(range(len(weights))):
        if weights[index].name not in used:
            del weights[index]


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def limits(code: int) -> Any:
    return ml_dtypes.finfo(helper.tensor_dtype_to_np_dtype(code))  # type: ignore[no-untyped-call]


def rounded(array: Array, code: int) -> Array:
    """In another float type. As converters do, it stops at the largest finite value."""
    dtype, largest = helper.tensor_dtype_to_np_dtype(code), float(limits(code).max)
    with np.errstate(over="ignore"):
        return np.asarray(np.clip(array.astype(np.float32), -largest, largest)).astype(dtype)


def retyped(model: ModelProto, old: int, new: int) -> ModelProto:
    """A copy in which every tensor of one float type has another."""
    model = copy_of(model)
    for graph in graphs_in(model.graph) if old != new else ():
        attributes = [each for node in graph.node for each in node.attribute]
        for tensor in (*graph.initializer, *(each.t for each in attributes)):
            if tensor.data_type == old:
                array = rounded(numpy_helper.to_array(tensor), new)
                tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
        for each in attributes:
            if each.name == "to" and each.i == old:
                each.i = new
        for value in (*graph.input, *graph.output, *graph.value_info):
            if value.type.tensor_type.elem_type == old:
                value.type.tensor_type.elem_type = new
    return model
