"""Arithmetic, comparisons and logic."""

from functools import reduce

import ml_dtypes
import numpy as np

from irviz.dialects.onnx.ops.building import cast, like, real, scalar, type_of, widened
from irviz.dialects.onnx.ops.declaration import decomposition, kernel
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import broadcast_shapes
from irviz.ir import Expr, Fact, Op, Operand, TensorType, get_op
from irviz.ir.dtypes import STRING, is_float, numpy_dtype

_UNARY = {
    "Abs": "abs", "Acos": "acos", "Acosh": "acosh", "Asin": "asin", "Asinh": "asinh",
    "Atan": "atan", "Atanh": "atanh", "BitwiseNot": "bitwise_not", "Ceil": "ceil", "Cos": "cos",
    "Cosh": "cosh", "Exp": "exp", "Floor": "floor", "Log": "log", "Neg": "negative",
    "Not": "logical_not", "Relu": "nn.relu", "Sigmoid": "sigmoid", "Sign": "sign", "Sin": "sin",
    "Sinh": "sinh", "Sqrt": "sqrt", "Tan": "tan", "Tanh": "tanh",
}  # fmt: skip
_BINARY = {
    "Add": "add", "And": "logical_and", "BitwiseAnd": "bitwise_and", "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor", "Div": "divide", "Greater": "greater",
    "GreaterOrEqual": "greater_equal", "Less": "less", "LessOrEqual": "less_equal",
    "Mul": "multiply", "Or": "logical_or", "Sub": "subtract", "Xor": "logical_xor",
}  # fmt: skip
_VARIADIC = {"Max": "maximum", "Min": "minimum"}


def _declare_unary(op_type: str, relay: Op) -> None:
    decomposition(op_type)(lambda x: relay(x))


def _declare_binary(op_type: str, relay: Op) -> None:
    decomposition(op_type)(lambda a, b: relay(a, b))


def _declare_variadic(op_type: str, relay: Op) -> None:
    decomposition(op_type)(lambda *terms: reduce(relay, terms))


for _table, _declare in (
    (_UNARY, _declare_unary),
    (_BINARY, _declare_binary),
    (_VARIADIC, _declare_variadic),
):
    for _op_type, _name in _table.items():
        _declare(_op_type, get_op(_name))

kernel("Expm1", "elementwise:expm1")
kernel("Log1p", "elementwise:log1p")


@decomposition("Sum")
def sum_(*terms: Expr) -> Expr:
    if len(terms) <= 2:
        return reduce(ops.add, terms)
    return cast(reduce(ops.add, map(widened, terms)), type_of(terms[0]).dtype)


@decomposition("Mean")
def mean(*terms: Operand) -> Expr:
    total = reduce(ops.add, map(widened, terms))
    return cast(total / like(total, len(terms)), terms[0].type.dtype)


@decomposition("Reciprocal")
def reciprocal(x: Operand) -> Expr:
    return like(x, 1) / x


@decomposition("Erf")
def erf(x: Operand) -> Expr:
    return ops.erf(x) if is_float(x.type.dtype) else cast(ops.erf(real(x)), x.type.dtype)


def round_half_to_even(x: Expr) -> Expr:
    """ONNX's rounding. Relay's sends a half away from zero."""
    two = like(x, 2)
    is_half = ops.equal(ops.abs(x - ops.trunc(x)), like(x, 0.5))
    return ops.where(is_half, ops.round(x / two) * two, ops.round(x))


decomposition("Round")(round_half_to_even)


def _string_comparison(a: Fact, b: Fact) -> TensorType | None:
    if a.tensor.dtype != STRING:
        return None
    return TensorType(broadcast_shapes(a.tensor.shape, b.tensor.shape), "bool")


@decomposition("Equal", kernel="strings:equal", eager=True, rule=_string_comparison)
def equal(a: Operand, b: Operand) -> Expr | None:
    return None if a.type.dtype == STRING else ops.equal(a, b)


@decomposition("Pow")
def power(base: Operand, exponent: Operand) -> Expr:
    dtype, other = base.type.dtype, exponent.type.dtype
    if dtype == other:
        working = dtype
    elif not (is_float(dtype) or is_float(other)):
        working = "int64"
    elif is_float(dtype) and dtype != "float64" and _fits_float32(exponent):
        working = "float32"
    else:
        working = "float64"
    return cast(ops.power(cast(base, working), cast(exponent, working)), dtype)


def _fits_float32(exponent: Operand) -> bool:
    """A large integer would be rounded, and an odd one made even."""
    if exponent.value is not None and not is_float(exponent.type.dtype):
        return bool((np.abs(exponent.value.astype(np.float64)) <= 2**24).all())
    return bool(np.can_cast(numpy_dtype(exponent.type.dtype), np.float32))


@decomposition("Mod")
def modulo(a: Operand, b: Operand, *, fmod: int) -> Expr:
    return ops.mod(a, b) if fmod else ops.floor_mod(a, b)


@decomposition("BitShift")
def bit_shift(x: Operand, amount: Operand, *, direction: str) -> Expr:
    if direction not in ("LEFT", "RIGHT"):
        raise NotImplementedError(f"direction={direction!r}")
    return (ops.left_shift if direction == "LEFT" else ops.right_shift)(x, amount)


@decomposition("IsNaN")
def is_nan(x: Operand) -> Expr:
    return ops.isnan(_comparable(x))


@decomposition("IsInf")
def is_inf(x: Operand, *, detect_negative: int, detect_positive: int) -> Expr:
    values = _comparable(x)
    found = ops.isinf(values)
    if not detect_negative:
        found = ops.logical_and(found, values > like(values, 0))
    if not detect_positive:
        found = ops.logical_and(found, values < like(values, 0))
    return found


@decomposition("Where")
def where(condition: Operand, x: Operand, y: Operand) -> Expr:
    return ops.where(condition, x, y)


@decomposition("Clip")
def clip(x: Operand, min: Operand | None, max: Operand | None) -> Expr:
    dtype = x.type.dtype
    low, high = (bound and cast(scalar(bound), dtype) for bound in (min, max))
    if is_float(dtype):
        # A bound that is left out is the largest finite number, so it clips an infinity too.
        largest = float(ml_dtypes.finfo(numpy_dtype(dtype)).max)  # type: ignore[no-untyped-call]
        a_min, a_max = _known_bound(min, -largest), _known_bound(max, largest)
        if a_min is not None and a_max is not None and a_min <= a_max:
            return ops.clip(x, a_min=a_min, a_max=a_max)
        low, high = low or like(x, -largest), high or like(x, largest)
    raised = ops.maximum(x, low) if low else x
    return ops.minimum(raised, high) if high else raised


def _known_bound(bound: Operand | None, default: float) -> float | None:
    if bound is None:
        return default
    return None if bound.value is None else float(bound.value.item())


def _comparable(x: Operand) -> Expr:
    return cast(x, "float32") if x.type.dtype.startswith("float8") else widened(x)
