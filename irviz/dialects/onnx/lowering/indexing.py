"""Rules for the ops that pick elements out of a tensor, or put them in."""

from itertools import pairwise
from typing import Any

from irviz.dialects.onnx.lowering.builder import Builder, lowers, outputs, relay
from irviz.dialects.onnx.ops.building import TO_THE_END
from irviz.ir import Expr, Operand, Tuple, dims
from irviz.ir.errors import UnsupportedError
from irviz_kernels.geometry import Ints, axis_slices, seen_from_the_end

_REDUCTIONS = {"update": None, "add": "add", "mul": "mul", "min": "min", "max": "max"}
# ONNX Runtime takes an end of exactly these for the far end, even when it goes backwards.
_ENDLESS = (2**31 - 1, TO_THE_END)


def _may_start_before(g: Builder, x: Expr, axis: int, part: slice) -> bool:
    is_from_the_end = (part.step or 1) < 0 and (part.start or 0) < -1
    return is_from_the_end and not dims.is_at_most(-part.start, g.type(x).shape[axis])


def _sliced(g: Builder, x: Expr, slices: dict[int, slice]) -> Expr:
    if not slices:
        return x
    # Going backwards from before the first element, ONNX takes that element and Relay none.
    turned = {axis: part for axis, part in slices.items() if _may_start_before(g, x, axis, part)}
    if turned:
        x = _sliced(g, x, dict.fromkeys(turned, slice(None, None, -1)))
        slices = slices | {axis: seen_from_the_end(part) for axis, part in turned.items()}
    steps = [part.step or 1 for part in slices.values()]
    starts, ends = [], []
    for part, step in zip(slices.values(), steps, strict=True):
        first, last = (0, TO_THE_END) if step > 0 else (TO_THE_END, -TO_THE_END)
        starts.append(first if part.start is None else part.start)
        end = last if part.stop is None else part.stop
        ends.append(end - 1 if step < 0 and end in _ENDLESS else end)
    steps_given = None if set(steps) == {1} else steps
    return g("Slice", x, starts=starts, ends=ends, axes=list(slices), steps=steps_given)


@lowers("strided_slice")
def strided_slice(g: Builder, x: Operand, **attrs: Any) -> Expr:
    slices = enumerate(axis_slices(x.type.rank, **attrs))
    return _sliced(g, x, {axis: part for axis, part in slices if part != slice(None, None, 1)})


@lowers("dyn.strided_slice")
def dyn_strided_slice(g: Builder, x: Operand, *bounds: Operand, **attrs: Any) -> Expr:
    starts, ends, steps = map(g.indices, bounds)
    if attrs["slice_mode"] == "end":
        return g("Slice", x, starts, ends, axes=attrs["axes"], steps=steps)
    zero, stops = g.vector([0]), g("Add", starts, ends)
    reaches_end = g("And", g("Less", starts, zero), g("Not", g("Less", stops, zero)))
    is_open = g("Or", g("Less", ends, zero), reaches_end)
    return g(
        "Slice", x, starts, g("Where", is_open, g.vector([TO_THE_END]), stops), axes=attrs["axes"]
    )


@lowers("reverse")
def reverse(g: Builder, x: Operand, *, axis: int | None) -> Expr:
    axes = range(x.type.rank) if axis is None else [x.type.axis(axis)]
    return _sliced(g, x, dict.fromkeys(axes, slice(None, None, -1)))


@lowers("slice_like")
def slice_like(g: Builder, x: Operand, like: Operand, *, axes: Ints | None) -> Expr:
    axes = list(map(x.type.axis, axes or range(min(x.type.rank, like.type.rank))))
    ends = g.vector(*(g.shape(like, axis, axis + 1) for axis in axes))
    return g("Slice", x, starts=[0] * len(axes), ends=ends, axes=axes)


@lowers("split")
def split(g: Builder, x: Operand, *, indices_or_sections: int | Ints, axis: int) -> Expr:
    axis, cuts = x.type.axis(axis), indices_or_sections
    size = x.type.shape[axis]
    if not isinstance(cuts, int) and not isinstance(size, int):
        bounds = pairwise([0, *cuts, None])
        return Tuple(_sliced(g, x, {axis: slice(start, stop)}) for start, stop in bounds)
    if isinstance(cuts, int):
        count, sizes = cuts, {"num_outputs": cuts if g.opset >= 18 else None}
    else:
        lengths: Any = [stop - start for start, stop in pairwise([0, *cuts, int(size)])]
        count, sizes = len(lengths), {"split": lengths}
    return Tuple(outputs(g("Split", x, axis=axis, outputs=count, **sizes)) if count > 1 else [x])


@lowers("take")
def take(g: Builder, x: Operand, indices: Operand, **attrs: Any) -> Expr:
    if attrs["axis"] is None:
        return relay("take", relay("reshape", x, newshape=[-1]), indices, **attrs | {"axis": 0})
    axis, rows = x.type.axis(attrs["axis"]), g.cast(indices, "int64")
    size = x.type.shape[axis]
    known = indices.value
    is_within = (
        known is not None and isinstance(size, int) and ((known >= 0) & (known < size)).all()
    )
    if attrs["mode"] != "fast" and not is_within:
        count = g.reshape(g.shape(x, axis, axis + 1), [])
        if attrs["mode"] == "wrap":
            rows = g("Mod", rows, count)
        else:
            zero, last = g.like(rows, 0), g("Sub", count, g.like(rows, 1))
            rows = g("Where", g("Less", rows, zero), zero, rows)
            rows = g("Where", g("Less", rows, count), rows, last)
    batch = attrs["batch_dims"] + (indices.type.rank if attrs["batch_dims"] < 0 else 0)
    if not batch:
        return g("Gather", x, rows, axis=axis)
    # GatherND indexes the axis right after the batch, so those between step aside and return.
    between, picked = axis - batch, indices.type.rank - batch
    moved = g.transpose(
        x, [*range(batch), axis, *range(batch, axis), *range(axis + 1, x.type.rank)]
    )
    found = g("GatherND", moved, g("Unsqueeze", rows, axes=[indices.type.rank]), batch_dims=batch)
    middle = [*range(batch + picked, batch + picked + between), *range(batch, batch + picked)]
    return g.transpose(found, [*range(batch), *middle, *range(axis + picked, g.result.rank)])


@lowers("gather")
def gather(g: Builder, x: Operand, indices: Operand, *, axis: int) -> Expr:
    return g("GatherElements", x, g.cast(indices, "int64"), axis=axis)


def _coordinates_last(g: Builder, indices: Operand) -> Expr:
    return g.transpose(g.cast(indices, "int64"), [*range(1, indices.type.rank), 0])


@lowers("gather_nd")
def gather_nd(g: Builder, x: Operand, indices: Operand, *, batch_dims: int, **_: Any) -> Expr:
    return g("GatherND", x, _coordinates_last(g, indices), batch_dims=batch_dims or None)


def _reduction(name: str) -> str | None:
    if name not in _REDUCTIONS:
        raise UnsupportedError(f"ONNX cannot scatter with the reduction {name!r}")
    return _REDUCTIONS[name]


@lowers("scatter_elements")
def scatter_elements(
    g: Builder, x: Operand, indices: Operand, updates: Operand, *, axis: int, reduction: str
) -> Expr:
    rows = g.cast(indices, "int64")
    return g("ScatterElements", x, rows, updates, axis=axis, reduction=_reduction(reduction))


@lowers("scatter_nd")
def scatter_nd(g: Builder, x: Operand, indices: Operand, updates: Operand, *, mode: str) -> Expr:
    return g("ScatterND", x, _coordinates_last(g, indices), updates, reduction=_reduction(mode))


@lowers("sparse_to_dense", "dyn.sparse_to_dense")
def sparse_to_dense(
    g: Builder, indices: Operand, values: Operand, default: Operand, *sizes: Operand, **_: Any
) -> Expr:
    shape = g.indices(sizes[0]) if sizes else g.vector(g.result.concrete_shape)
    places = g.reshape(g.cast(indices, "int64"), [-1, g.result.rank])
    updates = g("Expand", values, g.shape(indices, 0, 1) if indices.type.rank else g.vector([1]))
    return g("ScatterND", g("Expand", g.cast(default, g.result.dtype), shape), places, updates)


@lowers("trilu")
def trilu(g: Builder, x: Operand, k: Operand, *, upper: bool) -> Expr:
    return g("Trilu", x, g.reshape(g.cast(k, "int64"), []), upper=upper)


@lowers("argwhere")
def argwhere(g: Builder, x: Operand) -> Expr:
    if not x.type.rank:
        raise UnsupportedError("runtimes disagree on NonZero of a scalar")
    return g.cast(g("Transpose", g("NonZero", x)), g.result.dtype)
