"""Kernels that write elements at given indices. Where an index repeats, the last write wins."""

import jax.numpy as jnp
from jax import Array, lax

from irviz_kernels.elementwise import divide
from irviz_kernels.geometry import Ints
from irviz_kernels.movement import element_index, with_coordinates

_METHODS = {"update": "set", "add": "add", "mul": "multiply", "min": "min", "max": "max"}
_ON_TRUTH_VALUES = {"add": "max", "mul": "min"}


def scatter_elements(
    data: Array, indices: Array, updates: Array, *, axis: int, reduction: str
) -> Array:
    return _scatter(data, element_index(data, indices, axis), updates, reduction)


def scatter_nd(data: Array, indices: Array, updates: Array, *, mode: str) -> Array:
    target, coordinates = with_coordinates(data, indices, 0)
    return _scatter(target, tuple(coordinates), updates, mode).reshape(data.shape)


def sparse_to_dense(indices: Array, values: Array, default: Array, *, output_shape: Ints) -> Array:
    coordinates = indices.reshape(-1, len(output_shape)).T
    dense = jnp.broadcast_to(default.astype(values.dtype), output_shape)
    return scatter_nd(dense, coordinates, values, mode="update")


def _scatter(data: Array, index: tuple[Array, ...], updates: Array, reduction: str) -> Array:
    if not updates.size:
        return data
    if data.dtype == bool:
        reduction = _ON_TRUTH_VALUES.get(reduction, reduction)
    if reduction != "mean":
        result: Array = getattr(data.at[index], _METHODS[reduction])(updates)
        return result
    places, values = [part.reshape(-1) for part in jnp.broadcast_arrays(*index)], updates.ravel()

    def average(position: Array, current: Array) -> Array:
        place = tuple(part[position] for part in places)
        two = jnp.asarray(2, current.dtype)
        return current.at[place].set(divide(current[place] + values[position], two))

    result = lax.fori_loop(0, values.size, average, data)
    return result
