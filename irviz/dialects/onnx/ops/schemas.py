"""What an op's schema says of it: its attributes, and the types of its results."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import onnx
from onnx.defs import OpSchema

from irviz.dialects.onnx.attributes import attribute_key
from irviz.dialects.onnx.ops.contrib.signatures import CONTRIB_OPS, contrib_schema
from irviz.dialects.onnx.ops.protos import Symbols, node_proto
from irviz.ir import UNKNOWN, Type
from irviz.ir.errors import TypeRuleError, UnsupportedError

if TYPE_CHECKING:
    from irviz.dialects.onnx.ops.node import Node

_NEWEST = 2**31 - 1
_MAX_DECIDING_ELEMENTS = 1024
# ONNX Runtime had it before ONNX did, and its optimisers write it into models of any opset.
_ADOPTED_IN = {"LayerNormalization": 17}


def has_schema(op_type: str) -> bool:
    """Whether `op_type` is known. It starts with its domain unless that is the default."""
    domain, _, name = op_type.rpartition(".")
    return op_type in CONTRIB_OPS or (op_type.isascii() and onnx.defs.has(name, domain))


@cache
def schema_of(op_type: str, opset: int | None) -> OpSchema:
    """The version of `op_type` that a model of this opset means."""
    if op_type in CONTRIB_OPS:
        return contrib_schema(op_type)
    domain, _, name = op_type.rpartition(".")
    version = max(min(opset or _NEWEST, _NEWEST), _ADOPTED_IN.get(op_type, 0))
    try:
        return onnx.defs.get_schema(name, version, domain)
    except onnx.defs.SchemaError:
        raise UnsupportedError(f"opset {opset} has no {op_type}") from None


@cache
def attribute_defaults(op_type: str, opset: int | None) -> dict[str, Any]:
    """Every attribute of this version of the op, with its default or None."""
    attributes = schema_of(op_type, opset).attributes.items()
    return {
        attribute_key(name): _plain(onnx.helper.get_attribute_value(attribute.default_value))
        if attribute.default_value.type
        else None
        for name, attribute in attributes
    }


def implied_attributes(op_name: str, attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that a node has where its file gives none."""
    defaults = attribute_defaults(op_name.removeprefix("onnx."), attrs.get("opset"))
    return {name: value for name, value in defaults.items() if value is not None}


@cache
def requirements(op_type: str, opset: int | None) -> tuple[dict[int, str], list[str]]:
    """The names of the inputs, by position, and of the attributes that a node must have."""
    schema = schema_of(op_type, opset)
    optional = OpSchema.FormalParameterOption.Optional
    inputs = {
        position: formal.name
        for position, formal in enumerate(schema.inputs)
        if formal.option != optional and formal.min_arity > 0
    }
    return inputs, [attribute_key(name) for name, a in schema.attributes.items() if a.required]


def inferred_by_onnx(node: Node) -> tuple[Type, ...]:
    """The type of each output by onnx's own inference, from a node whose inputs are Facts."""
    if node.has_bodies or any(fact and fact.type == UNKNOWN for fact in node.inputs):
        return (UNKNOWN,) * node.outputs
    proto = node_proto(node.op_type, node.inputs, node.given, node.outputs, node.schema)
    facts = {name: fact for name, fact in zip(proto.input, node.inputs, strict=True) if name}
    symbols = Symbols()
    types = {name: symbols.to_proto(fact.type) for name, fact in facts.items()}
    values = {
        name: onnx.numpy_helper.from_array(fact.value)
        for name, fact in facts.items()
        if fact.value is not None and fact.value.size <= _MAX_DECIDING_ELEMENTS
    }
    try:
        found = onnx.shape_inference.infer_node_outputs(node.schema, proto, types, values)
    except onnx.checker.ValidationError as error:
        raise UnsupportedError(f"onnx.{node.op_type} is not valid here: {error}") from None
    except onnx.shape_inference.InferenceError as error:
        if any("?" in str(fact.type) for fact in facts.values()):
            return (UNKNOWN,) * node.outputs
        raise TypeRuleError(str(error).split("] ", 1)[-1]) from None
    return tuple(symbols.from_proto(found[n]) if n in found else UNKNOWN for n in proto.output)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_plain, value))
    return value.decode() if isinstance(value, bytes) else value
