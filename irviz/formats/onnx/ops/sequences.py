"""Sequences, which are lists when a program runs, and optionals, which are a value or None."""

from functools import reduce
from typing import Any

import numpy as np

from irviz.formats.onnx.dtypes import dtype_from_onnx
from irviz.formats.onnx.ops.declaration import kernel
from irviz.ir import ANY, UNKNOWN, Array, Fact, OptionalType, SequenceType, TensorType, Type
from irviz.ir.errors import RunError, TypeRuleError
from irviz.ir.types import join_types
from irviz.runtime.limits import MAX_TENSOR_BYTES

MAX_PARTS = 1_000_000
_BOOL = TensorType((), "bool")


def element_type(sequence: Fact) -> Type:
    """The type of a sequence's items."""
    type_ = contents(sequence.type)
    if not (isinstance(type_, SequenceType) or type_ == UNKNOWN):
        raise TypeRuleError(f"expected a sequence, got {type_}")
    return type_.element if isinstance(type_, SequenceType) else UNKNOWN


def contents(type_: Type) -> Type:
    """The type inside an optional, or any other as it is."""
    return type_.element if isinstance(type_, OptionalType) else type_


def _declare(op_type: str, function: Any, rule: Any) -> None:
    kernel(op_type, function, rule=rule, reads_unknown=True, eager=True)


def _position(position: Array | None, length: int, last: int) -> int:
    index = last if position is None else int(position.item())
    if not -length <= index <= last or last < 0:
        raise RunError(f"position {index} is out of range for a sequence of {length}")
    return index + length if index < 0 else index


def _at(items: list[Array], position: Array) -> Array:
    return items[_position(position, len(items), len(items) - 1)]


def _within_limit(items: list[Array]) -> list[Array]:
    if sum(item.nbytes for item in items) > MAX_TENSOR_BYTES:
        raise RunError(f"it passes the limit for a sequence, {MAX_TENSOR_BYTES // 2**30} GiB")
    return items


def _insert(items: list[Array], item: Array, position: Array | None) -> list[Array]:
    index = _position(position, len(items), len(items))
    return _within_limit([*items[:index], item, *items[index:]])


def _erase(items: list[Array], position: Array | None) -> list[Array]:
    index = _position(position, len(items), len(items) - 1)
    return items[:index] + items[index + 1 :]


def _joined(items: list[Array], *, axis: int, new_axis: int) -> Array:
    if not items:
        raise RunError("an empty sequence cannot be concatenated")
    return np.stack(items, axis) if new_axis else np.concatenate(items, axis)


def _joined_type(items: Fact, *, axis: int, new_axis: int) -> Type:
    element = element_type(items)
    if not (isinstance(element, TensorType) and element.has_rank):
        return element
    sizes = list(element.shape)
    if new_axis:
        sizes.insert(element.with_shape([*sizes, 1]).axis(axis), ANY)
    else:
        sizes[element.axis(axis)] = ANY
    return element.with_shape(sizes)


def _split(x: Array, split: Array | None, *, axis: int, keepdims: int) -> list[Array]:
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


def _present(value: Any) -> Any:
    if value is None:
        raise RunError("the optional is empty")
    return value


def _has_element_fact(optional: Fact | None) -> Fact:
    if optional is not None and (
        isinstance(optional.type, OptionalType) or optional.type == UNKNOWN
    ):
        return Fact(_BOOL)
    return Fact.of(_BOOL, optional is not None)


_declare(
    "SequenceEmpty",
    lambda *, dtype: [],
    lambda *, dtype: SequenceType(TensorType(None, dtype_from_onnx(dtype or 1))),
)
_declare(
    "SequenceConstruct",
    lambda *items: _within_limit(list(items)),
    lambda *items: SequenceType(reduce(join_types, [item.type for item in items])),
)
_declare(
    "SequenceInsert",
    _insert,
    lambda items, item: SequenceType(join_types(element_type(items), item.type)),
)
_declare("SequenceErase", _erase, lambda items: SequenceType(element_type(items)))
_declare("SequenceAt", _at, element_type)
_declare("SequenceLength", lambda items: np.array(len(items)), lambda: TensorType((), "int64"))
_declare("ConcatFromSequence", _joined, _joined_type)
kernel("SplitToSequence", _split, eager=True)

_declare(
    "Optional",
    lambda value, *, type: value,
    lambda value, *, type: OptionalType(value.type if value else type or UNKNOWN),
)
_declare("OptionalHasElement", lambda value: np.array(value is not None), _has_element_fact)
_declare("OptionalGetElement", _present, lambda optional: contents(optional.type))
