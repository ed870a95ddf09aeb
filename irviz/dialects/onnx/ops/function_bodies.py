"""Turns the function body in an op's schema into expressions."""

from functools import lru_cache
from typing import Any

import onnx

from irviz.dialects.onnx.local_functions import specialised
from irviz.dialects.onnx.ops.node import Node
from irviz.dialects.onnx.ops.protos import Symbols, node_proto
from irviz.dialects.onnx.ops.schemas import schema_of
from irviz.dialects.onnx.reader import read
from irviz.ir import Expr, Function, Tuple
from irviz.ir.errors import UnsupportedError
from irviz.ir.rewriting import substitute


# onnx's stubs for OpSchema leave out all that concerns functions, hence Any.
def has_body(schema: Any) -> bool:
    """Whether this version of an op is defined in terms of others."""
    return bool(schema.has_function or schema.has_context_dependent_function)


def expand_body(node: Node) -> tuple[Expr, ...]:
    """The outputs of a node whose inputs are Operands, as calls of other ONNX ops."""
    if node.has_bodies or not has_body(node.schema):
        raise node.refusal("a subgraph" if node.has_bodies else f"opset {node.opset}")
    proto = node_proto(node.op_type, node.inputs, node.given, node.outputs, node.schema)
    symbols = Symbols()
    types = tuple(
        b"" if operand is None else symbols.to_proto(operand.fact.type).SerializeToString()
        for operand in node.inputs
    )
    function = _body(node.op_type, node.opset, proto.SerializeToString(), types)
    operands = [operand for operand in node.inputs if operand is not None]
    body = substitute(function.body, dict(zip(function.params, operands, strict=True)))
    return body.fields if isinstance(body, Tuple) else (body,)


@lru_cache(maxsize=256)
def _body(op_type: str, opset: int | None, node: bytes, types: tuple[bytes, ...]) -> Function:
    schema: Any = schema_of(op_type, opset)
    call = onnx.NodeProto.FromString(node)
    if schema.has_context_dependent_function:
        version = max(schema.context_dependent_function_opset_versions)
        try:
            stored = schema.get_context_dependent_function_with_opset_version(version, node, types)
        except Exception as error:  # onnx raises whatever its C++ code threw.
            raise UnsupportedError(f"onnx has no body for this {op_type}: {error}") from None
    else:
        stored = schema.get_function_with_opset_version(max(schema.function_opset_versions))
    function = onnx.FunctionProto.FromString(stored)
    if not function.node:
        raise UnsupportedError(f"onnx has no body for {op_type} with these inputs and attributes")

    defaults = [attribute.default_value for attribute in schema.attributes.values()]
    function.attribute_proto.extend(default for default in defaults if default.type)
    graph = specialised(function, call)
    del graph.output[len(call.output) :]
    return read(onnx.helper.make_model(graph, opset_imports=function.opset_import))["main"]
