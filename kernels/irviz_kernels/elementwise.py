"""Kernels that work element by element. Each is named after its op."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from irviz_kernels.dtypes import as_float, converted, extremes, is_float
from irviz_kernels.unstable.on_host import with_numpy_form


def _real(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """A function of real numbers, whose result has the operand's dtype even if that is integer."""
    return lambda data: function(as_float(data)).astype(data.dtype)


def _rounding(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda data: function(data) if is_float(data) else data


acos, acosh, asin, asinh = map(_real, (jnp.arccos, jnp.arccosh, jnp.arcsin, jnp.arcsinh))
atan, atanh, cos, cosh = map(_real, (jnp.arctan, jnp.arctanh, jnp.cos, jnp.cosh))
sin, sinh, tan, tanh = map(_real, (jnp.sin, jnp.sinh, jnp.tan, jnp.tanh))
exp, log, log2, log10 = map(_real, (jnp.exp, jnp.log, jnp.log2, jnp.log10))
erf, sigmoid, sqrt, rsqrt = map(_real, (lax.erf, lax.logistic, lax.sqrt, lax.rsqrt))
ceil, floor, trunc = map(_rounding, (jnp.ceil, jnp.floor, jnp.trunc))
round = _rounding(lambda data: lax.round(data, lax.RoundingMethod.AWAY_FROM_ZERO))

abs, negative, sign = jnp.abs, jnp.negative, jnp.sign
isfinite, isinf, isnan = jnp.isfinite, jnp.isinf, jnp.isnan
add, subtract, multiply = jnp.add, jnp.subtract, jnp.multiply
equal, not_equal, less, less_equal = jnp.equal, jnp.not_equal, jnp.less, jnp.less_equal
greater, greater_equal = jnp.greater, jnp.greater_equal
bitwise_and, bitwise_or, bitwise_xor = jnp.bitwise_and, jnp.bitwise_or, jnp.bitwise_xor
bitwise_not, left_shift, right_shift = jnp.bitwise_not, jnp.left_shift, jnp.right_shift
logical_and, logical_or, logical_xor = jnp.logical_and, jnp.logical_or, jnp.logical_xor
logical_not = jnp.logical_not
where = jnp.where


def larger(lhs: Array, rhs: Array) -> Array:
    """NaN wins. `jnp.maximum` loses it where XLA fuses it with a large reduction."""
    return jnp.where((lhs > rhs) | jnp.isnan(lhs), lhs, rhs)


def flushed(picked: Array) -> Array:
    """0 for a subnormal. Comparisons take one for 0, so it may have been picked wrongly."""
    # Not `picked * 0`, which the compiler takes for `picked` there.
    return jnp.where(picked == 0, jnp.zeros((), picked.dtype), picked)


def maximum(lhs: Array, rhs: Array) -> Array:
    return flushed(larger(lhs, rhs))


def minimum(lhs: Array, rhs: Array) -> Array:
    """NaN wins, as in `larger`."""
    return flushed(jnp.where((lhs < rhs) | jnp.isnan(lhs), lhs, rhs))


def _require_numbers(data: Array) -> None:
    if data.dtype == bool:
        raise TypeError("it takes numbers, not bool: cast the operands first")


def _divisor(lhs: Array, rhs: Array) -> Array:
    """`rhs`, with 1 where dividing integers would trap: XLA does that in the compiler's process.

    A division by zero is reported by the op's check. The lowest integer over -1 wraps around.
    """
    _require_numbers(rhs)
    if not jnp.issubdtype(rhs.dtype, jnp.integer):
        return rhs
    lowest = extremes(rhs.dtype)[0]
    overflows = (rhs == -1) & (lhs == lowest) if lowest else False
    return jnp.where((rhs == 0) | overflows, 1, rhs)


@with_numpy_form(np.divide)
def _divide_floats(lhs: Array, rhs: Array) -> Array:
    # XLA would multiply by the reciprocal of a broadcast divisor, which makes 49 / 49 less
    # than one. Picking NaN for NaN changes no result, and hides the broadcast from it.
    lhs, rhs = jnp.broadcast_arrays(lhs, rhs)
    return lax.div(lhs, jnp.where(jnp.isnan(lhs), lhs, rhs))


def divide(lhs: Array, rhs: Array) -> Array:
    """Integers round toward zero."""
    if is_float(lhs):
        return _divide_floats(lhs, rhs)
    lhs, rhs = jnp.broadcast_arrays(lhs, rhs)
    return lax.div(lhs, _divisor(lhs, rhs))


def trunc_divide(lhs: Array, rhs: Array) -> Array:
    return trunc(divide(lhs, rhs))


def floor_divide(lhs: Array, rhs: Array) -> Array:
    if is_float(lhs):
        return jnp.floor(divide(lhs, rhs))
    return jnp.floor_divide(lhs, _divisor(lhs, rhs))


def trunc_mod(lhs: Array, rhs: Array) -> Array:
    return jnp.fmod(lhs, _divisor(lhs, rhs))


mod = trunc_mod


def floor_mod(lhs: Array, rhs: Array) -> Array:
    """The remainder has the sign of `rhs`, even if it is zero."""
    rest = jnp.mod(lhs, _divisor(lhs, rhs))
    return jnp.copysign(rest, rhs) if is_float(lhs) else rest


def power(lhs: Array, rhs: Array) -> Array:
    _require_numbers(rhs)
    if rhs.ndim or not is_float(lhs):
        lhs, rhs = jnp.broadcast_arrays(lhs, rhs)
    if is_float(lhs):
        return lax.pow(lhs, rhs)

    # `jnp.power` reads only the lowest six bits of an integer exponent.
    def next_bit(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        product, square, bits = state
        return jnp.where(bits & 1, product * square, product), square * square, bits >> 1

    whole, *_ = lax.fori_loop(0, 8 * rhs.dtype.itemsize, next_bit, (jnp.ones_like(lhs), lhs, rhs))
    # A negative power of an integer is a fraction, which rounds to zero unless the base is 1 or -1.
    return jnp.where((rhs < 0) & (jnp.abs(lhs) != 1), 0, whole)


def cast(data: Array, *, dtype: str) -> Array:
    return converted(data, dtype)


def cast_like(data: Array, like: Array) -> Array:
    return converted(data, like.dtype)


def clip(data: Array, *, a_min: float, a_max: float) -> Array:
    if not is_float(data):
        lowest, highest = extremes(data.dtype)
        a_min, a_max = (int(min(max(bound, lowest), highest)) for bound in (a_min, a_max))
    low, high = jnp.asarray(a_min, data.dtype), jnp.asarray(a_max, data.dtype)
    return minimum(high, larger(low, data))


def _not_below_zero(data: Any, out: Any) -> Any:
    # `maximum` takes three times as long with a scalar. Adding 0 makes 0 of a -0.
    return np.add(data.clip(0, np.inf, out=out), 0, out=out)


@with_numpy_form(_not_below_zero)
def relu(data: Array) -> Array:
    return jnp.where(data <= 0, jnp.zeros((), data.dtype), data)


def leaky_relu(data: Array, *, alpha: float) -> Array:
    return jnp.where(data > 0, data, (data * alpha).astype(data.dtype))


def prelu(data: Array, alpha: Array, *, axis: int) -> Array:
    return jnp.where(data > 0, data, data * along(alpha, data, axis))


def bias_add(data: Array, bias: Array, *, axis: int) -> Array:
    return data + along(bias, data, axis)


def dropout(data: Array, *, rate: float) -> tuple[Array, Array]:
    """At inference nothing is dropped."""
    return data, jnp.ones_like(data)


def along(vector: Array, data: Array, axis: int) -> Array:
    """`vector`, shaped to broadcast along one axis of `data`."""
    return vector.reshape(vector.size, *[1] * (data.ndim - 1 - axis % data.ndim))
