"""Convolutions over any number of spatial axes."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from irviz_kernels.dtypes import wide_dtype
from irviz_kernels.geometry import Ints, Pads, dilated, pad_pairs, spatial_letters
from irviz_kernels.movement import layout_transform


def convolve(
    data: Array,
    weight: Array,
    *,
    strides: Ints,
    pads: Pads,
    dilation: Ints,
    groups: int = 1,
    dtype: Any = None,
    data_dilation: Ints | None = None,
) -> Array:
    """Correlate `data` (N, C, ...) with `weight` (O, C / groups, ...), giving (N, O, ...)."""
    dtype = dtype or data.dtype
    data, weight = data.astype(wide_dtype(dtype)), weight.astype(wide_dtype(dtype))
    count = data.ndim - 2
    spatial = tuple(range(1, count + 1))
    # XLA's CPU convolution is fast only with the channels last.
    channels_last = (0, count + 1, *spatial)
    numbers = lax.ConvDimensionNumbers(
        channels_last, (count + 1, count, *range(count)), channels_last
    )
    result = lax.conv_general_dilated(
        jnp.moveaxis(data, 1, -1),
        weight.transpose(*range(2, count + 2), 1, 0),
        strides,
        pads,
        lhs_dilation=data_dilation,
        rhs_dilation=dilation,
        dimension_numbers=numbers,
        feature_group_count=groups,
    )
    return jnp.moveaxis(result, -1, 1).astype(dtype)


def convolve_transposed(
    data: Array,
    weight: Array,
    *,
    strides: Ints,
    pads: Pads,
    dilation: Ints,
    output_padding: Ints,
    groups: int = 1,
    dtype: Any = None,
) -> Array:
    """The transpose of `convolve`, for a `weight` of shape (C, O / groups, ...)."""
    channels, outputs, *window = weight.shape
    weight = weight.reshape(groups, channels // groups, outputs, *window).swapaxes(1, 2)
    weight = weight.reshape(groups * outputs, channels // groups, *window)
    reaches = [dilated(size, rate) - 1 for size, rate in zip(window, dilation, strict=True)]
    return convolve(
        data,
        jnp.flip(weight, tuple(range(2, weight.ndim))),
        strides=[1] * len(window),
        pads=[
            (reach - before, reach - after + extra)
            for reach, (before, after), extra in zip(reaches, pads, output_padding, strict=True)
        ],
        dilation=dilation,
        groups=groups,
        dtype=dtype,
        data_dilation=strides,
    )


def conv(
    data: Array,
    weight: Array,
    *,
    strides: Ints,
    padding: Ints,
    dilation: Ints,
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    out_dtype: str,
    output_padding: Ints | None = None,
    **_: Any,
) -> Array:
    """Relay's convolutions. Only the transposed ones have `output_padding`."""
    letters = spatial_letters(len(strides))
    data = layout_transform(data, src_layout=data_layout, dst_layout="NC" + letters)
    options: dict[str, Any] = {
        "strides": strides,
        "pads": pad_pairs(padding, len(strides)),
        "dilation": dilation,
        "groups": groups,
        "dtype": out_dtype,
    }
    if output_padding is None:
        weight = layout_transform(weight, src_layout=kernel_layout, dst_layout="OI" + letters)
        if weight.shape[1] * groups != data.shape[1]:
            # A depthwise weight may come as (channels, multiplier, ...).
            weight = weight.reshape(-1, 1, *weight.shape[2:])
        result = convolve(data, weight, **options)
    else:
        weight = layout_transform(weight, src_layout=kernel_layout, dst_layout="IO" + letters)
        result = convolve_transposed(data, weight, output_padding=output_padding, **options)
    result = layout_transform(
        result, src_layout="NC" + letters, dst_layout=out_layout or data_layout
    )
    return result
