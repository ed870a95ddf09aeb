"""Ops that read or write elements by index. Relay's ops report an index that is out of range."""

from collections.abc import Callable

import numpy as np

from irviz import ops
from irviz.formats.onnx.ops.building import (
    along,
    cast,
    constant,
    extent,
    like,
    onnx_call,
    positions,
    scalar,
    sliced,
    vector,
)
from irviz.formats.onnx.ops.declaration import decomposition, function_body, kernel
from irviz.ir import ANY, Array, Dim, Expr, Fact, Operand, TensorType, TupleGetItem, dims
from irviz.ir.dtypes import is_float
from irviz.ir.errors import RunError, TypeRuleError
from irviz.ops.rules import require_one_element, with_new_axis
from irviz.runtime.limits import claim_memory

kernel("Compress", "selection:compress", eager=True)
kernel("Unique", "selection:unique", eager=True)
function_body("Unpack", static=(1,))


def _rows_along_axis(data: TensorType, *, axis: int) -> dict[int, Dim]:
    return {1: data.dim(axis)}


@decomposition("Gather", index_bound=_rows_along_axis)
def gather(data: Operand, indices: Operand, *, axis: int) -> Expr:
    return ops.take(data, indices, axis=axis, mode="fast")


@decomposition("GatherElements", index_bound=_rows_along_axis)
def gather_elements(data: Operand, indices: Operand, *, axis: int) -> Expr:
    axis = data.type.axis(axis)
    pairs = enumerate(zip(data.type.shape, indices.type.shape, strict=False))
    longer = [n for n, (a, b) in pairs if n != axis and (a != b or a == ANY)]
    source = ops.slice_like(data, indices, axes=longer) if longer else data
    return ops.gather(source, indices, axis=axis)


@decomposition("GatherND")
def gather_nd(data: Operand, indices: Operand, *, batch_dims: int = 0) -> Expr:
    if not isinstance(depth := indices.type.dim(-1), int):
        raise NotImplementedError("a number of coordinates that only a run can tell")
    return ops.gather_nd(data, _coordinates_first(indices), batch_dims=batch_dims, index_rank=depth)


@decomposition("ScatterND", rule=lambda data: data.type)
def scatter_nd(
    data: Operand, indices: Operand, updates: Operand, *, reduction: str = "none"
) -> Expr:
    def scatter(target: Expr, values: Expr, mode: str) -> Expr:
        return ops.scatter_nd(target, _coordinates_first(indices), values, mode=mode)

    return _scattered(scatter, data, updates, reduction)


@decomposition("Scatter", index_bound=_rows_along_axis)
@decomposition("ScatterElements", index_bound=_rows_along_axis)
def scatter_elements(
    data: Operand, indices: Operand, updates: Operand, *, axis: int, reduction: str = "none"
) -> Expr:
    def scatter(target: Expr, values: Expr, mode: str) -> Expr:
        return ops.scatter_elements(target, indices, values, axis=axis, reduction=mode)

    return _scattered(scatter, data, updates, reduction)


def _coordinates_first(indices: Operand) -> Expr:
    rank = indices.type.rank
    return ops.transpose(indices, axes=(rank - 1, *range(rank - 1))) if rank > 1 else indices


def _scattered(
    scatter: Callable[[Expr, Expr, str], Expr], data: Operand, updates: Operand, reduction: str
) -> Expr:
    if reduction in ("none", "add", "mul", "min", "max"):
        return scatter(data, updates, "update" if reduction == "none" else reduction)
    if reduction != "mean":
        raise NotImplementedError(f"reduction={reduction!r}")
    dtype = data.type.dtype
    wide = "float64" if is_float(dtype) else "uint64" if dtype == "uint64" else "int64"
    own, added = cast(data, wide), cast(updates, wide)
    total = scatter(own, added, "add")
    count = scatter(ops.ones_like(own), ops.ones_like(added), "add")
    return cast(total / count if is_float(dtype) else ops.floor_divide(total, count), dtype)


def _check_cache_room(
    cache: Array, update: Array, starts: Array | None, *, axis: int, mode: str
) -> None:
    room = cache.shape[axis] - update.shape[axis]
    for start in () if starts is None else starts.tolist():
        if start < 0 or (mode == "linear" and start > room):
            raise RunError(f"the write index {start} is out of range: it must be from 0 to {room}")


@decomposition("TensorScatter", rule=lambda cache: cache.type, check=_check_cache_room)
def tensor_scatter(
    cache: Operand, update: Operand, starts: Operand | None, *, axis: int, mode: str
) -> Expr:
    rows = positions(update, axis)
    if starts is not None:
        rows = rows + along(starts, cache.type, 0)
    if mode == "circular":
        rows = ops.floor_mod(rows, vector(extent(cache, axis)))
    indices = onnx_call("Expand", rows, ops.shape_of(update, dtype="int64"))
    return ops.scatter_elements(cache, indices, update, axis=axis)


def _check_lengths(x: Array, lengths: Array, *, batch_axis: int, time_axis: int) -> None:
    if lengths.shape != (x.shape[batch_axis],):
        raise RunError(f"{x.shape[batch_axis]} sequences need as many lengths, got {lengths.shape}")
    if lengths.size and not 0 <= lengths.min() <= lengths.max() <= x.shape[time_axis]:
        raise RunError(f"the lengths {lengths.tolist()} must be from 0 to {x.shape[time_axis]}")


@decomposition(
    "ReverseSequence",
    rule=lambda x: x.type,
    check=_check_lengths,
    index_bound=lambda x, *, time_axis: {1: x.dim(time_axis) + 1},
)
def reverse_sequence(x: Operand, lengths: Operand, *, batch_axis: int, time_axis: int) -> Expr:
    time, length = positions(x, time_axis), along(lengths, x.type, batch_axis)
    source = ops.where(time < length, length - time - constant(1), time)
    return ops.gather(
        x, onnx_call("Expand", source, ops.shape_of(x, dtype="int64")), axis=time_axis
    )


def _count(name: str, operand: Fact) -> Dim:
    """The size that a tensor of one element gives."""
    require_one_element(name, operand.tensor)
    count = ANY if operand.dims is None else operand.dims[0]
    count = int(count) if isinstance(count, float | np.floating) else count
    if isinstance(count, int) and count < 0:
        raise TypeRuleError(f"{name} must not be negative, got {count}")
    return count


def _one_hot_type(indices: Fact, depth: Fact, values: Fact, *, axis: int) -> TensorType:
    if not dims.may_equal(values.tensor.size, 2):
        raise TypeRuleError(f"values must hold the off value and the on value, got {values.type}")
    result = with_new_axis(indices.tensor, axis, _count("depth", depth))
    return result.with_dtype(values.tensor.dtype)


@decomposition("OneHot", rule=_one_hot_type, static=(1,))
def one_hot(indices: Operand, depth: Operand, values: Operand, *, axis: int, opset: int) -> Expr:
    places, count = cast(indices, "int64"), cast(scalar(depth), "int64")
    if opset >= 11:
        places = ops.where(places < like(places, 0), places + count, places)
    off, on = (ops.take(values, constant(n), axis=0) for n in (0, 1))
    attrs = {"axis": axis % (indices.type.rank + 1), "dtype": values.type.dtype}
    if depth.value is None:
        return ops.dyn_one_hot(places, on, off, count, **attrs)
    return ops.one_hot(places, on, off, depth=_count("depth", depth.fact), **attrs)


def _top_types(x: Fact, k: Fact, *, axis: int) -> tuple[TensorType, TensorType]:
    sizes, axis, count = list(x.tensor.shape), x.tensor.axis(axis), _count("k", k)
    if dims.is_at_most(sizes[axis] + 1, count) and isinstance(sizes[axis], int):
        raise TypeRuleError(f"k is {count}, but axis {axis} of {x.type} has only {sizes[axis]}")
    sizes[axis] = count
    return x.tensor.with_shape(sizes), TensorType(sizes, "int64")


@decomposition("TopK", rule=_top_types, static=(1,), ignored=("sorted",))
def top_k(x: Operand, k: Operand, *, axis: int, largest: int = 1) -> tuple[Expr, ...]:
    axis = x.type.axis(axis)
    attrs = {"axis": axis, "is_ascend": not largest, "dtype": "int64"}
    if k.value is None:
        both = ops.dyn_topk(x, k, k=None, **attrs)
    elif _count("k", k.fact) == 0:
        nothing = sliced(x, [axis], [0], [0])
        return nothing, cast(nothing, "int64")
    else:
        both = ops.topk(x, k=_count("k", k.fact), **attrs)
    return TupleGetItem(both, 0), TupleGetItem(both, 1)


def _coordinates_not_zero(x: Array) -> Array:
    # NumPy makes a vector for each axis, and then joins them.
    claim_memory(2 * int(np.count_nonzero(x)) * x.ndim * 8)
    return np.argwhere(x).T.astype(np.int64, copy=False)


@decomposition(
    "NonZero",
    rule=lambda x: TensorType((x.tensor.rank, ANY), "int64"),
    kernel=_coordinates_not_zero,
    always_kernel=True,
    eager=True,
)
def non_zero(x: Operand) -> Expr:
    return cast(ops.transpose(ops.argwhere(x), axes=None), "int64")


@decomposition("Trilu")
def trilu(x: Operand, k: Operand | None, *, upper: int) -> Expr:
    return ops.trilu(x, scalar(k) if k else constant(0), upper=bool(upper))
