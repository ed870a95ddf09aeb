"""Kernels that make a tensor from a few numbers."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from irviz_kernels.dtypes import converted, wide_dtype, widened
from irviz_kernels.geometry import Ints, range_length


def zeros(*, shape: Ints, dtype: str) -> Array:
    return jnp.zeros(shape, dtype)


def ones(*, shape: Ints, dtype: str) -> Array:
    return jnp.ones(shape, dtype)


def full(fill_value: Array, *, shape: Ints, dtype: str) -> Array:
    return jnp.broadcast_to(converted(fill_value, dtype or fill_value.dtype), shape)


zeros_like, ones_like = jnp.zeros_like, jnp.ones_like


def full_like(data: Array, fill_value: Array) -> Array:
    return jnp.broadcast_to(converted(fill_value, data.dtype), data.shape)


def arange(start: Any, stop: Any, step: Any, *, dtype: str) -> Array:
    """The operands are NumPy arrays, because they decide the length."""
    count = range_length(start, stop, step)
    first, stride = (np.asarray(x).astype(wide_dtype(x.dtype)).reshape(()) for x in (start, step))
    return jnp.asarray(first + stride * jnp.arange(count, dtype=stride.dtype), dtype)


def shape_of(data: Array, *, dtype: str) -> Array:
    return jnp.asarray(data.shape, dtype or "int32")


def ndarray_size(data: Array, *, dtype: str) -> Array:
    return jnp.asarray(data.size, dtype or "int32")


def one_hot(indices: Array, on: Array, off: Array, *, depth: int, axis: int, dtype: str) -> Array:
    """An index outside the depth lights nothing."""
    is_on = jnp.moveaxis(widened(indices)[..., None] == jnp.arange(depth), -1, axis)
    dtype = dtype or on.dtype.name
    return jnp.where(is_on, converted(on, dtype).reshape(()), converted(off, dtype).reshape(()))


def trilu(data: Array, k: Array, *, upper: bool) -> Array:
    diagonal = jnp.arange(data.shape[-1]) - jnp.arange(data.shape[-2])[:, None]
    is_kept = diagonal >= k.reshape(()) if upper else diagonal <= k.reshape(())
    return jnp.where(is_kept, data, jnp.zeros((), data.dtype))
