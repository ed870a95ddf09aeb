"""Builders for reductions and running totals."""

from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, Tuple
from irviz.relay.expr import TupleWrapper
from irviz.relay.op.arguments import ints
from irviz.relay.op.builder import builder

all, any, max, min = map(builder, (ops.all, ops.any, ops.max, ops.min))
mean, prod, sum = map(builder, (ops.mean, ops.prod, ops.sum))
argmax = builder(ops.argmax, "data axis keepdims exclude select_last_index")
argmin = builder(ops.argmin, "data axis keepdims exclude select_last_index")
cumprod = builder(ops.cumprod, dtype=None, exclusive=None)
cumsum = builder(ops.cumsum, dtype=None, exclusive=None)


def variance(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
    with_mean: Expr | None = None,
) -> Call:
    """The variance over `axis`. `with_mean` is the mean with its axes kept, if you have it."""
    center = mean(data, axis, True, exclude) if with_mean is None else with_mean
    return ops.variance(
        data, center, axis=ints(axis), keepdims=keepdims, exclude=exclude, unbiased=unbiased
    )


def std(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> Call:
    """The standard deviation over `axis`."""
    return ops.sqrt(variance(data, axis, keepdims, exclude, unbiased))


def mean_variance(
    data: Expr,
    axis: Any = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> TupleWrapper:
    """The mean and the variance over `axis`."""
    center = mean(data, axis, True, exclude)
    spread = variance(data, axis, keepdims, exclude, unbiased, center)
    if not keepdims:
        center = mean(data, axis, False, True) if exclude else ops.squeeze(center, axis=ints(axis))
    return TupleWrapper(Tuple([center, spread]), 2)


def mean_std(
    data: Expr, axis: Any = None, keepdims: bool = False, exclude: bool = False
) -> TupleWrapper:
    """The mean and the standard deviation over `axis`."""
    center, spread = mean_variance(data, axis, keepdims, exclude).astuple().children
    return TupleWrapper(Tuple([center, ops.sqrt(spread)]), 2)


def logsumexp(data: Expr, axis: Any = None, keepdims: bool = False) -> Call:
    """log(sum(exp(data))) over `axis`, without overflow."""
    largest = max(data, axis, True)
    result = ops.log(sum(ops.exp(data - largest), axis, True)) + largest
    return result if keepdims else ops.squeeze(result, axis=ints(axis))
