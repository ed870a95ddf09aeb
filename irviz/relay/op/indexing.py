"""Builders for the ops that read, write or find indices."""

from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr
from irviz.relay.expr import TupleWrapper
from irviz.relay.op.arguments import dtype_attr, ints, is_dynamic, operand


def take(
    data: Expr, indices: Expr, axis: int | None = None, batch_dims: int = 0, mode: str = "clip"
) -> Call:
    """The slices of `data` at `indices` along `axis`, or the elements of the flattened tensor.

    `mode` says what an index out of range does: "clip", "wrap", or with "fast" raise an error.
    """
    return ops.take(data, indices, batch_dims=batch_dims, axis=axis, mode=mode)


def gather(data: Expr, axis: int, indices: Expr) -> Call:
    """For each index, the element of `data` at its own place but for `axis`."""
    return ops.gather(data, indices, axis=axis)


def gather_nd(
    data: Expr, indices: Expr, batch_dims: int = 0, index_rank: int | None = None
) -> Call:
    """The slices of `data` whose coordinates run along the first axis of `indices`."""
    return ops.gather_nd(data, indices, batch_dims=batch_dims, index_rank=index_rank)


def scatter_elements(
    data: Expr, indices: Expr, updates: Expr, axis: int = 0, reduction: str = "update"
) -> Call:
    """`data`, with `updates` written where `gather` would read.

    `reduction` is "update", "add", "mul", "mean", "min" or "max".
    """
    return ops.scatter_elements(data, indices, updates, axis=axis, reduction=reduction)


def scatter_nd(data: Expr, indices: Expr, updates: Expr, mode: str = "update") -> Call:
    """`data`, with `updates` written where `gather_nd` would read.

    `mode` is "update", "add", "mul", "min" or "max".
    """
    return ops.scatter_nd(data, indices, updates, mode=mode)


def sparse_to_dense(
    sparse_indices: Expr, output_shape: Any, sparse_values: Expr, default_value: Any = 0
) -> Call:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    operands = sparse_indices, sparse_values, operand(default_value)
    if isinstance(output_shape, Expr):
        return ops.dyn_sparse_to_dense(*operands, output_shape)
    return ops.sparse_to_dense(*operands, output_shape=ints(output_shape))


def argwhere(condition: Expr) -> Call:
    """The coordinates of the elements that are not zero, one row each."""
    return ops.argwhere(condition)


def sort(data: Expr, axis: int = -1, is_ascend: int = 1) -> Call:
    """`data`, in order along `axis`."""
    return ops.sort(data, axis=axis, is_ascend=is_ascend)


def argsort(data: Expr, axis: int = -1, is_ascend: int = 1, dtype: Any = "int32") -> Call:
    """The indices that put `data` in order along `axis`."""
    return ops.argsort(data, axis=axis, is_ascend=is_ascend, dtype=dtype_attr(dtype))


def topk(
    data: Expr,
    k: Any = 1,
    axis: int = -1,
    ret_type: str = "both",
    is_ascend: bool = False,
    dtype: Any = "int32",
) -> Any:
    """The `k` largest elements along `axis`: their "values", their "indices", or "both"."""
    attrs = {"axis": axis, "ret_type": ret_type, "is_ascend": is_ascend, "dtype": dtype_attr(dtype)}
    if is_dynamic(k):
        call = ops.dyn_topk(data, k, k=None, **attrs)
    else:
        (count,) = ints(k) or (0,)
        call = ops.topk(data, k=count, **attrs)
    return TupleWrapper(call, 2) if ret_type == "both" else call
