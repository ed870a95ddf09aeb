"""Ops that work element by element, with NumPy's broadcasting."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from irviz.dialects.relay.ops import symbolic
from irviz.dialects.relay.ops.elements import ElementsRule, mapped
from irviz.dialects.relay.ops.rules import (
    broadcast_shapes,
    channel_vectors,
    common_dtype,
    require_channel_vector,
)
from irviz.ir import Array, Fact, Family, Fusion, TensorType, Trait, TupleType, dims, op
from irviz.ir.dtypes import is_float, is_integer, numpy_dtype
from irviz.ir.errors import RunError, TypeRuleError
from irviz_kernels import movement

_elementwise = partial(op, family=Family.ELEMENTWISE)
_activation = partial(op, family=Family.ACTIVATION)
_cast = partial(op, family=Family.QUANTIZATION, traits=Trait.CASTS, fusion=Fusion.ELEMWISE)
# These are exact or round once as they are, and are too common to convert for nothing.
_ROUND_ONCE = (
    "abs", "add", "divide", "equal", "greater", "greater_equal", "less", "less_equal", "maximum",
    "minimum", "multiply", "negative", "nn.relu", "not_equal", "subtract",
)  # fmt: skip


def _declare(name: str, rule: Callable[..., TensorType], doc: str, **options: Any) -> None:
    kernel = "elementwise:" + name.removeprefix("nn.")
    _elementwise(name, kernel=kernel, doc=doc, widens=name not in _ROUND_ONCE, **options)(rule)


def _require_bits(name: str, tensor: TensorType) -> None:
    if ("bitwise" in name or "shift" in name) and is_float(tensor.dtype):
        raise TypeRuleError(f"{name} works on integers, got {tensor}")


def _unary(
    name: str, doc: str, elements: ElementsRule | None = None, *, dtype: str = "", **options: Any
) -> None:
    def rule(data: TensorType) -> TensorType:
        _require_bits(name, data)
        return data.with_dtype(dtype or data.dtype)

    _declare(name, rule, doc, fusion=Fusion.ELEMWISE, elements=elements, **options)


def _binary(
    name: str, doc: str, elements: ElementsRule | None = None, *, dtype: str = "", **options: Any
) -> None:
    def rule(lhs: TensorType, rhs: TensorType) -> TensorType:
        _require_bits(name, lhs)
        operand_dtype = common_dtype(lhs, rhs)
        return TensorType(broadcast_shapes(lhs.shape, rhs.shape), dtype or operand_dtype)

    _declare(name, rule, doc, fusion=Fusion.BROADCAST, elements=elements, **options)


def _rounded(function: Callable[[Array], Any]) -> ElementsRule:
    return mapped(lambda data: data if data.dtype.kind in "iub" else function(data), symbolic.same)


def _division(
    name: str, doc: str, on_integers: Any, on_floats: Any, on_dims: Any, **options: Any
) -> None:
    def numeric(lhs: Array, rhs: Array) -> Any:
        if is_float(lhs.dtype.name):
            return on_floats(lhs, rhs)
        return on_integers(lhs, rhs) if rhs.all() else None

    _binary(
        name, doc, mapped(numeric, on_dims), check=_check_divisor, checks_floats=False, **options
    )


def _check_divisor(lhs: Array, rhs: Array) -> None:
    if rhs.dtype.kind in "iu" and lhs.size and not rhs.all():
        raise RunError("an integer is divided by zero")


def _check_power(lhs: Array, rhs: Array) -> None:
    if rhs.dtype.kind == "i" and ((lhs == 0) & (rhs < 0)).any():
        raise RunError("the integer zero is raised to a negative power")


def _toward_zero(lhs: Array, rhs: Array) -> Any:
    return (lhs - np.fmod(lhs, rhs)) // rhs


for _name in ("acos", "asin", "atan", "cos", "sin", "tan"):
    _unary(_name, f"The trigonometric {_name} of each element, in radians.")
    _family = Family.ACTIVATION if _name == "tan" else Family.ELEMENTWISE
    _unary(_name + "h", f"The hyperbolic {_name} of each element.", family=_family)
_unary("erf", "The Gauss error function of each element.", family=Family.ACTIVATION)
_unary("exp", "e to the power of each element.", traits=Trait.IGNORES_MINUS_INF)
_unary("log", "The natural logarithm of each element.")
_unary("log2", "The logarithm of each element to base 2.")
_unary("log10", "The logarithm of each element to base 10.")
_unary("rsqrt", "One over the square root of each element.")
_unary("sqrt", "The square root of each element.")
_unary("sigmoid", "1 / (1 + exp(-x)) for each element x.", family=Family.ACTIVATION)
_unary("round", "The nearest whole number, with halves away from zero.")
_unary("nn.relu", "The larger of each element and zero.", family=Family.ACTIVATION)
_unary("bitwise_not", "Each element with its bits flipped.")
_unary("sign", "-1, 0 or 1, by the sign of each element.", mapped(np.sign))
_unary("abs", "The magnitude of each element.", mapped(np.abs, symbolic.absolute))
_unary("negative", "Each element with the other sign.", mapped(np.negative, operator.neg))
_unary("ceil", "Each element rounded up.", _rounded(np.ceil))
_unary("floor", "Each element rounded down.", _rounded(np.floor))
_unary("trunc", "Each element rounded toward zero.", _rounded(np.trunc))
_unary("isnan", "Whether each element is NaN.", dtype="bool")
_unary("isinf", "Whether each element is infinite.", dtype="bool")
_unary("isfinite", "Whether each element is neither NaN nor infinite.", dtype="bool")
_unary(
    "logical_not",
    "Whether each element is false.",
    mapped(np.logical_not, symbolic.logical_not),
    dtype="bool",
)

_binary("add", "lhs + rhs.", mapped(np.add, operator.add), traits=Trait.COMMUTATIVE)
_binary("subtract", "lhs - rhs.", mapped(np.subtract, operator.sub))
_binary(
    "multiply",
    "lhs * rhs.",
    mapped(np.multiply, operator.mul),
    traits=Trait.COMMUTATIVE | Trait.PRODUCT,
)
for _name, _word in (("maximum", "larger"), ("minimum", "smaller")):
    _elements = mapped(getattr(np, _name), getattr(dims, _name))
    _binary(_name, f"The {_word} of lhs and rhs.", _elements, traits=Trait.IGNORES_MINUS_INF)
_binary("power", "lhs to the power of rhs.", check=_check_power, checks_floats=False)
_binary("left_shift", "lhs << rhs. A shift by the width or more, or by less than 0, gives 0.")
_binary("right_shift", "lhs >> rhs, which keeps the sign. A shift out of range leaves only that.")
for _name in ("and", "or", "xor"):
    _binary(f"bitwise_{_name}", f"lhs {_name} rhs, bit by bit.")
    _on_dims = getattr(symbolic, f"logical_{_name}", symbolic.unknown)
    _elements = mapped(getattr(np, f"logical_{_name}"), _on_dims)
    _binary(f"logical_{_name}", f"lhs {_name} rhs, as truth values.", _elements, dtype="bool")
for _name, _sign in {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}.items():
    _elements = mapped(getattr(np, _name), getattr(symbolic, _name))
    _binary(_name, f"Whether lhs {_sign} rhs.", _elements, dtype="bool")

_division(
    "divide",
    "lhs / rhs. Integers round toward zero.",
    _toward_zero,
    np.divide,
    symbolic.trunc_divide,
    traits=Trait.QUOTIENT,
)
_division(
    "trunc_divide",
    "lhs / rhs, rounded toward zero.",
    _toward_zero,
    lambda lhs, rhs: np.trunc(lhs / rhs),
    symbolic.trunc_divide,
)
_division(
    "floor_divide",
    "lhs / rhs, rounded down.",
    np.floor_divide,
    lambda lhs, rhs: np.floor(lhs / rhs),
    symbolic.floor_divide,
)
_division("floor_mod", "The remainder with the sign of rhs.", np.mod, np.mod, symbolic.floor_mod)
for _name in ("mod", "trunc_mod"):
    _division(_name, "The remainder with the sign of lhs.", np.fmod, np.fmod, symbolic.trunc_mod)


@op(
    "copy",
    fusion=Fusion.ELEMWISE,
    kernel=movement.copy,
    elements=lambda data: data.elements,
    family=Family.LAYOUT,
    traits=Trait.REARRANGES,
)
def copy(data: TensorType) -> TensorType:
    """The tensor itself."""
    return data


@_activation(
    "clip",
    fusion=Fusion.ELEMWISE,
    kernel="elementwise:clip",
    traits=Trait.IGNORES_MINUS_INF,
    widens=False,
)
def clip(data: TensorType, *, a_min: float, a_max: float) -> TensorType:
    """Each element, kept from `a_min` to `a_max`."""
    return data


def _cast_numbers(data: Array, *, dtype: str) -> Any:
    target = numpy_dtype(dtype)
    if not all(kind in "biuf" for kind in (data.dtype.kind, target.kind)):
        return None
    # NumPy leaves a float that an integer type cannot hold undefined, and the kernel does not.
    if is_float(data.dtype.name) and is_integer(dtype):
        limits = np.iinfo(target)
        if not all(limits.min <= number <= limits.max for number in data.ravel().tolist()):
            return None
    return data.astype(target)


cast_elements = mapped(_cast_numbers, symbolic.cast)


@_cast("cast", kernel="elementwise:cast", elements=cast_elements)
def cast(data: TensorType, *, dtype: str) -> TensorType:
    """`data` in another dtype.

    A float becomes an integer by rounding toward zero. It stops at the integer type's limits, and
    NaN becomes 0. An integer that does not fit wraps around.
    """
    return data.with_dtype(dtype)


def _cast_like_elements(data: Fact, like: Fact) -> Any:
    return cast_elements(data, dtype=like.tensor.dtype)


@_cast(
    "cast_like", kernel="elementwise:cast_like", elements=_cast_like_elements, shape_operands=(1,)
)
def cast_like(data: TensorType, dtype_like: TensorType) -> TensorType:
    """`data` in the dtype of `dtype_like`."""
    return data.with_dtype(dtype_like.dtype)


@_elementwise(
    "where",
    fusion=Fusion.BROADCAST,
    kernel="elementwise:where",
    elements=mapped(np.where, symbolic.where),
    widens=False,
)
def where(condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
    """`x` where `condition` is not zero, and `y` elsewhere."""
    return TensorType(broadcast_shapes(condition.shape, x.shape, y.shape), common_dtype(x, y))


@_activation("nn.leaky_relu", fusion=Fusion.ELEMWISE, kernel="elementwise:leaky_relu")
def leaky_relu(data: TensorType, *, alpha: float = 0.25) -> TensorType:
    """`data`, with its negative elements times `alpha`."""
    return data


@_activation(
    "nn.prelu",
    fusion=Fusion.BROADCAST,
    kernel="elementwise:prelu",
    backward=channel_vectors,
    traits=Trait.TAKES_WEIGHTS,
)
def prelu(data: TensorType, alpha: TensorType, *, axis: int = 1) -> TensorType:
    """`data`, with its negative elements times the vector `alpha` along `axis`."""
    require_channel_vector("alpha", alpha, data, axis)
    return data


@_elementwise(
    "nn.bias_add",
    fusion=Fusion.BROADCAST,
    kernel="elementwise:bias_add",
    backward=channel_vectors,
    traits=Trait.TAKES_WEIGHTS,
    widens=False,
)
def bias_add(data: TensorType, bias: TensorType, *, axis: int = 1) -> TensorType:
    """`data` plus the vector `bias` along `axis`."""
    require_channel_vector("bias", bias, data, axis)
    return data


@op("nn.dropout", kernel="elementwise:dropout", family=Family.LAYOUT)
def dropout(data: TensorType, *, rate: float = 0.5) -> TupleType:
    """`data` and a mask of ones: nothing is dropped at inference."""
    return TupleType([data, data])
