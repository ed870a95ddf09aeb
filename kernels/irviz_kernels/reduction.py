"""Reductions, running totals and softmax."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from irviz_kernels.dtypes import as_float, extremes, is_float, widened
from irviz_kernels.elementwise import divide
from irviz_kernels.geometry import Ints, reduced_axes

_Kernel = Callable[..., Array]


def _reduction(reduce: Callable[[Array, tuple[int, ...]], Array]) -> _Kernel:
    def kernel(data: Array, *, axis: Ints | None, keepdims: bool, exclude: bool) -> Array:
        axes = reduced_axes(data.ndim, axis, exclude)
        result = reduce(data, axes).astype(data.dtype)
        return jnp.expand_dims(result, axes) if keepdims else result

    return kernel


def _count(data: Array, axes: Ints) -> int:
    return math.prod(data.shape[axis] for axis in axes)


def _mean(data: Array, axes: tuple[int, ...], lost_degrees: int = 0) -> Array:
    total = jnp.sum(data, axes)
    return divide(total, jnp.asarray(_count(data, axes) - lost_degrees, total.dtype))


def largest(data: Array, axes: int | Ints) -> Array:
    """The maximum over `axes`, or NaN if there is one. `jnp.max` skips it in a large array."""
    return _keeping_nan(jnp.max(data, axes, initial=extremes(data.dtype)[0]), data, axes)


def smallest(data: Array, axes: int | Ints) -> Array:
    """The minimum over `axes`, or NaN if there is one."""
    highest = jnp.asarray(extremes(data.dtype)[1], data.dtype)
    return _keeping_nan(jnp.min(data, axes, initial=highest), data, axes)


def _keeping_nan(result: Array, data: Array, axes: int | Ints) -> Array:
    return jnp.where(jnp.isnan(data).any(axes), jnp.nan, result) if is_float(data) else result


sum, prod, mean = _reduction(jnp.sum), _reduction(jnp.prod), _reduction(_mean)
any, all = _reduction(jnp.any), _reduction(jnp.all)
max, min = _reduction(largest), _reduction(smallest)


def variance(data: Array, center: Array, *, unbiased: bool, **attrs: Any) -> Array:
    squares = jnp.square(data - center)
    average = _reduction(lambda values, axes: _mean(values, axes, int(unbiased)))
    return average(squares, **attrs).astype(data.dtype)


def _position(find: Callable[[Array, int], Array]) -> _Kernel:
    """Over several axes, the position counts through all of them in C order."""

    def kernel(
        data: Array, *, axis: Ints | None, keepdims: bool, select_last_index: bool, exclude: bool
    ) -> Array:
        axes = reduced_axes(data.ndim, axis, exclude)
        kept = [index for index in range(data.ndim) if index not in axes]
        count = _count(data, axes)
        rows = data.transpose([*kept, *axes]).reshape(*[data.shape[i] for i in kept], count)
        found = count - 1 - find(rows[..., ::-1], -1) if select_last_index else find(rows, -1)
        return (jnp.expand_dims(found, axes) if keepdims else found).astype(jnp.int32)

    return kernel


argmax, argmin = _position(jnp.argmax), _position(jnp.argmin)


def _running(scan: Callable[[Array, int], Array], identity: int) -> _Kernel:
    def kernel(data: Array, *, axis: int | None, dtype: str, exclusive: bool) -> Array:
        data = data.astype(dtype or data.dtype)
        if axis is None:
            data, axis = data.reshape(-1), 0
        if exclusive and data.size:
            first = (slice(None),) * (axis % data.ndim) + (0,)
            data = jnp.roll(data, 1, axis).at[first].set(jnp.asarray(identity, data.dtype))
        return scan(widened(data), axis).astype(data.dtype)

    return kernel


cumsum, cumprod = _running(jnp.cumsum, 0), _running(jnp.cumprod, 1)


def softmax(data: Array, *, axis: int) -> Array:
    return jax.nn.softmax(as_float(data), axis).astype(data.dtype)


def log_softmax(data: Array, *, axis: int) -> Array:
    shifted = as_float(data) - jnp.max(as_float(data), axis, keepdims=True, initial=-jnp.inf)
    # The largest element's 1 stays out of the sum, or it would swallow the small terms.
    is_top = shifted == 0
    ties = jnp.sum(is_top, axis, shifted.dtype, keepdims=True) - 1
    rest = jnp.sum(jnp.where(is_top, 0, jnp.exp(shifted)), axis, keepdims=True)
    return (shifted - jnp.log1p(rest + ties)).astype(data.dtype)
