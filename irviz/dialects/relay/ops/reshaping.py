"""Ops that keep the elements in order and change only the shape."""

from collections.abc import Callable
from functools import partial
from typing import Any

from irviz.dialects.relay.ops.rules import (
    Ints,
    distinct_axes,
    require_at_least,
    require_rank,
    require_rank_within_limit,
    show,
    with_new_axis,
)
from irviz.ir import Dim, Family, Fusion, Op, TensorType, Trait, dims, op
from irviz.ir.errors import TypeRuleError

_layout = partial(op, family=Family.LAYOUT, traits=Trait.REARRANGES)
_Rule = Callable[..., TensorType]
COPY, INFER, COPY_REST, MERGE, SPLIT = 0, -1, -2, -3, -4


def _reshaping(
    name: str, fusion: Fusion = Fusion.INJECTIVE, **options: Any
) -> Callable[[_Rule], Op]:
    """Declare an op whose type rule says all there is to say about it."""

    def declare(rule: _Rule) -> Op:
        def kernel(*arrays: Any, **attrs: Any) -> Any:
            result = rule(*[TensorType(array.shape) for array in arrays], **attrs)
            return arrays[0].reshape(result.concrete_shape)

        def elements(data: Any, *others: Any, **attrs: Any) -> Any:
            return data.elements

        return _layout(name, fusion=fusion, kernel=kernel, elements=elements, **options)(rule)

    return declare


def _keeping_size(data: TensorType, shape: list[Dim]) -> TensorType:
    result = data.with_shape(shape)
    if not dims.may_equal(data.size, result.size):
        raise TypeRuleError(
            f"{data} has {data.size} elements, but the shape {show(shape)} has {result.size}"
        )
    return result


@_reshaping("reshape")
def reshape(data: TensorType, *, newshape: Ints, allowzero: bool = False) -> TensorType:
    """`data` in `newshape`, where some numbers are codes.

    0 copies a dimension, unless `allowzero`. -1 takes what is left. -2 copies all the remaining
    dimensions. -3 merges the next two. -4 splits one into the two numbers that follow.
    """
    if any(code < SPLIT for code in newshape):
        raise TypeRuleError(f"newshape has no codes below -4, got {show(newshape)}")
    shape: list[Dim] = []
    inferred: list[int] = []
    # What is copied cancels out of the -1, even where it is unknown.
    uncopied, given = dict(enumerate(data.shape)), []
    position, codes = 0, iter(newshape)

    def copy() -> Dim:
        nonlocal position
        if position >= data.rank:
            raise TypeRuleError(f"newshape {show(newshape)} copies more dimensions than {data} has")
        position += 1
        return uncopied.pop(position - 1)

    for code in codes:
        if code == COPY and not allowzero:
            shape.append(copy())
        elif code == COPY_REST:
            shape.extend(copy() for _ in range(position, data.rank))
        elif code == MERGE:
            shape.append(copy() * copy())
        elif code == SPLIT:
            shape.extend(_split(copy(), next(codes, 0), next(codes, 0)))
        else:
            if code == INFER:
                inferred.append(len(shape))
            else:
                given.append(code)
            shape.append(code)
            position += 1
    if len(inferred) > 1:
        raise TypeRuleError(f"only one dimension can be inferred, got newshape {show(newshape)}")
    for axis in inferred:
        left, known = dims.product(uncopied.values()), dims.product(given)
        if known == 0 or not dims.may_equal(left % known, 0):
            raise TypeRuleError(f"no size for the -1 makes {show(newshape)} hold {data}")
        shape[axis] = left // known
    return _keeping_size(data, shape)


def _split(size: Dim, first: int, second: int) -> tuple[Dim, Dim]:
    if min(first, second) < INFER or 0 in (first, second) or first == second == INFER:
        raise TypeRuleError(f"-4 needs two sizes, at most one of them -1, got {first}, {second}")
    return (
        size // second if first == INFER else first,
        size // first if second == INFER else second,
    )


@_reshaping("reshape_like", shape_operands=(1,))
def reshape_like(
    data: TensorType,
    shape_like: TensorType,
    *,
    lhs_begin: int = 0,
    lhs_end: int | None = None,
    rhs_begin: int = 0,
    rhs_end: int | None = None,
) -> TensorType:
    """`data`, with a run of its dimensions replaced by a run of those of `shape_like`."""
    shape = list(data.shape)
    shape[lhs_begin:lhs_end] = shape_like.shape[rhs_begin:rhs_end]
    return _keeping_size(data, shape)


@_reshaping("squeeze")
def squeeze(data: TensorType, *, axis: Ints | None = None) -> TensorType:
    """`data` without the axes named, which must be of size 1, or without all that are."""
    if axis is None:
        if not data.is_static:
            raise TypeRuleError(f"name the axes to squeeze: not every size of {data} is known")
        return data.with_shape(size for size in data.shape if size != 1)
    axes = distinct_axes(data, axis)
    for index in axes:
        if not dims.may_equal(data.shape[index], 1):
            raise TypeRuleError(f"axis {index} of {data} must be of size 1 to be squeezed")
    return data.with_shape(size for index, size in enumerate(data.shape) if index not in axes)


@_reshaping("expand_dims", Fusion.BROADCAST)
def expand_dims(data: TensorType, *, axis: int, num_newaxis: int = 1) -> TensorType:
    """`data` with axes of size 1 inserted at `axis`."""
    require_at_least("num_newaxis", num_newaxis, 0)
    require_rank_within_limit(data.rank + num_newaxis)
    return with_new_axis(data, axis, *[1] * num_newaxis)


@_reshaping("nn.batch_flatten")
def batch_flatten(data: TensorType) -> TensorType:
    """`data` with all axes but the first merged."""
    require_rank("data", data, 1, or_more=True)
    return data.with_shape([data.shape[0], dims.product(data.shape[1:])])
