"""Expressions under TVM's names, with its helpers for making them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from irviz.ir import (
    Call,
    Constant,
    Expr,
    GlobalVar,
    If,
    Let,
    NDArray,
    Span,
    TensorType,
    Tuple,
    TupleGetItem,
    Type,
    Var,
)
from irviz.ir.binding import bind
from irviz.ir.dtypes import dtype_name, numpy_dtype
from irviz.ir.errors import IRVizError
from irviz.ir.out_of_scope import missing_names

__all__ = [
    "Call", "Constant", "Expr", "GlobalVar", "If", "Let", "RelayExpr", "Tuple", "TupleGetItem",
    "TupleWrapper", "Var", "bind", "const", "var",
]  # fmt: skip
__getattr__ = missing_names(__name__)

RelayExpr = Expr
_NARROWED = {"int64": "int32", "float64": "float32"}


class TupleWrapper:
    """The result of an op that gives several tensors. Index it, or unpack it."""

    def __init__(self, tuple_value: Expr, size: int) -> None:
        self.tuple_value = tuple_value
        self.size = size

    def astuple(self) -> Expr:
        """The expression for the whole tuple."""
        return self.tuple_value

    def astext(self, *args: Any, **options: Any) -> str:
        """The text format of the whole tuple."""
        return self.tuple_value.astext(*args, **options)

    def __getitem__(self, index: int) -> TupleGetItem:
        if not -self.size <= index < self.size:
            raise IndexError(f"a tuple of {self.size} has no field {index}")
        return TupleGetItem(self.tuple_value, index % self.size)

    def __iter__(self) -> Iterator[TupleGetItem]:
        return (self[index] for index in range(self.size))

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"TupleWrapper({self.tuple_value}, {self.size})"


def var(
    name_hint: str,
    type_annotation: Type | str | None = None,
    shape: Iterable[Any] | None = None,
    dtype: Any = "float32",
    span: Span | None = None,
) -> Var:
    """A variable. Give it a type, or a `shape` and `dtype`, or neither to have it inferred.

    A dtype's name in place of the type makes a scalar. A string in `shape` names a dimension.
    """
    if shape is not None:
        if type_annotation is not None:
            raise IRVizError(f"give %{name_hint} a type or a shape, not both")
        type_annotation = TensorType(shape, dtype)
    elif isinstance(type_annotation, str):
        type_annotation = TensorType((), type_annotation)
    elif not isinstance(type_annotation, Type | None):
        raise IRVizError(
            f"the type of %{name_hint} must be a Type or a dtype's name, not {type_annotation!r}: "
            "pass a shape as shape=(...)"
        )
    return Var(name_hint, type_annotation, span)


def const(value: Any, dtype: Any = None, span: Span | None = None) -> Constant:
    """A constant from a number, a list or an array.

    As in TVM, 64-bit values become 32-bit unless `dtype` is given or they come from `nd.array`.
    """
    array = np.asarray(value)
    if array.dtype == object:
        raise IRVizError(f"a constant is made of numbers, not {type(value).__name__}")
    if dtype is None and not isinstance(value, NDArray):
        dtype = _NARROWED.get(array.dtype.name)
        if dtype == "int32" and not np.array_equal(array, array.astype(dtype)):
            raise IRVizError("this constant does not fit in int32: pass dtype='int64'")
    return Constant(array.astype(numpy_dtype(dtype_name(dtype))) if dtype else array, span)
