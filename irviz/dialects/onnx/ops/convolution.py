"""Convolutions."""

from dataclasses import replace
from operator import ge
from typing import Any

from irviz.dialects.onnx.ops.building import like, sliced, type_of
from irviz.dialects.onnx.ops.declaration import decomposition, function_body, kernel
from irviz.dialects.onnx.ops.windows import Windows, same_sizes
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.convolution import convolution_flops
from irviz.dialects.relay.ops.rules import Ints
from irviz.ir import Expr, Fact, Family, Operand, TensorType, Type, dims, get_op
from irviz.ir.errors import TypeRuleError

_TOO_MANY_AXES = "more than 3 spatial axes"


def conv_flops(x: Type, weight: TensorType, *, result: Type) -> int:
    """The count for a convolution, less its bias."""
    return convolution_flops(result, weight)


function_body("CausalConvWithState", family=Family.LINEAR, flops=conv_flops)
kernel(
    "DeformConv",
    "patches:deform_conv",
    ignored=("kernel_shape",),
    family=Family.LINEAR,
    flops=conv_flops,
)
kernel("Col2Im", "patches:col2im", static=(1, 2), widens=True)


def _windows(
    x: TensorType, weight: TensorType, kernel_shape: Ints | None, *steps: Ints | None
) -> Windows:
    if x.rank < 3 or weight.rank != x.rank:
        raise TypeRuleError(f"{x} and its weight {weight} must have one rank, 3 or more")
    if x.rank > 5:
        raise NotImplementedError(_TOO_MANY_AXES)
    sizes = weight.shape[2:]
    if kernel_shape and not TensorType(sizes).is_compatible(TensorType(kernel_shape)):
        raise TypeRuleError(f"kernel_shape is {list(kernel_shape)}, but the weight is {weight}")
    return Windows.of(kernel_shape or sizes, *steps)


def _same_padded_type(
    x: Fact, weight: Fact, *, auto_pad: str, strides: Ints | None
) -> TensorType | None:
    if x.tensor.is_static or not auto_pad.startswith("SAME") or not strides:
        return None
    sizes = same_sizes(x.tensor.shape[2:], strides)
    return x.tensor.with_shape((x.tensor.dim(0), weight.tensor.dim(0), *sizes))


@decomposition(
    "Conv", rule=_same_padded_type, limits=_TOO_MANY_AXES, family=Family.LINEAR, flops=conv_flops
)
def conv(
    x: Expr,
    weight: Expr,
    bias: Expr | None,
    *,
    auto_pad: str,
    dilations: Ints | None,
    group: int,
    kernel_shape: Ints | None,
    pads: Ints | None,
    strides: Ints | None,
) -> Expr:
    source, filters = type_of(x), type_of(weight)
    windows = _windows(source, filters, kernel_shape, strides, dilations, pads)
    if not dims.may_equal(filters.dim(1) * group, source.dim(1)):
        raise TypeRuleError(f"{source} does not fit the weight {filters} with group={group}")
    windows = windows.padded(auto_pad, source.shape[2:])
    result = get_op(f"nn.conv{source.rank - 2}d")(x, weight, groups=group, **_attributes(windows))
    return result if bias is None else ops.bias_add(result, bias)


@decomposition(
    "ConvTranspose",
    limits=_TOO_MANY_AXES,
    family=Family.LINEAR,
    flops=lambda x, weight: convolution_flops(x, weight),
)
def conv_transpose(
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    *,
    auto_pad: str,
    dilations: Ints | None,
    group: int,
    kernel_shape: Ints | None,
    output_padding: Ints | None,
    output_shape: Ints | None,
    pads: Ints | None,
    strides: Ints | None,
) -> Expr:
    windows = _windows(x.type, weight.type, kernel_shape, strides, dilations, pads)
    rank, sizes = x.type.rank - 2, x.type.shape[2:]
    extra = output_padding or (0,) * rank
    if len(extra) != rank or any(map(ge, extra, map(max, windows.strides, windows.dilations))):
        raise TypeRuleError(f"output_padding {list(extra)} must be under each stride or dilation")
    axes = list(zip(windows.spans, windows.strides, extra, strict=True))
    if output_shape:
        reached = [(n - 1) * s + span + e for n, (span, s, e) in zip(sizes, axes, strict=True)]
        surplus = [a - b for a, b in zip(reached, output_shape[-rank:], strict=True)]
        windows = windows.with_total_padding([dims.maximum(n, 0) for n in surplus], auto_pad)
        extra = tuple(e + max(-int(n), 0) for e, n in zip(extra, surplus, strict=True))
    elif auto_pad.startswith("SAME"):
        surplus = [max(span + e - stride, 0) for span, stride, e in axes]
        windows = windows.with_total_padding(surplus, auto_pad)
    else:
        windows = windows.padded(auto_pad, sizes)
    if rank == 3:
        result = _transposed_by_spreading(x, weight, windows, extra, group)
    else:
        relay = get_op(f"nn.conv{rank}d_transpose")
        result = relay(x, weight, groups=group, output_padding=extra, **_attributes(windows))
    return result if bias is None else ops.bias_add(result, bias)


def _attributes(windows: Windows) -> dict[str, Any]:
    return {
        "strides": windows.strides,
        "padding": windows.pads,
        "dilation": windows.dilations,
        "kernel_size": windows.kernel,
    }


def _transposed_by_spreading(
    x: Operand, weight: Operand, windows: Windows, extra: Ints, group: int
) -> Expr:
    """Relay has no such op in 3-D. It is a convolution of the input with zeros put between."""
    if not (x.type.is_static and weight.type.is_static):
        raise NotImplementedError("sizes that only a run can tell")
    batch, channels, *sizes = x.type.concrete_shape
    apart = ops.reshape(x, newshape=(batch, channels, *(n for size in sizes for n in (size, 1))))
    gaps = [pair for stride in windows.strides for pair in ((0, 0), (0, stride - 1))]
    spaced = ops.pad(apart, like(x, 0), pad_width=[(0, 0), (0, 0), *gaps])
    lengths = [size * stride for size, stride in zip(sizes, windows.strides, strict=True)]
    spread = ops.reshape(spaced, newshape=(batch, channels, *lengths))

    grouped = ops.reshape(weight, newshape=(group, channels // group, -1, *windows.kernel))
    filters = ops.reshape(ops.transpose(grouped, axes=(0, 2, 1, 3, 4, 5)), newshape=(-3, -2))
    for axis in (2, 3, 4):
        filters = ops.reverse(filters, axis=axis)
    before = tuple(span - 1 for span in windows.spans)
    after = tuple(pad + more for pad, more in zip(before, extra, strict=True))
    full = replace(windows, strides=(1, 1, 1), before=before, after=after)
    result = ops.conv3d(spread, filters, groups=group, **_attributes(full))
    ends = zip(type_of(result).concrete_shape[2:], windows.after, windows.strides, strict=True)
    return sliced(result, (2, 3, 4), windows.before, [n - pad - s + 1 for n, pad, s in ends])
