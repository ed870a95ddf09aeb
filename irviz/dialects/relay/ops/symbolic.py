"""Elementwise ops on dimensions. Each gives `ANY` unless its answer holds for every size."""

from typing import Any

from irviz.dialects.relay.ops.elements import SIZE_DTYPES, is_number
from irviz.ir import ANY, Dim, dims


def same(value: Any) -> Any:
    return value


def absolute(value: Dim) -> Dim:
    return dims.maximum(value, -value)


def floor_divide(left: Dim, right: Dim) -> Dim:
    return ANY if right == 0 else left // right


def floor_mod(left: Dim, right: Dim) -> Dim:
    return ANY if right == 0 else left % right


def trunc_divide(left: Dim, right: Dim) -> Dim:
    quotient = floor_divide(left, right)
    have_one_sign = dims.is_at_most(0, left) and dims.is_at_most(0, right)
    return quotient if have_one_sign or quotient * right == left else ANY


def trunc_mod(left: Dim, right: Dim) -> Dim:
    return left - trunc_divide(left, right) * right


def equal(left: Dim, right: Dim) -> Any:
    if left == right != ANY:
        return True
    return ANY if dims.may_equal(left, right) else False


def not_equal(left: Dim, right: Dim) -> Any:
    return logical_not(equal(left, right))


def less_equal(left: Dim, right: Dim) -> Any:
    if dims.is_at_most(left, right):
        return True
    return False if dims.is_at_most(right + 1, left) else ANY


def greater_equal(left: Dim, right: Dim) -> Any:
    return less_equal(right, left)


def less(left: Dim, right: Dim) -> Any:
    return logical_not(less_equal(right, left))


def greater(left: Dim, right: Dim) -> Any:
    return logical_not(less_equal(left, right))


def logical_not(value: Any) -> Any:
    return not value if is_number(value) else ANY


def logical_and(left: Any, right: Any) -> Any:
    return False if 0 in (left, right) else ANY


def logical_or(left: Any, right: Any) -> Any:
    return True if any(is_number(value) and value for value in (left, right)) else ANY


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if is_number(condition):
        return chosen if condition else otherwise
    return chosen if chosen == otherwise else ANY


def unknown(*_: Any) -> Any:
    return ANY


def cast(value: Dim, *, dtype: str) -> Any:
    if dtype == "bool":
        return not_equal(value, 0)
    return value if dtype in SIZE_DTYPES else ANY
