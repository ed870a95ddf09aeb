"""Ops that make a tensor from a few numbers, or from another tensor's shape."""

from functools import partial
from typing import Any

import numpy as np

from irviz.dialects.relay.ops.elements import SIZE_DTYPES, is_number
from irviz.dialects.relay.ops.elementwise import cast_elements
from irviz.dialects.relay.ops.rules import (
    Ints,
    require_at_least,
    require_integers,
    require_one_element,
    require_rank,
    with_new_axis,
)
from irviz.ir import ANY, Dim, Fact, Family, Fusion, TensorType, Trait, UnknownType, dims, op
from irviz.ir.dtypes import is_integer
from irviz.ir.errors import TypeRuleError
from irviz.ir.facts import can_know_elements
from irviz_kernels.geometry import range_length

_creation = partial(op, traits=Trait.NO_ARITHMETIC)


def require_dtype(dtype: str) -> str:
    """The attribute `dtype` of an op that has nothing else to take it from."""
    if not dtype:
        raise TypeRuleError("dtype must be given")
    return dtype


def _constant(name: str, number: int) -> None:
    @_creation(
        name,
        fusion=Fusion.ELEMWISE,
        kernel=f"creation:{name}",
        elements=lambda *, shape, dtype: np.full(shape, number),
        doc=f"A tensor of {name}.",
    )
    def rule(*, shape: Ints, dtype: str = "") -> TensorType:
        require_at_least("shape", shape, 0)
        return TensorType(shape, require_dtype(dtype))

    @_creation(
        f"{name}_like",
        fusion=Fusion.ELEMWISE,
        kernel=f"creation:{name}_like",
        elements=lambda data: np.full(data.tensor.concrete_shape, number),
        shape_operands=(0,),
        doc=f"A tensor of {name}, of the type of `data`.",
    )
    def like_rule(data: TensorType) -> TensorType:
        return data


_constant("zeros", 0)
_constant("ones", 1)


def _full_elements(fill_value: Fact, *, shape: Ints, dtype: str) -> Any:
    fill = cast_elements(fill_value, dtype=dtype or fill_value.tensor.dtype)
    return None if fill is None else np.broadcast_to(fill, shape)


def _full_like_elements(data: Fact, fill_value: Fact) -> Any:
    return _full_elements(fill_value, shape=data.tensor.concrete_shape, dtype=data.tensor.dtype)


@_creation("full", fusion=Fusion.ELEMWISE, kernel="creation:full", elements=_full_elements)
def full(fill_value: TensorType, *, shape: Ints, dtype: str = "") -> TensorType:
    """A tensor in which every element is `fill_value`."""
    require_rank("fill_value", fill_value, 0)
    require_at_least("shape", shape, 0)
    return TensorType(shape, dtype or fill_value.dtype)


@_creation(
    "full_like",
    fusion=Fusion.ELEMWISE,
    kernel="creation:full_like",
    elements=_full_like_elements,
    shape_operands=(0,),
)
def full_like(data: TensorType, fill_value: TensorType) -> TensorType:
    """A tensor of the type of `data` in which every element is `fill_value`."""
    require_rank("fill_value", fill_value, 0)
    return data


@_creation("arange", kernel="creation:arange", reads_facts=True, static_operands=(0, 1, 2))
def arange(start: Fact, stop: Fact, step: Fact, *, dtype: str) -> Fact:
    """The numbers from `start` up to `stop`, `step` apart."""
    operands = {"start": start, "stop": stop, "step": step}
    for name, operand in operands.items():
        if not isinstance(operand.type, UnknownType) and operand.tensor.has_rank:
            require_one_element(name, operand.tensor)
    if step.value is not None and not step.value.all():
        raise TypeRuleError("step cannot be zero")
    for name, operand in operands.items():
        if operand.value is not None and not np.isfinite(operand.value).all():
            raise TypeRuleError(f"{name} must be finite, got {operand.value.item()}")
    known = [fact.elements for fact in operands.values() if fact.elements is not None]
    if len(known) < len(operands):
        return Fact(TensorType([ANY], dtype))
    first, last, stride = (elements.item() for elements in known)
    are_integers = all(is_integer(fact.tensor.dtype) for fact in operands.values())
    count: Dim = ANY
    if all(map(is_number, (first, last, stride))):
        count = range_length(*known)
    elif are_integers and isinstance(stride, int):
        distance = last - first if stride > 0 else first - last
        count = dims.ceil_divide(dims.maximum(distance, 0), abs(stride))
    result = TensorType([count], dtype)
    if not (are_integers and dtype in SIZE_DTYPES and can_know_elements(result)):
        return Fact(result)
    return Fact.of(result, np.array([first + stride * i for i in range(int(count))], object))


def _sizes(sizes: list[Dim], dtype: str) -> Any:
    is_exact = dtype in ("", *SIZE_DTYPES) or all(map(is_number, sizes))
    return np.array(sizes, object) if is_exact else None


@op(
    "shape_of",
    kernel="creation:shape_of",
    elements=lambda data, *, dtype: _sizes(list(data.tensor.shape), dtype),
    shape_operands=(0,),
    traits=Trait.READS_SHAPE,
)
def shape_of(data: TensorType, *, dtype: str = "") -> TensorType:
    """The dimensions of `data`, as a vector."""
    return TensorType([data.rank], dtype or "int32")


@op(
    "ndarray_size",
    fusion=Fusion.INJECTIVE,
    kernel="creation:ndarray_size",
    elements=lambda data, *, dtype: _sizes([data.tensor.size], dtype),
    shape_operands=(0,),
    traits=Trait.READS_SHAPE,
)
def ndarray_size(data: TensorType, *, dtype: str = "") -> TensorType:
    """The number of elements in `data`."""
    return TensorType((), dtype or "int32")


def one_hot_type(
    indices: TensorType, on: TensorType, off: TensorType, depth: Dim, axis: int, dtype: str
) -> TensorType:
    """The result of a one_hot whose depth may be unknown."""
    require_one_element("on_value", on)
    require_one_element("off_value", off)
    return with_new_axis(indices, axis, depth).with_dtype(dtype or on.dtype)


@op(
    "one_hot",
    fusion=Fusion.OUT_ELEMWISE_FUSABLE,
    kernel="creation:one_hot",
    index_bound=lambda *_, depth, **__: {0: depth},
    family=Family.INDEXING,
)
def one_hot(
    indices: TensorType,
    on_value: TensorType,
    off_value: TensorType,
    *,
    depth: int = 1,
    axis: int = -1,
    dtype: str = "",
) -> TensorType:
    """A new axis of `depth` places, with `on_value` at each index and `off_value` elsewhere."""
    require_at_least("depth", depth, 1)
    return one_hot_type(indices, on_value, off_value, depth, axis, dtype)


@op("trilu", fusion=Fusion.ELEMWISE, kernel="creation:trilu", family=Family.INDEXING)
def trilu(data: TensorType, k: TensorType, *, upper: bool = True) -> TensorType:
    """The matrices of `data`, zero below their diagonal `k`, or above it if not `upper`."""
    require_rank("data", data, 2, or_more=True)
    require_integers("k", k)
    require_one_element("k", k)
    return data
