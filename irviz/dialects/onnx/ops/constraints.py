"""What ONNX forbids in a node of its standard domain, whichever op it is."""

import re
from copy import copy
from functools import cache
from typing import NamedTuple

from onnx import TensorProto
from onnx.defs import OpSchema

from irviz.dialects.onnx.dtypes import dtype_from_onnx, is_known_dtype
from irviz.dialects.onnx.ops.node import Node
from irviz.dialects.onnx.ops.schemas import inferred_by_onnx, schema_of
from irviz.ir import Fact, TensorType, Type
from irviz.ir.errors import TypeRuleError, UnsupportedError
from irviz.ir.types import map_tensor_types

# An attribute means the same in every op that has it. Only Pad's own pads may be negative.
_LEAST = {
    "block_size": 0, "blocksize": 1, "dilations": 1, "group": 1, "hidden_size": 1,
    "kernel_shape": 1, "num_groups": 1, "offset_group": 1, "output_padding": 0, "pads": 0,
    "perm": 0, "sampling_ratio": 0, "size": 1, "strides": 1,
}  # fmt: skip
_CHOICES = {
    "approximate": ("none", "tanh"),
    "auto_pad": ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""),
}
# Runtimes differ in the widths that they have, and a float64 rerun must go through every op.
_FLOATS = frozenset(["bfloat16", "float16", "float32", "float64"])


class _Input(NamedTuple):
    name: str
    variable: str | None
    dtypes: frozenset[str]


def require_allowed(node: Node, *, takes_codes: bool) -> None:
    """Raise a type error if ONNX forbids the attributes or the inputs, which are Facts.

    A rerun that does not round gives an op that `takes_codes` its integers in float64.
    """
    if "." not in node.op_type:
        _require_attributes(node)
        _require_inputs(node, takes_codes)


def inferred_at_any_width(node: Node) -> tuple[Type, ...]:
    """onnx's own inference. Floats of a width that the op lacks are typed as float32 would be."""
    try:
        return inferred_by_onnx(node)
    except UnsupportedError:
        widths = {getattr(fact and fact.type, "dtype", "") for fact in node.inputs} & _FLOATS
        if len(widths := widths - {"float32"}) != 1:
            raise
    (width,) = widths

    def retyped(type_: Type, old: str, new: str) -> Type:
        return map_tensor_types(type_, lambda t: t.with_dtype(new) if t.dtype == old else t)

    plain = copy(node)
    plain.inputs = [
        fact and Fact.of(retyped(fact.type, width, "float32"), fact.elements)
        for fact in node.inputs
    ]
    return tuple(retyped(type_, "float32", width) for type_ in inferred_by_onnx(plain))


def _require_attributes(node: Node) -> None:
    for name, value in node.given.items():
        if name in _LEAST and node.op_type != "Pad":
            numbers = value if isinstance(value, tuple) else (value,)
            if any(isinstance(number, int) and number < _LEAST[name] for number in numbers):
                shown = list(value) if isinstance(value, tuple) else value
                raise TypeRuleError(f"{name} must be at least {_LEAST[name]}, got {shown}")
        elif name in _CHOICES and value not in _CHOICES[name]:
            choices = ", ".join(filter(None, _CHOICES[name]))
            raise TypeRuleError(f"{name} must be one of {choices}, got {value!r}")
    if node.given.get("auto_pad", "") not in ("", "NOTSET") and any(node.given.get("pads") or ()):
        raise TypeRuleError("auto_pad and pads cannot both be given")


def _require_inputs(node: Node, takes_codes: bool) -> None:
    formals, most = _inputs(node.op_type, node.opset)
    firsts: dict[str, tuple[str, str]] = {}
    for position, fact in enumerate(node.inputs):
        if fact is not None and position >= most:
            raise TypeRuleError(f"it takes at most {most} inputs, got {len(node.inputs)}")
        if not (fact and isinstance(fact.type, TensorType) and is_known_dtype(fact.type.dtype)):
            continue
        dtype, (name, variable, dtypes) = fact.type.dtype, formals[min(position, len(formals) - 1)]
        if dtypes and dtype not in dtypes and not (takes_codes and dtype == "float64"):
            version = f" in opset {node.opset}" if node.opset else ""
            raise TypeRuleError(f"its input {name} cannot be {dtype}{version}")
        first, expected = firsts.setdefault(variable, (name, dtype)) if variable else (name, dtype)
        if dtype != expected:
            both = f"its inputs {first} and {name}" if first != name else "its inputs"
            raise TypeRuleError(f"{both} must have one dtype, got {expected} and {dtype}")


@cache
def _inputs(op_type: str, opset: int | None) -> tuple[list[_Input], int]:
    """The op's inputs, of which the last may repeat, and how many a node can have."""

    def described(formal: OpSchema.FormalParameter) -> _Input:
        names = [match[1] for text in formal.types if (match := re.match(r"tensor\((\w+)", text))]
        dtypes = frozenset(dtype_from_onnx(TensorProto.DataType.Value(n.upper())) for n in names)
        is_shared = formal.is_homogeneous and "(" not in formal.type_str
        allowed = dtypes | _FLOATS if dtypes & _FLOATS else dtypes
        return _Input(formal.name, formal.type_str if is_shared else None, allowed)

    schema = schema_of(op_type, opset)
    return list(map(described, schema.inputs)), schema.max_input
