"""Max pools that say where each maximum is, and their inverse."""

from collections.abc import Sequence
from math import prod

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from irviz_kernels.elementwise import flushed
from irviz_kernels.onnx.arrays import HostArray, Ints
from irviz_kernels.pooling import check_window


def max_pool_with_indices(
    x: Array,
    kernel: Ints,
    strides: Ints,
    dilations: Ints,
    padding: Sequence[tuple[int, int]],
    column_major: bool,
) -> tuple[Array, Array]:
    """Each window's maximum, and the place of its first occurrence in the flattened input."""
    check_window(x, kernel)
    places = jnp.arange(x.size).reshape(x.shape)
    lowest = -np.inf if jnp.issubdtype(x.dtype, jnp.floating) else np.iinfo(x.dtype).min

    def better(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
        keeps = (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1])) | (a[0] != a[0])
        return jnp.where(keeps, a[0], b[0]), jnp.where(keeps, a[1], b[1])

    values, found = lax.reduce_window(
        (x, places),
        (np.array(lowest, x.dtype), np.array(x.size, np.int64)),
        better,
        (1, 1, *kernel),
        (1, 1, *strides),
        [(0, 0), (0, 0), *padding],
        window_dilation=(1, 1, *dilations),
    )
    if column_major:
        sizes = x.shape[2:]
        within = found % prod(sizes)
        turned = jnp.ravel_multi_index(jnp.unravel_index(within, sizes), sizes, "clip", "F")
        found = found - within + turned
    return flushed(values), found


def max_unpool(
    x: HostArray,
    indices: HostArray,
    output_shape: HostArray | None,
    *,
    kernel_shape: Ints,
    pads: Ints | None,
    strides: Ints | None,
) -> HostArray:
    """Zeros, but for the elements of `x` at the places that a max pool found them."""
    rank = len(kernel_shape)
    padding = np.reshape(pads or (0,) * 2 * rank, (2, rank)).sum(0)
    sizes = (np.array(x.shape[2:]) - 1) * (strides or 1) + kernel_shape - padding
    shape = (*x.shape[:2], *sizes.tolist()) if output_shape is None else output_shape.tolist()
    if indices.shape != x.shape:
        raise ValueError(f"the indices must have the shape {x.shape}, got {indices.shape}")
    if indices.size and not 0 <= indices.min() <= indices.max() < prod(shape):
        raise ValueError(f"an index is out of range for the shape {list(shape)}")
    result = np.zeros(shape, x.dtype)
    result.put(indices, x)
    return result
