"""Determinants."""

import jax.numpy as jnp
from jax import Array


def determinant(x: Array) -> Array:
    """Of each matrix in the last two axes."""
    result: Array = jnp.linalg.det(x)
    return result
