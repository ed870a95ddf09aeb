"""Builders for the ops that reshape, rearrange and slice.

Where an expression is given in place of a list of numbers, the call is of the op's `dyn.` form.
"""

from typing import Any

import numpy as np

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr
from irviz.relay.expr import TupleWrapper, const
from irviz.relay.op.arguments import ints, is_dynamic, operand, plain, tuple_of


def reshape(data: Expr, newshape: Any, allowzero: bool = False) -> Call:
    """`data` in `newshape`, where 0 copies a dimension and -1 takes what is left.

    -2 copies all the remaining dimensions, -3 merges two, and -4 splits one into the next two.
    """
    if is_dynamic(newshape):
        return ops.dyn_reshape(data, newshape, newshape=(), allowzero=allowzero)
    return ops.reshape(data, newshape=ints(newshape), allowzero=allowzero)


def reverse_reshape(data: Expr, newshape: Any) -> Call:
    """Like `reshape`, but the codes in `newshape` are read from right to left."""
    return ops.contrib_reverse_reshape(data, newshape=ints(newshape))


def reshape_like(
    data: Expr,
    shape_like: Expr,
    lhs_begin: int = 0,
    lhs_end: int | None = None,
    rhs_begin: int = 0,
    rhs_end: int | None = None,
) -> Call:
    """`data`, with a run of its dimensions replaced by a run of those of `shape_like`."""
    return ops.reshape_like(
        data, shape_like, lhs_begin=lhs_begin, lhs_end=lhs_end, rhs_begin=rhs_begin, rhs_end=rhs_end
    )


def squeeze(data: Expr, axis: Any = None) -> Call:
    """`data` without the axes named, or without all those of size 1."""
    if is_dynamic(axis):
        return ops.dyn_squeeze(data, axis, axis=())
    return ops.squeeze(data, axis=ints(axis))


def expand_dims(data: Expr, axis: Any, num_newaxis: int = 1) -> Call:
    """`data` with axes of size 1 inserted at `axis`."""
    if isinstance(axis, Expr):
        return ops.dyn_expand_dims(data, axis, num_newaxis=num_newaxis)
    return ops.expand_dims(data, axis=axis, num_newaxis=num_newaxis)


def transpose(data: Expr, axes: Any = None) -> Call:
    """`data` with its axes in the order `axes`, or reversed."""
    return ops.transpose(data, axes=ints(axes))


def reverse(data: Expr, axis: int) -> Call:
    """`data` back to front along `axis`."""
    return ops.reverse(data, axis=axis)


def tile(data: Expr, reps: Any) -> Call:
    """The whole of `data`, repeated `reps` times along the last axes."""
    if is_dynamic(reps):
        return ops.dyn_tile(data, reps, reps=())
    return ops.tile(data, reps=ints(reps))


def repeat(data: Expr, repeats: int, axis: int | None) -> Call:
    """Each element `repeats` times along `axis`."""
    return ops.repeat(data, repeats=repeats, axis=axis)


def broadcast_to(data: Expr, shape: Any) -> Call:
    """`data`, broadcast to `shape`."""
    if is_dynamic(shape):
        return ops.dyn_broadcast_to(data, shape, shape=None)
    return ops.broadcast_to(data, shape=ints(shape))


def broadcast_to_like(data: Expr, broadcast_type: Expr) -> Call:
    """`data`, broadcast to the shape of `broadcast_type`."""
    return ops.broadcast_to_like(data, broadcast_type)


def concatenate(data: Any, axis: int) -> Call:
    """A list or tuple of tensors, joined along `axis`."""
    return ops.concatenate(tuple_of(data), axis=axis)


def stack(data: Any, axis: int) -> Call:
    """A list or tuple of tensors, side by side on a new axis."""
    return ops.stack(tuple_of(data), axis=axis)


def split(data: Expr, indices_or_sections: Any, axis: int = 0) -> TupleWrapper:
    """`data` cut along `axis`, into this many equal sections or at these indices."""
    if np.ndim(plain(indices_or_sections)):
        indices = ints(indices_or_sections) or ()
        return TupleWrapper(
            ops.split(data, indices_or_sections=indices, axis=axis), len(indices) + 1
        )
    (count,) = ints(indices_or_sections) or (0,)
    return TupleWrapper(ops.split(data, indices_or_sections=count, axis=axis), count)


def strided_slice(
    data: Expr, begin: Any, end: Any, strides: Any = None, axes: Any = None, slice_mode: str = "end"
) -> Call:
    """Python's `[begin:end:stride]` on each of `axes`, or on the first axes.

    With `slice_mode="size"`, `end` holds lengths, where -1 takes the rest.
    """
    if not is_dynamic(strides):
        strides = ints(strides) or (1,)
    attrs = {"slice_mode": slice_mode, "axes": ints(axes)}
    if not is_dynamic(begin, end, strides):
        return ops.strided_slice(data, begin=ints(begin), end=ints(end), strides=strides, **attrs)
    begin, end, strides = (x if is_dynamic(x) else operand(ints(x)) for x in (begin, end, strides))
    if axes is None:
        begin = _counted_from_front(begin, data)
    return ops.dyn_strided_slice(
        data, begin, end, strides, begin=None, end=None, strides=None, **attrs
    )


def _counted_from_front(begin: Expr, data: Expr) -> Expr:
    """The kernel does not need this, but TVM builds it, and the text and numbering must match."""
    shape = ops.cast_like(ops.shape_of(data, dtype="int32"), begin)
    sizes = ops.slice_like(shape, begin, axes=None)
    begin = ops.where(begin < ops.cast_like(const(0), begin), begin + sizes, begin)
    return ops.where(begin >= sizes, sizes, begin)


def slice_like(data: Expr, shape_like: Expr, axes: Any = None) -> Call:
    """The start of `data`, as long as `shape_like` on each of `axes`, or on all that both have."""
    return ops.slice_like(data, shape_like, axes=ints(axes))


def layout_transform(data: Expr, src_layout: str, dst_layout: str) -> Call:
    """`data`, which is in a layout such as "NCHW", in another such as "NHWC" or "NCHW4c"."""
    return ops.layout_transform(data, src_layout=src_layout, dst_layout=dst_layout)


def einsum(data: Any, equation: str) -> Call:
    """The sum of products of a list of tensors that `equation` writes, as in NumPy."""
    return ops.einsum(tuple_of(data), equation=equation)
