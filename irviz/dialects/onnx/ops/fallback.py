"""Computes one node with ONNX Runtime, for the ops that irviz has no kernel for."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx

from irviz.dialects.onnx.attributes import OPSET, OUTPUTS
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.onnxruntime_process import run_model
from irviz.dialects.onnx.ops.protos import node_proto
from irviz.dialects.onnx.ops.schemas import has_schema, schema_of
from irviz.dialects.onnx.types import type_to_onnx
from irviz.ir import Constant, TensorType
from irviz.ir.errors import RunError, UnsupportedError
from irviz.ir.types import map_tensor_types
from irviz.runtime.value import type_of

# Newer versions add nothing that one node needs, and ONNX Runtime refuses those it does not know.
_IR_VERSION = 10


def run_node(op_name: str, values: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
    """The result of the op `op_name`, such as "onnx.com.microsoft.Gelu", on these values."""
    if any(map(callable, values)):
        raise UnsupportedError("a node with a subgraph cannot be handed to ONNX Runtime")
    for value in attrs.values():
        for item in value if isinstance(value, tuple) else (value,):
            # ONNX Runtime would look for the data in the working directory.
            if isinstance(item, Constant) and item.tensor.missing is not None:
                raise RunError(item.tensor.missing)
    op_type = op_name.removeprefix("onnx.")
    inputs = [None if isinstance(value, tuple) else value for value in values]
    given = {name: value for name, value in attrs.items() if name not in (OPSET, OUTPUTS)}
    schema = schema_of(op_type, attrs.get(OPSET)) if has_schema(op_type) else None
    node = node_proto(op_type, inputs, given, attrs.get(OUTPUTS, 1), schema)
    feed = {name: value for name, value in zip(node.input, inputs, strict=True) if name}

    graph = onnx.GraphProto(name="node", node=[node])
    for name, value in feed.items():
        graph.input.add(name=name, type=type_to_onnx(map_tensor_types(type_of(value), _rank_only)))
    for name in node.output:
        graph.output.add(name=name)
    version = schema.since_version if schema else attrs.get(OPSET, 1)
    opsets = [onnx.helper.make_opsetid(split_op_name(op_name)[0], version)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    results = run_model(model.SerializeToString(), feed)
    if any(isinstance(item, dict) for value in results if type(value) is list for item in value):
        raise UnsupportedError("irviz cannot hold the maps that ONNX Runtime gives for it")
    return tuple(results) if OUTPUTS in attrs else results[0]


def _rank_only(type_: TensorType) -> TensorType:
    """One session then serves every size."""
    return TensorType([None] * type_.rank if type_.has_rank else None, type_.dtype)
