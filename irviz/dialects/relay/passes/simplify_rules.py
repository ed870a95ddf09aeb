"""The rules of SimplifyExpr, by the op that each starts from, in the order they are tried.

A rule takes a well-typed call and its type, and gives the replacement or None. It absorbs an
operand only if nothing else uses that operand.
"""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

import ml_dtypes
import numpy as np

from irviz.dialects.relay import ops
from irviz.dialects.relay.passes.binomials import factored
from irviz.ir import ANY, Array, Call, Constant, Expr, Op, TensorType
from irviz.ir.dtypes import is_float, is_integer, numpy_dtype
from irviz.passes.editing import calls, op_name, scalar
from irviz.passes.evaluation import element_count, is_readable
from irviz.passes.fold_constant import MAX_GROWTH_PER_NODE


class Surroundings(Protocol):
    """What a rule may ask about the nodes around its call."""

    def tensor_type(self, node: Expr) -> TensorType | None: ...
    def is_private(self, node: Expr) -> bool: ...


Rule = Callable[[Call, TensorType, Surroundings], Expr | None]
RULES: dict[str, list[Rule]] = {}

_FILLS = {"zeros": 0, "zeros_like": 0, "ones": 1, "ones_like": 1}
_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
_COMMUTATIVE = ("add", "multiply")
_BINARY = (
    *_NEUTRAL, "bitwise_and", "bitwise_or", "bitwise_xor", "equal", "floor_divide", "floor_mod",
    "left_shift", "logical_and", "logical_or", "logical_xor", "maximum", "minimum", "mod",
    "not_equal", "power", "right_shift", "trunc_divide", "trunc_mod",
)  # fmt: skip


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        for name in names:
            RULES.setdefault(name, []).append(rule)
        return rule

    return register


@_rule("zeros_like", "ones_like", "full_like", "reshape_like", "broadcast_to_like")
def _write_out_shape(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`zeros_like(x)` is `zeros(shape)` once the shape is static, and so are its kin."""
    if not type_.is_static:
        return None
    match op_name(call):
        case "reshape_like":
            return _reshape(call.args[0], type_)
        case "broadcast_to_like":
            return ops.broadcast_to(call.args[0], shape=type_.shape)
        case "full_like":
            return ops.full(call.args[1], shape=type_.shape, dtype=type_.dtype)
    fill = ops.ones if _FILLS[op_name(call)] else ops.zeros
    return fill(shape=type_.shape, dtype=type_.dtype)


@_rule("cast_like")
def _write_out_dtype(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`cast_like(x, y)` is `cast(x, dtype)`."""
    return call.args[0].astype(type_.dtype)


@_rule("add")
def _double(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`x + x` is `x * 2`."""
    left, right = call.args
    return left * scalar(2, type_.dtype) if left is right and type_.dtype != "bool" else None


@_rule("divide")
def _reciprocal_root(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`x / sqrt(y)` is `x * rsqrt(y)`."""
    left, right = call.args
    if calls(right, "sqrt") and graph.is_private(right) and is_float(type_.dtype):
        return left * ops.rsqrt(*right.args)
    return None


@_rule(*_NEUTRAL)
def _drop_neutral_operand(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`x + 0`, `x - 0`, `x * 1` and `x / 1` are `x`, unless the other operand broadcasts it."""
    for kept, other in _operand_orders(call):
        if isinstance(other, Constant):
            is_single = is_readable(other) and element_count(other) == 1
            value = other.array.item() if is_single else None
        else:
            value = _FILLS.get(op_name(other)) if graph.is_private(other) else None
        if value == _NEUTRAL[op_name(call)] and _decides_type(kept, other, type_, graph):
            return kept
    return None


@_rule("reshape")
def _merge_reshapes(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """Two reshapes in a row are one, if the final shape is static."""
    (inner,) = call.args
    if calls(inner, "reshape") and graph.is_private(inner) and type_.is_static:
        return _reshape(inner.args[0], type_)
    return None


@_rule("transpose", "layout_transform")
def _merge_transposes(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """Two transposes in a row are one, and one that moves no axis is nothing."""
    (data,) = call.args
    axes = _permutation(call, type_.rank)
    if axes is None:
        return None
    is_inner = calls(data, "transpose", "layout_transform") and graph.is_private(data)
    if isinstance(data, Call) and is_inner and (first := _permutation(data, type_.rank)):
        return ops.transpose(*data.args, axes=[first[axis] for axis in axes])
    return data if axes == sorted(axes) else None


@_rule("layout_transform")
def _merge_layout_changes(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """A change of layout that continues another starts from where that one did."""
    (data,) = call.args
    source, target = call.attrs.src_layout, call.attrs.dst_layout
    if (
        calls(data, "layout_transform")
        and graph.is_private(data)
        and data.attrs.dst_layout == source
    ):
        return ops.layout_transform(*data.args, src_layout=data.attrs.src_layout, dst_layout=target)
    return data if source == target else None


@_rule("cast")
def _drop_needless_cast(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """A cast to the same dtype is nothing, and so is one that loses nothing before another."""
    (data,) = call.args
    before = graph.tensor_type(data)
    if before is None:
        return None
    if before.dtype == type_.dtype:
        return data
    if calls(data, "cast") and graph.is_private(data) and _fits(data.args[0], before.dtype, graph):
        return data.args[0].astype(type_.dtype)
    return None


@_rule(*_BINARY)
def _scalar_for_filled_operand(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """A tensor full of one number is that number, where the other operand gives the shape."""
    assert isinstance(call.op, Op)
    for position, operand in enumerate(call.args):
        value = _fill_value(operand) if graph.is_private(operand) else None
        other = call.args[1 - position]
        if value is not None and _decides_type(other, operand, type_, graph):
            number = Constant(np.array(value).astype(numpy_dtype(type_.dtype)))
            return call.op(other, number) if position else call.op(number, other)
    return None


@_rule("multiply")
def _multiply_before_adding(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`(x + a) * b` is `x * b + a * b` for constants, which brings like ops together."""
    for data, first, second in _constant_chains(call, "add", graph):
        return data * second + Constant(_combine(np.multiply, first, second))
    return None


@_rule(*_COMMUTATIVE)
def _merge_constants(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`(x * a) * b` is `x * (a * b)` for constants, and so with sums."""
    assert isinstance(call.op, Op)
    for data, first, second in _constant_chains(call, call.op.name, graph):
        return call.op(data, Constant(_combine(getattr(np, call.op.name), first, second)))
    return None


@_rule("add")
def _factor_binomial(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """`x*x + 2*x*y + y*y` is `(x + y) * (x + y)`, and so with other factors."""
    return factored(call, type_.dtype, graph.is_private)


@_rule("clip")
def _drop_idle_clip(call: Call, type_: TensorType, graph: Surroundings) -> Expr | None:
    """A clip to the whole range of an integer type is nothing."""
    if not is_integer(type_.dtype):
        return None
    low, high = _integer_range(type_.dtype)
    return call.args[0] if call.attrs.a_min <= low and high <= call.attrs.a_max else None


def _operand_orders(call: Call) -> list[tuple[Expr, Expr]]:
    left, right = call.args
    return [(left, right), (right, left)] if op_name(call) in _COMMUTATIVE else [(left, right)]


def _decides_type(kept: Expr, other: Expr, result: TensorType, graph: Surroundings) -> bool:
    """Whether the result has the type of `kept` in every run: a `?` may be a 1 that broadcasts."""
    other_type = graph.tensor_type(other)
    if other_type is None or graph.tensor_type(kept) != result:
        return False
    if op_name(other).endswith("_like") and other.children[0] is kept:
        return True
    pairs = zip(reversed(result.shape), reversed(other_type.shape), strict=False)
    return all(theirs == 1 or (ours == theirs and ours != ANY) for ours, theirs in pairs)


def _reshape(data: Expr, type_: TensorType) -> Expr:
    return ops.reshape(data, newshape=type_.shape, allowzero=0 in type_.shape)


def _permutation(call: Call, rank: int) -> list[int] | None:
    if op_name(call) == "transpose":
        return [axis % rank for axis in call.attrs.axes or reversed(range(rank))]
    source, target = call.attrs.src_layout, call.attrs.dst_layout
    only_moves_axes = len(source) == rank and sorted(source) == sorted(target) and source.isalpha()
    return [source.index(axis) for axis in target] if only_moves_axes else None


def _fits(data: Expr, dtype: str, graph: Surroundings) -> bool:
    """Whether `dtype` holds every value that `data` can have."""
    if (type_ := graph.tensor_type(data)) is None:
        return False
    if not is_integer(type_.dtype):
        return bool(np.can_cast(numpy_dtype(type_.dtype), numpy_dtype(dtype)))
    low, high = _integer_range(type_.dtype)
    if calls(data, "clip"):
        low, high = max(low, data.attrs.a_min), min(high, data.attrs.a_max)
    if is_float(dtype):
        exact = 2 ** (ml_dtypes.finfo(numpy_dtype(dtype)).nmant + 1)  # type: ignore[no-untyped-call]
        return bool(-exact <= low and high <= exact)
    least, most = _integer_range(dtype) if is_integer(dtype) else (0, 1)
    return least <= low and high <= most


def _integer_range(dtype: str) -> tuple[float, float]:
    limits = ml_dtypes.iinfo(numpy_dtype(dtype))  # type: ignore[no-untyped-call]
    return limits.min, limits.max


def _fill_value(node: Expr) -> object:
    if not calls(node, "full", "full_like"):
        return _FILLS.get(op_name(node))
    value = node.args[-1]
    is_number = isinstance(value, Constant) and is_readable(value) and element_count(value) == 1
    return value.array.reshape(()) if isinstance(value, Constant) and is_number else None


def _constant_chains(
    call: Call, inner_op: str, graph: Surroundings
) -> Iterator[tuple[Expr, Constant, Constant]]:
    """Each way to read `call` as `op(inner_op(x, a), b)`, with constants that combine well."""
    for inner, second in _operand_orders(call):
        if isinstance(second, Constant) and calls(inner, inner_op) and graph.is_private(inner):
            for data, first in _operand_orders(inner):
                is_chain = isinstance(first, Constant) and not isinstance(data, Constant)
                if is_chain and isinstance(first, Constant) and _can_combine(first, second, call):
                    yield data, first, second


def _can_combine(first: Constant, second: Constant, call: Call) -> bool:
    """Not if the result is far larger than both, or overflows where each step might not."""
    if not (is_readable(first) and is_readable(second)):
        return False
    size = math.prod(np.broadcast_shapes(first.array.shape, second.array.shape))
    if size > max(first.array.size, second.array.size) + MAX_GROWTH_PER_NODE:
        return False
    return bool(np.isfinite(_combine(getattr(np, op_name(call)), first, second)).all())


def _combine(function: np.ufunc, first: Constant, second: Constant) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(function(first.array, second.array))
