"""The part of TVM's TIR that Relay programs use: numbers and dimensions."""

import typing

import numpy as np

from irviz.ir import Any, SymbolicDim, symbol
from irviz.ir.dtypes import dtype_name, numpy_dtype
from irviz.ir.out_of_scope import missing_names

__all__ = ["Any", "FloatImm", "IntImm", "SizeVar", "StringImm", "Var", "const"]
__getattr__ = missing_names(__name__)


class StandIn(type):
    """A class of TVM's whose instances are, here, those of the class `_actual`."""

    _actual: type

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls._actual)


class IntImm(metaclass=StandIn):
    """Gives `value` itself: attributes and dimensions are Python's. Every `int` is an instance."""

    _actual = int

    def __new__(cls, dtype: str, value: int) -> typing.Any:
        return int(value)


class FloatImm(metaclass=StandIn):
    """Gives `value` itself. Every `float` is an instance."""

    _actual = float

    def __new__(cls, dtype: str, value: float) -> typing.Any:
        return float(value)


class StringImm(metaclass=StandIn):
    """Gives `value` itself. Every `str` is an instance."""

    _actual = str

    def __new__(cls, value: str) -> typing.Any:
        return value


class Var(metaclass=StandIn):
    """Gives the dimension called `name`. Every symbolic dimension is an instance."""

    _actual = SymbolicDim

    def __new__(cls, name: str, dtype: str) -> typing.Any:
        return symbol(name)


SizeVar = Var


def const(value: typing.Any, dtype: typing.Any = None) -> typing.Any:
    """The Python number that `value` is in `dtype`."""
    return np.array(value, None if dtype is None else numpy_dtype(dtype_name(dtype))).item()
