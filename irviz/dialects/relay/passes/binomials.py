"""Factoring `a*x*x + b*x*y + c*y*y` into `a * (x + p*y) * (x + q*y)`, for SimplifyExpr.

It fires only where the dtype holds `p` and `q` exactly, so that the product is the same polynomial.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from irviz.ir import Call, Constant, Expr, TensorType
from irviz.ir.dtypes import is_float, is_integer, numpy_dtype
from irviz.passes.editing import calls, scalar
from irviz.passes.evaluation import is_readable

_Term = tuple[Fraction, Expr, Expr]
_IsPrivate = Callable[[Expr], bool]


def factored(call: Call, dtype: str, is_private: _IsPrivate) -> Expr | None:
    """The sum `call` as a product, if it is such a binomial."""
    if not (is_float(dtype) or is_integer(dtype)):
        return None
    terms = [_term(part, is_private) for part in _operands(call, "add", is_private)]
    squares = [term for term in terms if term and term[1] is term[2]]
    mixed = [term for term in terms if term and term[1] is not term[2]]
    if (len(terms), len(squares), len(mixed)) != (3, 2, 1):
        return None
    # A square without a factor leads, which saves a multiplication.
    (a, x, _), (c, y, _) = sorted(squares, key=lambda term: term[0] != 1)
    b, *pair = mixed[0]
    if set(pair) != {x, y} or a == 0 or (spread := _square_root(b * b - 4 * a * c)) is None:
        return None
    p, q = (b + spread) / (2 * a), (b - spread) / (2 * a)
    if not (_holds(dtype, p) and _holds(dtype, q)):
        return None

    def scaled(value: Expr, factor: Fraction) -> Expr:
        number = int(factor) if is_integer(dtype) else float(factor)
        return value if factor == 1 else value * scalar(number, dtype)

    first = x + scaled(y, p)
    return scaled(first * (first if p == q else x + scaled(y, q)), a)


def _operands(call: Call, op: str, is_private: _IsPrivate) -> list[Expr]:
    """The operands of `call`, with those of an inner call of the same `op` in its place."""
    groups = [arg.args if calls(arg, op) and is_private(arg) else (arg,) for arg in call.args]
    return [operand for group in groups for operand in group]


def _term(node: Expr, is_private: _IsPrivate) -> _Term | None:
    """`node` as a number times two expressions."""
    if not (calls(node, "multiply") and is_private(node)):
        return None
    factors = _operands(node, "multiply", is_private)
    numbers = [number for number in map(_number, factors) if number is not None]
    values = [factor for factor in factors if _number(factor) is None]
    if len(values) != 2 or len(numbers) > 1:
        return None
    return numbers[0] if numbers else Fraction(1), values[0], values[1]


def _number(node: Expr) -> Fraction | None:
    if not (isinstance(node, Constant) and is_readable(node)):
        return None
    if not (isinstance(node.tensor.type, TensorType) and node.tensor.type.rank == 0):
        return None
    return Fraction(node.array.item()) if np.isfinite(node.array) else None


def _square_root(value: Fraction) -> Fraction | None:
    root = Fraction(math.isqrt(abs(value.numerator)), math.isqrt(value.denominator))
    return root if root * root == value else None


def _holds(dtype: str, value: Fraction) -> bool:
    if abs(value) >= 2**63:
        return False
    with np.errstate(all="ignore"):
        return bool(np.array(float(value)).astype(numpy_dtype(dtype)).item() == value)
