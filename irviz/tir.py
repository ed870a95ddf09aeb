"""The part of TVM's TIR that Relay programs use: numbers and dimensions."""

import typing

from irviz.ir import Any, SymbolicDim, symbol
from irviz.ir.out_of_scope import refuse_missing_names

__all__ = ["Any", "FloatImm", "IntImm", "SizeVar", "StringImm", "Var"]
__getattr__ = refuse_missing_names(__name__)


class _StandIn(type):
    """A class of TVM's whose instances are, here, those of the class `_actual`."""

    _actual: type

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls._actual)


class IntImm(metaclass=_StandIn):
    """Gives `value` itself: attributes and dimensions are Python's. Every `int` is an instance."""

    _actual = int

    def __new__(cls, dtype: str, value: int) -> typing.Any:
        return int(value)


class FloatImm(metaclass=_StandIn):
    """Gives `value` itself. Every `float` is an instance."""

    _actual = float

    def __new__(cls, dtype: str, value: float) -> typing.Any:
        return float(value)


class StringImm(metaclass=_StandIn):
    """Gives `value` itself. Every `str` is an instance."""

    _actual = str

    def __new__(cls, value: str) -> typing.Any:
        return value


class Var(metaclass=_StandIn):
    """Gives the dimension called `name`. Every symbolic dimension is an instance."""

    _actual = SymbolicDim

    def __new__(cls, name: str, dtype: str) -> typing.Any:
        return symbol(name)


SizeVar = Var
