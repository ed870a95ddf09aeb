"""Convolutions over any number of spatial axes."""

import math
import operator
from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from irviz_kernels.dtypes import wide_dtype
from irviz_kernels.geometry import Ints, Pads, dilated, pad_pairs, spatial_letters
from irviz_kernels.movement import layout_transform

# Each tap of an unrolled window costs compile time.
_MAX_UNROLLED_TAPS = 32


def convolve(
    data: Array,
    weight: Array,
    *,
    strides: Ints,
    pads: Pads,
    dilation: Ints,
    groups: int = 1,
    dtype: Any = None,
) -> Array:
    """Correlate `data` (N, C, ...) with `weight` (O, C / groups, ...), giving (N, O, ...).

    XLA's own convolution transposes both operands on every run and is slow with groups. So a
    depthwise one is a sum of shifted copies, and one with few taps or places is a matrix product.
    """
    dtype = dtype or data.dtype
    data, weight = data.astype(wide_dtype(dtype)), weight.astype(wide_dtype(dtype))
    outputs, inputs, *window = weight.shape
    sizes = [
        (size + sum(pad) - dilated(taps, rate)) // stride + 1
        for size, pad, taps, rate, stride in zip(
            data.shape[2:], pads, window, dilation, strides, strict=True
        )
    ]
    tap_count, places = math.prod(window), len(data) * math.prod(sizes)
    is_depthwise = inputs == 1 and groups > 1
    is_small = tap_count == 1 or places * groups <= outputs
    if not (places and 0 < tap_count <= _MAX_UNROLLED_TAPS and (is_depthwise or is_small)):
        return _channels_last(data, weight, strides, pads, dilation, groups).astype(dtype)
    shifted = _shifted_copies(data, window, sizes, strides, pads, dilation)
    combine = _depthwise_sum if is_depthwise else _patch_product
    result = combine(shifted, weight.reshape(groups, outputs // groups, inputs * tap_count))
    return result.reshape(len(data), outputs, *sizes).astype(dtype)


def _shifted_copies(
    data: Array, window: Ints, sizes: Ints, strides: Ints, pads: Pads, dilation: Ints
) -> list[Array]:
    """For each tap of the window, the element of `data` that it meets at every place."""
    zero = jnp.zeros((), data.dtype)
    padded = lax.pad(data, zero, [(*pad, 0) for pad in [(0, 0), (0, 0), *pads]])
    copies = []
    for tap in np.ndindex(*window):
        starts = [index * rate for index, rate in zip(tap, dilation, strict=True)]
        stops = map(operator.add, starts, map(dilated, sizes, strides))
        copies.append(
            lax.slice(padded, (0, 0, *starts), (*data.shape[:2], *stops), (1, 1, *strides))
        )
    return copies


def _depthwise_sum(shifted: list[Array], weight: Array) -> Array:
    weight = weight.reshape(*weight.shape, *[1] * (shifted[0].ndim - 2))
    return reduce(jnp.add, (x[:, :, None] * weight[:, :, tap] for tap, x in enumerate(shifted)))


def _patch_product(shifted: list[Array], weight: Array) -> Array:
    groups, _, depth = weight.shape
    batch, _, *sizes = shifted[0].shape
    return weight @ jnp.stack(shifted, 2).reshape(batch, groups, depth, math.prod(sizes))


def _channels_last(
    data: Array,
    weight: Array,
    strides: Ints,
    pads: Pads,
    dilation: Ints,
    groups: int,
    data_dilation: Ints | None = None,
) -> Array:
    """XLA's convolution, in the one layout in which it is fast on a CPU."""
    count = data.ndim - 2
    image_axes = (0, count + 1, *range(1, count + 1))
    numbers = lax.ConvDimensionNumbers(image_axes, (count + 1, count, *range(count)), image_axes)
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
    return jnp.moveaxis(result, -1, 1)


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
    weight = jnp.flip(weight, tuple(range(2, weight.ndim)))
    pads = [
        (reach - before, reach - after + extra)
        for reach, (before, after), extra in zip(reaches, pads, output_padding, strict=True)
    ]
    dtype = dtype or data.dtype
    data, weight = data.astype(wide_dtype(dtype)), weight.astype(wide_dtype(dtype))
    result = _channels_last(data, weight, [1] * len(window), pads, dilation, groups, strides)
    return result.astype(dtype)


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
) -> Any:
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
    return layout_transform(result, src_layout="NC" + letters, dst_layout=out_layout or data_layout)
