"""Builders for normalisation layers."""

from collections.abc import Callable
from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, Op
from irviz.relay.expr import TupleWrapper
from irviz.relay.op.arguments import ints, named_after


def batch_norm(
    data: Expr,
    gamma: Expr,
    beta: Expr,
    moving_mean: Expr,
    moving_var: Expr,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
) -> TupleWrapper:
    """`data` normalised by the moving mean and variance, then those two unchanged."""
    operands = data, gamma, beta, moving_mean, moving_var
    call = ops.batch_norm(*operands, axis=axis, epsilon=epsilon, center=center, scale=scale)
    return TupleWrapper(call, 3)


def _norm(op: Op, default_axis: int) -> Callable[..., Call]:
    @named_after(op)
    def build(
        data: Expr,
        gamma: Expr,
        beta: Expr,
        axis: int = default_axis,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
    ) -> Call:
        return op(data, gamma, beta, axis=axis, epsilon=epsilon, center=center, scale=scale)

    return build


layer_norm = _norm(ops.layer_norm, -1)
instance_norm = _norm(ops.instance_norm, 1)


def group_norm(
    data: Expr,
    gamma: Expr,
    beta: Expr,
    num_groups: int,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
) -> Call:
    """Each group of channels normalised with the axes after it, times `gamma`, plus `beta`."""
    attrs = {"axis": axis, "epsilon": epsilon, "center": center, "scale": scale}
    return ops.group_norm(data, gamma, beta, num_groups=num_groups, **attrs)


def lrn(
    data: Expr,
    size: int = 5,
    axis: int = 1,
    bias: float = 2,
    alpha: float = 1e-5,
    beta: float = 0.75,
) -> Call:
    """data / (bias + alpha * m) ** beta, where m is the mean square of `size` neighbours."""
    return ops.lrn(data, size=size, axis=axis, bias=bias, alpha=alpha, beta=beta)


def l2_normalize(data: Expr, eps: float, axis: Any = None) -> Call:
    """data / sqrt(max(s, eps)), where s is the sum of squares over `axis`."""
    return ops.l2_normalize(data, eps=eps, axis=ints(axis))
