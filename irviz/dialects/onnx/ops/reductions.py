"""Reductions and running totals."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from irviz.dialects.onnx.ops.building import (
    cast,
    integers,
    like,
    real,
    type_of,
)
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import require_one_element
from irviz.ir import ANY, Expr, Fact, Family, Op, Operand, TensorType, Trait
from irviz.ir.dtypes import is_float

_reducing = partial(decomposition, family=Family.REDUCTION)
_Formula: TypeAlias = Callable[[Expr, "_Axes"], Expr]


class _Axes:
    """The axes that a node reduces, which may be none."""

    def __init__(self, axes: tuple[int, ...], keepdims: bool) -> None:
        self.axes, self.keepdims = axes, keepdims

    def reduce(self, reduction: Op, x: Expr, *, keepdims: bool = False) -> Expr:
        return reduction(x, axis=self.axes, keepdims=keepdims or self.keepdims) if self.axes else x

    def are_empty(self, x: Expr) -> bool:
        return any(type_of(x).shape[axis] == 0 for axis in self.axes)


def _type_if_axes_unknown(x: Fact, axes: Fact | None, *, keepdims: int) -> TensorType | None:
    if axes is None or axes.value is not None or axes.tensor.size == 0:
        return None
    if keepdims:
        return x.tensor.with_shape(1 if size == 1 else ANY for size in x.tensor.shape)
    count = axes.tensor.size
    return x.tensor.with_shape((ANY,) * (x.tensor.rank - count) if isinstance(count, int) else None)


def _reduction(op_type: str, traits: Trait = Trait.NONE) -> Callable[[_Formula], _Formula]:
    def declare(formula: _Formula) -> _Formula:
        @_reducing(op_type, rule=_type_if_axes_unknown, static=(1,), traits=traits)
        def decompose(
            x: Operand, axes: Operand | None, *, keepdims: int, noop_with_empty_axes: int = 0
        ) -> Expr:
            # An axis may be named twice.
            chosen = set(map(x.type.axis, integers(axes, "axes") if axes else ()))
            if not chosen and not noop_with_empty_axes:
                chosen = set(range(x.type.rank))
            return cast(formula(x, _Axes(tuple(sorted(chosen)), bool(keepdims))), x.type.dtype)

        return formula

    return declare


_reduction("ReduceSum")(lambda x, axes: axes.reduce(ops.sum, x))
_reduction("ReduceProd")(lambda x, axes: axes.reduce(ops.prod, x))
_reduction("ReduceL1")(lambda x, axes: axes.reduce(ops.sum, ops.abs(x)))
_reduction("ReduceLogSum")(lambda x, axes: ops.log(axes.reduce(ops.sum, real(x))))
_reduction("ReduceMax", Trait.IGNORES_MINUS_INF)(lambda x, axes: _extreme(x, axes, largest=True))
_reduction("ReduceMin", Trait.IGNORES_MINUS_INF)(lambda x, axes: _extreme(x, axes, largest=False))


@_reduction("ReduceMean")
def _mean(x: Expr, axes: _Axes) -> Expr:
    return axes.reduce(ops.mean, x if is_float(type_of(x).dtype) else cast(x, "float64"))


@_reduction("ReduceSumSquare")
def _sum_of_squares(x: Expr, axes: _Axes) -> Expr:
    return axes.reduce(ops.sum, x * x)


_reduction("ReduceL2")(lambda x, axes: ops.sqrt(_sum_of_squares(real(x), axes)))


@_reduction("ReduceLogSumExp", Trait.IGNORES_MINUS_INF)
def _log_sum_exp(x: Expr, axes: _Axes) -> Expr:
    x = real(x)
    if axes.are_empty(x):
        return ops.log(axes.reduce(ops.sum, x))
    peak = axes.reduce(ops.max, x, keepdims=True)
    shift = ops.where(ops.isfinite(peak), peak, like(x, 0))
    return ops.log(axes.reduce(ops.sum, ops.exp(x - shift))) + axes.reduce(ops.sum, shift)


def _extreme(x: Expr, axes: _Axes, *, largest: bool) -> Expr:
    dtype = type_of(x).dtype
    if dtype == "bool":
        return axes.reduce(ops.any if largest else ops.all, x)
    if not axes.are_empty(x):
        return axes.reduce(ops.max if largest else ops.min, x)
    low, high = (-np.inf, np.inf) if is_float(dtype) else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return ops.full_like(axes.reduce(ops.sum, x), like(x, low if largest else high))


def _declare_position(op_type: str, relay: Op) -> None:
    @_reducing(op_type, traits=relay.traits)
    def position(x: Operand, *, axis: int, keepdims: int, select_last_index: int = 0) -> Expr:
        found = relay(x, axis=(axis,), keepdims=keepdims, select_last_index=select_last_index)
        return ops.cast(found, dtype="int64")


def _declare_running(op_type: str, relay: Op) -> None:
    @_reducing(op_type, rule=lambda x: x.type, static=(1,))
    def running(x: Operand, axis: Operand, *, exclusive: int, reverse: int) -> Expr:
        require_one_element("axis", axis.type)
        along = x.type.axis(*integers(axis, "an axis"))
        source = ops.reverse(x, axis=along) if reverse else x
        totals = relay(source, axis=along, dtype=x.type.dtype, exclusive=bool(exclusive))
        return ops.reverse(totals, axis=along) if reverse else totals


_declare_position("ArgMax", ops.argmax)
_declare_position("ArgMin", ops.argmin)
_declare_running("CumSum", ops.cumsum)
_declare_running("CumProd", ops.cumprod)
function_body("LogCumSumExp", family=Family.REDUCTION, traits=Trait.IGNORES_MINUS_INF)
function_body("NegativeLogLikelihoodLoss", family=Family.REDUCTION)
function_body("SoftmaxCrossEntropyLoss", family=Family.REDUCTION, traits=Trait.IGNORES_MINUS_INF)
