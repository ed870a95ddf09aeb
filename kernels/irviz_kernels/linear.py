"""Matrix products."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from irviz_kernels.dtypes import wide_dtype


def matmul(
    a: Array, b: Array, *, out_dtype: str, transpose_a: bool, transpose_b: bool, **_: Any
) -> Array:
    dtype = out_dtype or a.dtype
    a, b = a.astype(wide_dtype(dtype)), b.astype(wide_dtype(dtype))
    return jnp.matmul(a.mT if transpose_a else a, b.mT if transpose_b else b).astype(dtype)


def dense(data: Array, weight: Array, *, units: int | None, out_dtype: str) -> Array:
    return matmul(data, weight, out_dtype=out_dtype, transpose_a=False, transpose_b=True)


def einsum(operands: Sequence[Array], *, equation: str) -> Array:
    return jnp.einsum(equation.replace(" ", ""), *operands).astype(operands[0].dtype)
