"""Ops that reorder, repeat or join elements."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from irviz.dialects.relay.ops.elements import ElementsRule, moved, partly_known
from irviz.dialects.relay.ops.layouts import converted
from irviz.dialects.relay.ops.rules import (
    Ints,
    broadcasts_to,
    distinct_axes,
    require_at_least,
    require_choice,
    shapes_may_equal,
    show,
    tensor_fields,
    with_dims,
    with_new_axis,
)
from irviz.ir import (
    ANY,
    Dim,
    Fact,
    Family,
    Fusion,
    Op,
    Shape,
    TensorType,
    Trait,
    TupleType,
    dims,
    op,
)
from irviz.ir.errors import TypeRuleError
from irviz_kernels import movement


def moving_op(
    name: str, fusion: Fusion = Fusion.INJECTIVE, **options: Any
) -> Callable[[Callable[..., Any]], Op]:
    """Declare an op whose kernel, of the same name, also moves known elements."""
    kernel = getattr(movement, name.removeprefix("nn."))
    usual = {"elements": moved(kernel), "family": Family.LAYOUT, "traits": Trait.MOVES_ELEMENTS}
    return op(name, fusion=fusion, kernel=kernel, **usual | options)


@moving_op("transpose", traits=Trait.REARRANGES)
def transpose(data: TensorType, *, axes: Ints | None) -> TensorType:
    """`data` with its axes in the order `axes`, or reversed."""
    if not axes:
        return data.with_shape(reversed(data.shape))
    if len(axes) != data.rank:
        raise TypeRuleError(f"axes must name all {data.rank} axes of {data}, got {show(axes)}")
    return data.with_shape(data.shape[axis] for axis in distinct_axes(data, axes))


@moving_op("reverse", traits=Trait.REARRANGES)
def reverse(data: TensorType, *, axis: int | None = None) -> TensorType:
    """`data` back to front along `axis`."""
    if axis is not None:
        data.axis(axis)
    return data


@moving_op("tile", Fusion.BROADCAST)
def tile(data: TensorType, *, reps: Ints) -> TensorType:
    """The whole of `data`, repeated `reps` times along the last axes."""
    require_at_least("reps", reps, 0)
    shape: Shape = (1,) * (len(reps) - data.rank) + data.shape
    counts = (1,) * (data.rank - len(reps)) + reps
    return data.with_shape(map(dims.product, zip(shape, counts, strict=True)))


@moving_op("repeat", Fusion.BROADCAST)
def repeat(data: TensorType, *, repeats: int, axis: int | None = None) -> TensorType:
    """Each element `repeats` times along `axis`, or through the flattened tensor."""
    require_at_least("repeats", repeats, 0)
    if axis is None:
        return data.with_shape([data.size * repeats])
    return with_dims(data, axis, data.dim(axis) * repeats)


def _broadcast(data: TensorType, shape: Shape) -> TensorType:
    if not broadcasts_to(data.shape, shape):
        raise TypeRuleError(f"{data} does not broadcast to {show(shape)}")
    return data.with_shape(shape)


@moving_op("broadcast_to", Fusion.BROADCAST)
def broadcast_to(data: TensorType, *, shape: Ints, dtype: str = "") -> TensorType:
    """`data`, broadcast to `shape`."""
    require_at_least("shape", shape, 0)
    return _broadcast(data, shape)


@moving_op("broadcast_to_like", Fusion.BROADCAST, shape_operands=(1,))
def broadcast_to_like(data: TensorType, broadcast_type: TensorType) -> TensorType:
    """`data`, broadcast to the shape of `broadcast_type`."""
    return _broadcast(data, broadcast_type.shape)


def _joined(kernel: Callable[..., Any]) -> ElementsRule:
    def rule(data: Fact, *, axis: int) -> Any:
        if all(field.elements is None for field in data.fields or ()):
            return None
        parts = [part for part in map(partly_known, data.fields or ()) if part is not None]
        if len(parts) < len(data.fields or ()):
            return None
        if any(part.dtype == object for part in parts):
            parts = [np.asarray(part, object) for part in parts]
        return kernel(parts, axis=axis)

    return rule


@moving_op("concatenate", elements=_joined(movement.concatenate), traits=Trait.NONE)
def concatenate(data: TupleType, *, axis: int = 0) -> TensorType:
    """The tensors of `data`, joined along `axis`."""
    first, *others = parts = tensor_fields(data)
    for other in others:
        if other.rank != first.rank:
            raise TypeRuleError(f"the tensors must have one rank, got {first} and {other}")
    axis = first.axis(axis)
    length: Dim = sum(part.shape[axis] for part in parts)
    shape: list[Dim] = []
    for index, sizes in enumerate(zip(*(part.shape for part in parts), strict=True)):
        try:
            size = length if index == axis else reduce(dims.merge, sizes)
        except TypeRuleError as error:
            raise TypeRuleError(f"only axis {axis} may differ in {data}: {error}") from None
        # Relay takes a known size over an unknown one only if the result is dynamic anyway.
        shape.append(ANY if ANY in sizes and isinstance(length, int) else size)
    return first.with_shape(shape)


@moving_op("stack", elements=_joined(movement.stack), traits=Trait.NONE)
def stack(data: TupleType, *, axis: int = 0) -> TensorType:
    """The tensors of `data`, side by side on a new axis."""
    first, *others = tensor_fields(data)
    for other in others:
        if not shapes_may_equal(first.shape, other.shape):
            raise TypeRuleError(f"the tensors must have one shape, got {first} and {other}")
    return with_new_axis(first, axis, len(data.fields))


@moving_op("layout_transform", traits=Trait.REARRANGES)
def layout_transform(data: TensorType, *, src_layout: str, dst_layout: str) -> TensorType:
    """`data`, which is in `src_layout`, in `dst_layout`."""
    return converted(data, src_layout, dst_layout)


def _divided(data: TensorType, size: Dim, divisor: int, role: str) -> Dim:
    if not dims.may_equal(size % divisor, 0):
        raise TypeRuleError(f"the {role} of {data} must be a multiple of {divisor}, got {size}")
    return size // divisor


@moving_op("nn.depth_to_space", traits=Trait.REARRANGES)
def depth_to_space(
    data: TensorType, *, block_size: int = 1, layout: str = "NCHW", mode: str = "DCR"
) -> TensorType:
    """Spread the channels over square blocks of pixels."""
    require_at_least("block_size", block_size, 1)
    require_choice("mode", mode, "DCR", "CRD")
    batch, channels, height, width = converted(data, layout, "NCHW").shape
    depth = _divided(data, channels, block_size**2, "channel count")
    shape = batch, depth, height * block_size, width * block_size
    return converted(data.with_shape(shape), "NCHW", layout)


@moving_op("nn.space_to_depth", traits=Trait.REARRANGES)
def space_to_depth(
    data: TensorType, *, block_size: int = 1, layout: str = "NCHW", mode: str = "DCR"
) -> TensorType:
    """Gather square blocks of pixels into the channels."""
    require_at_least("block_size", block_size, 1)
    batch, channels, height, width = converted(data, layout, "NCHW").shape
    rows = _divided(data, height, block_size, "height")
    shape = batch, channels * block_size**2, rows, _divided(data, width, block_size, "width")
    return converted(data.with_shape(shape), "NCHW", layout)
