"""Ops that cut regular pieces out of a tensor."""

from itertools import pairwise

from irviz.dialects.relay.ops.rearranging import moving_op
from irviz.dialects.relay.ops.rules import (
    Ints,
    distinct_axes,
    require_at_least,
    require_choice,
    require_length,
    show,
    with_dims,
)
from irviz.ir import ANY, Dim, Fact, Family, Fusion, TensorType, Trait, UnknownType, dims, op
from irviz.ir.errors import TypeRuleError
from irviz_kernels import movement
from irviz_kernels.geometry import axis_slices, seen_from_the_end

MAX_SECTIONS = 100_000


def slice_length(size: Dim, part: slice) -> Dim:
    """The length of a Python slice on an axis of `size`."""
    if isinstance(size, int):
        return len(range(size)[part])
    part = seen_from_the_end(part) if part.step < 0 else part
    begin, end = part.start or 0, part.stop
    start = size - dims.minimum(size, -begin) if begin < 0 else begin
    stop = size if end is None else size + end if end < 0 else dims.minimum(size, end)
    return ANY if size == ANY else dims.ceil_divide(dims.maximum(stop - start, 0), part.step)


@moving_op("strided_slice", family=Family.INDEXING)
def strided_slice(
    data: TensorType,
    *,
    begin: Ints,
    end: Ints,
    strides: Ints | None,
    slice_mode: str = "end",
    axes: Ints | None,
) -> TensorType:
    """Python's `[begin:end:stride]` on each of `axes`, or on the first axes.

    With `slice_mode="size"`, `end` holds lengths, where -1 takes the rest, and strides are unused.
    """
    require_choice("slice_mode", slice_mode, "end", "size")
    if axes is not None:
        distinct_axes(data, axes)
        require_length("begin", begin, len(axes))
        require_length("end", end, len(axes))
    elif max(len(begin), len(end)) > data.rank:
        raise TypeRuleError(f"{show(begin)} to {show(end)} slices more axes than {data} has")
    if slice_mode == "end" and 0 in (strides or ()):
        raise TypeRuleError(f"a stride cannot be zero, got {show(strides)}")
    slices = axis_slices(data.rank, begin, end, strides, slice_mode, axes)
    return data.with_shape(map(slice_length, data.shape, slices))


@moving_op("slice_like", shape_operands=(1,), family=Family.INDEXING)
def slice_like(data: TensorType, shape_like: TensorType, *, axes: Ints | None) -> TensorType:
    """The start of `data`, as long as `shape_like` on each of `axes`, or on all that both have."""
    shape = list(data.shape)
    for axis in map(data.axis, axes or range(min(data.rank, shape_like.rank))):
        shape[axis] = shape_like.dim(axis)
        if dims.is_at_most(data.shape[axis] + 1, shape[axis]):
            raise TypeRuleError(f"{shape_like} is longer than {data} on axis {axis}")
    return data.with_shape(shape)


@op(
    "split",
    fusion=Fusion.INJECTIVE,
    kernel=movement.split,
    reads_facts=True,
    family=Family.LAYOUT,
    traits=Trait.MOVES_ELEMENTS,
)
def split(data: Fact, *, indices_or_sections: int | Ints, axis: int = 0) -> Fact | None:
    """`data` cut along `axis`, into this many equal sections or at these indices."""
    if isinstance(data.type, UnknownType) or not data.tensor.has_rank:
        return None
    lengths = _section_lengths(data.tensor, indices_or_sections, axis)
    parts: tuple[object, ...] = (None,) * len(lengths)
    if data.elements is not None:
        parts = movement.split(data.elements, indices_or_sections=indices_or_sections, axis=axis)
    types = [with_dims(data.tensor, axis, length) for length in lengths]
    return Fact.of_fields(tuple(map(Fact.of, types, parts)))


def _section_lengths(data: TensorType, cuts: int | Ints, axis: int) -> list[Dim]:
    size = data.dim(axis)
    if isinstance(cuts, int):
        require_at_least("the number of sections", cuts, 1)
        if cuts > MAX_SECTIONS:
            raise TypeRuleError(f"it has {cuts:,} sections, and the limit is {MAX_SECTIONS:,}")
        if not dims.may_equal(size % cuts, 0):
            raise TypeRuleError(f"axis {axis} of {data} does not divide into {cuts} sections")
        return [size // cuts] * cuts
    edges: list[Dim] = [0, *cuts, size]
    lengths = [stop - start for start, stop in pairwise(edges)]
    if any(dims.is_at_most(length, -1) for length in lengths):
        raise TypeRuleError(f"the indices must rise from 0 to at most {size}, got {show(cuts)}")
    return lengths
