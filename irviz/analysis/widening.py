"""A node of 16-bit floats computes in float32 and rounds once, as it does on a device."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from irviz.ir import (
    Expr,
    Fact,
    Family,
    Op,
    Operand,
    TensorType,
    Tuple,
    TupleGetItem,
    TupleType,
    Type,
)
from irviz.ir.dtypes import numpy_dtype

_ARITHMETIC = (
    Family.LINEAR, Family.NORMALIZATION, Family.ACTIVATION, Family.REDUCTION, Family.ELEMENTWISE,
)  # fmt: skip
# Only Relay's ops compute on 8-bit floats, and they get the same.
_NARROW = ("float16", "bfloat16", "float8")
# Programs are found by the identity of their op.
_KEPT_STAND_INS = 256


def _converted_elements(data: Fact, *, dtype: str) -> Any:
    with np.errstate(over="ignore"):
        return None if data.value is None else data.value.astype(numpy_dtype(dtype))


_CONVERT = Op(
    "convert",
    rule=lambda data, *, dtype: data.with_dtype(dtype),
    elements=_converted_elements,
    kernel=lambda data, *, dtype: data.astype(numpy_dtype(dtype)),
)
_IN_FLOAT64 = Op(
    "in_float64", rule=lambda data: data.with_dtype("float64"), kernel="dtypes.in_float64"
)


def rounding_once(
    op: Op,
    facts: Sequence[Fact],
    infer: Callable[[Expr], Fact],
    convert: Callable[..., Expr] = _CONVERT,
) -> Op:
    """What computes `op` on such operands: `op` itself, or a stand-in if it widens some.

    The stand-in decomposes into `convert(x, dtype="float32")`, then `op`, then the way back.
    """
    if not (op.family in _ARITHMETIC if op.widens is None else op.widens):
        return op
    narrow = {n for n, fact in enumerate(facts) if _is_narrow(fact.type)} - {*op.static_operands}
    if not narrow or (op.kernel is None and op.decompose is None):
        return op

    def converted(value: Expr, type_: Type, dtype: str = "") -> Expr:
        if not _is_narrow(type_):
            return value
        if isinstance(type_, TensorType):
            return convert(value, dtype=dtype or type_.dtype)
        assert isinstance(type_, TupleType)
        fields = enumerate(type_.fields)
        return Tuple([converted(TupleGetItem(value, n), field, dtype) for n, field in fields])

    def decompose(*operands: Operand, **attrs: Any) -> Expr:
        typed: list[Expr] = list(operands)
        wide = typed.copy()
        for n in narrow:
            typed[n] = Operand(Fact(facts[n].type))
            wide[n] = converted(operands[n], facts[n].type, "float32")
        return converted(op(*wide, **attrs), infer(op(*typed, **attrs)).type)

    return _stand_in(op, decompose)


def converting_second(op: Op) -> Op:
    """A stand-in for `op` that first widens its second operand to the dtype of its first."""
    # Ops compare by name, but one that is declared again needs a new stand-in.
    return _converting_second(op, id(op))


@lru_cache(_KEPT_STAND_INS)
def _converting_second(op: Op, _: int) -> Op:
    def decompose(first: Operand, second: Operand, *others: Operand, **attrs: Any) -> Expr:
        dtype = first.type.dtype
        wide = _IN_FLOAT64(second) if dtype == "float64" else _CONVERT(second, dtype=dtype)
        return op(first, wide, *others, **attrs)

    return _stand_in(op, decompose)


def _stand_in(op: Op, decompose: Callable[..., Expr]) -> Op:
    return replace(op, rule=None, decompose=decompose, kernel=None, check=None, widens=False)


def _is_narrow(type_: Type) -> bool:
    if isinstance(type_, TupleType):
        return any(map(_is_narrow, type_.fields))
    return isinstance(type_, TensorType) and type_.dtype.startswith(_NARROW)
