"""Attention in three stages, between which a subgraph may run. Heads may share keys and values."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


@partial(jax.jit, static_argnames=("scale", "dtype"))
def scores(query: Array, key: Array, scale: float | None, dtype: Any) -> Array:
    """The scaled product of each query with each key."""
    keys = jnp.repeat(key, query.shape[1] // key.shape[1], axis=1)
    products = query.astype(dtype) @ keys.astype(dtype).swapaxes(2, 3)
    result: Array = products * (query.shape[3] ** -0.5 if scale is None else scale)
    return result


@jax.jit
def weights(scores: Array) -> Array:
    """The softmax over the keys."""
    return jax.nn.softmax(scores, axis=3)


@jax.jit
def mixture(weights: Array, value: Array) -> Array:
    """Each query's weighted sum of the values."""
    values = jnp.repeat(value, weights.shape[1] // value.shape[1], axis=1)
    return (weights @ values.astype(weights.dtype)).astype(value.dtype)
