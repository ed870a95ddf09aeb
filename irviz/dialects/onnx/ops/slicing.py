"""Ops that cut regular pieces out of a tensor."""

from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from irviz.dialects.onnx.ops.building import (
    chosen_axes,
    constant,
    integers,
    sliced,
)
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.relay import ops
from irviz.ir import (
    ANY,
    Dim,
    Expr,
    Fact,
    Family,
    Operand,
    Shape,
    TensorType,
    Trait,
    TupleGetItem,
    dims,
)
from irviz.ir.errors import TypeRuleError

_cutting = partial(decomposition, traits=Trait.MOVES_ELEMENTS)


def _clamped(position: Dim, size: Dim, lowest: Dim, highest: Dim) -> Dim:
    # No size is negative, so a position that is at least half of one is not either.
    if dims.is_at_most(0, position) or dims.is_at_most(size, 2 * position + 1) or position == size:
        return dims.minimum(position, highest)
    if dims.is_at_most(position, -1):
        # Exporters write a huge negative number for "from the start".
        is_endless = isinstance(position, int) and position <= -(2**31 - 1)
        return (
            lowest if is_endless else dims.minimum(dims.maximum(position + size, lowest), highest)
        )
    return ANY


def _slice_bounds(size: Dim, start: Dim, end: Dim, step: int) -> tuple[Dim, Dim]:
    if step > 0:
        return 0 if start == 0 else _clamped(start, size, 0, size), _clamped(end, size, 0, size)
    return _clamped(start, size, 0, size - 1), _clamped(end, size, -1, size - 1)


def _slice_length(size: Dim, start: Dim, end: Dim, step: Dim) -> Dim:
    if step == 0:
        raise TypeRuleError("a step must not be 0")
    if not isinstance(step, int):
        return ANY
    if step < 0 and start == -1 and dims.is_at_most(end, -(2**31 - 1)):
        return dims.ceil_divide(size, -step)
    first, last = _slice_bounds(size, start, end, step)
    return dims.ceil_divide(dims.maximum(last - first if step > 0 else first - last, 0), abs(step))


def _sliced_type(
    x: Fact, starts: Fact, ends: Fact, axes: Fact | None, steps: Fact | None
) -> TensorType:
    chosen = chosen_axes(axes, x.tensor.rank, starts.tensor.size)
    if chosen is None:
        return x.tensor.with_shape((ANY,) * x.tensor.rank)
    columns = [(1,) * len(chosen) if fact is None else fact.dims for fact in (starts, ends, steps)]
    bounds = [(ANY,) * len(chosen) if column is None else column for column in columns]
    if any(len(column) != len(chosen) for column in bounds):
        raise TypeRuleError("starts, ends, axes and steps must have the same length")
    sizes = list(x.tensor.shape)
    for axis, start, end, step in zip(chosen, *bounds, strict=True):
        sizes[axis] = _slice_length(sizes[axis], start, end, step)
    return x.tensor.with_shape(sizes)


@_cutting("Slice", rule=_sliced_type, static=(1, 2, 3, 4), family=Family.INDEXING)
def slice_(
    x: Operand, starts: Operand, ends: Operand, axes: Operand | None, steps: Operand | None
) -> Expr:
    chosen = chosen_axes(axes.fact if axes else None, x.type.rank, starts.type.size)
    if chosen is None:
        raise NotImplementedError("axes that only a run can tell")
    if any(operand and operand.value is None for operand in (starts, ends, steps)):
        moves = steps or constant([1] * len(chosen), starts.type.dtype)
        unset = dict.fromkeys(("begin", "end", "strides"))
        return ops.dyn_strided_slice(x, starts, ends, moves, axes=chosen, **unset)
    strides = integers(steps, "steps") if steps else (1,) * len(chosen)
    begin, end = list(integers(starts, "starts")), integers(ends, "ends")
    for n, axis in enumerate(chosen):
        # Going backwards from before the first element, ONNX takes that element and NumPy none.
        if isinstance(size := x.type.shape[axis], int) and size:
            begin[n] = max(begin[n], -size)
    return ops.strided_slice(x, begin=begin, end=end, strides=strides, axes=chosen) if chosen else x


def _split_sizes(size: Dim, split: Fact | None, outputs: int, num_outputs: int | None) -> Shape:
    if split is not None and split.tensor.size != 0:
        sizes = (ANY,) * outputs if split.dims is None else split.dims
    elif num_outputs is None:
        sizes = (size // outputs,) * outputs
    elif num_outputs != outputs:
        raise TypeRuleError(f"num_outputs is {num_outputs}, but the node has {outputs} outputs")
    else:
        each = dims.ceil_divide(size, num_outputs)
        sizes = (each,) * (num_outputs - 1) + (size - each * (num_outputs - 1),)
    is_negative = any(dims.is_at_most(part, -1) for part in sizes)
    if len(sizes) != outputs or is_negative or not dims.may_equal(sum(sizes), size):
        raise TypeRuleError(f"{size} cannot be split into {outputs} parts of sizes {list(sizes)}")
    return sizes


def _split_facts(
    x: Fact, split: Fact | None, *, axis: int, outputs: int, num_outputs: int | None
) -> tuple[Fact, ...]:
    axis, shape = x.tensor.axis(axis), x.tensor.shape
    sizes = _split_sizes(shape[axis], split, outputs, num_outputs)
    types = [x.tensor.with_shape((*shape[:axis], size, *shape[axis + 1 :])) for size in sizes]
    if x.elements is None or not all(type_.is_static for type_ in types):
        return tuple(map(Fact, types))
    pieces = np.split(x.elements, list(accumulate(map(int, sizes)))[:-1], axis)
    return tuple(map(Fact.of, types, pieces))


@_cutting("Split", rule=_split_facts, static=(1,), family=Family.LAYOUT, since=2)
def split_(
    x: Operand, split: Operand | None, *, axis: int, outputs: int, num_outputs: int | None
) -> tuple[Expr, ...]:
    axis = x.type.axis(axis)
    sizes = _split_sizes(x.type.shape[axis], split.fact if split else None, outputs, num_outputs)
    if split is None and num_outputs is None:
        parts = ops.split(x, indices_or_sections=outputs, axis=axis)
    elif not all(isinstance(size, int) for size in sizes):
        raise NotImplementedError("sizes that only a run can tell")
    elif outputs == 1 or 0 in sizes:
        edges = pairwise(accumulate(map(int, sizes), initial=0))
        return tuple(sliced(x, [axis], [begin], [end]) for begin, end in edges)
    else:
        parts = ops.split(x, indices_or_sections=list(accumulate(sizes[:-1])), axis=axis)
    return tuple(TupleGetItem(parts, index) for index in range(outputs))
