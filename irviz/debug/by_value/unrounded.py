"""Runs a quantised model without rounding to codes, so that all that is left to differ is logic.

Each op gets its integers in float64, and so keeps their fractions.
"""

from collections.abc import Iterator, Mapping, Sequence

import ml_dtypes
import numpy as np

from irviz.debug.by_value.stored_weights import StoredWeight, stored_weight
from irviz.debug.by_value.whole_runs import WholeRun
from irviz.debug.codes import Coding, find_codings, is_quantised
from irviz.debug.engine import among, stream
from irviz.debug.measures import is_inexact, measure, same_shapes
from irviz.debug.nodes import family_of, tensor_name
from irviz.debug.rounding import FLOAT32_UNIT
from irviz.ir import Array, Call, Constant, Expr, Family, Trait, post_order
from irviz.ir.dtypes import dtype_name, is_integer
from irviz.ir.expr import traits_of
from irviz.runtime.places import Watcher
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, is_tensor

_SAMPLES, _MARGIN = 2, 2


class UnroundedRun(WholeRun):
    """`codes` are the nodes that would hold integers.

    `spread` is how far off each tensor may be, for the fractions that are not known.
    """

    def __init__(self, run: WholeRun, weights: Mapping[Expr, StoredWeight]) -> None:
        super().__init__(run.module, run.inputs, exact := _Unrounding(run, weights))
        self.codes, self.weights, self.spread = exact.codes, weights, dict[Expr, float]()
        for sample in range(_SAMPLES):
            stepper = _Unrounding(run, weights, sample)
            for node, value in stream(stepper, self.outputs, among(self.given)):
                error = measure(exact.meant(node, self.values[node]), exact.meant(node, value))
                self.spread[node] = max(_MARGIN * error.relative, self.spread.get(node, 0.0))


def unrounded(run: WholeRun, reference: WholeRun) -> UnroundedRun | None:
    """None if an op hides its codes, as in packed weights, or cannot do without rounding."""
    calls = [node for node in run.order if isinstance(node, Call) and is_quantised(node)]
    on_codes = (node for node in calls if Trait.ON_QUANTISED in traits_of(node))
    if run.capture or any(_takes_floats(_operands(run, node)) for node in on_codes):
        return None
    if any(_is_tiny_float(value) for node in calls for value in _operands(run, node)):
        return None
    named = (n for n in reference.order if isinstance(n, Constant) or n in reference.given)
    sources = {tensor_name(n): reference.values[n] for n in named if tensor_name(n)}
    stored = dict.fromkeys(leaf for node in calls for leaf in _stored_codes(run, node))
    new = UnroundedRun(run, {node: stored_weight(run.values[node], sources) for node in stored})
    results = [new.values[node] for node in calls]
    firsts = (each[0] if isinstance(each, tuple) else each for each in results)
    has_failed = any(isinstance(new.values[node], Failure) for node in new.outputs)
    is_alike = same_shapes(results, [run.values[node] for node in calls])
    is_wide = all(is_inexact(each) and not _is_tiny_float(each) for each in firsts)
    return new if is_wide and is_alike and not has_failed else None


class _Unrounding(Stepper):
    """With a `sample`, what is not known exactly is moved as far as it may be off."""

    def __init__(
        self, run: WholeRun, weights: Mapping[Expr, StoredWeight], sample: int | None = None
    ) -> None:
        super().__init__(run.module, run.given)
        self._weights = weights
        self.codes = {node for node, value in run.values.items() if _is_codes(value)}
        codings = find_codings(run.stepper).items()
        self._codings = {node: coding for node, coding in codings if node in self.codes}
        self._random = None if sample is None else np.random.default_rng(sample)

    def meant(self, node: Expr, value: Value) -> Value:
        """The floats that `value` stands for."""
        is_coded = node in self._codings and is_tensor(value)
        return self._codings[node].decoded(value) if is_coded else value

    def compute(
        self, node: Expr, operands: Sequence[Value], watcher: Watcher | None = None
    ) -> Value:
        if node in self._weights:
            return self._weights[node].unrounded(self._random).astype(np.float64)
        if not (isinstance(node, Call) and is_quantised(node)):
            return super().compute(node, operands, watcher)
        wide = [
            each.astype(np.float64) if source in self.codes and is_tensor(each) else each
            for source, each in zip(self.operands(node), operands, strict=True)
        ]
        for at, source in enumerate(self.operands(node)[:-2]):
            if source in self.codes and source not in self._weights and is_tensor(wide[at]):
                wide[at] = self._as_read(wide[at], *operands[at + 1 : at + 3])
        result = super().compute(node, wide, watcher)
        if isinstance(result, tuple) and len(result) == 3:  # It has chosen a scale and zero point.
            _, scale, zero = result
            return np.asarray(operands[0] / scale + zero, np.float64), scale, zero
        is_coded = node in self._codings and is_tensor(result)
        return _within_range(result, self._codings[node]) if is_coded else result

    def _as_read(self, codes: Array, scale: Value, zero: Value) -> Array:
        if not (is_inexact(scale) and _is_codes(zero) and scale.size == zero.size == 1):
            return codes
        if self._random:  # Beside a zero point, float32 drops a small fraction.
            lost = FLOAT32_UNIT * zero.item() * self._random.choice([-2, 2], codes.shape)
            codes = np.asarray(codes + lost)
        return _within_range(codes, Coding(float(scale.item()), zero.item(), zero.dtype))


def _within_range(codes: Array, coding: Coding) -> Array:
    """A range cuts nothing off, unless it stands for a ReLU, or for one with a cap such as 6."""
    limits = ml_dtypes.iinfo(coding.dtype)  # type: ignore[no-untyped-call]
    if coding.zero != limits.min:
        return codes
    top = (limits.max - limits.min) * coding.scale
    is_capped = abs(top - np.rint(top)) < 1e-5 * top
    return np.asarray(np.clip(codes, limits.min, limits.max if is_capped else None))


def _stored_codes(run: WholeRun, node: Expr) -> Iterator[Expr]:
    """The constants whose integers `node` computes on, as they are or as they were looked up."""

    def mover_of(each: Expr) -> Sequence[Expr]:
        return run.read(each)[:1] if family_of(each) in (Family.LAYOUT, Family.INDEXING) else ()

    values = _operands(run, node)
    has_scales = any(map(is_inexact, values))
    for at, (source, value) in enumerate(zip(run.stepper.operands(node), values, strict=True)):
        follows_scale = at > 0 and is_inexact(values[at - 1])
        is_zero_point = follows_scale if has_scales else at >= 2
        if _is_codes(value) and not is_zero_point:
            yield from (n for n in post_order(source, children=mover_of) if isinstance(n, Constant))


def _operands(run: WholeRun, node: Expr) -> list[Value]:
    return [run.values[each] for each in run.stepper.operands(node)]


def _takes_floats(operands: Sequence[Value]) -> bool:
    """Whether an op's data, and not just its scale, comes as floats that it rounds itself."""
    return is_inexact(operands[0]) and operands[0].size > 1


def _is_tiny_float(value: Value) -> bool:
    return is_inexact(value) and value.itemsize == 1


def _is_codes(value: Value) -> bool:
    return is_tensor(value) and is_integer(dtype_name(value.dtype)) and value.itemsize <= 4
