"""Ops that read a tensor's shape, or give its elements another one."""

from functools import partial

import numpy as np

from irviz.dialects.onnx.ops.building import (
    constant,
    distinct_axes,
    integers,
    onnx_call,
    sliced,
    vector,
)
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.onnx.ops.string_codes import holds_strings
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import require_rank_within_limit
from irviz.ir import ANY, Dim, Expr, Fact, Family, Operand, Shape, TensorType, Trait, dims
from irviz.ir.errors import TypeRuleError

_layout = partial(decomposition, family=Family.LAYOUT, traits=Trait.REARRANGES)


@_layout("Identity", rule=lambda x: x, reads_unknown=True)
def identity(x: Operand) -> Expr:
    return x


def _shape_fact(x: Fact, *, start: int = 0, end: int | None) -> Fact:
    if not (isinstance(x.type, TensorType) and x.type.has_rank):
        return Fact(TensorType((ANY,), "int64"))
    sizes = x.type.shape[start:end]
    return Fact.of(TensorType((len(sizes),), "int64"), np.array(sizes, object))


@decomposition(
    "Shape", rule=_shape_fact, reads_unknown=True, shape_only=(0,), traits=Trait.READS_SHAPE
)
def shape(x: Operand, *, start: int = 0, end: int | None) -> Expr:
    if holds_strings(x.fact) and x.type.is_static:
        return constant(x.type.shape[start:end])
    whole, kept = ops.shape_of(x, dtype="int64"), range(x.type.rank)[start:end]
    return whole if len(kept) == x.type.rank else sliced(whole, [0], [kept.start], [kept.stop])


@decomposition("Size", shape_only=(0,), traits=Trait.READS_SHAPE)
def size(x: Operand) -> Expr:
    if holds_strings(x.fact) and x.type.is_static:
        return constant(x.type.size)
    return ops.ndarray_size(x, dtype="int64")


def _reshaped_type(x: Fact, shape: Fact, *, allowzero: int = 0) -> TensorType | None:
    if not (isinstance(x.type, TensorType) and isinstance(shape.type, TensorType)):
        return None
    if shape.dims is None:
        return x.type.with_shape(None)
    if not x.type.has_rank:
        return x.type.with_shape(ANY if size in (0, -1) else size for size in shape.dims)
    return x.type.with_shape(_reshaped(x.type, shape.dims, allowzero))


def _reshaped(source: TensorType, asked: Shape, allowzero: int) -> Shape:
    misfit = TypeRuleError(f"{source} cannot be reshaped to {list(asked)}")
    copied = [] if allowzero else [axis for axis, size in enumerate(asked) if size == 0]
    is_too_low = any(isinstance(size, int) and size < -1 for size in asked)
    if is_too_low or asked.count(-1) > 1 or any(axis >= source.rank for axis in copied):
        raise misfit
    sizes = [source.shape[axis] if axis in copied else size for axis, size in enumerate(asked)]
    # Leaving the copied dimensions out of both counts keeps an unknown one from spoiling them.
    total = dims.product(size for axis, size in enumerate(source.shape) if axis not in copied)
    rest = dims.product(
        size for axis, size in enumerate(asked) if axis not in copied and size != -1
    )
    if -1 in asked:
        if rest == 0:
            raise misfit
        sizes[asked.index(-1)] = total // rest
    new_size = dims.product(sizes)
    if isinstance(new_size, int) and isinstance(source.size, int) and new_size != source.size:
        raise misfit
    return tuple(sizes)


@_layout(
    "Reshape",
    rule=_reshaped_type,
    reads_unknown=True,
    static=(1,),
    traits=Trait.REARRANGES | Trait.TAKES_NEW_SHAPE,
)
def reshape(x: Operand, shape: Operand, *, allowzero: int = 0) -> Expr:
    asked = shape.fact.dims
    if asked is not None and not allowzero:
        # A size that is the input's own, or the only one not known, needs no shape arithmetic.
        own = [size != ANY and x.type.shape[n : n + 1] == (size,) for n, size in enumerate(asked)]
        sizes = [
            s if isinstance(s, int) else 0 if o else -1 for s, o in zip(asked, own, strict=True)
        ]
        if sizes.count(-1) <= 1 and ANY not in asked:
            return ops.reshape(x, newshape=sizes)
    if shape.value is None:
        return ops.dyn_reshape(x, shape, newshape=None, allowzero=bool(allowzero))
    return ops.reshape(x, newshape=integers(shape, "a shape"), allowzero=bool(allowzero))


def _flattened_type(x: Fact, *, axis: int) -> TensorType:
    before, after = _split_shape(x.tensor, axis)
    return x.tensor.with_shape((dims.product(before), dims.product(after)))


@_layout("Flatten", rule=_flattened_type)
def flatten(x: Operand, *, axis: int) -> Expr:
    before, after = _split_shape(x.type, axis)
    if len(before) == 1 and after:
        return ops.batch_flatten(x)
    rows, columns = dims.product(before), dims.product(after)
    if isinstance(rows, int) or isinstance(columns, int):
        newshape = [size if isinstance(size, int) else -1 for size in (rows, columns)]
        return ops.reshape(x, newshape=newshape, allowzero=0 in newshape)
    count = ops.prod(onnx_call("Shape", x, end=len(before)), keepdims=True)
    return onnx_call("Reshape", x, vector(count, -1))


def _split_shape(type_: TensorType, axis: int) -> tuple[Shape, Shape]:
    axis = axis if axis == type_.rank else type_.axis(axis)
    return type_.shape[:axis], type_.shape[axis:]


def _squeezed_type(x: Fact, axes: Fact | None) -> TensorType | None:
    if axes is None or axes.tensor.size == 0:
        may_be_one = (not isinstance(s, int) and dims.may_equal(s, 1) for s in x.tensor.shape)
        kept = None if any(may_be_one) else [size for size in x.tensor.shape if size != 1]
        return x.tensor.with_shape(kept)
    return None if axes.value is not None else _of_unknown_dims(x.tensor, -axes.tensor.size)


@_layout("Squeeze", rule=_squeezed_type, static=(1,))
def squeeze(x: Operand, axes: Operand | None) -> Expr:
    if axes is None or axes.type.size == 0:
        if not x.type.is_static:
            raise NotImplementedError("no axes, on sizes that only a run can tell")
        return ops.squeeze(x, axis=None)
    if axes.value is None:
        return ops.dyn_squeeze(x, axes)
    return ops.squeeze(x, axis=distinct_axes(integers(axes, "axes"), x.type.rank))


def _unsqueezed_fact(x: Fact, axes: Fact) -> Fact:
    if axes.value is None:
        return Fact(_of_unknown_dims(x.tensor, axes.tensor.size))
    sizes = list(x.tensor.shape)
    for axis in sorted(
        distinct_axes(axes.value.reshape(-1).tolist(), len(sizes) + axes.value.size)
    ):
        sizes.insert(axis, 1)
    return Fact.of(x.tensor.with_shape(sizes), x.elements)


@_layout("Unsqueeze", rule=_unsqueezed_fact, static=(1,))
def unsqueeze(x: Operand, axes: Operand) -> Expr:
    given = integers(axes, "axes")
    result: Expr = x
    for axis in sorted(distinct_axes(given, x.type.rank + len(given))):
        result = ops.expand_dims(result, axis=axis)
    return result


def _of_unknown_dims(source: TensorType, more: Dim) -> TensorType:
    if not isinstance(more, int):
        return source.with_shape(None)
    require_rank_within_limit(source.rank + more)
    return source.with_shape((ANY,) * (source.rank + more))
