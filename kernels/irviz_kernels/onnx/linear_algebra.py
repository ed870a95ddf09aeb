"""Determinants."""

import jax.numpy as jnp
from jax import Array


def determinant(x: Array) -> Array:
    """Of each matrix in the last two axes."""
    result: Array = jnp.linalg.det(x.astype(jnp.promote_types(x.dtype, jnp.float32)))
    return result.astype(x.dtype)
