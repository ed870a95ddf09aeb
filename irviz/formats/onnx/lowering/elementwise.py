"""Rules for the ops that work element by element."""

import math
from functools import partial

from irviz.formats.onnx.lowering.builder import RULES, Builder, lowers
from irviz.ir import Expr, Operand
from irviz.ir.dtypes import is_float

_SAME = {
    "abs": "Abs", "acos": "Acos", "acosh": "Acosh", "add": "Add", "asin": "Asin", "asinh": "Asinh",
    "atan": "Atan", "atanh": "Atanh", "copy": "Identity", "cos": "Cos", "cosh": "Cosh",
    "divide": "Div", "equal": "Equal", "erf": "Erf", "exp": "Exp", "greater": "Greater",
    "less": "Less", "log": "Log", "logical_and": "And", "logical_not": "Not", "logical_or": "Or",
    "logical_xor": "Xor", "maximum": "Max", "minimum": "Min", "multiply": "Mul", "negative": "Neg",
    "nn.relu": "Relu", "power": "Pow", "sigmoid": "Sigmoid", "sign": "Sign", "sin": "Sin",
    "sinh": "Sinh", "sqrt": "Sqrt", "subtract": "Sub", "tan": "Tan", "tanh": "Tanh",
}  # fmt: skip


def _same(op_type: str, g: Builder, *operands: Operand) -> Expr:
    return g(op_type, *operands)


def _bitwise(op_type: str, g: Builder, *operands: Operand) -> Expr:
    return g(op_type if g.result.dtype == "bool" else f"Bitwise{op_type}", *operands)


def _rounding(op_type: str, g: Builder, x: Operand) -> Expr:
    return g(op_type, x) if is_float(x.type.dtype) else x


def _logarithm(base: int, g: Builder, x: Operand) -> Expr:
    return g("Div", g("Log", x), g.like(x, math.log(base)))


def _or_equal(op_type: str, g: Builder, a: Operand, b: Operand) -> Expr:
    if g.opset >= 12:
        return g(f"{op_type}OrEqual", a, b)
    return g("Or", g(op_type, a, b), g("Equal", a, b))


def _shift(direction: str, g: Builder, x: Operand, bits: Operand) -> Expr:
    if x.type.dtype.startswith("uint"):
        return g("BitShift", x, bits, direction=direction)
    # BitShift takes no signed integers. A shift is a product with, or a floor division by, 2**bits.
    power = g("BitShift", g.constant(1, "uint64"), g.cast(bits, "uint64"), direction="LEFT")
    wide, factor = g.cast(x, "int64"), g.cast(power, "int64")
    shifted = g("Mul", wide, factor) if direction == "LEFT" else _floor_quotient(g, wide, factor)
    return g.cast(shifted, x.type.dtype)


RULES.update({name: partial(_same, op_type) for name, op_type in _SAME.items()})
RULES.update({f"bitwise_{n.lower()}": partial(_bitwise, n) for n in ("And", "Or", "Xor", "Not")})
RULES.update(ceil=partial(_rounding, "Ceil"), floor=partial(_rounding, "Floor"))
RULES.update(log2=partial(_logarithm, 2), log10=partial(_logarithm, 10))
RULES.update(less_equal=partial(_or_equal, "Less"), greater_equal=partial(_or_equal, "Greater"))
RULES.update(left_shift=partial(_shift, "LEFT"), right_shift=partial(_shift, "RIGHT"))


@lowers("not_equal")
def not_equal(g: Builder, a: Operand, b: Operand) -> Expr:
    return g("Not", g("Equal", a, b))


@lowers("rsqrt")
def rsqrt(g: Builder, x: Operand) -> Expr:
    return g("Reciprocal", g("Sqrt", x))


@lowers("isnan")
def isnan(g: Builder, x: Operand) -> Expr:
    return g("IsNaN", x) if is_float(x.type.dtype) else not_equal(g, x, x)


@lowers("isinf")
def isinf(g: Builder, x: Operand) -> Expr:
    return g("IsInf", x) if is_float(x.type.dtype) else not_equal(g, x, x)


@lowers("isfinite")
def isfinite(g: Builder, x: Operand) -> Expr:
    return g("Not", g("Or", isnan(g, x), isinf(g, x)))


def _truncated(g: Builder, x: Expr) -> Expr:
    return g("Mul", g("Sign", x), g("Floor", g("Abs", x)))


@lowers("trunc")
def trunc(g: Builder, x: Operand) -> Expr:
    return _truncated(g, x) if is_float(x.type.dtype) else x


@lowers("round")
def round_half_away(g: Builder, x: Operand) -> Expr:
    """ONNX's Round takes a half to the even neighbour, and Relay's away from zero."""
    if not is_float(x.type.dtype):
        return x
    whole = _truncated(g, x)
    is_near = g("Less", g("Abs", g("Sub", x, whole)), g.like(x, 0.5))
    return g("Where", is_near, whole, g("Add", whole, g("Sign", x)))


@lowers("trunc_divide")
def trunc_divide(g: Builder, a: Operand, b: Operand) -> Expr:
    return _truncated(g, g("Div", a, b)) if is_float(a.type.dtype) else g("Div", a, b)


def _floor_quotient(g: Builder, a: Expr, b: Expr) -> Expr:
    return g("Div", g("Sub", a, g("Mod", a, b)), b)


@lowers("floor_divide")
def floor_divide(g: Builder, a: Operand, b: Operand) -> Expr:
    return g("Floor", g("Div", a, b)) if is_float(a.type.dtype) else _floor_quotient(g, a, b)


@lowers("mod", "trunc_mod")
def trunc_mod(g: Builder, a: Operand, b: Operand) -> Expr:
    if is_float(a.type.dtype):
        return g("Mod", a, b, fmod=1)
    return g("Sub", a, g("Mul", g("Div", a, b), b))


@lowers("floor_mod")
def floor_mod(g: Builder, a: Operand, b: Operand) -> Expr:
    if not is_float(a.type.dtype):
        return g("Mod", a, b)
    rest = g("Mod", a, b, fmod=1)
    has_other_sign = g("Less", g("Mul", g("Sign", rest), g("Sign", b)), g.like(a, 0))
    return g("Where", has_other_sign, g("Add", rest, b), rest)


@lowers("clip")
def clip(g: Builder, x: Operand, *, a_min: float, a_max: float) -> Expr:
    low, high = (g.saturated(bound, x.type.dtype) for bound in (a_min, a_max))
    return g("Clip", x, min=low, max=high)


@lowers("cast", "cast_like")
def cast(g: Builder, x: Operand, *others: Operand, **_: str) -> Expr:
    return g.cast(x, g.result.dtype)


@lowers("where")
def where(g: Builder, condition: Operand, a: Operand, b: Operand) -> Expr:
    return g("Where", g.cast(condition, "bool"), a, b)


@lowers("nn.leaky_relu")
def leaky_relu(g: Builder, x: Operand, *, alpha: float) -> Expr:
    return g("LeakyRelu", x, alpha=alpha)
