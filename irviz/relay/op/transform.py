"""Builders for the ops that reshape, rearrange and slice.

Where an expression is given in place of a list of numbers, the call is of the op's `dyn.` form.
"""

from typing import Any

import numpy as np

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr
from irviz.ir.operator import REQUIRED
from irviz.relay.expr import TupleWrapper, const
from irviz.relay.op.arguments import ints, is_dynamic, operand, plain
from irviz.relay.op.builder import builder

reshape = builder(ops.reshape, dynamic={"newshape": ()})
reshape_like = builder(ops.reshape_like)
squeeze = builder(ops.squeeze, dynamic={"axis": ()})
transpose = builder(ops.transpose, axes=None)
reverse = builder(ops.reverse, axis=REQUIRED)
tile = builder(ops.tile, dynamic={"reps": ()})
repeat = builder(ops.repeat, axis=REQUIRED)
broadcast_to = builder(ops.broadcast_to, "data shape", dynamic={"shape": None})
broadcast_to_like = builder(ops.broadcast_to_like)
concatenate = builder(ops.concatenate, axis=REQUIRED)
stack = builder(ops.stack, axis=REQUIRED)
slice_like = builder(ops.slice_like, axes=None)
layout_transform = builder(ops.layout_transform)
einsum = builder(ops.einsum)


def reverse_reshape(data: Expr, newshape: Any) -> Call:
    """Like `reshape`, but the codes in `newshape` are read from right to left."""
    return ops.contrib_reverse_reshape(data, newshape=ints(newshape))


def expand_dims(data: Expr, axis: Any, num_newaxis: int = 1) -> Call:
    """`data` with axes of size 1 inserted at `axis`."""
    if isinstance(axis, Expr):
        return ops.dyn_expand_dims(data, axis, num_newaxis=num_newaxis)
    return ops.expand_dims(data, axis=axis, num_newaxis=num_newaxis)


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
