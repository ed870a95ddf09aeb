"""Pooling over any number of spatial axes."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from irviz_kernels.dtypes import extremes, is_float
from irviz_kernels.elementwise import divide, flushed, larger
from irviz_kernels.geometry import Ints, Pads, dilated, pad_pairs, spatial_letters
from irviz_kernels.movement import layout_transform
from irviz_kernels.reduction import largest

_MAX_PADDED_WINDOW = 2**20


def window_max(data: Array, *, size: Ints, strides: Ints, pads: Pads, dilation: Ints) -> Array:
    """The largest element in each window over the last axes. NaN wins, and padding never does."""
    return flushed(_windows(data, extremes(data.dtype)[0], larger, size, strides, pads, dilation))


def window_sum(data: Array, *, size: Ints, strides: Ints, pads: Pads, dilation: Ints) -> Array:
    """The sum of each window over the last axes. Padding adds nothing."""
    return _windows(data, 0, lax.add, size, strides, pads, dilation)


def check_window(data: Array, size: Ints) -> None:
    """Refuse a huge window of mostly padding: XLA visits all of it, and cannot be interrupted."""
    extent = data.shape[data.ndim - len(size) :]
    if math.prod(size) > max(_MAX_PADDED_WINDOW, math.prod(extent)):
        raise ValueError(
            f"the window {list(size)} is larger than the input's {list(extent)}, "
            f"and the limit for such a window is {_MAX_PADDED_WINDOW:,} elements"
        )


def _windows(
    data: Array,
    identity: Any,
    combine: Callable[[Array, Array], Array],
    size: Ints,
    strides: Ints,
    pads: Pads,
    dilation: Ints,
) -> Array:
    check_window(data, size)
    ones = (1,) * (data.ndim - len(size))
    result: Array = lax.reduce_window(
        data,
        np.asarray(identity, data.dtype),
        combine,
        (*ones, *size),
        (*ones, *strides),
        [(0, 0)] * len(ones) + list(pads),
        window_dilation=(*ones, *dilation),
    )
    return result


def _in_layouts(pool: Callable[..., Array]) -> Callable[..., Array]:
    """The kernel for any layouts, from one for (N, C, ...)."""

    def kernel(data: Array, *, layout: str, out_layout: str, **attrs: Any) -> Any:
        plain = "NC" + spatial_letters(sum(map(str.isupper, layout)) - 2)
        pooled = pool(layout_transform(data, src_layout=layout, dst_layout=plain), **attrs)
        return layout_transform(pooled, src_layout=plain, dst_layout=out_layout or layout)

    return kernel


def _window_options(
    data: Array, *, pool_size: Ints, strides: Ints, dilation: Ints, padding: Ints, ceil_mode: bool
) -> dict[str, Any]:
    pads = pad_pairs(padding, len(pool_size))
    for axis, (before, after) in enumerate(pads if ceil_mode else ()):
        slack = data.shape[2 + axis] + before + after - dilated(pool_size[axis], dilation[axis])
        pads[axis] = before, after + -slack % strides[axis]
    return {"size": pool_size, "strides": strides, "pads": pads, "dilation": dilation}


def _summable(data: Array) -> Array:
    return data if is_float(data) else data.astype(jnp.int64)


@_in_layouts
def max_pool(data: Array, **attrs: Any) -> Array:
    return window_max(data, **_window_options(data, **attrs))


@_in_layouts
def avg_pool(data: Array, *, count_include_pad: bool, **attrs: Any) -> Array:
    options = _window_options(data, **attrs)
    totals = window_sum(_summable(data), **options)
    counts = np.ones((), np.int64)
    # What ceil_mode adds beyond the given padding never counts.
    for axis, (before, after) in enumerate(pad_pairs(attrs["padding"], data.ndim - 2)):
        starts = np.arange(totals.shape[2 + axis]) * options["strides"][axis] - before
        taps = starts[:, None] + np.arange(options["size"][axis]) * options["dilation"][axis]
        low, high = (-before, after) if count_include_pad else (0, 0)
        is_counted = (taps >= low) & (taps < data.shape[2 + axis] + high)
        counts = np.multiply.outer(counts, is_counted.sum(1))
    return divide(totals, jnp.asarray(np.maximum(counts, 1), totals.dtype)).astype(data.dtype)


def _adaptive(
    data: Array, output_size: Ints | None, reduce: Callable[[Array, int], Array], identity: Any
) -> tuple[Array, Any]:
    """Reduce the cells of each spatial axis in turn. Also gives the size of every cell."""
    count = data.ndim - 2
    sizes = [*output_size] * (count // len(output_size)) if output_size else data.shape[2:]
    counts = jnp.ones((), jnp.int64)
    for axis, cells in enumerate(sizes, 2):
        length, cell = data.shape[axis], jnp.arange(cells)
        starts, stops = cell * length // cells, -(-(cell + 1) * length // cells)
        counts = counts[..., None] * (stops - starts)
        if length % cells == 0:
            data = data.reshape(*data.shape[:axis], cells, length // cells, *data.shape[axis + 1 :])
        else:
            places = starts[:, None] + jnp.arange(length // cells + 2)
            # A place past the end of its cell is moved past the end of the axis.
            places = jnp.where(places < stops[:, None], places, length)
            data = jnp.take(data, places, axis, mode="fill", fill_value=identity)
        data = reduce(data, axis + 1)
    return data, counts


@_in_layouts
def adaptive_max_pool(data: Array, *, output_size: Ints | None = (1,)) -> Array:
    return _adaptive(data, output_size, largest, extremes(data.dtype)[0])[0]


@_in_layouts
def adaptive_avg_pool(data: Array, *, output_size: Ints | None = (1,)) -> Array:
    totals, counts = _adaptive(_summable(data), output_size, jnp.sum, 0)
    return divide(totals, jnp.asarray(counts, totals.dtype)).astype(data.dtype)
