"""Builders for the ops that make a tensor from a few numbers, or from another's shape."""

from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr
from irviz.relay.op.arguments import dtype_attr, ints, is_dynamic, operand


def zeros(shape: Any, dtype: Any) -> Call:
    """A tensor of zeros."""
    if is_dynamic(shape):
        return ops.dyn_zeros(shape, shape=None, dtype=dtype_attr(dtype))
    return ops.zeros(shape=ints(shape), dtype=dtype_attr(dtype))


def ones(shape: Any, dtype: Any) -> Call:
    """A tensor of ones."""
    if is_dynamic(shape):
        return ops.dyn_ones(shape, shape=None, dtype=dtype_attr(dtype))
    return ops.ones(shape=ints(shape), dtype=dtype_attr(dtype))


def full(fill_value: Expr, shape: Any = (), dtype: Any = "") -> Call:
    """A tensor in which every element is the scalar `fill_value`."""
    if is_dynamic(shape):
        return ops.dyn_full(fill_value, shape, shape=None, dtype=dtype_attr(dtype))
    return ops.full(fill_value, shape=ints(shape), dtype=dtype_attr(dtype))


def full_like(data: Expr, fill_value: Expr) -> Call:
    """A tensor of the type of `data` in which every element is the scalar `fill_value`."""
    return ops.full_like(data, fill_value)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = "float32") -> Call:
    """The numbers from `start` up to `stop`, `step` apart. One argument is the stop."""
    if stop is None:
        start, stop = 0, start
    dtype = dtype_attr(dtype)
    bounds = start, stop, 1 if step is None else step
    return ops.arange(*[operand(bound, dtype) for bound in bounds], dtype=dtype)


def shape_of(data: Expr, dtype: Any = "int32") -> Call:
    """The dimensions of `data`, as a vector."""
    return ops.shape_of(data, dtype=dtype_attr(dtype))


def ndarray_size(data: Expr, dtype: Any = "int32") -> Call:
    """The number of elements in `data`."""
    return ops.ndarray_size(data, dtype=dtype_attr(dtype))


def one_hot(
    indices: Expr, on_value: Expr, off_value: Expr, depth: Any, axis: int, dtype: Any
) -> Call:
    """A new axis of `depth` places, with `on_value` at each index and `off_value` elsewhere."""
    operands, dtype = (indices, on_value, off_value), dtype_attr(dtype)
    if is_dynamic(depth):
        return ops.dyn_one_hot(*operands, depth, depth=0, axis=axis, dtype=dtype)
    (count,) = ints(depth) or (0,)
    return ops.one_hot(*operands, depth=count, axis=axis, dtype=dtype)


def trilu(data: Expr, k: Any, upper: bool = True) -> Call:
    """The matrices of `data`, zero below their diagonal `k`, or above it if not `upper`."""
    return ops.trilu(data, operand(k, "int32"), upper=upper)
