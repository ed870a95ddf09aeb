"""Whether two regions compute the same function: the nodes since the last tensors that agreed.

Both run again in float64, on the same operands. Rounding shrinks with the precision, and a fault
stays. What may stay all the same, such as the rounding of a folded weight, is measured: the regions
run with noise of that size, and each element may differ by as much as the noise moves it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from typing import TypeAlias

import numpy as np

from irviz.analysis.diffing.content import kind
from irviz.debug.engine import Compute, evaluate
from irviz.debug.measures import blocks, gaps, is_inexact, same_bits, same_shapes, tensors_in
from irviz.debug.reruns import Rerun
from irviz.debug.rounding import (
    FLOAT32_UNIT,
    LONG_SUM,
    Noise,
    float_dtypes,
    is_rounding_of,
    unit,
)
from irviz.ir import Array, Call, Constant, Expr, GlobalVar, post_order
from irviz.runtime.cache import ABSENT
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value

# For each side that can run, its value without noise and with it. Empty if their shapes differ.
_Sample: TypeAlias = list[tuple[Value, Value]]

_MOST_SAMPLES = 16
# An element may differ by this many times the most that a sample moved it.
MARGIN = 1.5
# Attributes, and constants such as the root of 2, are written with float32's digits or fewer.
_WRITTEN = 4


@dataclass(eq=False)
class Region:
    """The nodes of one graph from `target` back to its ends, whose values `end` gives."""

    stepper: Stepper
    target: Expr
    is_end: Callable[[Expr], bool]
    end: Callable[[Expr], Value]

    @cached_property
    def nodes(self) -> list[Expr]:
        """Operands first, with its leaves."""
        operands = self.stepper.operands
        return post_order(self.target, children=lambda n: () if self.is_end(n) else operands(n))

    @cached_property
    def calls(self) -> list[Expr]:
        """The nodes that compute something."""
        return [node for node in self.nodes if isinstance(node, Call) and not self.is_end(node)]

    @cached_property
    def calls_in_bodies(self) -> list[Expr]:
        """Those of the branches, bodies and functions that its nodes run."""
        module, own = self.stepper.module, set(self.nodes)

        def inner(node: Expr) -> list[Expr]:
            if isinstance(node, GlobalVar) and node.name_hint in module:
                return [module[node.name_hint]]
            return [child for child in node.children if child not in own]

        reached = post_order([n for n in self.nodes if not self.is_end(n)], children=inner)
        return [node for node in reached if isinstance(node, Call) and node not in own]

    @cached_property
    def leaves(self) -> dict[Expr, Value]:
        """The values that it starts from: those of the ends, and the constants."""
        ends = {node: self.end(node) for node in self.nodes if self.is_end(node)}
        constants = (node for node in self.nodes if isinstance(node, Constant) and node not in ends)
        return {node: self.stepper.compute(node, []) for node in constants} | ends

    def value(
        self, rerun: Compute | None = None, leaf: Callable[[Expr], Value] | None = None
    ) -> Value:
        """The value of `target`, as `rerun` computes it from what `leaf` gives for the leaves."""
        leaves, given = self.leaves, leaf or self.leaves.__getitem__
        step = rerun or self.stepper.compute

        def compute(node: Expr, operands: Sequence[Value]) -> Value:
            # A weight is widened or disturbed only when its turn comes.
            return given(node) if node in leaves else step(node, operands)

        def known(node: Expr) -> Value:
            return given(node) if self.is_end(node) else ABSENT

        return evaluate(self.stepper, [self.target], known, compute)[0]


class ExactRuns:
    """Two regions in float64. `shared` pairs the ends of `ours` with those of `theirs`.

    `dtypes` are the floats that they compute in.
    """

    def __init__(
        self,
        theirs: Region,
        ours: Region,
        shared: Iterable[tuple[Expr, Expr]],
        dtypes: frozenset[str],
    ) -> None:
        self._regions = theirs, ours
        is_double = 0 < unit(dtypes) < FLOAT32_UNIT
        self._least = LONG_SUM * unit(dtypes) if is_double else _WRITTEN * FLOAT32_UNIT
        self._leaves = dict(theirs.leaves), dict(ours.leaves)
        # The leaves of each side that may carry a rounding which the other side does not make.
        self._rounded = set(theirs.leaves), set(ours.leaves)
        for own, other in shared:
            if other in theirs.leaves:
                self._rounded[0].discard(other)
                self._rounded[1].discard(own)
        self._share_constants()
        self._trust_lone_change()

    def values(self, noise: Noise | None = None) -> tuple[Value, Value]:
        """The reference's result and ours."""
        return self._value(0, noise), self._value(1, noise)

    def _value(self, side: int, noise: Noise | None) -> Value:
        region = self._regions[side]
        rerun = Rerun(region.stepper, "float64", noise, self._least)

        def leaf(node: Expr) -> Value:
            stored = self._leaves[side][node]
            is_rounded = node in self._rounded[side]
            return rerun.stored(stored, float_dtypes(stored)) if is_rounded else rerun.held(stored)

        return region.value(rerun, leaf)

    def _share_constants(self) -> None:
        """A weight that is the other's rounding counts as equal to it."""
        by_shape: dict[tuple[int, ...], tuple[list[Expr], list[Expr]]] = {}
        for side, leaves in enumerate(self._leaves):
            for node, value in leaves.items():
                if isinstance(node, Constant) and is_inexact(value):
                    by_shape.setdefault(value.shape, ([], []))[side].append(node)
        for old, new in (pair for sides in by_shape.values() for pair in product(*sides)):
            a, b = self._leaves[0][old], self._leaves[1][new]
            if a.dtype == b.dtype:
                if not same_bits(a, b):
                    continue
            elif a.size > 1 and (is_rounding_of(a, b) or is_rounding_of(b, a)):
                self._leaves[0][old] = self._leaves[1][new] = max(a, b, key=lambda t: t.itemsize)
            else:
                continue
            self._rounded[0].discard(old)
            self._rounded[1].discard(new)

    def _trust_lone_change(self) -> None:
        """Where the same ops differ in one constant, nothing was folded: it was changed."""
        old, new = (list(map(kind, r.calls + r.calls_in_bodies)) for r in self._regions)
        left = [
            [
                leaves[node]
                for node in rounded
                if isinstance(node, Constant) and is_inexact(leaves[node])
            ]
            for leaves, rounded in zip(self._leaves, self._rounded, strict=True)
        ]
        if old == new and max(map(len, left)) == 1 and len(float_dtypes(left)) == 1:
            for rounded in self._rounded:
                rounded -= {node for node in rounded if isinstance(node, Constant)}


def is_same_function(
    runs: ExactRuns, seen_as: Callable[[Value, Value], tuple[Value, Value]], slack: float
) -> bool | None:
    """Whether the results differ by no more than noise and `slack`, or None if one has no value.

    `seen_as` brings the two into one layout.
    """
    exact = runs.values()
    if any(isinstance(value, Failure) for value in exact):
        return None
    theirs, ours = seen_as(*exact)

    def sample(noise: Noise) -> _Sample:
        noisy = runs.values(noise)
        if not all(map(same_shapes, exact, noisy)):
            return []
        return list(zip((theirs, ours), seen_as(*noisy), strict=True))

    return _is_covered(theirs, ours, sample, slack)


def is_within_allowance(
    region: Region, theirs: Value, dtypes: frozenset[str], slack: float
) -> bool | None:
    """Whether another runtime may have rounded its way to `theirs`, computing in `dtypes`."""
    coarsest = unit(dtypes)
    width = "float64" if dtypes & {"float64", "complex128"} else "float32"
    least = max(coarsest, LONG_SUM * min(coarsest, FLOAT32_UNIT))

    def run(noise: Noise | None) -> Value:
        rerun = Rerun(region.stepper, width, noise, least, is_foreign=True)

        def leaf(node: Expr) -> Value:
            value = region.leaves[node]
            # It may have kept more digits of a narrow operand than it shows.
            is_narrow = coarsest > FLOAT32_UNIT and not isinstance(node, Constant)
            return rerun.stored(value, dtypes) if is_narrow else rerun.held(value)

        return rerun.stored(region.value(rerun, leaf), dtypes)

    if isinstance(ours := run(None), Failure):
        return None

    def sample(noise: Noise) -> _Sample:
        return [(ours, noisy)] if same_shapes(ours, noisy := run(noise)) else []

    # Whether the smallest numbers are flushed to zero is up to the processor.
    slack = max(slack, float(np.finfo(width).smallest_normal))
    return _is_covered(theirs, ours, sample, slack)


def _is_covered(
    theirs: Value, ours: Value, sample: Callable[[Noise], _Sample], slack: float
) -> bool:
    """It goes a block at a time, with one sample in memory: the tensors may be large weights."""
    if not same_shapes(theirs, ours):
        return False
    open_, worst = [], 0.0
    for block in _blocks([theirs, ours]):
        open_.append((gap := gaps(*block)) > slack)
        worst = max(worst, float(gap.max(where=open_[-1], initial=0)))
    count, widest = 0, 0.0
    for seed in range(_MOST_SAMPLES):
        is_gross = count >= 2 and worst > 1000 * widest
        if not worst or is_gross:
            break
        if pairs := sample(Noise(seed)):
            worst, moved = _close([(theirs, ours), *pairs], open_, slack)
            count, widest = count + 1, max(widest, moved)
            pairs.clear()
    return not worst


def _close(pairs: _Sample, open_: Sequence[Array], slack: float) -> tuple[float, float]:
    """Takes from `open_` the gaps of the first pair that the other pairs' gaps cover.

    Gives the widest gap that is left, and the most that an open element moved.
    """
    worst = widest = 0.0
    for is_open, block in zip(open_, _blocks([*chain.from_iterable(pairs)]), strict=True):
        if is_open.any():
            gap, *moves = map(gaps, block[::2], block[1::2])
            moved = np.sum(moves, axis=0)
            widest = max(widest, float(moved.max(where=is_open, initial=0)))
            is_open &= gap > slack + MARGIN * moved
            worst = max(worst, float(gap.max(where=is_open, initial=0)))
    return worst, widest


def _blocks(values: Sequence[Value]) -> Iterator[list[Array]]:
    """The same few elements of each value, which all have the same shapes."""
    for tensors in zip(*map(tensors_in, values), strict=True):
        yield from blocks(*tensors)
