"""Keeps dtypes exact where JAX would promote or lose precision."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from irviz_kernels.unstable.on_host import with_numpy_form


def is_float(array: Array) -> bool:
    """Whether `array` holds floating-point numbers of any width."""
    return bool(jnp.issubdtype(array.dtype, jnp.floating))


def wide_dtype(dtype: Any) -> Any:
    """The dtype to accumulate in: float32 for the narrower floats, else `dtype` itself."""
    dtype = jnp.dtype(dtype)
    return jnp.float32 if jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize < 4 else dtype


def widened(array: Array) -> Array:
    """`array` in the dtype to accumulate in."""
    return array.astype(wide_dtype(array.dtype))


def as_float(array: Array) -> Array:
    """`array` in a floating-point dtype."""
    return array if is_float(array) else array.astype(jnp.float64)


@with_numpy_form(lambda array, out: np.positive(array, out=out, dtype=np.float64))
def in_float64(array: Array) -> Array:
    """Floats in float64, as NumPy gives them. XLA's own conversion takes a subnormal for 0."""
    if array.dtype not in (jnp.float32, jnp.bfloat16):
        return array.astype(jnp.float64)
    bits = array.view(f"uint{8 * array.itemsize}").astype(jnp.uint32) << (32 - 8 * array.itemsize)
    magnitude = bits & 0x7FFFFFFF
    subnormal = magnitude.astype(jnp.float64) * 2.0**-149
    signed = jnp.where(bits == magnitude, subnormal, -subnormal)
    return jnp.where(magnitude < 2**23, signed, array.astype(jnp.float64))


def converted(array: Array, dtype: Any) -> Array:
    """`array` in `dtype`. A float stops at an integer type's limits, and NaN becomes 0."""
    if not (is_float(array) and jnp.issubdtype(dtype, jnp.integer)):
        return array.astype(dtype)
    # XLA does so by itself, but JAX hands a constant to NumPy, which leaves it to the processor.
    wide, (lowest, highest) = widened(array), extremes(dtype)
    is_low, is_high = wide <= float(lowest), wide >= float(highest)
    inside = jnp.where(is_low | is_high | jnp.isnan(wide), 0, wide).astype(dtype)
    low, high = jnp.asarray(lowest, dtype), jnp.asarray(highest, dtype)
    return jnp.where(is_low, low, jnp.where(is_high, high, inside))


def extremes(dtype: Any) -> tuple[Any, Any]:
    """The lowest and the highest value of `dtype`, as Python numbers."""
    if jnp.issubdtype(dtype, jnp.integer):
        limits = jnp.iinfo(dtype)  # type: ignore[no-untyped-call]
        return limits.min, limits.max
    return (False, True) if dtype == jnp.bool else (-jnp.inf, jnp.inf)
