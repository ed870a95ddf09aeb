"""Quantised integers, and the floats that they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from irviz.debug.measures import is_inexact
from irviz.ir import Array, Constant, Expr, TensorType, Trait
from irviz.ir.dtypes import is_integer
from irviz.ir.expr import traits_of
from irviz.runtime.stepper import Stepper

_QUANTISED = Trait.QUANTISES | Trait.ON_QUANTISED


@dataclass(frozen=True)
class Coding:
    """An integer `q` of `dtype` stands for `(q - zero) * scale`."""

    scale: float
    zero: int
    dtype: np.dtype

    def decoded(self, codes: Array) -> Array:
        """The floats that `codes` stand for."""
        return np.asarray((codes.astype(np.float32) - self.zero) * np.float32(self.scale))

    def encoded(self, floats: Array) -> Array:
        """The nearest codes. If they are held as floats, they keep their fractions."""
        if self.dtype.kind == "f":
            return np.asarray(floats.astype(self.dtype) / self.scale + self.zero)
        limits = ml_dtypes.iinfo(self.dtype)  # type: ignore[no-untyped-call]
        codes = np.rint(np.nan_to_num(floats.astype(np.float32) / self.scale)) + self.zero
        return np.asarray(np.clip(codes, limits.min, limits.max)).astype(self.dtype)


def is_quantised(node: Expr) -> bool:
    """Whether `node` makes or reads quantised integers, or is a table of bytes."""
    if isinstance(node, Constant) and isinstance(type_ := node.tensor.type, TensorType):
        return type_.dtype in ("int8", "uint8", "int4", "uint4") and type_.size != 1
    return bool(traits_of(node) & _QUANTISED)


def find_codings(stepper: Stepper) -> dict[Expr, Coding]:
    """The coding of the integers that are computed on, going by the op that reads them.

    A quantised op takes the scale and the zero point right after the integers. Integers that are
    only made to be decoded again are left out: their floats are the tensor to compare.
    """
    codings: dict[Expr, Coding] = {}
    computed_on: set[Expr] = set()
    for node in reversed(stepper.order):
        operands = stepper.operands(node)
        if traits_of(node) & _QUANTISED:
            for position, operand in enumerate(operands):
                if coding := _coding(operands[position + 1 : position + 3]):
                    codings.setdefault(operand, coding)
                    if Trait.QUANTISES not in traits_of(node):
                        computed_on.add(operand)
        elif node in codings and operands:
            # Such as a pool or a reshape between two quantised ops.
            codings.setdefault(operands[0], codings[node])
            computed_on.add(operands[0])
    return {
        node: coding
        for node, coding in codings.items()
        if node in computed_on or Trait.QUANTISES not in traits_of(node)
    }


def _coding(parameters: Sequence[Expr]) -> Coding | None:
    constants = [each for each in parameters if isinstance(each, Constant)]
    if len(constants) < 2 or any(each.tensor.missing or each.array.size != 1 for each in constants):
        return None
    scale, zero = (each.array for each in constants)
    if not (is_inexact(scale) and is_integer(zero.dtype.name) and scale.item() > 0):
        return None
    return Coding(float(scale.item()), int(zero.item()), zero.dtype)
