"""Rules for the ops that work element by element."""

import math
from functools import partial

from irviz.dialects.onnx.lowering.builder import RULES, Builder, lowers
from irviz.ir import Expr, Operand
from irviz.ir.dtypes import is_float
from irviz.ir.errors import UnsupportedError

_SAME = {
    "abs": "Abs", "acos": "Acos", "acosh": "Acosh", "add": "Add", "asin": "Asin", "asinh": "Asinh",
    "atan": "Atan", "atanh": "Atanh", "copy": "Identity", "cos": "Cos", "cosh": "Cosh",
    "divide": "Div", "equal": "Equal", "erf": "Erf", "exp": "Exp", "greater": "Greater",
    "less": "Less", "log": "Log", "logical_and": "And", "logical_not": "Not", "logical_or": "Or",
    "logical_xor": "Xor", "multiply": "Mul", "negative": "Neg",
    "nn.relu": "Relu", "power": "Pow", "sigmoid": "Sigmoid", "sign": "Sign", "sin": "Sin",
    "sinh": "Sinh", "sqrt": "Sqrt", "subtract": "Sub", "tan": "Tan", "tanh": "Tanh",
}  # fmt: skip


def _same(op_type: str, g: Builder, *operands: Operand) -> Expr:
    return g(op_type, *operands)


def _extreme(op_type: str, g: Builder, a: Operand, b: Operand) -> Expr:
    if g.opset < 8 and a.type.shape != b.type.shape:
        raise UnsupportedError(f"{op_type} does not broadcast in opset {g.opset}")
    return g(op_type, a, b)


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

    # Before opset 28 BitShift takes no signed integers. Flipping a negative number's bits before
    # and after a right shift makes the zeros that come in ones.
    def shifted(value: Expr) -> Expr:
        unsigned = (g.cast(operand, "uint64") for operand in (value, bits))
        return g.cast(g("BitShift", *unsigned, direction=direction), "int64")

    if direction == "LEFT":
        return g.cast(shifted(x), x.type.dtype)
    wide = g.cast(x, "int64")
    is_negative, ones = g("Less", wide, g.like(wide, 0)), g.like(wide, -1)

    def flipped(value: Expr) -> Expr:
        return g("Where", is_negative, g("Sub", ones, value), value)

    return g.cast(flipped(shifted(flipped(wide))), x.type.dtype)


RULES.update({name: partial(_same, op_type) for name, op_type in _SAME.items()})
RULES.update({f"bitwise_{n.lower()}": partial(_bitwise, n) for n in ("And", "Or", "Xor", "Not")})
RULES.update(maximum=partial(_extreme, "Max"), minimum=partial(_extreme, "Min"))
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
    """One less than Div gives, where that rounded up. Taking Mod off `a` first could overflow."""
    quotient = g("Div", a, b)
    is_floor = g("Equal", g("Sub", a, g("Mul", quotient, b)), g("Mod", a, b))
    return g("Sub", quotient, g.cast(g("Not", is_floor), g.type(a).dtype))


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
