"""Arithmetic, comparisons and logic."""

from functools import partial, reduce

import ml_dtypes
import numpy as np

from irviz.dialects.onnx.ops.building import cast, like, real, scalar
from irviz.dialects.onnx.ops.declaration import decomposition, kernel
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import broadcast_shapes
from irviz.ir import Expr, Fact, Family, Op, Operand, TensorType, Trait, get_op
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
_elementwise = partial(decomposition, family=Family.ELEMENTWISE)


def _declare(op_type: str, relay: Op) -> None:
    traits = relay.traits & (Trait.COMMUTATIVE | Trait.IGNORES_MINUS_INF)
    declare = decomposition(op_type, family=relay.family, traits=traits, widens=relay.widens)
    if op_type in _VARIADIC:
        declare(lambda *terms: reduce(relay, terms))
    else:
        declare((lambda x: relay(x)) if op_type in _UNARY else lambda a, b: relay(a, b))


for _op_type, _name in (_UNARY | _BINARY | _VARIADIC).items():
    _declare(_op_type, get_op(_name))

kernel("Expm1", "elementwise:expm1", family=Family.ELEMENTWISE)
kernel("Log1p", "elementwise:log1p", family=Family.ELEMENTWISE)


@_elementwise("Sum")
def sum_(*terms: Expr) -> Expr:
    return reduce(ops.add, terms)


@_elementwise("Mean")
def mean(*terms: Expr) -> Expr:
    return reduce(ops.add, terms) / like(terms[0], len(terms))


@_elementwise("Reciprocal")
def reciprocal(x: Operand) -> Expr:
    return like(x, 1) / x


@decomposition("Erf", family=Family.ACTIVATION)
def erf(x: Operand) -> Expr:
    return ops.erf(x) if is_float(x.type.dtype) else cast(ops.erf(real(x)), x.type.dtype)


def round_half_to_even(x: Expr) -> Expr:
    """ONNX's rounding. Relay's sends a half away from zero."""
    two = like(x, 2)
    is_half = ops.equal(ops.abs(x - ops.trunc(x)), like(x, 0.5))
    return ops.where(is_half, ops.round(x / two) * two, ops.round(x))


_elementwise("Round", widens=False)(round_half_to_even)


def _string_comparison(a: Fact, b: Fact) -> TensorType | None:
    if a.tensor.dtype != STRING:
        return None
    return TensorType(broadcast_shapes(a.tensor.shape, b.tensor.shape), "bool")


@_elementwise("Equal", kernel="strings:equal", eager=True, rule=_string_comparison, widens=False)
def equal(a: Operand, b: Operand) -> Expr | None:
    return None if a.type.dtype == STRING else ops.equal(a, b)


@_elementwise("Pow")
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


@_elementwise("Mod")
def modulo(a: Operand, b: Operand, *, fmod: int) -> Expr:
    return ops.mod(a, b) if fmod else ops.floor_mod(a, b)


@_elementwise("BitShift")
def bit_shift(x: Operand, amount: Operand, *, direction: str) -> Expr:
    if direction not in ("LEFT", "RIGHT"):
        raise NotImplementedError(f"direction={direction!r}")
    return (ops.left_shift if direction == "LEFT" else ops.right_shift)(x, amount)


@_elementwise("IsNaN", widens=False)
def is_nan(x: Operand) -> Expr:
    return ops.isnan(_comparable(x))


@_elementwise("IsInf", widens=False)
def is_inf(x: Operand, *, detect_negative: int, detect_positive: int) -> Expr:
    values = _comparable(x)
    found = ops.isinf(values)
    if not detect_negative:
        found = ops.logical_and(found, values > like(values, 0))
    if not detect_positive:
        found = ops.logical_and(found, values < like(values, 0))
    return found


@_elementwise("Where", widens=False)
def where(condition: Operand, x: Operand, y: Operand) -> Expr:
    return ops.where(condition, x, y)


@decomposition("Clip", family=Family.ACTIVATION, traits=Trait.IGNORES_MINUS_INF, widens=False)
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
    return cast(x, "float32") if x.type.dtype.startswith("float8") else x
