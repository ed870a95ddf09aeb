"""Small pieces that decompositions are built from."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from irviz.analysis.inference import fact_of
from irviz.dialects.onnx.dtypes import dtype_to_onnx
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import broadcasts_to, require_one_element
from irviz.ir import ANY, Constant, Dim, Expr, Fact, Operand, TensorType, Tuple, get_op
from irviz.ir.dtypes import is_float, numpy_dtype
from irviz.ir.errors import TypeRuleError

TO_THE_END = 2**63 - 1
# The dtypes that Relay's ops compute in. The narrower ones are only stored, and cast on the host.
ARITHMETIC_DTYPES = frozenset(
    ["bool", "bfloat16", "float16", "float32", "float64"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)


def onnx_call(op_type: str, *inputs: Expr | None, **attrs: Any) -> Expr:
    """A call of another ONNX op, in its newest version."""
    operands = [Tuple([]) if item is None else item for item in inputs]
    given = {name: value for name, value in attrs.items() if value is not None}
    return get_op(f"onnx.{op_type}")(*operands, **given)


def type_of(x: Expr) -> TensorType:
    """The type of an operand, or of an expression over operands."""
    return x.type if isinstance(x, Operand) else fact_of(x).tensor


def constant(value: Any, dtype: str = "int64") -> Constant:
    """A constant of this dtype."""
    with np.errstate(over="ignore"):
        return Constant(np.array(value).astype(numpy_dtype(dtype)))


def like(x: Expr, value: float) -> Constant:
    """A scalar of the dtype of `x`."""
    return constant(value, type_of(x).dtype)


def cast(x: Expr, dtype: str) -> Expr:
    """`x` in `dtype`, with no call if it has that already."""
    source = type_of(x).dtype
    if source == dtype:
        return x
    if {source, dtype} <= ARITHMETIC_DTYPES:
        return ops.cast(x, dtype=dtype)
    return onnx_call("Cast", x, to=dtype_to_onnx(dtype))


def real(x: Expr) -> Expr:
    """`x` in a floating-point dtype."""
    return x if is_float(type_of(x).dtype) else cast(x, "float64")


def scalar(x: Operand) -> Expr:
    """A tensor of one element with no dimensions: files often give it the shape (1,)."""
    if x.type.is_static and x.type.size != 1:
        raise TypeRuleError(f"expected a single number, got {x.type}")
    return ops.reshape(x, newshape=()) if x.type.rank else x


def require_broadcast_into(name: str, part: Expr, whole: Expr) -> None:
    """The input `name` must broadcast to the shape of `whole`, which does not grow for it."""
    own, target = type_of(part), type_of(whole)
    if not broadcasts_to(own.shape, target.shape):
        raise TypeRuleError(f"{name} must broadcast to {target}, got {own}")


def integers(operand: Operand, role: str) -> tuple[int, ...]:
    """The elements of an operand that the decomposition cannot do without."""
    if operand.type.size == 0:
        return ()
    if operand.value is None:
        raise NotImplementedError(f"{role} that only a run can tell")
    return tuple(map(int, operand.value.reshape(-1).tolist()))


def extent(x: Expr, axis: int) -> int | Expr:
    """One dimension of `x`: a number, or if it is not known yet an int64 vector of one element."""
    type_ = type_of(x)
    if isinstance(size := type_.dim(axis), int):
        return size
    return ops.take(ops.shape_of(x, dtype="int64"), constant([type_.axis(axis)]), axis=0)


def vector(*parts: int | Expr) -> Expr:
    """An int64 vector of these numbers and vectors."""
    if all(isinstance(part, int) for part in parts):
        return constant(parts)
    pieces = [constant([part]) if isinstance(part, int) else part for part in parts]
    return ops.concatenate(Tuple(pieces), axis=0) if len(pieces) > 1 else pieces[0]


def positions(x: Expr, axis: int) -> Expr:
    """0, 1, 2 and so on along `axis` of `x`, shaped to broadcast with it."""
    stop = ops.reshape(vector(extent(x, axis)), newshape=())
    return along(ops.arange(constant(0), stop, constant(1), dtype="int64"), type_of(x), axis)


def along(values: Expr, target: TensorType, axis: int) -> Expr:
    """A vector, shaped to broadcast along `axis` of a tensor of the type `target`."""
    after = target.rank - 1 - target.axis(axis)
    return ops.expand_dims(values, axis=1, num_newaxis=after) if after else values


def sliced(x: Expr, axes: Sequence[int], begin: Iterable[int], end: Iterable[int]) -> Expr:
    """The part of `x` from `begin` up to `end` on these axes."""
    strides = (1,) * len(axes)
    return ops.strided_slice(x, begin=tuple(begin), end=tuple(end), strides=strides, axes=axes)


def distinct_axes(axes: Iterable[int], rank: int) -> tuple[int, ...]:
    """`axes` counted from the front, checked to be within the rank and to differ."""
    axes = tuple(axes)
    if not all(-rank <= axis < rank for axis in axes):
        raise TypeRuleError(f"axes {list(axes)} are out of range for rank {rank}")
    if len({axis % rank for axis in axes}) < len(axes):
        raise TypeRuleError(f"axes {list(axes)} name an axis twice")
    return tuple(axis % rank for axis in axes)


def chosen_axes(axes: Fact | None, rank: int, count: Dim) -> tuple[int, ...] | None:
    """The axes that an optional input names, or else the first `count`. None if not known."""
    if axes is None:
        if isinstance(count, int) and count > rank:
            raise TypeRuleError(f"{count} bounds are given for {rank} axes")
        return distinct_axes(range(count), rank) if isinstance(count, int) else None
    return None if axes.value is None else distinct_axes(axes.value.reshape(-1).tolist(), rank)


def count_in(name: str, operand: Fact) -> Dim:
    """The size that a tensor of one element gives."""
    require_one_element(name, operand.tensor)
    count = ANY if operand.dims is None else operand.dims[0]
    count = int(count) if isinstance(count, float | np.floating) else count
    if isinstance(count, int) and count < 0:
        raise TypeRuleError(f"{name} must not be negative, got {count}")
    return count
