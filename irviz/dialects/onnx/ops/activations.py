"""Activations."""

from collections.abc import Callable
from functools import partial

from irviz.analysis import flops
from irviz.dialects.onnx.ops.building import (
    cast,
    like,
    onnx_call,
    positions,
    real,
    type_of,
    widened,
)
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.ir import Expr, Fact, Family, Operand, TensorType, Trait

_activation = partial(decomposition, family=Family.ACTIVATION)
for _op_type in (
    "Elu", "GeGLU", "Gelu", "HardSigmoid", "HardSwish", "Mish", "Selu", "Softsign", "SwiGLU",
    "Swish", "ThresholdedRelu",
):  # fmt: skip
    function_body(_op_type, family=Family.ACTIVATION)


@_activation("LeakyRelu")
def leaky_relu(x: Operand, *, alpha: float) -> Expr:
    return ops.leaky_relu(x, alpha=alpha)


@_activation("PRelu")
def prelu(x: Operand, slope: Operand) -> Expr:
    return ops.where(x < like(x, 0), x * slope, x)


@_activation("Softplus")
def softplus(x: Operand) -> Expr:
    # The function body overflows from 89 on. log(1 + e) is 2 atanh(e / (2 + e)), exact for small e.
    wide = widened(x)
    small, two = ops.exp(-ops.abs(wide)), like(wide, 2)
    return cast(ops.relu(wide) + two * ops.atanh(small / (two + small)), x.type.dtype)


@_activation("Celu")
def celu(x: Operand, *, alpha: float) -> Expr:
    # The function body turns a scalar into a vector, and takes alpha for positive.
    wide = widened(x)
    scale = like(wide, alpha)
    below = scale * (ops.exp(wide / scale) - like(wide, 1))
    return cast(ops.where(wide > like(wide, 0), wide, below), x.type.dtype)


@_activation("Shrink")
def shrink(x: Operand, *, bias: float, lambd: float) -> Expr:
    # The function body rounds bias and lambd if x is of integers.
    wide = real(x)
    above = ops.where(wide > like(wide, lambd), wide - like(wide, bias), like(wide, 0))
    return cast(ops.where(wide < like(wide, -lambd), wide + like(wide, bias), above), x.type.dtype)


def _same_type(x: Fact, *, axis: int) -> TensorType:
    x.tensor.axis(axis)
    return x.tensor


_along_axis = partial(_activation, rule=_same_type, traits=Trait.IGNORES_MINUS_INF)


@_along_axis("Softmax", flops=flops.to_normalise)
def softmax(x: Operand, *, axis: int, opset: int) -> Expr:
    return _over_axis(ops.softmax, x, axis, opset)


@_along_axis("LogSoftmax", flops=flops.to_normalise)
def log_softmax(x: Operand, *, axis: int, opset: int) -> Expr:
    return _over_axis(ops.log_softmax, x, axis, opset)


@_along_axis("Hardmax")
def hardmax(x: Operand, *, axis: int, opset: int) -> Expr:
    def mark_first_maximum(rows: Expr, *, axis: int) -> Expr:
        first = cast(ops.argmax(rows, axis=(axis,), keepdims=True), "int64")
        return cast(ops.equal(first, positions(rows, axis)), type_of(rows).dtype)

    return x if x.type.size == 0 else _over_axis(mark_first_maximum, x, axis, opset)


def _over_axis(function: Callable[..., Expr], x: Operand, axis: int, opset: int) -> Expr:
    """Before opset 13, `axis` and all the axes after it count as one."""
    axis = x.type.axis(axis)
    if opset >= 13 or axis == x.type.rank - 1:
        return function(x, axis=axis)
    return ops.reshape_like(function(onnx_call("Flatten", x, axis=axis), axis=1), x)
