"""Ops that reorder, repeat or join elements."""

from functools import partial

from irviz.dialects.onnx.ops.building import (
    extent,
    integers,
    like,
    onnx_call,
    sliced,
    vector,
)
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import broadcast_shapes
from irviz.ir import ANY, Expr, Fact, Family, Operand, TensorType, Trait, Tuple, dims
from irviz.ir.errors import TypeRuleError

_layout = partial(decomposition, family=Family.LAYOUT)


@_layout("Transpose", traits=Trait.REARRANGES)
def transpose(x: Operand, *, perm: tuple[int, ...] | None) -> Expr:
    return ops.transpose(x, axes=perm)


@_layout("Concat")
def concat(*parts: Operand, axis: int = 1) -> Expr:
    # Exporters write an empty vector for "nothing yet", whatever the rank of the other parts.
    filled = [part for part in parts if part.type.shape != (0,)] or parts
    return ops.concatenate(Tuple(filled), axis=axis)


def _expanded_type(x: Fact, shape: Fact) -> TensorType:
    if shape.dims is None:
        return x.tensor.with_shape(None)
    if any(isinstance(size, int) and size < 0 for size in shape.dims):
        raise TypeRuleError(f"{x.type} cannot be expanded to {list(shape.dims)}")
    return x.tensor.with_shape(broadcast_shapes(x.tensor.shape, shape.dims))


@_layout("Expand", rule=_expanded_type, static=(1,), traits=Trait.MOVES_ELEMENTS)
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


@_layout("Tile", rule=_tiled_type, static=(1,), traits=Trait.MOVES_ELEMENTS, since=6)
def tile(x: Operand, repeats: Operand) -> Expr:
    if repeats.value is None:
        return ops.dyn_tile(x, repeats, reps=None)
    counts = integers(repeats, "repeats")
    if not counts:
        return x
    tiled = ops.tile(x, reps=[max(count, 1) for count in counts])
    empty = [axis for axis, count in enumerate(counts) if count == 0]
    return sliced(tiled, empty, [0] * len(empty), [0] * len(empty)) if empty else tiled


@_layout("DepthToSpace", traits=Trait.REARRANGES)
def depth_to_space(x: Operand, *, blocksize: int, mode: str = "DCR") -> Expr:
    return ops.depth_to_space(x, block_size=blocksize, mode=mode)


@_layout("SpaceToDepth", traits=Trait.REARRANGES)
def space_to_depth(x: Operand, *, blocksize: int, mode: str = "DCR") -> Expr:
    moved = ops.space_to_depth(x, block_size=blocksize)
    if mode == "DCR":
        return moved
    blocks = onnx_call("Reshape", moved, vector(0, blocksize**2, extent(x, 1), -1))
    swapped = ops.transpose(blocks, axes=(0, 2, 1, 3))
    return ops.reshape_like(swapped, moved)
