"""Ops that read a tensor's shape, or give its elements another one."""

import numpy as np

from irviz import ops
from irviz.formats.onnx.ops.building import (
    constant,
    distinct_axes,
    extent,
    integers,
    like,
    onnx_call,
    sliced,
    vector,
)
from irviz.formats.onnx.ops.declaration import decomposition
from irviz.formats.onnx.ops.string_codes import holds_strings
from irviz.ir import ANY, Dim, Expr, Fact, Operand, Shape, TensorType, Tuple, dims
from irviz.ir.errors import TypeRuleError
from irviz.ops.rules import broadcast_shapes, require_rank_within_limit


@decomposition("Identity", rule=lambda x: x, reads_unknown=True)
def identity(x: Operand) -> Expr:
    return x


def _shape_fact(x: Fact, *, start: int = 0, end: int | None) -> Fact:
    if not (isinstance(x.type, TensorType) and x.type.has_rank):
        return Fact(TensorType((ANY,), "int64"))
    sizes = x.type.shape[start:end]
    return Fact.of(TensorType((len(sizes),), "int64"), np.array(sizes, object))


@decomposition("Shape", rule=_shape_fact, reads_unknown=True, shape_only=(0,))
def shape(x: Operand, *, start: int = 0, end: int | None) -> Expr:
    if holds_strings(x.fact) and x.type.is_static:
        return constant(x.type.shape[start:end])
    whole, kept = ops.shape_of(x, dtype="int64"), range(x.type.rank)[start:end]
    return whole if len(kept) == x.type.rank else sliced(whole, [0], [kept.start], [kept.stop])


@decomposition("Size", shape_only=(0,))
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


@decomposition("Reshape", rule=_reshaped_type, reads_unknown=True, static=(1,))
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


@decomposition("Flatten", rule=_flattened_type)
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


@decomposition("Squeeze", rule=_squeezed_type, static=(1,))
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


@decomposition("Unsqueeze", rule=_unsqueezed_fact, static=(1,))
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


@decomposition("Transpose")
def transpose(x: Operand, *, perm: tuple[int, ...] | None) -> Expr:
    return ops.transpose(x, axes=perm)


@decomposition("Concat")
def concat(*parts: Operand, axis: int) -> Expr:
    # Exporters write an empty vector for "nothing yet", whatever the rank of the other parts.
    filled = [part for part in parts if part.type.shape != (0,)] or parts
    return ops.concatenate(Tuple(filled), axis=axis)


def _expanded_type(x: Fact, shape: Fact) -> TensorType:
    if shape.dims is None:
        return x.tensor.with_shape(None)
    if any(isinstance(size, int) and size < 0 for size in shape.dims):
        raise TypeRuleError(f"{x.type} cannot be expanded to {list(shape.dims)}")
    return x.tensor.with_shape(broadcast_shapes(x.tensor.shape, shape.dims))


@decomposition("Expand", rule=_expanded_type, static=(1,))
def expand(x: Operand, shape: Operand) -> Expr:
    result = _expanded_type(x.fact, shape.fact)
    if result.is_static:
        return ops.broadcast_to(x, shape=result.shape)
    if not result.has_rank:
        raise NotImplementedError("a shape of unknown length")
    asked = vector(*[1] * (result.rank - int(shape.type.size)), shape)
    own = vector(*[1] * (result.rank - x.type.rank), ops.shape_of(x, dtype="int64"))
    return ops.dyn_broadcast_to(
        x, ops.where(ops.equal(asked, like(shape, 1)), own, asked), shape=None
    )


def _tiled_type(x: Fact, repeats: Fact) -> TensorType:
    counts = (ANY,) * x.tensor.rank if repeats.dims is None else repeats.dims
    if len(counts) != x.tensor.rank or any(isinstance(n, int) and n < 0 for n in counts):
        raise TypeRuleError(f"{x.type} cannot be repeated {list(counts)} times")
    return x.tensor.with_shape(map(dims.product, zip(x.tensor.shape, counts, strict=True)))


@decomposition("Tile", rule=_tiled_type, static=(1,))
def tile(x: Operand, repeats: Operand) -> Expr:
    if repeats.value is None:
        return ops.dyn_tile(x, repeats, reps=None)
    counts = integers(repeats, "repeats")
    if not counts:
        return x
    tiled = ops.tile(x, reps=[max(count, 1) for count in counts])
    empty = [axis for axis, count in enumerate(counts) if count == 0]
    return sliced(tiled, empty, [0] * len(empty), [0] * len(empty)) if empty else tiled


@decomposition("DepthToSpace")
def depth_to_space(x: Operand, *, blocksize: int, mode: str = "DCR") -> Expr:
    return ops.depth_to_space(x, block_size=blocksize, mode=mode)


@decomposition("SpaceToDepth")
def space_to_depth(x: Operand, *, blocksize: int, mode: str = "DCR") -> Expr:
    moved = ops.space_to_depth(x, block_size=blocksize)
    if mode == "DCR":
        return moved
    blocks = onnx_call("Reshape", moved, vector(0, blocksize**2, extent(x, 1), -1))
    swapped = ops.transpose(blocks, axes=(0, 2, 1, 3))
    return ops.reshape_like(swapped, moved)
