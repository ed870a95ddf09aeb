"""The part of TVM's TIR that Relay programs use: numbers and dimensions."""

from irviz.ir import Any, SymbolicDim, symbol
from irviz.ir.out_of_scope import refuse_missing_names

__all__ = ["Any", "FloatImm", "IntImm", "SizeVar", "StringImm", "Var"]
__getattr__ = refuse_missing_names(__name__)


def IntImm(dtype: str, value: int) -> int:
    """`value` itself: attributes and dimensions are Python's numbers."""
    return int(value)


def FloatImm(dtype: str, value: float) -> float:
    """`value` itself."""
    return float(value)


def StringImm(value: str) -> str:
    """`value` itself."""
    return value


def Var(name: str, dtype: str) -> SymbolicDim:
    """The dimension called `name`."""
    return symbol(name)


SizeVar = Var
