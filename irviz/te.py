"""The part of TVM's tensor expressions that Relay programs use: named dimensions."""

from irviz.ir import SymbolicDim, symbol
from irviz.ir.out_of_scope import missing_names

__all__ = ["size_var", "var"]
__getattr__ = missing_names(__name__)


def var(name: str = "tindex", dtype: str = "int32") -> SymbolicDim:
    """The dimension called `name`, to use in a shape. Dimensions of one name are equal."""
    return symbol(name)


def size_var(name: str = "size", dtype: str = "int32") -> SymbolicDim:
    """The same as `var`: a dimension is never negative."""
    return symbol(name)
