"""The weight of a sample by its distance from the point wanted. For NumPy and JAX arrays alike."""

from typing import Any

import jax.numpy as jnp
from jax import Array


def linear_weight(distance: Any) -> Any:
    """A tent that reaches one sample to each side."""
    return (1 - abs(distance)).clip(min=0)


def cubic_weight(distance: Any, a: float) -> Any:
    """Keys's cubic convolution kernel, which reaches two samples to each side."""
    d = abs(distance)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return (d <= 1) * near + ((d > 1) & (d < 2)) * far


def weighted(samples: Array, weights: Any) -> Array:
    """Their product. A sample of no weight adds nothing, where 0 times infinity would be NaN."""
    return jnp.where(weights != 0, samples * weights, 0)
