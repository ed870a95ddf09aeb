"""Types under TVM's names."""

from typing import Any as AnyValue

from irviz.ir import Any, FuncType, TensorType, TupleType, Type
from irviz.ir.out_of_scope import missing_names
from irviz.ir.types import tensor_types_in

__all__ = [
    "Any",
    "FuncType",
    "IncompleteType",
    "TensorType",
    "TupleType",
    "Type",
    "is_dynamic",
    "scalar_type",
]
__getattr__ = missing_names(__name__)


def IncompleteType() -> None:
    """A type that is left to inference, which irviz writes as None."""


def scalar_type(dtype: AnyValue) -> TensorType:
    """The type of a tensor with no dimensions."""
    return TensorType((), dtype)


def is_dynamic(tensor_type: Type) -> bool:
    """Whether any dimension in the type is not an integer."""
    return not all(tensor.is_static for tensor in tensor_types_in(tensor_type))
