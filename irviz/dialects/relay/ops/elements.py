"""Helpers for the rules that work out the known elements of small tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from irviz.ir import ANY, Array, Fact, SymbolicDim
from irviz.ir import Any as AnyDim
from irviz.ir.dtypes import is_float
from irviz.ir.facts import can_know_elements

ElementsRule = Callable[..., Any]
# In any other dtype a size could wrap around.
SIZE_DTYPES = ("int32", "int64")


def partly_known(fact: Fact) -> Array | None:
    """A small tensor's elements, `ANY` where unknown. None if it is too large to track."""
    if fact.elements is not None:
        return fact.elements
    if not can_know_elements(fact.type):
        return None
    return np.full(fact.tensor.concrete_shape, ANY, object)


def is_number(element: object) -> bool:
    """Whether an element is known outright, and not a symbolic or unknown dimension."""
    return not isinstance(element, SymbolicDim | AnyDim)


def moved(kernel: Callable[..., Any]) -> ElementsRule:
    """The rule for an op that only moves the elements of its first operand.

    Of the other operands only the shapes are read.
    """

    def rule(data: Fact, *others: Fact, **attrs: Any) -> Any:
        if data.elements is None or not all(other.tensor.is_static for other in others):
            return None
        stand_ins = [np.broadcast_to(0, other.tensor.concrete_shape) for other in others]
        return kernel(data.elements, *stand_ins, **attrs)

    return rule


def mapped(numeric: Callable[..., Any], symbolic: Callable[..., Any] | None = None) -> ElementsRule:
    """The rule for an elementwise op.

    `numeric` takes NumPy arrays and gives None where the result is not defined. `symbolic` takes
    one element of each operand, at least one of them a dimension, and gives `ANY` if unsure.
    """

    def rule(*operands: Fact, **attrs: Any) -> Any:
        if all(operand.elements is None for operand in operands):
            return None
        with np.errstate(all="ignore"):
            values = [operand.value for operand in operands]
            if all(value is not None for value in values):
                return numeric(*values, **attrs)
            arrays = [array for array in map(partly_known, operands) if array is not None]
            dtypes = [operand.tensor.dtype for operand in operands]
            if symbolic is None or len(arrays) < len(operands) or any(map(is_float, dtypes)):
                return None

            def element(*items: Any) -> Any:
                if not all(map(is_number, items)):
                    return symbolic(*items, **attrs)
                result = numeric(*map(np.array, items, dtypes), **attrs)
                return ANY if result is None else result.item()

            return np.frompyfunc(element, len(arrays), 1)(*arrays)

    return rule
