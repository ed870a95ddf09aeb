"""How far rounding may move each tensor of the reference, measured by running it with noise."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import reduce

import numpy as np

from irviz.debug.by_value.whole_runs import WholeRun
from irviz.debug.measures import gaps, is_inexact, measure, same_shapes, widened
from irviz.debug.nodes import family_of
from irviz.debug.rounding import FLOAT32_UNIT, Noise
from irviz.debug.tolerance import mean_magnitude
from irviz.ir import Array, Constant, Expr, Family, Trait
from irviz.ir.expr import traits_of
from irviz.runtime.probing import probing
from irviz.runtime.value import Failure, Value

_MARGIN, _ELEMENT_MARGIN = 2, 8
# A long sum is off by this much even on exact operands.
_LEAST = 64 * FLOAT32_UNIT
# Noise would tell apart the elements that a mask has made equal.
_MASKED = -1e4
_FAR_LARGER, _FEWEST = 25, 4


class Allowance:
    """For tensors that are computed in floats whose rounding is `unit`, and at least float32's."""

    def __init__(self, run: WholeRun, unit: float, progress: Callable[[float], None]) -> None:
        self._run, self._least = run, max(_LEAST, 2 * unit)
        # Narrow floats are summed in float32 and rounded once, which float32 itself is not.
        self._size = unit / 2 if unit > FLOAT32_UNIT else 4 * FLOAT32_UNIT
        self._noisy: dict[Expr, list[Array]] = defaultdict(list)
        self._relative: dict[Expr, float] = {}
        self.widest = self._least
        # A few elements may stay put by luck.
        is_small = any(getattr(run.values[node], "size", 0) < 64 for node in run.outputs)
        self._samples = list(range(5 if is_small else 2))
        # In float32, one sample settles all but the close calls.
        at_once = len(self._samples) if is_small or unit > FLOAT32_UNIT else 1
        for done in range(1, at_once + 1):
            self.sample_again()
            progress(done / at_once)

    def sample_again(self) -> bool:
        """Make another run with noise, which can only widen it. False if there have been enough."""
        if not self._samples:
            return False
        self._run_with(Noise(2 + self._samples.pop(0)))
        self.widest = max(map(self.relative, self._relative), default=self._least)
        return True

    def relative(self, node: Expr) -> float:
        """The relative error that rounding may leave at `node`."""
        return max(_MARGIN * self._relative.get(node, 0.0), self._least)

    def absolute(self, node: Expr) -> Array:
        """The same for each element. Its row and its column stand in where its own noise is low."""
        value = self._run.values[node]
        size = np.nan_to_num(np.abs(widened(value)), posinf=0)
        # A sum may cancel, so an element rounds as its neighbours do, but not as far larger rows.
        has_rows = size.ndim > 1 and _FEWEST <= size.shape[-1] <= size.size / _FEWEST
        nearby = np.where(has_rows & (size > 0), _FAR_LARGER * _by_row_and_column(size), np.inf)
        least = self._least * (size + np.minimum(mean_magnitude(value) / 4, nearby))
        if node not in self._noisy:
            return np.asarray(least)
        moved = np.minimum(reduce(np.maximum, (gaps(value, n) for n in self._noisy[node])), 1e30)
        usual = np.sqrt(_by_row_and_column(np.square(moved, dtype=np.float64)))
        return np.asarray(least + _ELEMENT_MARGIN * np.maximum(moved, usual))

    @probing()
    def _run_with(self, noise: Noise) -> None:
        run, noisy = self._run, dict[Expr, Value]()
        nodes = [n for n in run.order if n in run.data and not isinstance(n, Constant)]
        uses = Counter(operand for node in nodes for operand in run.stepper.operands(node))
        for node in nodes:
            value = clean = run.values[node]
            sources = () if node in run.given else run.stepper.operands(node)
            if not noisy.keys().isdisjoint(sources):
                value = run.stepper.compute(node, [noisy.get(s, run.values[s]) for s in sources])
            if isinstance(value, Failure) or not same_shapes(clean, value):
                value = clean
            if is_inexact(value):
                value = self._disturbed(node, value, noise)
                self._note(node, clean, value)
            noisy[node] = value
            uses.subtract(sources)
            for source in sources:
                if not uses[source]:
                    noisy.pop(source, None)

    def _disturbed(self, node: Expr, value: Array, noise: Noise) -> Array:
        if (family := family_of(node)) in (Family.LAYOUT, Family.INDEXING):
            return value
        # Runtimes approximate an activation to within so much of 1, not of its value.
        absolute = FLOAT32_UNIT / 2 if family is Family.ACTIVATION else 0.0
        stays = (value == 0) | (value.real <= _MASKED)
        return np.where(stays, value, noise.added(value, self._size, absolute))

    def _note(self, node: Expr, clean: Array, noisy: Array) -> None:
        is_same = (
            Trait.ONLY_LAYOUT in traits_of(node)
            and (source := self._run.read(node)[0]) in self._relative
        )
        relative = self._relative[source] if is_same else measure(clean, noisy).relative
        if relative < np.inf:
            self._relative[node] = max(relative, self._relative.get(node, 0.0))
            self._noisy[node].append(noisy)


def _by_row_and_column(sizes: Array) -> Array:
    """For each element, the mean of its row or of its column, whichever is less."""
    if not sizes.size:
        return sizes
    rows = sizes.reshape(-1, sizes.shape[-1] if sizes.ndim else 1)
    return np.asarray(np.minimum(rows.mean(0), rows.mean(1, keepdims=True))).reshape(sizes.shape)
