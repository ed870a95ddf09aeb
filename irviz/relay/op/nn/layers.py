"""Builders for matrix products and activations."""

from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, TupleGetItem
from irviz.relay.op.arguments import dtype_attr


def dense(data: Expr, weight: Expr, units: int | None = None, out_dtype: Any = "") -> Call:
    """`data` times the transpose of `weight`, whose type follows from `units` if it has none."""
    return ops.dense(data, weight, units=units, out_dtype=dtype_attr(out_dtype))


def matmul(
    tensor_a: Expr,
    tensor_b: Expr,
    units: int | None = None,
    out_dtype: Any = "",
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Call:
    """The matrix product. As in TVM, one with only `transpose_b` is built as `dense`."""
    if transpose_b and not transpose_a:
        return dense(tensor_a, tensor_b, units, out_dtype)
    flips = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    return ops.matmul(tensor_a, tensor_b, units=units, out_dtype=dtype_attr(out_dtype), **flips)


def batch_matmul(
    tensor_a: Expr,
    tensor_b: Expr,
    out_dtype: Any = "",
    transpose_a: bool = False,
    transpose_b: bool = True,
) -> Call:
    """The products of two stacks of matrices. By default the second are transposed."""
    flips = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    return ops.batch_matmul(tensor_a, tensor_b, out_dtype=dtype_attr(out_dtype), **flips)


def bias_add(data: Expr, bias: Expr, axis: int = 1) -> Call:
    """`data` plus the vector `bias` along `axis`."""
    return ops.bias_add(data, bias, axis=axis)


def batch_flatten(data: Expr) -> Call:
    """`data` with all axes but the first merged."""
    return ops.batch_flatten(data)


def relu(data: Expr) -> Call:
    """The larger of each element and zero."""
    return ops.relu(data)


def leaky_relu(data: Expr, alpha: float = 0.01) -> Call:
    """`data`, with its negative elements times `alpha`."""
    return ops.leaky_relu(data, alpha=alpha)


def prelu(data: Expr, alpha: Expr, axis: int = 1) -> Call:
    """`data`, with its negative elements times the vector `alpha` along `axis`."""
    return ops.prelu(data, alpha, axis=axis)


def softmax(data: Expr, axis: int = -1) -> Call:
    """exp(data), scaled to sum to one along `axis`."""
    return ops.softmax(data, axis=axis)


def log_softmax(data: Expr, axis: int = -1) -> Call:
    """The logarithm of the softmax along `axis`."""
    return ops.log_softmax(data, axis=axis)


def dropout(data: Expr, rate: float = 0.5) -> TupleGetItem:
    """`data` itself: nothing is dropped at inference."""
    return TupleGetItem(dropout_raw(data, rate), 0)


def dropout_raw(data: Expr, rate: float = 0.5) -> Call:
    """The tuple of `data` and its mask."""
    return ops.dropout(data, rate=rate)
