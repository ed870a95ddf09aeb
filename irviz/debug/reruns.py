"""Ways to run nodes again: in a wider float, and with noise where they round."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from irviz.debug.codes import is_quantised
from irviz.debug.engine import among, evaluate
from irviz.debug.measures import is_inexact, tensors_in
from irviz.debug.nodes import family_of
from irviz.debug.rounding import FLOAT32_UNIT, LONG_SUM, Noise, float_dtypes, limits, unit
from irviz.ir import Call, Expr, Family, Op, Trait
from irviz.ir.dtypes import is_float
from irviz.ir.expr import traits_of
from irviz.runtime.places import Watcher
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, is_tensor, map_arrays
from irviz_kernels.geometry import LARGE_MATRIX

# Runtimes approximate a sigmoid, tanh or erf to about this, however small its value.
APPROXIMATION = 2 * FLOAT32_UNIT
_EXACT = Family.LAYOUT, Family.INDEXING, Family.CONTROL
_ELEMENTWISE = Family.ELEMENTWISE, Family.ACTIVATION


@dataclass
class Rerun(Watcher):
    """Computes nodes, and those in their bodies, as a `Compute` of `engine.stream`.

    With `width`, every op computes in that dtype, and casts do not narrow them. With `noise`,
    each result moves as by its own rounding, and at least by `least` of itself. `is_foreign` adds
    what another runtime may do differently.
    """

    stepper: Stepper
    width: str | None = None
    noise: Noise | None = None
    least: float = 0.0
    is_foreign: bool = False

    def __call__(self, node: Expr, operands: Sequence[Value]) -> Value:
        step = partial(self.stepper.compute, node, watcher=self)
        is_op = isinstance(node, Call) and isinstance(node.op, Op)
        return self.compute(node, operands, step) if is_op else step(operands)

    def compute(self, node: Expr, operands: Sequence[Value], op: Callable[..., Value]) -> Value:
        traits = traits_of(node)
        if _moves_large_floats(node, operands):
            return self.held(op(operands))
        if self.width and isinstance(node, Call) and _multiplies_by_large_matrix(node, operands):
            wide = [self.widened(operands[0]), operands[1], *self.widened(list(operands[2:]))]
            op = partial(self._product, node, op)
        else:
            wide = self.widened(list(operands))
        given = self._disturbed(node, wide)
        result = op(given)
        if isinstance(result, Failure) and self.width == "float64":
            result = op(_as("float32", given))  # Some kernels go no wider.
        if isinstance(result, Failure):
            return result
        if given is not wide and not (float_dtypes(result) or is_quantised(node)):
            return op(wide)  # It only compares its operands, which rounds nothing.
        if self.width and Trait.CASTS in traits and is_inexact(result):
            return self.widened(operands[0]) if is_inexact(operands[0]) else self.widened(result)
        if self.noise is None or Trait.MOVES_ELEMENTS in traits:
            return self.widened(result)
        return self.noise.added(self.widened(result), *self._rounding(node, operands, result))

    def widened(self, value: Value) -> Value:
        """`value` with its floats in `width`."""
        return _as(self.width, value) if self.width else value

    def held(self, value: Value) -> Value:
        """The same, but that a large tensor is left for the ops that read it to widen."""
        return value if _is_large(value) else self.widened(value)

    def stored(self, value: Value, dtypes: frozenset[str]) -> Value:
        """`value`, moved as by being stored in the coarsest of `dtypes`, underflow included."""
        if self.noise is None:
            return self.held(value)
        # float32 holds the noise of a narrower float well, in half the memory.
        wide = (
            _as("float32", value)
            if _is_large(value) and value.itemsize < 4
            else self.widened(value)
        )
        floor = max((float(limits(dtype).smallest_subnormal) for dtype in dtypes), default=0.0)
        return self.noise.added(wide, unit(dtypes), floor / 2)

    def _product(self, node: Call, op: Callable[..., Value], operands: Sequence[Value]) -> Value:
        result = self.stepper.product(node, operands)
        # An op that has no kernel here may still run elsewhere, on operands of one dtype.
        return op(_as(operands[0].dtype.name, operands)) if isinstance(result, Failure) else result

    def _disturbed(self, node: Expr, operands: list[Value]) -> list[Value]:
        """A sum rounds by the size of its terms, not of its result: so one operand is moved too."""
        floats = [index for index, operand in enumerate(operands) if is_inexact(operand)]
        family = family_of(node)
        is_plain = family in _EXACT or (family in _ELEMENTWISE and len(floats) <= 2)
        if self.noise is None or not self.width or not floats or is_plain:
            return operands
        moved = self.noise.added(operands[floats[0]], self.least)
        return [*operands[: floats[0]], moved, *operands[floats[0] + 1 :]]

    def _rounding(
        self, node: Expr, operands: Sequence[Value], result: Value
    ) -> tuple[float, float]:
        own = unit(float_dtypes(result))
        is_exact = self.width == "float64" and own < FLOAT32_UNIT
        relative = max(self.least, own if is_exact or own > FLOAT32_UNIT else LONG_SUM * own)
        if not self.is_foreign:
            return relative, 0.0
        if family_of(node) is Family.ACTIVATION:
            return relative, APPROXIMATION * min(1, relative / FLOAT32_UNIT)
        if Trait.SPREADS_ROUNDING in traits_of(node):
            peak = np.abs(result).max(where=np.isfinite(result), initial=0)
            # For a length that is no power of 2, a runtime's error may grow with that length.
            roundings = max(LONG_SUM, 2 * result.shape[-2])
            return relative, roundings * min(own, FLOAT32_UNIT) * float(peak)
        sizes = [max((t.size for t in tensors_in(v)), default=1) for v in (operands[:1], result)]
        terms = sizes[0] / max(sizes[1], 1) if family_of(node) is Family.REDUCTION else 1
        return max(relative, math.sqrt(terms) * min(own, FLOAT32_UNIT)), 0.0


def exact_values(
    stepper: Stepper, given: Mapping[Expr, Value], nodes: Sequence[Expr]
) -> dict[Expr, Value]:
    """The values of `nodes` in a whole run in float64."""
    values = evaluate(stepper, nodes, among(given), Rerun(stepper, "float64"))
    return dict(zip(nodes, values, strict=True))


def _is_large(value: Value) -> bool:
    return is_tensor(value) and value.size >= LARGE_MATRIX


def _moves_large_floats(node: Expr, operands: Sequence[Value]) -> bool:
    moves = family_of(node) in _EXACT and Trait.MOVES_ELEMENTS in traits_of(node)
    return moves and any(map(_is_large, operands)) and len(float_dtypes(*operands)) == 1


def _multiplies_by_large_matrix(node: Call, operands: Sequence[Value]) -> bool:
    if family_of(node) is not Family.LINEAR or len(operands) < 2 or not _is_large(operands[1]):
        return False
    are_floats = all(is_tensor(each) and is_float(each.dtype.name) for each in operands[:2])
    return are_floats and operands[1].ndim == 2 and operands[1].itemsize < 8


def _as(dtype: str, value: Value) -> Value:
    def convert(tensor: np.ndarray) -> np.ndarray:
        if not is_inexact(tensor):
            return tensor
        wanted = np.result_type(dtype, np.complex64) if tensor.dtype.kind == "c" else dtype
        return tensor.astype(wanted, copy=False)

    with np.errstate(over="ignore"):
        return map_arrays(value, convert)
