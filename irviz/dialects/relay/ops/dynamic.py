"""The `dyn.` ops, which take as operands what their static forms take as attributes.

Each is a type rule and the way to that form. DynamicToStatic and the runtime both go that way, so
no `dyn.` op has a kernel. The rules do not read known elements: a result's dimensions stay unknown
until the pass has run.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from irviz.dialects.relay.ops.creation import one_hot_type, require_dtype
from irviz.dialects.relay.ops.indexing import require_sparse
from irviz.dialects.relay.ops.layouts import with_spatial_shape
from irviz.dialects.relay.ops.rules import (
    Ints,
    distinct_axes,
    require_one_element,
    require_rank,
    require_rank_within_limit,
    shapes_may_equal,
)
from irviz.dialects.relay.ops.sorting import topk_type
from irviz.ir import (
    ANY,
    Array,
    Call,
    Fusion,
    Op,
    Operand,
    TensorType,
    Trait,
    Type,
    get_op,
    op,
)
from irviz.ir.errors import TypeRuleError
from irviz.ir.operator import register_op

_Reader = Callable[[Array], Any]


def _dyn(
    static: str, fusion: Fusion = Fusion.INJECTIVE, **readers: tuple[int, _Reader]
) -> Callable[[Callable[..., Type]], Op]:
    """Declare `dyn.<static>`. `readers` give that op's attributes, from the operands' values."""
    deciding = tuple(index for index, _ in readers.values())

    def decompose(*operands: Operand, **attrs: Any) -> Call:
        for name, (index, read) in readers.items():
            if (value := operands[index].value) is None:
                raise TypeRuleError(f"{name} must be known to run dyn.{static}")
            attrs[name] = read(value)
        kept = [operand for index, operand in enumerate(operands) if index not in deciding]
        return get_op(static)(*kept, **attrs)

    def declare(rule: Callable[..., Type]) -> Op:
        model = get_op(static)
        declared = op(
            f"dyn.{static}",
            fusion=fusion,
            family=model.family,
            traits=model.traits | Trait.HAS_STATIC_FORM,
            decompose=decompose,
            static_operands=deciding,
            elements=lambda *operands, **attrs: None,
            doc=f"`{static}`, with {' and '.join(readers)} given at run time.",
        )(rule)
        # A rule that takes `**_` has the attributes of the static op.
        return (
            register_op(replace(declared, attrs=model.attrs))
            if declared.attrs is None
            else declared
        )

    return declare


def _whole(value: Array) -> Any:
    return value.astype(np.int64).tolist()


def _vector(value: Array) -> Any:
    return _whole(value.reshape(-1))


def _number(value: Array) -> Any:
    return _whole(value.reshape(()))


def _reals(value: Array) -> Any:
    return value.astype(np.float64).tolist()


def _real(value: Array) -> Any:
    return _reals(value.reshape(()))


def _length(name: str, vector: TensorType) -> int:
    """The number of elements in an operand that holds one for each axis."""
    if vector.rank > 1 or not isinstance(vector.size, int):
        raise TypeRuleError(f"{name} must be a vector of known length, got {vector}")
    return vector.size


def _unknown(rank: int, dtype: str) -> TensorType:
    require_rank_within_limit(rank)
    return TensorType([ANY] * rank, dtype)


@_dyn("reshape", newshape=(1, _vector))
def reshape(
    data: TensorType, shape: TensorType, *, newshape: Ints, allowzero: bool = False
) -> Type:
    return _unknown(_length("the new shape", shape), data.dtype)


@_dyn("squeeze", axis=(1, _vector))
def squeeze(data: TensorType, axes: TensorType, *, axis: Ints | None = None) -> Type:
    if (count := _length("axis", axes)) > data.rank:
        raise TypeRuleError(f"{data} has no {count} axes to squeeze")
    return _unknown(data.rank - count, data.dtype)


@_dyn("expand_dims", axis=(1, _number))
def expand_dims(data: TensorType, axis: TensorType, *, num_newaxis: int = 1) -> Type:
    require_one_element("axis", axis)
    return _unknown(data.rank + num_newaxis, data.dtype)


@_dyn("tile", reps=(1, _vector))
def tile(data: TensorType, counts: TensorType, *, reps: Ints) -> Type:
    return _unknown(max(data.rank, _length("reps", counts)), data.dtype)


@_dyn("broadcast_to", Fusion.BROADCAST, shape=(1, _vector))
def broadcast_to(
    data: TensorType, sizes: TensorType, *, shape: Ints | None, dtype: str = ""
) -> Type:
    if (rank := _length("shape", sizes)) < data.rank:
        raise TypeRuleError(f"{data} does not broadcast to a shape of rank {rank}")
    return _unknown(rank, data.dtype)


def _constant(sizes: TensorType, *, shape: Ints | None, dtype: str = "") -> Type:
    return _unknown(_length("shape", sizes), require_dtype(dtype))


zeros = _dyn("zeros", Fusion.ELEMWISE, shape=(0, _vector))(_constant)
ones = _dyn("ones", Fusion.ELEMWISE, shape=(0, _vector))(_constant)


@_dyn("full", Fusion.ELEMWISE, shape=(1, _vector))
def full(fill_value: TensorType, sizes: TensorType, *, shape: Ints | None, dtype: str = "") -> Type:
    require_rank("fill_value", fill_value, 0)
    return _unknown(_length("shape", sizes), dtype or fill_value.dtype)


@_dyn("one_hot", Fusion.OUT_ELEMWISE_FUSABLE, depth=(3, _number))
def one_hot(
    indices: TensorType,
    on_value: TensorType,
    off_value: TensorType,
    count: TensorType,
    *,
    axis: int,
    dtype: str,
    **_: Any,
) -> Type:
    require_one_element("depth", count)
    return one_hot_type(indices, on_value, off_value, ANY, axis, dtype)


@_dyn("topk", Fusion.OPAQUE, k=(1, _number))
def topk(
    data: TensorType,
    count: TensorType,
    *,
    k: int | None,
    axis: int = -1,
    ret_type: str = "both",
    is_ascend: bool = False,
    dtype: str = "",
) -> Type:
    require_one_element("k", count)
    return topk_type(data, ANY, axis, ret_type, dtype)


@_dyn("strided_slice", begin=(1, _vector), end=(2, _vector), strides=(3, _vector))
def strided_slice(
    data: TensorType,
    starts: TensorType,
    stops: TensorType,
    steps: TensorType,
    *,
    begin: Ints | None,
    end: Ints | None,
    strides: Ints | None,
    slice_mode: str = "end",
    axes: Ints | None,
) -> Type:
    count = max(_length("begin", starts), _length("end", stops), _length("strides", steps))
    if count > data.rank:
        raise TypeRuleError(f"{data} has no {count} axes to slice")
    sliced = range(count) if axes is None else distinct_axes(data, axes)
    return data.with_shape(ANY if axis in sliced else n for axis, n in enumerate(data.shape))


@_dyn("sparse_to_dense", Fusion.OPAQUE, output_shape=(3, _vector))
def sparse_to_dense(
    sparse_indices: TensorType,
    sparse_values: TensorType,
    default_value: TensorType,
    output_shape: TensorType,
) -> Type:
    rank = _length("output_shape", output_shape)
    require_sparse(sparse_indices, sparse_values, default_value, rank)
    return _unknown(rank, sparse_values.dtype)


@_dyn("nn.pad", pad_width=(1, _whole))
def pad(data: TensorType, widths: TensorType, pad_value: TensorType, **_: Any) -> Type:
    if not shapes_may_equal(widths.shape, (data.rank, 2)):
        raise TypeRuleError(f"pad_width must hold a pair for each axis of {data}, got {widths}")
    require_one_element("pad_value", pad_value)
    return _unknown(data.rank, data.dtype)


def _upsampled(data: TensorType, layout: str, *scales: TensorType) -> Type:
    for scale in scales:
        require_one_element("each scale", scale)
    return with_spatial_shape(data, layout, (ANY,) * len(scales))


@_dyn("nn.upsampling", scale_h=(1, _real), scale_w=(2, _real))
def upsampling(
    data: TensorType, height_scale: TensorType, width_scale: TensorType, *, layout: str, **_: Any
) -> Type:
    return _upsampled(data, layout, height_scale, width_scale)


@_dyn("nn.upsampling3d", scale_d=(1, _real), scale_h=(2, _real), scale_w=(3, _real))
def upsampling3d(
    data: TensorType,
    depth_scale: TensorType,
    height_scale: TensorType,
    width_scale: TensorType,
    *,
    layout: str,
    **_: Any,
) -> Type:
    return _upsampled(data, layout, depth_scale, height_scale, width_scale)


@_dyn("image.resize2d", size=(1, _vector), roi=(2, _reals))
def resize2d(
    data: TensorType,
    sizes: TensorType,
    region: TensorType,
    *,
    layout: str,
    out_dtype: str,
    **_: Any,
) -> Type:
    if not shapes_may_equal(sizes.shape, (2,)):
        raise TypeRuleError(f"size must hold a height and a width, got {sizes}")
    return with_spatial_shape(data, layout, (ANY, ANY)).with_dtype(out_dtype or data.dtype)
