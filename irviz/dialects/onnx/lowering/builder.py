"""What the rules build ONNX calls with, and the table that holds the rules."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import ml_dtypes
import numpy as np
from onnx import TensorProto, defs

from irviz.analysis.inference import Inference
from irviz.dialects.onnx.attributes import OPSET, OUTPUTS
from irviz.dialects.onnx.dtypes import dtype_to_onnx
from irviz.dialects.onnx.names import op_name
from irviz.dialects.onnx.ops.building import TO_THE_END, constant
from irviz.dialects.onnx.opsets import find_schema
from irviz.ir import (
    Array,
    Call,
    Constant,
    Expr,
    Op,
    TensorType,
    Tuple,
    TupleGetItem,
    TupleType,
    get_op,
)
from irviz.ir.dtypes import is_integer, numpy_dtype
from irviz.ir.errors import UnsupportedError
from irviz.ir.operator import find_op

# A rule takes a Builder, then the call's operands and attributes. What it returns may mix ONNX ops
# with Relay ops, which are lowered in turn.
Rule: TypeAlias = Callable[..., Expr]
RULES: dict[str, Rule] = {}

_R = TypeVar("_R", bound=Rule)


def lowers(*names: str) -> Callable[[_R], _R]:
    """Declare the rule for the Relay ops with these names."""

    def register(rule: _R) -> _R:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def relay(name: str, *args: Expr, **attrs: Any) -> Call:
    """A call of a Relay op."""
    return get_op(name)(*args, **attrs)


def outputs(call: Call) -> list[Expr]:
    """The outputs of an ONNX call that has several."""
    return [TupleGetItem(call, index) for index in range(call.attrs[OUTPUTS])]


class Builder:
    """Builds calls in one version of the standard domain. `result` is the lowered call's type."""

    def __init__(self, opset: int, inference: Inference, call: Call) -> None:
        self.opset = opset
        self._inference = inference
        self._call = call

    @property
    def result(self) -> TensorType:
        """The type of the call being lowered."""
        return self.type(self._call)

    def __call__(self, op_type: str, *inputs: Expr, outputs: int = 1, **named: Any) -> Call:
        """A call. Each keyword is an attribute or an input, whichever it is in this opset.

        None leaves it out. Python integers given for an input make an int64 constant.
        """
        schema = find_schema("", op_type, self.opset)
        if schema is None or schema.deprecated:
            raise UnsupportedError(f"opset {self.opset} has no {op_type}")
        args = list(inputs)
        attrs: dict[str, Any] = {}
        formals = [formal.name for formal in schema.inputs]
        for name, value in named.items():
            if value is None:
                continue
            if name in formals:
                args += [Tuple([])] * (formals.index(name) + 1 - len(args))
                args[formals.index(name)] = _as_input(value)
            elif name in schema.attributes and _is_static(value, schema.attributes[name]):
                attrs[name] = int(value) if isinstance(value, bool) else value
            else:
                raise UnsupportedError(f"{op_type} cannot take this {name} in opset {self.opset}")
        self._check_inputs(schema, args)
        attrs[OPSET] = self.opset
        if outputs != 1:
            attrs[OUTPUTS] = outputs
        return Call(find_op(op_name("", op_type)) or Op(op_name("", op_type)), args, attrs)

    def type(self, value: Expr) -> TensorType:
        """The type of a tensor."""
        type_ = self._inference.type(value)
        if not isinstance(type_, TensorType):
            raise UnsupportedError(f"it has an operand or result of type {type_}")
        return type_

    def fields(self, value: Expr) -> list[Expr]:
        """The fields of a tuple."""
        type_ = self._inference.type(value)
        assert isinstance(type_, TupleType)
        return [TupleGetItem(value, index) for index in range(len(type_.fields))]

    def constant(self, value: Any, dtype: str) -> Constant:
        """A constant of `dtype`."""
        return constant(value, dtype)

    def saturated(self, value: float, dtype: str) -> Array:
        """The number of `dtype` that is nearest to `value`."""
        kind = numpy_dtype(dtype)
        describe: Any = ml_dtypes.iinfo if is_integer(dtype) else ml_dtypes.finfo
        limits = describe(kind)
        if is_integer(dtype) or math.isfinite(value):
            value = min(max(value, np.array(limits.min).item()), np.array(limits.max).item())
        return np.array(value, kind)

    def indices(self, value: Expr) -> Expr:
        """A number or a vector of any dtype, as a vector of int64."""
        whole = self.cast(value, "int64")
        return whole if self.type(value).rank == 1 else self.reshape(whole, [-1])

    def like(self, model: Expr, value: Any) -> Constant:
        """A constant with the dtype of `model`."""
        return self.constant(value, self.type(model).dtype)

    def cast(self, value: Expr, dtype: str) -> Expr:
        """`value` as `dtype`. An empty name leaves it as it is."""
        if not dtype or getattr(self._inference.type(value), "dtype", None) == dtype:
            return value
        return self("Cast", value, to=dtype_to_onnx(dtype))

    def shape(self, value: Expr, start: int = 0, end: int | None = None) -> Expr:
        """The dimensions of `value` from `start` to `end`: a constant if they are known."""
        dims = self.type(value).shape[start:end]
        if all(isinstance(dim, int) for dim in dims):
            return _as_input(dims)
        whole = self("Shape", value)
        if len(dims) == self.type(value).rank:
            return whole
        return self("Slice", whole, starts=[start], ends=[TO_THE_END if end is None else end])

    def vector(self, *parts: Expr | Sequence[int]) -> Expr:
        """Integers and int64 vectors end to end."""
        pieces = [_as_input(part) for part in parts if isinstance(part, Expr) or part]
        if len(pieces) <= 1:
            return pieces[0] if pieces else _as_input([])
        if all(isinstance(piece, Constant) for piece in pieces):
            return Constant(np.concatenate([piece.array for piece in pieces]))  # type: ignore[attr-defined]
        return self("Concat", *pieces, axis=0)

    def reshape(self, value: Expr, shape: Expr | Sequence[int]) -> Expr:
        """`value` in `shape`, where a zero is a size where the opset allows."""
        shape = _as_input(shape)
        if isinstance(shape, Constant) and 0 in shape.array and -1 not in shape.array:
            # Before opset 14 a zero would copy a size, and there is no element to keep.
            return self.like(value, np.zeros(shape.array))
        may_be_zero = not isinstance(shape, Constant) or 0 in shape.array
        return self("Reshape", value, shape, allowzero=(may_be_zero and self.opset >= 14) or None)

    def transpose(self, value: Expr, perm: Sequence[int]) -> Expr:
        """`value` with its axes in the order `perm`."""
        return value if list(perm) == sorted(perm) else self("Transpose", value, perm=perm)

    def relayout(self, value: Expr, source: str, target: str) -> Expr:
        """`value` from one layout, such as "NHWC", to another."""
        if sorted(source) != sorted(target):
            raise UnsupportedError(f"ONNX has nothing like the layout {source} or {target}")
        return self.transpose(value, [source.index(letter) for letter in target])

    def along(self, vector: Expr, axis: int, data: Expr) -> Expr:
        """`vector` shaped to broadcast along `axis` of `data`."""
        trailing = self.type(data).rank - 1 - self.type(data).axis(axis)
        return self("Unsqueeze", vector, axes=range(1, trailing + 1)) if trailing else vector

    def _check_inputs(self, schema: defs.OpSchema, args: Sequence[Expr]) -> None:
        if len(args) > schema.max_input:
            raise UnsupportedError(f"{schema.name} takes fewer inputs in opset {self.opset}")
        for formal, arg in zip(schema.inputs, args, strict=False):
            type_ = self._inference.type(arg)
            if isinstance(type_, TensorType):
                element = TensorProto.DataType.Name(dtype_to_onnx(type_.dtype)).lower()
                if f"tensor({element})" not in formal.types:
                    raise UnsupportedError(
                        f"{schema.name} takes no {type_.dtype} in opset {self.opset}"
                    )


def _as_input(value: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    return Constant(value if isinstance(value, np.ndarray) else np.array(value, np.int64))


def _is_static(value: Any, attribute: defs.OpSchema.Attribute) -> bool:
    return not isinstance(value, Expr) or attribute.type == defs.OpSchema.AttrType.TENSOR
