"""Normalisation layers, as at inference."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax

from irviz_kernels.dtypes import as_float
from irviz_kernels.elementwise import along, maximum
from irviz_kernels.geometry import Ints, reduced_axes
from irviz_kernels.pooling import window_sum


def _standardized(data: Array, axes: Sequence[int], epsilon: float) -> Array:
    data = as_float(data)
    centered = data - jnp.mean(data, axes, keepdims=True)
    return centered * lax.rsqrt(jnp.mean(jnp.square(centered), axes, keepdims=True) + epsilon)


def _affine(
    data: Array, gamma: Array, beta: Array, axis: int, *, center: bool, scale: bool
) -> Array:
    if scale:
        data = data * along(gamma.astype(data.dtype), data, axis)
    return data + along(beta.astype(data.dtype), data, axis) if center else data


def batch_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    mean: Array,
    variance: Array,
    *,
    axis: int,
    epsilon: float,
    center: bool,
    scale: bool,
) -> tuple[Array, Array, Array]:
    factor = 1 / lax.sqrt(as_float(variance) + epsilon)
    if scale:
        factor = factor * gamma.astype(factor.dtype)
    normal = (as_float(data) - along(as_float(mean), data, axis)) * along(factor, data, axis)
    result = _affine(normal, gamma, beta, axis, center=center, scale=False)
    return result.astype(data.dtype), mean, variance


def layer_norm(
    data: Array, gamma: Array, beta: Array, *, axis: int, epsilon: float, **flags: bool
) -> Array:
    normal = _standardized(data, [axis], epsilon)
    return _affine(normal, gamma, beta, axis, **flags).astype(data.dtype)


def instance_norm(
    data: Array, gamma: Array, beta: Array, *, axis: int, epsilon: float, **flags: bool
) -> Array:
    axes = [index for index in range(1, data.ndim) if index != axis % data.ndim]
    normal = _standardized(data, axes, epsilon)
    return _affine(normal, gamma, beta, axis, **flags).astype(data.dtype)


def group_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    *,
    num_groups: int,
    axis: int,
    epsilon: float,
    **flags: bool,
) -> Array:
    axis %= data.ndim
    split = (num_groups, data.shape[axis] // num_groups)
    grouped = data.reshape(*data.shape[:axis], *split, *data.shape[axis + 1 :])
    axes = range(axis + 1, grouped.ndim)
    # Centred twice: the rounding of a large group's mean would be all that a constant one shows.
    normal = _standardized(grouped - jnp.mean(grouped, axes, keepdims=True), axes, epsilon).reshape(
        data.shape
    )
    return _affine(normal, gamma, beta, axis, **flags).astype(data.dtype)


def lrn(data: Array, *, size: int, axis: int, bias: float, alpha: float, beta: float) -> Array:
    squares = jnp.moveaxis(jnp.square(as_float(data)), axis, -1)
    pads = [(size // 2, (size - 1) // 2)]
    totals = window_sum(squares, size=[size], strides=[1], pads=pads, dilation=[1])
    damping = (bias + alpha / size * jnp.moveaxis(totals, -1, axis)) ** beta
    return (as_float(data) / damping).astype(data.dtype)


def l2_normalize(data: Array, *, eps: float, axis: Ints | None) -> Array:
    wide = as_float(data)
    totals = jnp.sum(jnp.square(wide), reduced_axes(data.ndim, axis), keepdims=True)
    return (wide / jnp.sqrt(maximum(totals, jnp.asarray(eps, totals.dtype)))).astype(data.dtype)
