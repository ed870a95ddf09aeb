"""Quantised ops, as plain arithmetic on integers and scales."""

from functools import partial
from typing import Any

import ml_dtypes

from irviz.dialects.onnx.dtypes import dtype_from_onnx, dtype_to_onnx
from irviz.dialects.onnx.ops.building import along, cast, like, onnx_call, scalar
from irviz.dialects.onnx.ops.convolution import conv, conv_flops
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.onnx.ops.elementwise import round_half_to_even
from irviz.dialects.onnx.ops.linear_algebra import matmul
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.linear import product_flops
from irviz.dialects.relay.ops.rules import with_dims
from irviz.ir import Expr, Family, Operand, Trait, dims
from irviz.ir.dtypes import is_float, numpy_dtype
from irviz.ir.errors import TypeRuleError

_quantising = partial(decomposition, family=Family.QUANTIZATION, traits=Trait.QUANTISES)
_on_integers = partial(decomposition, family=Family.LINEAR, traits=Trait.ON_QUANTISED, widens=False)
function_body("DequantizePacked", family=Family.QUANTIZATION, traits=Trait.QUANTISES)


def _spread(parameter: Operand, dtype: str, x: Operand, axis: int, block_size: int = 0) -> Expr:
    """A scale or zero point in `dtype`, shaped to broadcast with `x`."""
    values = cast(parameter, dtype)
    if parameter.type.size == 1:
        return ops.reshape(values, newshape=()) if parameter.type.rank else values
    if not block_size:
        return along(values, x.type, axis) if parameter.type.rank == 1 else values
    axis = x.type.axis(axis)
    return ops.slice_like(ops.repeat(values, repeats=block_size, axis=axis), x, axes=(axis,))


def _require_fit(x: Operand, scale: Operand, zero: Operand | None, axis: int, block: int) -> None:
    """A scale or zero point is one number, one for each place on `axis`, or one for each block."""
    for name, parameter in (("the scale", scale), ("the zero point", zero)):
        if parameter is None or dims.may_equal(parameter.type.size, 1):
            continue
        expected = parameter.type.with_shape([x.type.dim(axis)])
        if block:
            blocks = with_dims(x.type, axis, dims.ceil_divide(x.type.dim(axis), block))
            expected = expected.with_shape(blocks.shape)
        if not parameter.type.is_compatible(expected):
            raise TypeRuleError(
                f"{name} must be {expected} to fit axis {axis} of {x.type}, got {parameter.type}"
            )


def _stored(scaled: Expr, zero: Expr | None, dtype: str, saturate: int = 1) -> Expr:
    """Values in units of the scale, moved by the zero point and brought into `dtype`."""
    if is_float(dtype):
        moved = scaled if zero is None else scaled + zero
        return onnx_call("Cast", moved, to=dtype_to_onnx(dtype), saturate=saturate)
    limits = ml_dtypes.iinfo(numpy_dtype(dtype))  # type: ignore[no-untyped-call]
    rounded = round_half_to_even(scaled)
    moved = rounded if zero is None else rounded + zero
    return cast(ops.clip(moved, a_min=limits.min, a_max=limits.max), dtype)


@_quantising("QuantizeLinear")
def quantize(
    x: Operand,
    scale: Operand,
    zero: Operand | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Expr:
    _require_fit(x, scale, zero, axis, block_size)
    dtype = dtype_from_onnx(output_dtype) if output_dtype else zero.type.dtype if zero else "uint8"
    working = dtype_from_onnx(precision) if precision else scale.type.dtype
    if working not in ("float16", "bfloat16", "float64"):
        working = "float32"
    scaled = cast(cast(x, working) / _spread(scale, working, x, axis, block_size), "float32")
    return _stored(scaled, zero and _spread(zero, "float32", x, axis, block_size), dtype, saturate)


@_quantising("DequantizeLinear")
def dequantize(
    x: Operand,
    scale: Operand,
    zero: Operand | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Expr:
    _require_fit(x, scale, zero, axis, block_size)
    values = cast(x, "float32")
    if zero is not None:
        values = values - _spread(zero, "float32", x, axis, block_size)
    dtype = dtype_from_onnx(output_dtype) if output_dtype else scale.type.dtype
    return cast(values * _spread(scale, "float32", x, axis, block_size), dtype)


@_quantising("DynamicQuantizeLinear")
def dynamic_quantize(x: Operand) -> tuple[Expr, ...]:
    zero = like(x, 0)
    low, high = ops.minimum(ops.min(x), zero), ops.maximum(ops.max(x), zero)
    # The function body divides by zero when all of x is zero. ONNX Runtime takes a scale of 1.
    scale = ops.where(ops.equal(low, high), like(x, 1), (high - low) / like(x, 255))
    offset = _stored(zero - low / scale, None, "uint8")
    return _stored(x / scale, cast(offset, "float32"), "uint8"), scale, offset


def _centred(x: Operand, zero: Operand | None, axis: int) -> Expr:
    """`x` less its zero point, in a type that holds sums of products."""
    dtype = "float32" if is_float(x.type.dtype) else "int32"
    return cast(x, dtype) if zero is None else cast(x, dtype) - _spread(zero, dtype, x, axis)


def _requantized(total: Expr, scale: Expr, y_scale: Expr, y_zero: Expr, dtype: str) -> Expr:
    return _stored(cast(total, "float32") * (scale / y_scale), y_zero, dtype)


@_on_integers("MatMulInteger", flops=product_flops)
def matmul_integer(a: Operand, b: Operand, a_zero: Operand | None, b_zero: Operand | None) -> Expr:
    return matmul(_centred(a, a_zero, -2), _centred(b, b_zero, -1))


@_on_integers("QLinearMatMul", flops=product_flops)
def quantized_matmul(
    a: Operand,
    a_scale: Operand,
    a_zero: Operand,
    b: Operand,
    b_scale: Operand,
    b_zero: Operand,
    y_scale: Operand,
    y_zero: Operand,
) -> Expr:
    total = matmul_integer(a, b, a_zero, b_zero)
    scale = _spread(a_scale, "float32", a, -2) * _spread(b_scale, "float32", b, -1)
    rescale, offset = (_spread(parameter, "float32", a, -2) for parameter in (y_scale, y_zero))
    return _requantized(total, scale, rescale, offset, y_zero.type.dtype)


@_on_integers("ConvInteger", flops=conv_flops)
def conv_integer(
    x: Operand, weight: Operand, x_zero: Operand | None, w_zero: Operand | None, **layout: Any
) -> Expr:
    return conv(_centred(x, x_zero, 1), _centred(weight, w_zero, 0), None, **layout)


@_on_integers(
    "QLinearConv",
    flops=lambda *inputs, result: conv_flops(inputs[0], inputs[3], result=result),
)
def quantized_conv(
    x: Operand,
    x_scale: Operand,
    x_zero: Operand,
    weight: Operand,
    w_scale: Operand,
    w_zero: Operand,
    y_scale: Operand,
    y_zero: Operand,
    bias: Operand | None,
    **layout: Any,
) -> Expr:
    shift = bias and _centred(bias, None, 0)
    total = conv(_centred(x, x_zero, 1), _centred(weight, w_zero, 0), shift, **layout)
    scale = scalar(x_scale) * _spread(w_scale, "float32", x, 1)
    offset = cast(scalar(y_zero), "float32")
    return _requantized(total, scale, scalar(y_scale), offset, y_zero.type.dtype)
