"""Sequences, which are lists when a program runs."""

from functools import reduce

import numpy as np

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.declaration import host_kernel, kernel
from irviz.dialects.onnx.ops.node import only_element
from irviz.dialects.onnx.ops.optionals import contents
from irviz.dialects.relay.ops.rules import with_dims, with_new_axis
from irviz.ir import ANY, UNKNOWN, Array, Fact, Family, SequenceType, TensorType, Type
from irviz.ir.errors import RunError, TypeRuleError
from irviz.ir.types import join_types
from irviz.runtime.limits import MAX_TENSOR_BYTES, claim_memory
from irviz.runtime.value import Items, size_in_bytes

MAX_PARTS = 1_000_000


def element_type(sequence: Fact) -> Type:
    """The type of a sequence's items."""
    type_ = contents(sequence.type)
    if not (isinstance(type_, SequenceType) or type_ == UNKNOWN):
        raise TypeRuleError(f"expected a sequence, got {type_}")
    return type_.element if isinstance(type_, SequenceType) else UNKNOWN


def _position(position: Array | None, length: int, last: int) -> int:
    index = last if position is None else int(only_element("a position", position))
    if not -length <= index <= last or last < 0:
        raise RunError(f"position {index} is out of range for a sequence of {length}")
    return index + length if index < 0 else index


def _at(items: list[Array], position: Array) -> Array:
    return items[_position(position, len(items), len(items) - 1)]


def _within_limit(items: Items) -> Items:
    if items.nbytes > MAX_TENSOR_BYTES:
        raise RunError(f"it passes the limit for a sequence, {MAX_TENSOR_BYTES // 2**30} GiB")
    return items


def _insert(items: list[Array], item: Array, position: Array | None) -> Items:
    index = _position(position, len(items), len(items))
    return _within_limit(Items.of(items).inserted(index, item))


def _erase(items: list[Array], position: Array | None) -> Items:
    return Items.of(items).erased(_position(position, len(items), len(items) - 1))


def _joined(items: list[Array], *, axis: int, new_axis: int) -> Array:
    if not items:
        raise RunError("an empty sequence cannot be concatenated")
    claim_memory(size_in_bytes(items))
    return np.stack(items, axis) if new_axis else np.concatenate(items, axis)


def _joined_type(items: Fact, *, axis: int, new_axis: int) -> Type:
    element = element_type(items)
    if not (isinstance(element, TensorType) and element.has_rank):
        return element
    return (with_new_axis if new_axis else with_dims)(element, axis, ANY)


def _split(x: Array, split: Array | None, *, axis: int, keepdims: int) -> Items:
    return Items.of(_parts(x, split, axis, keepdims))


def _parts(x: Array, split: Array | None, axis: int, keepdims: int) -> list[Array]:
    length = x.shape[axis]
    each = int(split) if split is not None and split.ndim == 0 else 1
    if each < 1:
        raise RunError(f"the size of the parts must be positive, got {each}")
    is_even = split is None or split.ndim == 0
    if is_even and length > each * MAX_PARTS:
        raise RunError(f"it would make over {MAX_PARTS:,} parts, which is the limit")
    if split is None and not keepdims:
        return [np.asarray(item) for item in np.moveaxis(x, axis, 0)]
    if split is None or split.ndim == 0:
        return np.split(x, range(each, length, each), axis) if length else []
    if split.sum() != length or (split < 0).any():
        raise RunError(f"{length} cannot be split into parts of sizes {split.tolist()}")
    return np.split(x, np.cumsum(split)[:-1], axis)


host_kernel(
    "SequenceEmpty",
    lambda *, dtype: [],
    lambda *, dtype: SequenceType(TensorType(None, dtype_from_onnx(dtype or 1))),
)
host_kernel(
    "SequenceConstruct",
    lambda *items: _within_limit(Items.of(items)),
    lambda *items: SequenceType(reduce(join_types, [item.type for item in items])),
)
host_kernel(
    "SequenceInsert",
    _insert,
    lambda items, item: SequenceType(join_types(element_type(items), item.type)),
)
host_kernel("SequenceErase", _erase, lambda items: SequenceType(element_type(items)))
host_kernel("SequenceAt", _at, element_type)
host_kernel("SequenceLength", lambda items: np.array(len(items)), lambda: TensorType((), "int64"))
host_kernel("ConcatFromSequence", _joined, _joined_type, family=Family.LAYOUT)
kernel("SplitToSequence", _split, eager=True, family=Family.LAYOUT)
