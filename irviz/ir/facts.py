"""What is known of a value before the program runs."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from irviz.ir.dims import ANY, Any, Dim, SymbolicDim
from irviz.ir.dtypes import STRING, is_float, is_integer, numpy_dtype
from irviz.ir.errors import TypeRuleError
from irviz.ir.tensor import Array
from irviz.ir.types import UNKNOWN, TensorType, TupleType, Type

MAX_KNOWN_ELEMENTS = 128
# Folding raises it for one call, which NumPy then computes with no need to compile.
known_elements_limit = ContextVar("known elements", default=MAX_KNOWN_ELEMENTS)


@dataclass(slots=True, eq=False)
class Fact:
    """A value's type and, for a small tensor, those of its elements that are known.

    `elements` has the tensor's shape. It has the tensor's dtype when all are numbers, and otherwise
    holds dimensions as objects. A tuple may have a fact for each of its `fields`. For a function
    that is an op's operand, `apply(*argument_facts)` types the body and gives the result's fact.
    """

    type: Type
    elements: Array | None = None
    fields: tuple[Fact, ...] | None = None
    apply: Callable[..., Fact] | None = None

    @classmethod
    def of(cls, type_: Type, elements: object) -> Fact:
        """The fact for a tensor with these elements, given as numbers or dimensions."""
        if elements is None or not can_know_elements(type_):
            return Fact(type_)
        assert isinstance(type_, TensorType)
        array = np.asarray(elements).reshape(type_.concrete_shape)
        if array.dtype == object and any(isinstance(e, SymbolicDim | Any) for e in array.flat):
            is_useful = not is_float(type_.dtype) and any(e != ANY for e in array.flat)
            return Fact(type_, array if is_useful else None)
        try:
            return Fact(type_, array.astype(numpy_dtype(type_.dtype), copy=False))
        except OverflowError:
            return Fact(type_)

    @classmethod
    def of_fields(cls, fields: tuple[Fact, ...]) -> Fact:
        """The fact for a tuple of these values."""
        return Fact(TupleType([field.type for field in fields]), fields=fields)

    @property
    def tensor(self) -> TensorType:
        """The type, which must be a tensor's."""
        if not isinstance(self.type, TensorType):
            raise TypeRuleError(f"expected a tensor, got {self.type}")
        return self.type

    @property
    def value(self) -> Array | None:
        """The tensor itself, if every element is a known number."""
        return None if self.elements is None or self.elements.dtype == object else self.elements

    @property
    def whole(self) -> Array | tuple[object, ...] | None:
        """The same, and for a tuple that of each field, if all are known."""
        if not isinstance(self.type, TupleType):
            return self.value
        fields = tuple([self.field(index).whole for index in range(len(self.type.fields))])
        return None if any(field is None for field in fields) else fields

    @property
    def dims(self) -> tuple[Dim, ...] | None:
        """An integer tensor's elements in order, `ANY` where unknown. None if their count is."""
        if self.elements is not None:
            return tuple(self.elements.reshape(-1).tolist())
        return (ANY,) * int(self.tensor.size) if can_know_elements(self.type) else None

    @property
    def key(self) -> Hashable:
        """Equal for facts that say the same."""
        if self.fields is not None:
            return tuple([field.key for field in self.fields])
        if self.elements is None:
            return self.type
        return self.type, self.dims if self.value is None else self.value.tobytes()

    def field(self, index: int) -> Fact:
        """The fact for one field of a tuple."""
        if self.type == UNKNOWN:
            return NOTHING_KNOWN
        if not isinstance(self.type, TupleType):
            raise TypeRuleError(f"only a tuple has fields, and this is {self.type}")
        if not 0 <= index < len(self.type.fields):
            raise TypeRuleError(f"the tuple {self.type} has no field {index}")
        return Fact(self.type.fields[index]) if self.fields is None else self.fields[index]


NOTHING_KNOWN = Fact(UNKNOWN)


def can_know_elements(type_: Type) -> bool:
    """Whether a value of this type is a tensor of numbers small enough to be tracked."""
    if not isinstance(type_, TensorType) or not type_.is_static or type_.dtype == STRING:
        return False
    is_number = type_.dtype == "bool" or is_integer(type_.dtype) or is_float(type_.dtype)
    return is_number and int(type_.size) <= known_elements_limit.get()
