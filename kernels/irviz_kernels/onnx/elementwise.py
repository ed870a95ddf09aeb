"""Functions that stay exact near zero."""

import jax.numpy as jnp
from jax import Array


def expm1(x: Array) -> Array:
    """exp(x) - 1."""
    return jnp.expm1(x)


def log1p(x: Array) -> Array:
    """log(1 + x)."""
    return jnp.log1p(x)
