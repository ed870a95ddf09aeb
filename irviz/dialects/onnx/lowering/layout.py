"""Rules for the ops that make tensors, or reshape and rearrange them."""

from typing import Any

import numpy as np

from irviz.dialects.onnx.lowering.builder import Builder, lowers, relay
from irviz.dialects.relay.ops.reshaping import COPY, COPY_REST, INFER, MERGE, SPLIT
from irviz.ir import Constant, Expr, Operand
from irviz.ir.errors import UnsupportedError
from irviz_kernels import movement
from irviz_kernels.geometry import Ints, layout_axes


@lowers("reshape")
def reshape(g: Builder, x: Operand, *, newshape: Ints, allowzero: bool) -> Expr:
    if min(newshape, default=0) >= INFER and not (allowzero and 0 in newshape):
        return g("Reshape", x, shape=newshape)
    if g.result.is_static:
        return g.reshape(x, g.result.concrete_shape)
    parts: list[Expr | Ints] = []
    position, codes = 0, iter(newshape)
    for code in codes:
        size = g.shape(x, position, position + 1)
        if code == COPY_REST:
            parts.append(g.shape(x, position))
        elif code == MERGE:
            position += 1
            parts.append(g("Mul", size, g.shape(x, position, position + 1)))
        elif code == SPLIT:
            pair = next(codes), next(codes)
            parts += [[n] if n > 0 else g("Div", size, g.vector([max(pair)])) for n in pair]
        else:
            parts.append(size if code == COPY and not allowzero else [code])
        position = x.type.rank if code == COPY_REST else position + 1
    return g.reshape(x, g.vector(*parts))


@lowers("dyn.reshape")
def dyn_reshape(g: Builder, x: Operand, shape: Operand, *, allowzero: bool, **_: Any) -> Expr:
    return g("Reshape", x, g.indices(shape), allowzero=allowzero or None)


@lowers("reshape_like")
def reshape_like(g: Builder, x: Operand, like: Operand, **ends: Any) -> Expr:
    after = [] if ends["lhs_end"] is None else [g.shape(x, ends["lhs_end"])]
    middle = g.shape(like, ends["rhs_begin"], ends["rhs_end"])
    return g.reshape(x, g.vector(g.shape(x, 0, ends["lhs_begin"]), middle, *after))


@lowers("nn.batch_flatten")
def batch_flatten(g: Builder, x: Operand) -> Expr:
    return g("Flatten", x, axis=1)


@lowers("squeeze")
def squeeze(g: Builder, x: Operand, *, axis: Ints | None) -> Expr:
    ones = [index for index, size in enumerate(x.type.shape) if size == 1]
    axes = ones if axis is None else sorted(map(x.type.axis, axis))
    return g("Squeeze", x, axes=axes) if axes else x


@lowers("dyn.squeeze")
def dyn_squeeze(g: Builder, x: Operand, axes: Operand, **_: Any) -> Expr:
    return g("Squeeze", x, axes=g.indices(axes))


@lowers("expand_dims")
def expand_dims(g: Builder, x: Operand, *, axis: int, num_newaxis: int) -> Expr:
    axis %= x.type.rank + 1
    return g("Unsqueeze", x, axes=range(axis, axis + num_newaxis)) if num_newaxis else x


@lowers("dyn.expand_dims")
def dyn_expand_dims(g: Builder, x: Operand, axis: Operand, *, num_newaxis: int) -> Expr:
    first = g("Mod", g.indices(axis), g.vector([x.type.rank + 1]))
    return g("Unsqueeze", x, axes=g("Add", first, g.vector(range(num_newaxis))))


@lowers("transpose")
def transpose(g: Builder, x: Operand, *, axes: Ints | None) -> Expr:
    return g.transpose(x, list(map(x.type.axis, axes)) if axes else range(x.type.rank)[::-1])


@lowers("layout_transform")
def layout_transform(g: Builder, x: Operand, *, src_layout: str, dst_layout: str) -> Expr:
    source, target = dict(layout_axes(src_layout)), dict(layout_axes(dst_layout))
    if not any([*source.values(), *target.values()]):
        return g.relayout(x, src_layout, dst_layout)
    if not x.type.is_static or x.type.size != g.result.size:
        raise UnsupportedError("a blocked layout needs known sizes that its blocks divide")
    # With each block right behind its own axis, the two layouts order the elements alike.
    before, after = (sorted(axes, key=lambda n: (n.upper(), n)) for axes in (source, target))
    sizes = dict(zip(target, g.result.concrete_shape, strict=True))
    paired = g.relayout(x, "".join(source), "".join(before))
    return g.relayout(g.reshape(paired, [sizes[n] for n in after]), "".join(after), "".join(target))


@lowers("nn.depth_to_space")
def depth_to_space(g: Builder, x: Operand, *, block_size: int, layout: str, mode: str) -> Expr:
    plain = g.relayout(x, layout, "NCHW")
    moved = g("DepthToSpace", plain, blocksize=block_size, mode=None if mode == "DCR" else mode)
    return g.relayout(moved, "NCHW", layout)


@lowers("nn.space_to_depth")
def space_to_depth(g: Builder, x: Operand, *, block_size: int, layout: str, mode: str) -> Expr:
    plain = g.relayout(x, layout, "NCHW")
    moved = g("SpaceToDepth", plain, blocksize=block_size)
    if mode == "CRD":
        channels = np.arange(int(g.result.shape[layout.index("C")]), dtype=np.int64)
        moved = g(
            "Gather", moved, indices=channels.reshape(block_size**2, -1).T.reshape(-1), axis=1
        )
    return g.relayout(moved, "NCHW", layout)


@lowers("concatenate")
def concatenate(g: Builder, parts: Operand, *, axis: int) -> Expr:
    return g("Concat", *g.fields(parts), axis=g.result.axis(axis))


@lowers("stack")
def stack(g: Builder, parts: Operand, *, axis: int) -> Expr:
    axis = g.result.axis(axis)
    return g("Concat", *(g("Unsqueeze", part, axes=[axis]) for part in g.fields(parts)), axis=axis)


@lowers("tile")
def tile(g: Builder, x: Operand, *, reps: Ints) -> Expr:
    return _tiled(g, x, reps, len(reps))


@lowers("dyn.tile")
def dyn_tile(g: Builder, x: Operand, counts: Operand, **_: Any) -> Expr:
    return _tiled(g, x, g.indices(counts), int(counts.type.size))


def _tiled(g: Builder, x: Operand, counts: Expr | Ints, length: int) -> Expr:
    lacking = length - x.type.rank
    data = g("Unsqueeze", x, axes=range(lacking)) if lacking > 0 else x
    return g("Tile", data, g.vector([1] * -lacking, counts))


@lowers("repeat")
def repeat(g: Builder, x: Operand, *, repeats: int, axis: int | None) -> Expr:
    if axis is None:
        return relay("repeat", relay("reshape", x, newshape=[-1]), repeats=repeats, axis=0)
    axis = x.type.axis(axis)
    counts = [repeats if index == axis + 1 else 1 for index in range(x.type.rank + 1)]
    copies = g("Tile", g("Unsqueeze", x, axes=[axis + 1]), repeats=counts)
    size = g.result.shape[axis]
    length = [size if isinstance(size, int) else -1]
    return g.reshape(copies, g.vector(g.shape(x, 0, axis), length, g.shape(x, axis + 1)))


def _shape_given(g: Builder, sizes: tuple[Operand, ...]) -> Expr:
    return g.indices(sizes[0]) if sizes else g.vector(g.result.concrete_shape)


@lowers("broadcast_to", "dyn.broadcast_to", "full", "dyn.full")
def broadcast_to(g: Builder, x: Operand, *sizes: Operand, **_: Any) -> Expr:
    return g("Expand", g.cast(x, g.result.dtype), _shape_given(g, sizes))


@lowers("broadcast_to_like")
def broadcast_to_like(g: Builder, x: Operand, like: Operand) -> Expr:
    return g("Expand", x, g.shape(like))


@lowers("full_like")
def full_like(g: Builder, like: Operand, value: Operand) -> Expr:
    return g("Expand", g.cast(value, like.type.dtype), g.shape(like))


def _filled(g: Builder, shape: Expr, value: int) -> Expr:
    return g("ConstantOfShape", shape, value=g.constant([value], g.result.dtype))


@lowers("zeros", "dyn.zeros")
def zeros(g: Builder, *sizes: Operand, **_: Any) -> Expr:
    return _filled(g, _shape_given(g, sizes), 0)


@lowers("ones", "dyn.ones")
def ones(g: Builder, *sizes: Operand, **_: Any) -> Expr:
    return _filled(g, _shape_given(g, sizes), 1)


@lowers("zeros_like")
def zeros_like(g: Builder, like: Operand) -> Expr:
    return _filled(g, g.shape(like), 0)


@lowers("ones_like")
def ones_like(g: Builder, like: Operand) -> Expr:
    return _filled(g, g.shape(like), 1)


@lowers("shape_of")
def shape_of(g: Builder, x: Operand, *, dtype: str) -> Expr:
    return g.cast(g("Shape", x), g.result.dtype)


@lowers("ndarray_size")
def ndarray_size(g: Builder, x: Operand, *, dtype: str) -> Expr:
    return g.cast(g("Size", x), g.result.dtype)


@lowers("arange")
def arange(g: Builder, *bounds: Operand, **_: Any) -> Expr:
    dtype = np.result_type(*(bound.type.dtype for bound in bounds), np.int16).name
    start, stop, step = (
        g.cast(g.reshape(bound, []) if bound.type.rank else bound, dtype) for bound in bounds
    )
    if dtype != "float32":
        return g.cast(g("Range", start, stop, step), g.result.dtype)
    # Range counts its steps in float64, which can make one more than Relay's float32 does.
    (count,) = g.result.shape
    steps = g("Ceil", g("Div", g("Sub", stop, start), step))
    end = g.like(step, count) if isinstance(count, int) else steps
    places = g("Range", g.like(step, 0), end, g.like(step, 1))
    return g.cast(g("Add", start, g("Mul", places, step)), g.result.dtype)


@lowers("one_hot", "dyn.one_hot")
def one_hot(
    g: Builder, indices: Operand, on: Operand, off: Operand, *count: Operand, **attrs: Any
) -> Expr:
    """ONNX's OneHot counts a negative index from the end, where Relay's lights nothing."""
    axis, dtype = g.result.axis(attrs["axis"]), g.result.dtype
    depth = g.reshape(g.indices(count[0]), []) if count else g.constant(attrs["depth"], "int64")
    classes = g("Range", g.constant(0, "int64"), depth, g.constant(1, "int64"))
    spread = g.reshape(classes, [-1] + [1] * (g.result.rank - 1 - axis))
    is_on = g("Equal", g("Unsqueeze", g.cast(indices, "int64"), axes=[axis]), spread)
    return g("Where", is_on, *(g.reshape(g.cast(value, dtype), []) for value in (on, off)))


@lowers("nn.pad")
def pad(g: Builder, x: Operand, value: Operand, *, pad_width: Any, pad_mode: str) -> Expr:
    return _padded(g, x, np.array(pad_width, np.int64).T.reshape(-1), value, pad_mode)


@lowers("dyn.nn.pad")
def dyn_pad(g: Builder, x: Operand, widths: Operand, value: Operand, **attrs: Any) -> Expr:
    pads = g.reshape(g("Transpose", g.cast(widths, "int64")), [-1])
    return _padded(g, x, pads, value, attrs["pad_mode"])


def _padded(g: Builder, x: Operand, pads: Any, value: Operand, mode: str) -> Expr:
    if mode != "constant":
        return g("Pad", x, pads=pads, mode=mode)
    if value.value is None:
        return g("Pad", x, pads=pads, constant_value=g.reshape(g.cast(value, x.type.dtype), []))
    fill = g.like(x, value.value.reshape(())).array
    if g.opset < 11:
        return g("Pad", x, pads=pads, value=fill)
    return g("Pad", x, pads=pads, constant_value=fill)


@lowers("nn.mirror_pad")
def mirror_pad(g: Builder, x: Operand, *, mode: str, pad_width: Any) -> Expr:
    if mode == "REFLECT":
        return g("Pad", x, pads=np.array(pad_width, np.int64).T.reshape(-1), mode="reflect")
    padded: Expr = x
    for axis, (size, widths) in enumerate(zip(x.type.shape, pad_width, strict=True)):
        if any(widths):
            places = np.arange(int(size), dtype=np.int64)
            rows = movement.mirror_pad(places, mode=mode, pad_width=[widths])
            padded = g("Gather", padded, Constant(rows), axis=axis)
    return padded
