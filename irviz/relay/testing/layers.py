"""Layers that make their own weights: untyped variables, named after the `name` given."""

from typing import Any

from irviz.ir import Expr, Var
from irviz.ir.errors import IRVizError
from irviz.relay.op import nn

__all__ = [
    "batch_norm_infer", "conv2d", "conv2d_transpose", "conv3d", "conv_kernel_layout",
    "dense_add_bias",
]  # fmt: skip

_KERNEL_LAYOUTS = {"NCHW": ("OIHW", "OIHW"), "NHWC": ("HWIO", "HWOI")}


def batch_norm_infer(
    data: Expr,
    gamma: Expr | None = None,
    beta: Expr | None = None,
    moving_mean: Expr | None = None,
    moving_var: Expr | None = None,
    *,
    name: str,
    **attrs: Any,
) -> Expr:
    """The first result of `nn.batch_norm`."""
    given = {"gamma": gamma, "beta": beta, "moving_mean": moving_mean, "moving_var": moving_var}
    weights = [weight or Var(f"{name}_{role}") for role, weight in given.items()]
    gamma, beta, moving_mean, moving_var = weights
    return nn.batch_norm(data, gamma, beta, moving_mean, moving_var, **attrs)[0]


def conv2d(data: Expr, weight: Expr | None = None, *, name: str, **attrs: Any) -> Expr:
    """`nn.conv2d`. Give `channels` and `kernel_size`, so that the weight can be typed."""
    return nn.conv2d(data, weight or Var(f"{name}_weight"), **attrs)


def conv3d(data: Expr, weight: Expr | None = None, *, name: str, **attrs: Any) -> Expr:
    """`nn.conv3d`, as `conv2d`."""
    return nn.conv3d(data, weight or Var(f"{name}_weight"), **attrs)


def conv2d_transpose(data: Expr, weight: Expr | None = None, *, name: str, **attrs: Any) -> Expr:
    """`nn.conv2d_transpose`, as `conv2d`."""
    return nn.conv2d_transpose(data, weight or Var(f"{name}_weight"), **attrs)


def dense_add_bias(
    data: Expr,
    weight: Expr | None = None,
    bias: Expr | None = None,
    units: int | None = None,
    *,
    name: str,
    **attrs: Any,
) -> Expr:
    """`nn.dense`, then `nn.bias_add` on the last axis."""
    product = nn.dense(data, weight or Var(f"{name}_weight"), units, **attrs)
    return nn.bias_add(product, bias or Var(f"{name}_bias"), axis=-1)


def conv_kernel_layout(data_layout: str, is_depthwise: bool = False) -> str:
    """The layout of the weights that goes with data in "NCHW" or "NHWC"."""
    if data_layout not in _KERNEL_LAYOUTS:
        raise IRVizError(f"the layout must be NCHW or NHWC, not {data_layout!r}")
    return _KERNEL_LAYOUTS[data_layout][is_depthwise]
