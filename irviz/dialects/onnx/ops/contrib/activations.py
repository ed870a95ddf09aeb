"""The Gelu family, and the activations that a product or a convolution takes in."""

from collections.abc import Sequence
from functools import partial

from irviz.dialects.onnx.ops.building import like, onnx_call, require_broadcast_into
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.relay import ops
from irviz.ir import Expr, Family, Operand, TupleGetItem

_activation = partial(decomposition, family=Family.ACTIVATION)
# The attributes that an activation's parameters stand for, in order.
_PARAMETERS = {
    "Elu": ("alpha",), "HardSigmoid": ("alpha", "beta"), "HardSwish": (), "LeakyRelu": ("alpha",),
    "Relu": (), "Selu": ("alpha", "gamma"), "Sigmoid": (), "Softplus": (), "Softsign": (),
    "Tanh": (), "ThresholdedRelu": ("alpha",),
}  # fmt: skip
OTHER_ACTIVATIONS = "an activation that is no ONNX op"


def activated(x: Expr, activation: str | None, parameters: Sequence[float] | None) -> Expr:
    """`x` after the ONNX op that a fused node names, if any."""
    parameters = parameters or ()
    if not activation:
        return x
    if activation == "Clip" and len(parameters) == 2:
        return onnx_call("Clip", x, *(like(x, bound) for bound in parameters))
    names = _PARAMETERS.get(activation)
    if names is None or len(names) != len(parameters):
        raise NotImplementedError(f"activation={activation!r} and parameters {list(parameters)}")
    return onnx_call(activation, x, **dict(zip(names, parameters, strict=True)))


def biased(x: Expr, bias: Expr | None) -> Expr:
    """`x` plus a bias, if there is one."""
    if bias is None:
        return x
    require_broadcast_into("the bias", bias, x)
    return x + bias


@_activation("com.microsoft.Gelu")
@_activation("com.microsoft.BiasGelu")
def gelu(x: Expr, bias: Operand | None) -> Expr:
    return onnx_call("Gelu", biased(x, bias))


@_activation("com.microsoft.FastGelu")
def fast_gelu(x: Expr, bias: Operand | None) -> Expr:
    return onnx_call("Gelu", biased(x, bias), approximate="tanh")


@_activation("com.microsoft.QuickGelu")
def quick_gelu(x: Operand, *, alpha: float) -> Expr:
    return x * ops.sigmoid(x * like(x, alpha))


@_activation("com.microsoft.BiasSplitGelu")
def bias_split_gelu(x: Operand, bias: Operand) -> Expr:
    halves = ops.split(biased(x, bias), indices_or_sections=2, axis=-1)
    return TupleGetItem(halves, 0) * gelu(TupleGetItem(halves, 1), None)
