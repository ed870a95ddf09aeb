"""Convolutions over any number of spatial axes.

Where it can, a kernel multiplies by the weight as it lies. Otherwise it works with the channels
last, the one layout in which XLA convolves fast on a CPU: data is (N, ..., C) and a weight
(..., C / groups, O). The runtime transposes a weight to that only once.
"""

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
# Without groups, XLA's own convolution keeps up while there are fewer outputs than this to a place.
_OUTPUTS_PER_PLACE = 4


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

    XLA's own convolution is slow with groups, and with few places. So a depthwise one is a sum of
    shifted copies, and one with one tap or few places is a matrix product.
    """
    dtype = dtype or data.dtype
    outputs, inputs, *window = weight.shape
    if math.prod(window) == groups == len(data) == 1 and not any(map(any, pads)):
        return _pointwise(data, weight, strides, wide_dtype(dtype)).astype(dtype)
    sizes = [
        (size + sum(pad) - dilated(taps, rate)) // stride + 1
        for size, pad, taps, rate, stride in zip(
            data.shape[2:], pads, window, dilation, strides, strict=True
        )
    ]
    tap_count, places = math.prod(window), len(data) * math.prod(sizes)
    is_depthwise = inputs == 1 and groups > 1
    is_small = tap_count == 1 or places * (groups if groups > 1 else _OUTPUTS_PER_PLACE) <= outputs
    if is_small and groups == 1 and tap_count > 1 and places and inputs:
        patches = _gathered_patches(data, window, sizes, strides, pads, dilation)
        product = _as_product(weight, patches, wide_dtype(dtype)).astype(dtype)
        return product.reshape(outputs, len(data), *sizes).swapaxes(0, 1)
    data = jnp.moveaxis(data, 1, -1).astype(wide_dtype(dtype))
    weight = jnp.moveaxis(weight, (0, 1), (-1, -2)).astype(wide_dtype(dtype))
    if places and 0 < tap_count <= _MAX_UNROLLED_TAPS and (is_depthwise or is_small):
        shifted = _shifted_copies(data, window, sizes, strides, pads, dilation)
        combine = _depthwise_sum if is_depthwise else _patch_product
        result = combine(shifted, weight.reshape(tap_count * inputs, groups, outputs // groups))
        result = result.reshape(len(data), *sizes, outputs)
    else:
        result = _xla_convolution(data, weight, strides, pads, dilation, groups)
    return jnp.moveaxis(result.astype(dtype), -1, 1)


def _pointwise(data: Array, weight: Array, strides: Ints, dtype: Any) -> Array:
    """One tap on one image is a matrix product as the two lie, with the channels first."""
    data = lax.slice(data, (0,) * data.ndim, data.shape, (1, 1, *strides))
    product = _as_product(weight, lax.collapse(data[0], 1), dtype)
    return product.reshape(1, len(weight), *data.shape[2:])


def _as_product(weight: Array, patches: Array, dtype: Any) -> Array:
    """The weight is read as it lies. `patches` has a column for each place."""
    return lax.collapse(weight, 1).astype(dtype) @ patches.astype(dtype)


def _shifted_copies(
    data: Array, window: Ints, sizes: Ints, strides: Ints, pads: Pads, dilation: Ints
) -> list[Array]:
    """For each tap of the window, the element of `data` that it meets at every place."""
    padded = _padded(data, pads)
    copies = []
    for tap in np.ndindex(*window):
        starts = [index * rate for index, rate in zip(tap, dilation, strict=True)]
        stops = map(operator.add, starts, map(dilated, sizes, strides))
        copies.append(
            lax.slice(
                padded, (0, *starts, 0), (len(data), *stops, data.shape[-1]), (1, *strides, 1)
            )
        )
    return copies


def _gathered_patches(
    data: Array, window: Ints, sizes: Ints, strides: Ints, pads: Pads, dilation: Ints
) -> Array:
    """A column for each place, of what its window meets. A gather compiles faster than slices."""
    config = [(*pad, 0) for pad in [(0, 0), (0, 0), *pads]]
    padded = lax.pad(data.swapaxes(0, 1), np.zeros((), data.dtype), config)
    images, *place = np.indices((len(data), *sizes)).reshape(1 + len(sizes), 1, -1)
    taps = np.indices(window).reshape(len(window), -1, 1)
    axes = zip(place, strides, taps, dilation, strict=True)
    met = images, *(at * stride + tap * rate for at, stride, tap, rate in axes)
    columns = np.ravel_multi_index(met, padded.shape[1:]).reshape(-1)
    return jnp.take(lax.collapse(padded, 1), columns, 1, mode="clip").reshape(-1, images.size)


def _padded(data: Array, pads: Pads) -> Array:
    """`data` with zeros around its spatial axes. A negative number crops."""
    return lax.pad(data, np.zeros((), data.dtype), [(*pad, 0) for pad in [(0, 0), *pads, (0, 0)]])


def _depthwise_sum(shifted: list[Array], weight: Array) -> Array:
    return reduce(jnp.add, (x[..., None] * weight[tap] for tap, x in enumerate(shifted)))


def _patch_product(shifted: list[Array], weight: Array) -> Array:
    depth, groups, _ = weight.shape
    places = math.prod(shifted[0].shape[:-1])
    patches = jnp.concatenate(
        [x.reshape(places, groups, depth // len(shifted)) for x in shifted], 2
    )
    return _grouped_product(patches, weight.swapaxes(0, 1))


def _grouped_product(rows: Array, weight: Array) -> Array:
    """(places, groups, depth) times (groups, depth, width) is (places, groups, width)."""
    if len(weight) == 1:
        return (rows.squeeze(1) @ weight.squeeze(0))[:, None]
    return (rows.swapaxes(0, 1) @ weight).swapaxes(0, 1)


def _xla_convolution(
    data: Array,
    weight: Array,
    strides: Ints,
    pads: Pads,
    dilation: Ints,
    groups: int,
    data_dilation: Ints | None = None,
) -> Array:
    count = data.ndim - 2
    image_axes = (0, count + 1, *range(1, count + 1))
    numbers = lax.ConvDimensionNumbers(image_axes, (count + 1, count, *range(count)), image_axes)

    def convolve_group(operands: tuple[Array, Array]) -> Array:
        return lax.conv_general_dilated(*operands, strides, pads, data_dilation, dilation, numbers)

    if groups == 1:
        return convolve_group((data, weight))

    # XLA may make one dense weight of the groups, whose zeros carry a NaN from group to group.
    def by_group(x: Array) -> Array:
        return jnp.moveaxis(x.reshape(*x.shape[:-1], groups, x.shape[-1] // groups), -2, 0)

    results = jnp.moveaxis(lax.map(convolve_group, (by_group(data), by_group(weight))), 0, -2)
    return lax.collapse(results, results.ndim - 2)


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
    dtype = dtype or data.dtype
    window = weight.shape[2:]
    data, weight = (jnp.moveaxis(x, 1, -1).astype(wide_dtype(dtype)) for x in (data, weight))
    weight = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
    crops = [
        (-before, extra - after)
        for (before, after), extra in zip(pads, output_padding, strict=True)
    ]
    overlaps = [-(-taps // stride) for taps, stride in zip(window, strides, strict=True)]
    if (
        data.size
        and min(strides) > 1 == max(dilation)
        and 0 < math.prod(overlaps) <= _MAX_UNROLLED_TAPS
    ):
        result = _padded(_overlap_add(data, weight, strides), crops)
    else:
        result = _spread_and_convolve(data, weight, strides, crops, dilation)
    return jnp.moveaxis(result.astype(dtype), -1, 1)


def _overlap_add(data: Array, weight: Array, strides: Ints) -> Array:
    """Multiply every place by the whole window, and add up the windows where they overlap."""
    groups, inputs, *window, outputs = weight.shape
    places, taps = math.prod(data.shape[:-1]), math.prod(window)
    result = _grouped_product(
        data.reshape(places, groups, inputs), weight.reshape(groups, inputs, taps * outputs)
    )
    result = result.reshape(places, groups, taps, outputs).swapaxes(1, 2)
    result = result.reshape(*data.shape[:-1], *window, groups * outputs)
    for axis, stride in enumerate(strides, 1):
        result = _merged_windows(jnp.moveaxis(result, len(strides) + 1, axis + 1), axis, stride)
    return result


def _merged_windows(windows: Array, axis: int, stride: int) -> Array:
    """Lay the windows along `axis`, whose taps are the next axis, `stride` apart on one axis."""
    count, taps = windows.shape[axis : axis + 2]
    overlap, zero = -(-taps // stride), np.zeros((), windows.dtype)
    parts = []
    for index in range(overlap):
        config = [(0, 0, 0)] * windows.ndim
        config[axis] = index, overlap - 1 - index, 0
        config[axis + 1] = -index * stride, (index + 1) * stride - taps, 0
        parts.append(lax.pad(windows, zero, config))
    merged = lax.collapse(reduce(jnp.add, parts), axis, axis + 2)
    return lax.slice_in_dim(merged, 0, (count - 1) * stride + taps, axis=axis)


def _spread_and_convolve(
    data: Array, weight: Array, strides: Ints, crops: Pads, dilation: Ints
) -> Array:
    """Put zeros between the places, and convolve. Most of the products are with those zeros."""
    groups, inputs, *window, outputs = weight.shape
    weight = jnp.moveaxis(weight, (0, 1), (-2, -3)).reshape(*window, inputs, groups * outputs)
    weight = jnp.flip(weight, tuple(range(len(window))))
    reaches = [dilated(taps, rate) - 1 for taps, rate in zip(window, dilation, strict=True)]
    pads = [
        (reach + before, reach + after)
        for reach, (before, after) in zip(reaches, crops, strict=True)
    ]
    return _xla_convolution(data, weight, [1] * len(window), pads, dilation, groups, strides)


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
