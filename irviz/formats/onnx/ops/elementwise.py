"""Arithmetic, comparisons and logic."""

from functools import reduce

from irviz import ops
from irviz.formats.onnx.ops.building import cast, like, scalar, widened
from irviz.formats.onnx.ops.declaration import decomposition, kernel
from irviz.ir import Expr, Fact, Op, Operand, TensorType, get_op
from irviz.ir.dtypes import STRING, is_float, numpy_dtype
from irviz.ops.rules import broadcast_shapes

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
_VARIADIC = {"Max": "maximum", "Min": "minimum", "Sum": "add"}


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


@decomposition("Mean")
def mean(*terms: Expr) -> Expr:
    return reduce(ops.add, terms) / like(terms[0], len(terms))


@decomposition("Reciprocal")
def reciprocal(x: Operand) -> Expr:
    return like(x, 1) / x


@decomposition("Erf")
def erf(x: Operand) -> Expr:
    dtype = x.type.dtype
    return ops.erf(x) if is_float(dtype) else cast(ops.erf(cast(x, "float64")), dtype)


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
    if dtype == other or not (is_float(dtype) or is_float(other)):
        return ops.power(base, cast(exponent, dtype))
    fits = is_float(dtype) and numpy_dtype(dtype).itemsize <= 4 and other != "float64"
    working = "float32" if fits else "float64"
    return cast(ops.power(cast(base, working), cast(exponent, working)), dtype)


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
    if min and max and min.value is not None and max.value is not None and is_float(x.type.dtype):
        low, high = float(min.value.item()), float(max.value.item())
        if low <= high:
            return ops.clip(x, a_min=low, a_max=high)
    raised = ops.maximum(x, cast(scalar(min), x.type.dtype)) if min else x
    return ops.minimum(raised, cast(scalar(max), x.type.dtype)) if max else raised


def _comparable(x: Operand) -> Expr:
    return cast(x, "float32") if x.type.dtype.startswith("float8") else widened(x)
