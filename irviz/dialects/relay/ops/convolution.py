"""Convolutions and their transposes."""

from functools import partial
from typing import Any

from irviz.analysis import flops
from irviz.dialects.relay.ops.layouts import converted, plain_layout
from irviz.dialects.relay.ops.rules import (
    Ints,
    require_at_least,
    require_length,
    shapes_may_equal,
    show,
    window_count,
)
from irviz.ir import Dim, Family, Fusion, Shape, TensorType, Trait, Type, dims, op
from irviz.ir.errors import TypeRuleError
from irviz_kernels.geometry import pad_pairs, spatial_letters


def require_window(count: int, strides: Ints, dilation: Ints, padding: Ints) -> None:
    """The attributes that slide a window must fit `count` spatial axes."""
    for name, value in (("strides", strides), ("dilation", dilation)):
        require_length(name, value, count)
        require_at_least(name, value, 1)
    require_length("padding", padding, 1, count, 2 * count)


def _weight_layout(count: int, transposed: bool) -> str:
    return ("IO" if transposed else "OI") + spatial_letters(count)


def _weight_shape(inputs: Dim, outputs: Dim, window: Shape, groups: int, transposed: bool) -> Shape:
    require_at_least("groups", groups, 1)
    if not all(dims.may_equal(size % groups, 0) for size in (inputs, outputs)):
        raise TypeRuleError(
            f"{inputs} input and {outputs} output channels do not divide into {groups} groups"
        )
    first, second = (inputs, outputs) if transposed else (outputs, inputs)
    return first, second // groups, *window


def _weight_from_attrs(
    count: int,
    transposed: bool,
    data: TensorType | None,
    weight: Any,
    *,
    channels: int | None,
    kernel_size: Ints | None,
    groups: int,
    data_layout: str,
    kernel_layout: str,
    **_: Any,
) -> Any:
    if channels is None or not kernel_size or not (isinstance(data, TensorType) and data.has_rank):
        return ()
    require_length("kernel_size", kernel_size, count)
    inputs = converted(data, data_layout, plain_layout(count)).shape[1]
    plain = data.with_shape(_weight_shape(inputs, channels, kernel_size, groups, transposed))
    return None, converted(plain, _weight_layout(count, transposed), kernel_layout)


def _result(
    count: int,
    data: TensorType,
    weight: TensorType,
    *,
    strides: Ints,
    padding: Ints,
    dilation: Ints,
    groups: int,
    channels: int | None,
    kernel_size: Ints | None,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    out_dtype: str,
    output_padding: Ints | None = None,
) -> TensorType:
    transposed = output_padding is not None
    require_window(count, strides, dilation, padding)
    batch, inputs, *sizes = converted(data, data_layout, plain_layout(count)).shape
    layout = _weight_layout(count, transposed)
    given = converted(weight, kernel_layout, layout, "weight").shape
    outputs = channels or (given[1] * groups if transposed else given[0])
    window = kernel_size or given[2:]
    require_length("kernel_size", window, count)
    expected = _weight_shape(inputs, outputs, window, groups, transposed)
    # A depthwise weight may also come as (channels, multiplier, ...).
    is_depthwise = groups == inputs and given == (inputs, outputs // groups, *window)
    if not (shapes_may_equal(given, expected) or is_depthwise):
        wanted = converted(weight.with_shape(expected), layout, kernel_layout)
        raise TypeRuleError(
            f"weight must be {wanted} to turn {inputs} channels into {outputs} "
            f"with groups={groups} and a window of {show(window)}, got {weight}"
        )
    if output_padding is not None:
        require_length("output_padding", output_padding, count)
    for axis, pads in enumerate(pad_pairs(padding, count)):
        reach = (window[axis] - 1) * dilation[axis] + 1
        if output_padding is None:
            sizes[axis] = window_count(sizes[axis] + sum(pads), reach, strides[axis])
        else:
            spread = (sizes[axis] - 1) * strides[axis] + reach
            sizes[axis] = spread - sum(pads) + output_padding[axis]
            if dims.is_at_most(sizes[axis], -1):
                raise TypeRuleError(f"the padding {show(padding)} crops more than all {spread}")
    result = TensorType((batch, outputs, *sizes), out_dtype or data.dtype)
    return converted(result, plain_layout(count), out_layout or data_layout)


def convolution_flops(side: Type, weight: TensorType, channel_axis: int = 0) -> int:
    """Each element of the result, or of the data if transposed, meets its channel's weights."""
    return 2 * flops.size(side) * flops.size(weight) // max(weight.concrete_shape[channel_axis], 1)


def _flops(
    data: Type, weight: TensorType, *, result: Type, kernel_layout: str, **attrs: Any
) -> int:
    side, channel = (data, "I") if "output_padding" in attrs else (result, "O")
    return convolution_flops(side, weight, kernel_layout.index(channel))


def _options(count: int, transposed: bool) -> dict[str, Any]:
    return {
        "fusion": Fusion.OUT_ELEMWISE_FUSABLE,
        "family": Family.LINEAR,
        "traits": Trait.TAKES_WEIGHTS,
        "flops": _flops,
        "kernel": "convolution:conv",
        "backward": partial(_weight_from_attrs, count, transposed),
        "rule": partial(_result, count),
    }


def _convolution(count: int) -> None:
    @op(f"nn.conv{count}d", **_options(count, False))
    def signature(
        data: TensorType,
        weight: TensorType,
        *,
        strides: Ints = (1,) * count,
        padding: Ints = (0, 0, 0) if count == 3 else (0, 0),
        dilation: Ints = (1,) * count,
        groups: int = 1,
        channels: int | None = None,
        kernel_size: Ints | None = None,
        data_layout: str = plain_layout(count),
        kernel_layout: str = _weight_layout(count, False),
        out_layout: str = "",
        out_dtype: str = "",
    ) -> None:
        """Correlate `data` with `weight`, whose type follows from `channels` and `kernel_size`."""


def _transposed_convolution(count: int) -> None:
    @op(f"nn.conv{count}d_transpose", **_options(count, True))
    def signature(
        data: TensorType,
        weight: TensorType,
        *,
        channels: int | None = None,
        kernel_size: Ints | None = None,
        strides: Ints = (1,) * count,
        output_padding: Ints = (0,) * count,
        padding: Ints = (0,) * count,
        dilation: Ints = (1,) * count,
        groups: int = 1,
        data_layout: str = plain_layout(count),
        kernel_layout: str = _weight_layout(count, True),
        out_layout: str = "",
        out_dtype: str = "",
    ) -> None:
        """The transpose of a convolution: each element spreads over a window of the result."""


for _count in (1, 2, 3):
    _convolution(_count)
for _count in (1, 2):
    _transposed_convolution(_count)
