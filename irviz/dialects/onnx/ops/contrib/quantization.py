"""Ops on quantised integers. Most are a float op between a dequantiser and a quantiser."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from irviz.analysis import flops
from irviz.dialects.onnx.ops.building import cast, constant, like, onnx_call, scalar, type_of
from irviz.dialects.onnx.ops.contrib.activations import biased
from irviz.dialects.onnx.ops.contrib.products import transposed_flops
from irviz.dialects.onnx.ops.convolution import conv_flops
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.linear import product_flops
from irviz.ir import Expr, Fact, Family, Operand, TensorType, Trait, TupleGetItem, Type

_quantising = partial(decomposition, family=Family.QUANTIZATION, traits=Trait.QUANTISES)
_on_integers = partial(decomposition, traits=Trait.ON_QUANTISED)
_linear = partial(_on_integers, family=Family.LINEAR)


def pool_flops(*, result: Type, kernel_shape: tuple[int, ...]) -> int:
    """The count for a pool in any layout."""
    return flops.size(result) * prod(kernel_shape)


def dequantized(x: Expr, scale: Operand, zero: Operand | None) -> Expr:
    """The floats that `x` stands for, given one scale and one zero point."""
    values = cast(x, scale.type.dtype)
    if zero is not None:
        values = values - cast(scalar(zero), scale.type.dtype)
    return values * scalar(scale)


def _quantized(x: Expr, scale: Operand, zero: Operand | None, kin: Operand) -> Expr:
    """`x` as integers. Without a zero point they have the dtype of `kin`."""
    offset = constant(0, kin.type.dtype) if zero is None else scalar(zero)
    return onnx_call("QuantizeLinear", x, scalar(scale), offset)


def _channels_first(function: Callable[[Expr], Expr], x: Expr, channels_last: int) -> Expr:
    """What `function`, which takes channels first, gives for `x`, in the layout of `x`."""
    if not channels_last:
        return function(x)
    rank = type_of(x).rank
    result = function(ops.transpose(x, axes=(0, rank - 1, *range(1, rank - 1))))
    return ops.transpose(result, axes=(0, *range(2, rank), 1))


@_quantising("com.microsoft.QuantizeLinear")
def quantize(x: Operand, scale: Operand, zero: Operand | None, *, axis: int | None) -> Expr:
    return onnx_call("QuantizeLinear", x, scale, zero, axis=axis)


@_quantising("com.microsoft.DequantizeLinear")
def dequantize(x: Operand, scale: Operand, zero: Operand | None, *, axis: int | None) -> Expr:
    return onnx_call("DequantizeLinear", x, scale, zero, axis=axis)


@_linear("com.microsoft.MatMulIntegerToFloat", flops=product_flops)
def matmul_integer_to_float(
    a: Expr,
    b: Operand,
    a_scale: Expr,
    b_scale: Operand,
    a_zero: Expr | None,
    b_zero: Operand | None,
    bias: Operand | None,
) -> Expr:
    total = onnx_call("MatMulInteger", a, b, a_zero, b_zero)
    return biased(cast(total, b_scale.type.dtype) * (a_scale * b_scale), bias)


@_linear("com.microsoft.DynamicQuantizeMatMul", flops=product_flops)
def dynamic_quantize_matmul(
    a: Operand, b: Operand, b_scale: Operand, b_zero: Operand | None, bias: Operand | None
) -> Expr:
    parts = onnx_call("DynamicQuantizeLinear", cast(a, "float32"), outputs=3)
    stored, scale, zero = (TupleGetItem(parts, n) for n in range(3))
    a_scale = cast(scale, b_scale.type.dtype)
    return matmul_integer_to_float(stored, b, a_scale, b_scale, zero, b_zero, bias)


def _recurrent_types(x: Fact, weight: Fact) -> tuple[TensorType, ...]:
    state = weight.tensor.dim(0), x.tensor.dim(1), weight.tensor.dim(2) // 4
    return tuple(map(x.tensor.with_shape, [(x.tensor.dim(0), *state), state, state]))


function_body(
    "com.microsoft.DynamicQuantizeLSTM",
    rule=_recurrent_types,
    family=Family.LINEAR,
    traits=Trait.ON_QUANTISED,
    flops=lambda x, w, r: 2 * x.dim(0) * x.dim(1) * (w.size + r.size),
)


@_linear("com.microsoft.QGemm", flops=transposed_flops)
def quantized_gemm(
    a: Operand,
    a_scale: Operand,
    a_zero: Operand,
    b: Operand,
    b_scale: Operand,
    b_zero: Operand,
    c: Operand | None,
    y_scale: Operand | None,
    y_zero: Operand | None,
    *,
    alpha: float,
    transA: int,
    transB: int,
) -> Expr:
    left = ops.transpose(a, axes=(1, 0)) if transA else a
    right = ops.transpose(b, axes=(1, 0)) if transB else b
    total = onnx_call("MatMulInteger", left, right, a_zero, b_zero)
    total = total if c is None else total + cast(c, type_of(total).dtype)
    scale = like(a_scale, alpha) * scalar(a_scale) * b_scale
    if y_scale is None or y_zero is None:
        if y_scale or y_zero:
            raise NotImplementedError("only one of the result's scale and zero point")
        return cast(total, a_scale.type.dtype) * scale
    steps = cast(total, a_scale.type.dtype) * (scale / scalar(y_scale))
    return onnx_call("QuantizeLinear", steps, like(steps, 1), scalar(y_zero))


@_linear(
    "com.microsoft.QLinearConv",
    flops=lambda *inputs, result: conv_flops(inputs[0], inputs[3], result=result),
)
def quantized_conv(x: Operand, *others: Operand | None, channels_last: int, **windows: Any) -> Expr:
    return _channels_first(
        lambda x: onnx_call("QLinearConv", x, *others, **windows), x, channels_last
    )


def _binary(
    op_type: str,
    a: Operand,
    a_scale: Operand,
    a_zero: Operand | None,
    b: Operand,
    b_scale: Operand,
    b_zero: Operand | None,
    y_scale: Operand,
    y_zero: Operand | None,
) -> Expr:
    result = onnx_call(op_type, dequantized(a, a_scale, a_zero), dequantized(b, b_scale, b_zero))
    return _quantized(result, y_scale, y_zero, a)


def _unary(
    op_type: str,
    x: Operand,
    x_scale: Operand,
    x_zero: Operand | None,
    y_scale: Operand,
    y_zero: Operand | None,
    *,
    channels_last: int = 0,
    **attrs: Any,
) -> Expr:
    # QLinearSoftmax has an attribute `opset`, that of the Softmax which it stands for.
    attrs["opset"] = attrs.pop("opset_", None)
    function = partial(onnx_call, op_type, **attrs)
    result = _channels_first(function, dequantized(x, x_scale, x_zero), channels_last)
    return _quantized(result, y_scale, y_zero, x)


for _name, _form, _family, _flops in (
    ("Add", _binary, Family.ELEMENTWISE, None),
    ("Mul", _binary, Family.ELEMENTWISE, None),
    ("LeakyRelu", _unary, Family.ACTIVATION, None),
    ("Sigmoid", _unary, Family.ACTIVATION, None),
    ("Softmax", _unary, Family.ACTIVATION, flops.to_normalise),
    ("AveragePool", _unary, Family.REDUCTION, pool_flops),
    ("GlobalAveragePool", _unary, Family.REDUCTION, None),
):
    _declare = _on_integers(f"com.microsoft.QLinear{_name}", family=_family, flops=_flops)
    _declare(partial(_form, _name))


@_on_integers("com.microsoft.QLinearConcat", family=Family.LAYOUT)
def quantized_concat(y_scale: Operand, y_zero: Operand, *inputs: Operand, axis: int) -> Expr:
    parts = [dequantized(*inputs[n : n + 3]) for n in range(0, len(inputs), 3)]
    return _quantized(onnx_call("Concat", *parts, axis=axis), y_scale, y_zero, y_zero)


@_on_integers("com.microsoft.QLinearWhere", family=Family.ELEMENTWISE)
def quantized_where(condition: Operand, *inputs: Operand) -> Expr:
    result = onnx_call("Where", condition, dequantized(*inputs[:3]), dequantized(*inputs[3:6]))
    return _quantized(result, inputs[6], inputs[7], inputs[0])


@decomposition("com.microsoft.NhwcMaxPool", family=Family.REDUCTION, flops=pool_flops)
def channels_last_max_pool(x: Operand, **windows: Any) -> Expr:
    return _channels_first(partial(onnx_call, "MaxPool", **windows), x, channels_last=True)
