"""Kernels that order or search. Equal elements keep their order, in either direction."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def sort(data: Array, *, axis: int, is_ascend: bool, dtype: str) -> Array:
    return jnp.sort(data, axis, descending=not is_ascend)


def argsort(data: Array, *, axis: int, is_ascend: bool, dtype: str) -> Array:
    return jnp.argsort(data, axis, stable=True, descending=not is_ascend).astype(dtype or "int32")


def topk(
    data: Array, *, k: int, axis: int, ret_type: str, is_ascend: bool, dtype: str
) -> Array | tuple[Array, Array]:
    order = argsort(data, axis=axis, is_ascend=is_ascend, dtype="int64")
    order = lax.slice_in_dim(order, 0, k if k > 0 else None, axis=axis % data.ndim)
    values, indices = jnp.take_along_axis(data, order, axis), order.astype(dtype or "int32")
    if ret_type == "both":
        return values, indices
    return values if ret_type == "values" else indices


def argwhere(condition: Any) -> Any:
    """On the host: the result's shape depends on the data."""
    return np.argwhere(np.asarray(condition)).astype(np.int32)
