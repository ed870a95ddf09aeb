"""Builders for the ops that work element by element."""

from collections.abc import Callable
from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, Op
from irviz.relay.op.arguments import dtype_attr, named_after


def _unary(op: Op) -> Callable[..., Call]:
    return named_after(op)(lambda data: op(data))


def _binary(op: Op) -> Callable[..., Call]:
    return named_after(op)(lambda lhs, rhs: op(lhs, rhs))


abs = _unary(ops.abs)
acos = _unary(ops.acos)
acosh = _unary(ops.acosh)
asin = _unary(ops.asin)
asinh = _unary(ops.asinh)
atan = _unary(ops.atan)
atanh = _unary(ops.atanh)
bitwise_not = _unary(ops.bitwise_not)
ceil = _unary(ops.ceil)
copy = _unary(ops.copy)
cos = _unary(ops.cos)
cosh = _unary(ops.cosh)
erf = _unary(ops.erf)
exp = _unary(ops.exp)
floor = _unary(ops.floor)
isfinite = _unary(ops.isfinite)
isinf = _unary(ops.isinf)
isnan = _unary(ops.isnan)
log = _unary(ops.log)
log2 = _unary(ops.log2)
log10 = _unary(ops.log10)
logical_not = _unary(ops.logical_not)
negative = _unary(ops.negative)
ones_like = _unary(ops.ones_like)
round = _unary(ops.round)
rsqrt = _unary(ops.rsqrt)
sigmoid = _unary(ops.sigmoid)
sign = _unary(ops.sign)
sin = _unary(ops.sin)
sinh = _unary(ops.sinh)
sqrt = _unary(ops.sqrt)
tan = _unary(ops.tan)
tanh = _unary(ops.tanh)
trunc = _unary(ops.trunc)
zeros_like = _unary(ops.zeros_like)

add = _binary(ops.add)
bitwise_and = _binary(ops.bitwise_and)
bitwise_or = _binary(ops.bitwise_or)
bitwise_xor = _binary(ops.bitwise_xor)
divide = _binary(ops.divide)
equal = _binary(ops.equal)
floor_divide = _binary(ops.floor_divide)
floor_mod = _binary(ops.floor_mod)
greater = _binary(ops.greater)
greater_equal = _binary(ops.greater_equal)
left_shift = _binary(ops.left_shift)
less = _binary(ops.less)
less_equal = _binary(ops.less_equal)
logical_and = _binary(ops.logical_and)
logical_or = _binary(ops.logical_or)
logical_xor = _binary(ops.logical_xor)
maximum = _binary(ops.maximum)
minimum = _binary(ops.minimum)
mod = _binary(ops.mod)
multiply = _binary(ops.multiply)
not_equal = _binary(ops.not_equal)
power = _binary(ops.power)
right_shift = _binary(ops.right_shift)
subtract = _binary(ops.subtract)
trunc_divide = _binary(ops.trunc_divide)
trunc_mod = _binary(ops.trunc_mod)


def clip(a: Expr, a_min: float, a_max: float) -> Call:
    """Each element, kept from `a_min` to `a_max`."""
    return ops.clip(a, a_min=a_min, a_max=a_max)


def cast(data: Expr, dtype: Any) -> Call:
    """`data` in another dtype."""
    return ops.cast(data, dtype=dtype_attr(dtype))


def cast_like(data: Expr, dtype_like: Expr) -> Call:
    """`data` in the dtype of `dtype_like`."""
    return ops.cast_like(data, dtype_like)


def where(condition: Expr, x: Expr, y: Expr) -> Call:
    """`x` where `condition` is not zero, and `y` elsewhere."""
    return ops.where(condition, x, y)
