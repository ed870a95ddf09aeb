"""Ops that read or write elements at indices given as a tensor.

A negative index counts from the end. One that is out of range is an error, where JAX would clamp.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from irviz.dialects.relay.ops.rules import (
    Ints,
    common_dtype,
    require_at_least,
    require_choice,
    require_integers,
    require_one_element,
    require_rank,
    shapes_may_equal,
    show,
)
from irviz.ir import Array, Dim, Fact, Family, Fusion, TensorType, Trait, dims, op
from irviz.ir.errors import RunError, TypeRuleError
from irviz_kernels import movement

_indexing = partial(op, family=Family.INDEXING)
_reader = partial(_indexing, fusion=Fusion.INJECTIVE, traits=Trait.MOVES_ELEMENTS)
_REDUCTIONS = ("update", "add", "mul", "min", "max")


def _check_range(indices: Array, size: int, place: str) -> None:
    indices = np.asarray(indices)
    if indices.size and not -size <= int(indices.min()) <= int(indices.max()) < size:
        culprit = next(index for index in indices.ravel().tolist() if not -size <= index < size)
        raise RunError(f"the index {culprit} is out of range for {place}, whose size is {size}")


def _check_axis(data: Array, indices: Array, *_: Array, axis: int, **__: Any) -> None:
    _check_range(indices, data.shape[axis], f"axis {axis}")


def _check_coordinates(data: Array, indices: Array, *_: Array, **attrs: Any) -> None:
    for axis, coordinates in enumerate(indices, attrs.get("batch_dims", 0)):
        _check_range(coordinates, data.shape[axis], f"axis {axis}")


def _check_take(data: Array, indices: Array, *, axis: int | None, mode: str, **_: Any) -> None:
    size = data.size if axis is None else data.shape[axis]
    if mode == "fast" or size == 0:
        _check_range(indices, size, "the flattened data" if axis is None else f"axis {axis}")


def _axis_bound(data: TensorType, *_: TensorType, axis: int | None, **__: Any) -> dict[int, Dim]:
    return {1: data.size if axis is None else data.dim(axis)}


def _coordinate_bound(
    data: TensorType, indices: TensorType, *_: TensorType, **attrs: Any
) -> dict[int, Dim]:
    count = indices.shape[0]
    indexed = data.shape[attrs.get("batch_dims", 0) :][: count if isinstance(count, int) else None]
    sizes = [size for size in indexed if isinstance(size, int)]
    return {1: min(sizes)} if sizes and len(sizes) == len(indexed) else {}


def _reading(kernel: Callable[..., Any], check: Callable[..., None]) -> dict[str, Any]:
    """The options of an op that reads `data` at `indices`."""

    def elements(data: Fact, indices: Fact, **attrs: Any) -> Any:
        if data.elements is None or indices.value is None:
            return None
        try:
            check(data.elements, indices.value, **attrs)
        except RunError:
            return None
        return kernel(data.elements, indices.value, **attrs)

    return {"kernel": kernel, "check": check, "elements": elements}


@_reader("take", index_bound=_axis_bound, **_reading(movement.take, _check_take))
def take(
    data: TensorType,
    indices: TensorType,
    *,
    batch_dims: int = 0,
    axis: int | None = None,
    mode: str = "clip",
) -> TensorType:
    """The slices of `data` at `indices` along `axis`, or the elements of the flattened tensor.

    An index out of range is clipped, wrapped, or with `mode="fast"` an error.
    """
    require_integers("indices", indices)
    require_choice("mode", mode, "clip", "wrap", "fast")
    if axis is None:
        data, axis = data.with_shape([data.size]), 0
    axis = data.axis(axis)
    batch = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    if not 0 <= batch <= axis or not shapes_may_equal(data.shape[:batch], indices.shape[:batch]):
        raise TypeRuleError(
            f"{data} and {indices} must share {batch_dims} batch dimensions before axis {axis}"
        )
    return data.with_shape((*data.shape[:axis], *indices.shape[batch:], *data.shape[axis + 1 :]))


def _require_element_indices(data: TensorType, indices: TensorType, axis: int) -> None:
    require_integers("indices", indices)
    if indices.rank != data.rank:
        raise TypeRuleError(f"indices must have the rank of {data}, got {indices}")
    for index, (size, count) in enumerate(zip(data.shape, indices.shape, strict=True)):
        if index != data.axis(axis) and dims.is_at_most(size + 1, count):
            raise TypeRuleError(f"indices {indices} are longer than {data} on axis {index}")


@_reader("gather", index_bound=_axis_bound, **_reading(movement.gather, _check_axis))
def gather(data: TensorType, indices: TensorType, *, axis: int | None = None) -> TensorType:
    """For each index, the element of `data` at its own place but for `axis`."""
    if axis is None:
        raise TypeRuleError("gather needs an axis")
    _require_element_indices(data, indices, axis)
    return data.with_shape(indices.shape)


def _coordinate_count(indices: TensorType, index_rank: int | None) -> int:
    require_integers("indices", indices)
    require_rank("indices", indices, 1, or_more=True)
    count = indices.shape[0] if isinstance(indices.shape[0], int) else index_rank
    if count is None:
        raise TypeRuleError(f"the first dimension of the indices must be known, got {indices}")
    return count


@_reader(
    "gather_nd", index_bound=_coordinate_bound, **_reading(movement.gather_nd, _check_coordinates)
)
def gather_nd(
    data: TensorType, indices: TensorType, *, batch_dims: int = 0, index_rank: int | None = None
) -> TensorType:
    """The slices of `data` whose coordinates run along the first axis of `indices`."""
    require_at_least("batch_dims", batch_dims, 0)
    indexed = batch_dims + _coordinate_count(indices, index_rank)
    if indexed > data.rank:
        raise TypeRuleError(f"indices {indices} reach {indexed} axes, more than {data} has")
    if not shapes_may_equal(data.shape[:batch_dims], indices.shape[1 : 1 + batch_dims]):
        raise TypeRuleError(f"{data} and {indices} must share {batch_dims} batch dimensions")
    return data.with_shape((*indices.shape[1:], *data.shape[indexed:]))


@_indexing(
    "scatter_elements",
    kernel="scatter:scatter_elements",
    check=_check_axis,
    index_bound=_axis_bound,
    widens=True,
)
def scatter_elements(
    data: TensorType,
    indices: TensorType,
    updates: TensorType,
    *,
    axis: int = 0,
    reduction: str = "update",
) -> TensorType:
    """`data`, with `updates` written where `gather` would read.

    `reduction` is "update", "add", "mul", "mean", "min" or "max".
    """
    require_choice("reduction", reduction, *_REDUCTIONS, "mean")
    common_dtype(data, updates)
    _require_element_indices(data, indices, axis)
    if not shapes_may_equal(indices.shape, updates.shape):
        raise TypeRuleError(f"updates must have the shape of the indices {indices}, got {updates}")
    return data


@_indexing(
    "scatter_nd",
    kernel="scatter:scatter_nd",
    check=_check_coordinates,
    index_bound=_coordinate_bound,
    widens=True,
)
def scatter_nd(
    data: TensorType, indices: TensorType, updates: TensorType, *, mode: str = "update"
) -> TensorType:
    """`data`, with `updates` written where `gather_nd` would read.

    `mode` is "update", "add", "mul", "min" or "max".
    """
    require_choice("mode", mode, *_REDUCTIONS)
    common_dtype(data, updates)
    if indices.rank == 0 or isinstance(indices.shape[0], int):
        assert gather_nd.rule is not None
        expected = gather_nd.rule(data, indices)
        if not updates.is_compatible(expected):
            raise TypeRuleError(f"updates must be {expected} for these indices, got {updates}")
    return data


def _check_sparse(indices: Array, *_: Array, output_shape: Ints) -> None:
    for axis, coordinates in enumerate(np.reshape(indices, (-1, len(output_shape))).T):
        _check_range(coordinates, output_shape[axis], f"axis {axis}")


def require_sparse(
    indices: TensorType, values: TensorType, default_value: TensorType, rank: int
) -> None:
    """The operands of a sparse_to_dense must fit each other and a result of this rank."""
    require_integers("sparse_indices", indices)
    require_one_element("default_value", default_value)
    count, coordinates = (*indices.shape, 1, 1)[:2]
    if indices.rank > 2 or not dims.may_equal(coordinates, rank):
        raise TypeRuleError(f"sparse_indices must be rows of {rank} coordinates, got {indices}")
    if values.rank and not shapes_may_equal(values.shape, (count,)):
        raise TypeRuleError(
            f"sparse_values must be a scalar or of shape {show((count,))}, got {values}"
        )


@_indexing("sparse_to_dense", kernel="scatter:sparse_to_dense", check=_check_sparse)
def sparse_to_dense(
    sparse_indices: TensorType,
    sparse_values: TensorType,
    default_value: TensorType,
    *,
    output_shape: Ints,
) -> TensorType:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    require_at_least("output_shape", output_shape, 0)
    require_sparse(sparse_indices, sparse_values, default_value, len(output_shape))
    return sparse_values.with_shape(output_shape)
