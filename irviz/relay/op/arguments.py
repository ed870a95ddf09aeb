"""Turns the arguments that TVM's builders accept into operands and attributes."""

from typing import Any

import numpy as np

from irviz.ir import Constant, Expr, Tuple
from irviz.ir.dtypes import dtype_name
from irviz.ir.errors import IRVizError
from irviz.relay.expr import const


def is_dynamic(*values: Any) -> bool:
    """Whether one of `values` is an expression whose value only a run can tell."""
    return any(isinstance(value, Expr) and not isinstance(value, Constant) for value in values)


def plain(value: Any) -> Any:
    """The numbers in a constant. Anything else stays as it is."""
    return value.array.tolist() if isinstance(value, Constant) else value


def operand(value: Any, dtype: str | None = None) -> Expr:
    """`value` as an expression."""
    return value if isinstance(value, Expr) else const(value, dtype)


def ints(value: Any, count: int = 1) -> tuple[int, ...] | None:
    """A list of integers, where a lone one stands for `count` of itself."""
    value = plain(value)
    if value is None:
        return None
    numbers: Any = value if np.iterable(value) else [value] * count
    if not all(isinstance(number, int | float | np.number | np.ndarray) for number in numbers):
        raise IRVizError(f"expected integers, or one expression for all of them, got {value!r}")
    if any(number % 1 for number in numbers):
        raise IRVizError(f"expected integers, got {value!r}")
    return tuple(map(int, numbers))


def full_padding(padding: Any, count: int) -> tuple[int, ...]:
    """The padding before each of `count` axes, then that after each."""
    sides = ints(padding) or ()
    if len(sides) not in (1, count, 2 * count):
        raise IRVizError(f"padding must be 1, {count} or {2 * count} numbers, got {padding!r}")
    return sides * (2 * count // len(sides))


def dtype_attr(dtype: Any) -> str:
    """The name of a dtype, or "" for none."""
    return "" if dtype is None else dtype_name(dtype)


def tuple_of(data: Any) -> Expr:
    """A list of expressions as a tuple. An expression that gives a tuple stays as it is."""
    if isinstance(data, Expr) and not isinstance(data, Tuple):
        return data
    if not (fields := list(data.fields if isinstance(data, Tuple) else data)):
        raise IRVizError("at least one tensor is needed")
    return Tuple(fields)
