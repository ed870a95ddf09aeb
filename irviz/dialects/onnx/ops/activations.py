"""Activations."""

from collections.abc import Callable
from functools import partial

from irviz.analysis import flops
from irviz.dialects.onnx.ops.building import (
    along,
    cast,
    like,
    onnx_call,
    positions,
    real,
    type_of,
)
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.ir import Expr, Fact, Family, Operand, TensorType, Trait

_activation = partial(decomposition, family=Family.ACTIVATION)
_BY_BODY = (
    "GeGLU", "Gelu", "HardSigmoid", "HardSwish", "Mish", "Softsign", "SwiGLU", "Swish",
    "ThresholdedRelu",
)  # fmt: skip
for _op_type in _BY_BODY:
    function_body(_op_type, family=Family.ACTIVATION)


@_activation("LeakyRelu")
def leaky_relu(x: Operand, *, alpha: float) -> Expr:
    return ops.leaky_relu(x, alpha=alpha)


@_activation("PRelu")
def prelu(x: Operand, slope: Operand, *, opset: int) -> Expr:
    # Before opset 7 a vector holds one slope for each channel.
    is_per_channel = opset < 7 and slope.type.rank == 1 and x.type.rank > 1
    slopes = along(slope, x.type, 1) if is_per_channel else slope
    if opset < 7 and slope.type.rank > 1 and slope.type.shape != x.type.shape:
        raise NotImplementedError(f"a slope of {slope.type} in opset {opset}")
    return ops.where(x > like(x, 0), x, x * slopes)


@_activation("Softplus")
def softplus(x: Operand) -> Expr:
    # The function body overflows from 89 on. log(1 + e) is 2 atanh(e / (2 + e)), exact for small e.
    small, two = ops.exp(-ops.abs(x)), like(x, 2)
    return ops.relu(x) + two * ops.atanh(small / (two + small))


def _expm1(x: Expr) -> Expr:
    """The function bodies take 1 from exp(x), which leaves no digit of a small x."""
    return ops.tanh(x * like(x, 0.5)) * (ops.exp(x) + like(x, 1))


@_activation("Elu")
def elu(x: Operand, *, alpha: float) -> Expr:
    return ops.where(x > like(x, 0), x, like(x, alpha) * _expm1(x))


@_activation("Selu")
def selu(x: Operand, *, alpha: float, gamma: float) -> Expr:
    return like(x, gamma) * elu(x, alpha=alpha)


@_activation("Celu")
def celu(x: Operand, *, alpha: float) -> Expr:
    return ops.where(x > like(x, 0), x, like(x, alpha) * _expm1(x / like(x, alpha)))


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
