"""What one node, or one constant, becomes in 16-bit floats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np
from onnx.defs import OpSchema

from irviz.debug.codes import is_quantised
from irviz.dialects.onnx.attributes import OPSET
from irviz.dialects.onnx.dtypes import dtype_to_onnx
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.ops.contrib.signatures import CONTRIB_OPS, NCHWC
from irviz.dialects.onnx.opsets import find_schema
from irviz.ir import Array, Call, Constant, Expr, Span, TensorType, Type
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.traversal import has_bodies

WIDE = "float32"


@dataclass(frozen=True)
class NarrowForm:
    """`call` stands for the node. The `operands` and `results` at these positions are narrow."""

    call: Call
    operands: frozenset[int]
    results: frozenset[int]


def is_wide(type_: Type) -> bool:
    """Whether this is a tensor that could be lowered."""
    return isinstance(type_, TensorType) and type_.dtype == WIDE


def narrow_form(
    call: Call, operands: Sequence[Type], results: Sequence[Type], dtype: str, opset: int | None
) -> NarrowForm | None:
    """None if ONNX, in the call's version or else `opset`, has no such op for `dtype`."""
    domain, op_type = split_op_name(str(call.op))
    taken = {n for n, type_ in enumerate(operands) if is_wide(type_)}
    given = {n for n, type_ in enumerate(results) if is_wide(type_)}
    attrs: dict[str, Any] = {}
    if is_quantised(call) or call.is_random:
        return None
    if (schema := find_schema(domain, op_type, opset or call.attrs.get(OPSET))) is None:
        name = f"{domain}.{op_type}".lstrip(".")
        is_contrib = name in CONTRIB_OPS or name == "LayerNormalization"
        if not is_contrib or name.startswith(NCHWC) or dtype != "float16":
            return None
        # The second and third results of ONNX Runtime's norms are statistics, in float32.
        given -= {1, 2} if "LayerNormalization" in name and "Embed" not in name else set()
    else:
        taken = {n for n in taken if _allows(schema.inputs, n, dtype)}
        if op_type == "Cast" and given:
            attrs["to"] = dtype_to_onnx(dtype)
        elif op_type == "ConstantOfShape" and given:
            value = call.attrs["value"].array if "value" in call.attrs else np.zeros(1, WIDE)
            attrs["value"] = Constant(narrowed(value, dtype))
        follows = {_formal(schema.inputs, n).type_str for n in taken}
        is_free = attrs or has_bodies(call)
        lowered = {n for n in given if is_free or _formal(schema.outputs, n).type_str in follows}
        lowered = {n for n in lowered if _allows(schema.outputs, n, dtype)}
        if (given and min(given) not in lowered) or not (taken or lowered):
            return None
        given = lowered
    span = retyped_span(call, dtype) if len(results) == 1 and given else call.span
    new = Call(call.op, call.args, {**call.attrs, **attrs})
    return NarrowForm(
        new.with_origin(call.origin._replace(span=span)), frozenset(taken), frozenset(given)
    )


def retyped_span(node: Expr, dtype: str) -> Span | None:
    """The span of `node`, with the type that the file declared for it brought up to date."""
    if node.span is None or not isinstance(declared := node.span.declared, TensorType):
        return node.span
    return replace(node.span, declared=declared.with_dtype(dtype))


def largest(dtype: str) -> float:
    """The largest finite number of `dtype`."""
    return float(_limits(dtype).max)


def mask_floor(dtype: str) -> float:
    """What stands for a mask's -3.4e38. It leaves room to add other masks, and a score."""
    return -largest(dtype) / 4


def holds_mask(array: Array, dtype: str) -> bool:
    """Whether a finite element lies at the bottom of what `dtype` holds, or below."""
    lowest = -largest(dtype)
    return not array.min(initial=0) > lowest and bool(
        (np.isfinite(array) & (array <= lowest)).any()
    )


def is_beyond(array: Array, dtype: str) -> bool:
    """Whether `narrowed` changes an element by more than rounding, to bring it into range."""
    most = largest(dtype)
    is_within = -most < array.min(initial=0) and array.max(initial=0) < most
    return not is_within and bool((np.isfinite(array) & (np.abs(array) >= most)).any())


def narrowed(array: Array, dtype: str, *, is_bound: bool = False) -> Array:
    """The elements in `dtype`. No finite one becomes infinite, and no epsilon becomes 0.

    One out of range is taken for a mask of either sign, unless it `is_bound`, as of a Clip.
    """
    most, least = largest(dtype), float(_limits(dtype).smallest_subnormal)
    if is_beyond(array, dtype):
        within = np.sign(array) * (most if is_bound else -mask_floor(dtype))
        array = np.where(np.isfinite(array) & (np.abs(array) >= most), within, array)
    if array.size == 1 and 0 < abs(array.item()) < least:
        array = np.sign(array) * least
    return np.asarray(array).astype(numpy_dtype(dtype))


def _limits(dtype: str) -> Any:
    return ml_dtypes.finfo(numpy_dtype(dtype))  # type: ignore[no-untyped-call]


def _formal(formals: Sequence[OpSchema.FormalParameter], position: int) -> OpSchema.FormalParameter:
    return formals[min(position, len(formals) - 1)]


def _allows(formals: Sequence[OpSchema.FormalParameter], position: int, dtype: str) -> bool:
    return f"tensor({dtype})" in _formal(formals, position).types
