"""Optionals, which are a value or None when a program runs."""

from typing import Any

import numpy as np

from irviz.dialects.onnx.ops.declaration import host_kernel
from irviz.ir import UNKNOWN, Fact, OptionalType, TensorType, Type
from irviz.ir.errors import RunError
from irviz.ir.types import join_types

_BOOL = TensorType((), "bool")


def contents(type_: Type) -> Type:
    """The type inside an optional, or any other as it is."""
    return type_.element if isinstance(type_, OptionalType) else type_


def either(left: Type, right: Type) -> Type:
    """A type for both. Files pass a plain value for an optional, and the other way round."""
    joined = join_types(contents(left), contents(right))
    is_optional = isinstance(left, OptionalType) or isinstance(right, OptionalType)
    return OptionalType(joined) if is_optional else joined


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


host_kernel(
    "Optional",
    lambda value, *, type: value,
    lambda value, *, type: OptionalType(value.type if value else type or UNKNOWN),
)
host_kernel("OptionalHasElement", lambda value: np.array(value is not None), _has_element_fact)
host_kernel("OptionalGetElement", _present, lambda optional: contents(optional.type))
