"""The values of a running program.

A tensor is a NumPy array, a tuple a tuple, ONNX's sequence a list, its empty optional None, and a
function a callable. A node that could not be computed has a Failure in its value's place.
"""

import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from irviz.ir import (
    UNKNOWN,
    Array,
    Expr,
    Fact,
    OptionalType,
    SequenceType,
    TensorType,
    TupleType,
    Type,
)
from irviz.ir.errors import IRVizError
from irviz.ir.types import join_types
from irviz.runtime.limits import OutOfMemoryError

Value: TypeAlias = Any
_GROUPS = tuple, list


@dataclass(frozen=True)
class Failure:
    """Why `node` has no value. Its users get the same Failure, and other nodes carry on."""

    node: Expr
    error: Exception

    def __post_init__(self) -> None:
        # A traceback would keep every value of the computation in memory.
        error: BaseException | None = self.error
        if not isinstance(error, IRVizError):
            where = "".join(traceback.format_tb(self.error.__traceback__))
            self.error.add_note(f"It was raised at:\n{where}")
        while error is not None and error.__traceback__ is not None:
            # The context may be an error that the caller is handling, so it is only let go.
            error.__traceback__ = error.__context__ = None
            error = error.__cause__


class FailedError(Exception):
    """Carries a Failure through a kernel that called a function."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Items(Sequence[Value], list[Value]):  # type: ignore[misc, metaclass]
    """A sequence that a loop can grow without a walk or a copy. It is not changed once it is made.

    Its items are the first `length` of a `store` that longer ones may share. It is a list to
    `isinstance`, as every sequence is, and the list's own memory stays empty.
    """

    def __init__(self, store: list[Value], length: int, element: Type, nbytes: int) -> None:
        self._store, self._length = store, length
        self.element, self.nbytes = element, nbytes

    @classmethod
    def of(cls, items: Sequence[Value]) -> "Items":
        """`items` as one of these."""
        if isinstance(items, Items):
            return items
        return cls(list(items), len(items), _common_type(items), sum(map(size_in_bytes, items)))

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Value]:
        return islice(self._store, self._length)

    def __getitem__(self, index: Any) -> Value:
        if isinstance(index, slice):
            return list(self)[index]
        return self._store[range(self._length)[index]]

    def __eq__(self, other: object) -> bool:
        return list(self) == (list(other) if isinstance(other, Items) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __add__(self, other: list[Value]) -> list[Value]:
        return [*self, *other]

    def __radd__(self, other: list[Value]) -> list[Value]:
        return [*other, *self]

    def copy(self) -> list[Value]:
        return list(self)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def inserted(self, index: int, item: Value) -> "Items":
        """A longer one, with `item` at `index`."""
        store, length = self._store, self._length
        if index == length == len(store):
            store.append(item)
        # Another thread may have appended first.
        if index != length or store[length] is not item:
            store = [*store[:index], item, *store[index:length]]
        element = join_types(self.element, type_of(item)) if self else type_of(item)
        return Items(store, length + 1, element, self.nbytes + size_in_bytes(item))

    def erased(self, index: int) -> "Items":
        """A shorter one, without the item at `index`. Its type may say less than it could."""
        store, length = self._store, self._length - 1
        nbytes = self.nbytes - size_in_bytes(store[index])
        kept = store if index == length else store[:index] + store[index + 1 : length + 1]
        return Items(kept, length, self.element, nbytes)


def is_tensor(value: Value) -> bool:
    """Whether `value` is an array, or stands for one."""
    return hasattr(value, "dtype")


def is_lasting(value: Value) -> bool:
    """Whether a later computation would give `value` too.

    A function belongs to its computation, and would carry its cancellation on.
    """
    if isinstance(value, Failure):
        return not isinstance(value.error, OutOfMemoryError | MemoryError)
    return not callable(value)


def to_host(value: Value) -> Value:
    """`value` with NumPy arrays for its tensors. They share memory with it."""
    if type(value) in _GROUPS:
        return type(value)(map(to_host, value))
    return np.asarray(value) if is_tensor(value) else value


def map_arrays(value: Value, change: Any) -> Value:
    """`value` with `change` applied to each tensor, as a NumPy array."""
    if isinstance(value, _GROUPS):
        group = tuple if isinstance(value, tuple) else list
        return group(map_arrays(item, change) for item in value)
    return change(np.asarray(value)) if is_tensor(value) else value


def read_only(array: Array) -> Array:
    """`array`, or a view of it, that cannot be written to."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view


def size_in_bytes(value: Value) -> int:
    """The memory that the tensors in `value` take."""
    if type(value) in _GROUPS:
        return sum(map(size_in_bytes, value))
    return getattr(value, "nbytes", 0)


def type_of(value: Value) -> Type:
    """The type of a value, with every dimension of a tensor known."""
    if is_tensor(value):
        return TensorType(value.shape, value.dtype)
    if isinstance(value, tuple):
        return TupleType(map(type_of, value))
    if isinstance(value, list):
        return SequenceType(value.element if isinstance(value, Items) else _common_type(value))
    return OptionalType(UNKNOWN) if value is None else UNKNOWN


def _common_type(items: Sequence[Value]) -> Type:
    # Most items are alike.
    kinds = {(item.shape, item.dtype) if is_tensor(item) else id(item): item for item in items}
    return reduce(join_types, map(type_of, kinds.values())) if items else UNKNOWN


def fact_of_value(value: Value) -> Fact:
    """The fact that states all of `value`."""
    if isinstance(value, tuple):
        return Fact.of_fields(tuple(map(fact_of_value, value)))
    is_numeric = is_tensor(value) and value.dtype.kind not in "OSUT"
    return Fact(type_of(value), np.asarray(value) if is_numeric else None)
