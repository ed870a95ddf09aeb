"""Ops that read or write elements by index. Relay's ops report an index that is out of range."""

from collections.abc import Callable
from functools import partial

from irviz.dialects.onnx.ops.building import (
    along,
    cast,
    constant,
    extent,
    onnx_call,
    positions,
    vector,
)
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.relay import ops
from irviz.ir import ANY, Array, Dim, Expr, Family, Operand, TensorType, Trait
from irviz.ir.dtypes import is_float
from irviz.ir.errors import RunError

_indexing = partial(decomposition, family=Family.INDEXING)


def _rows_along_axis(data: TensorType, *, axis: int) -> dict[int, Dim]:
    return {1: data.dim(axis)}


@_indexing("Gather", index_bound=_rows_along_axis, traits=Trait.MOVES_ELEMENTS)
def gather(data: Operand, indices: Operand, *, axis: int) -> Expr:
    return ops.take(data, indices, axis=axis, mode="fast")


@_indexing("GatherElements", index_bound=_rows_along_axis, traits=Trait.MOVES_ELEMENTS)
def gather_elements(data: Operand, indices: Operand, *, axis: int) -> Expr:
    axis = data.type.axis(axis)
    pairs = enumerate(zip(data.type.shape, indices.type.shape, strict=False))
    longer = [n for n, (a, b) in pairs if n != axis and (a != b or a == ANY)]
    source = ops.slice_like(data, indices, axes=longer) if longer else data
    return ops.gather(source, indices, axis=axis)


@_indexing("GatherND", traits=Trait.MOVES_ELEMENTS)
def gather_nd(data: Operand, indices: Operand, *, batch_dims: int = 0) -> Expr:
    if not isinstance(depth := indices.type.dim(-1), int):
        raise NotImplementedError("a number of coordinates that only a run can tell")
    return ops.gather_nd(data, _coordinates_first(indices), batch_dims=batch_dims, index_rank=depth)


@_indexing("ScatterND", rule=lambda data: data.type, widens=True)
def scatter_nd(
    data: Operand, indices: Operand, updates: Operand, *, reduction: str = "none"
) -> Expr:
    def scatter(target: Expr, values: Expr, mode: str) -> Expr:
        return ops.scatter_nd(target, _coordinates_first(indices), values, mode=mode)

    return _scattered(scatter, data, updates, reduction)


@_indexing("Scatter", index_bound=_rows_along_axis)
@_indexing("ScatterElements", index_bound=_rows_along_axis, widens=True)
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


@_indexing("TensorScatter", rule=lambda cache: cache.type, check=_check_cache_room)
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
    family=Family.LAYOUT,
    traits=Trait.REARRANGES,
)
def reverse_sequence(x: Operand, lengths: Operand, *, batch_axis: int, time_axis: int) -> Expr:
    time, length = positions(x, time_axis), along(lengths, x.type, batch_axis)
    source = ops.where(time < length, length - time - constant(1), time)
    return ops.gather(
        x, onnx_call("Expand", source, ops.shape_of(x, dtype="int64")), axis=time_axis
    )
