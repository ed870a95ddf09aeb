"""Holds the outputs that the two sides give, each running on its own, against each other."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from irviz.debug.agreement import Agreement, Link, Why
from irviz.debug.engine import Run, among, evaluate
from irviz.debug.judge import cause_of
from irviz.debug.measures import (
    TensorError,
    distance,
    is_inexact,
    measure,
    norm,
    same_shapes,
    tensors_in,
)
from irviz.debug.reruns import APPROXIMATION, Rerun, exact_values
from irviz.debug.rounding import FLOAT32_UNIT, Noise, float_dtypes, unit
from irviz.ir import Constant, Expr
from irviz.runtime.value import Failure, Value

# An output that moves by more than this share of its norm is spoilt, whatever moved it.
SPOILT = 0.1
_MOST_RUNS = 3
_MARGIN = 2
_WORSE_CONDITIONED = 4
# A runtime's error on a small weight is the same for every element, and does not average out.
_SMALL_CONSTANT = 4096


@dataclass(frozen=True)
class OutputCheck:
    """An output of the reference: its `name`, its `id` in `Comparison.module`, and its `error`.

    The error is that of the two sides running on their own, the largest over the feeds. It is
    None if the output could not be checked, and then `problem` says why. A lost one has no ID.
    """

    name: str
    id: int | None
    error: TensorError | None
    problem: str = ""


class _Move(NamedTuple):
    """How far noise moved an output: the norm of the change, and the same as an error."""

    distance: float
    error: TensorError


class Budget:
    """How far rounding may move the outputs, whose values are `own` when our side runs alone.

    It is the spread of a few whole runs with noise where they round, made only when needed.
    It `is_strict` after a change that was taken to be absorbed: then only the reference's count.
    """

    def __init__(self, known: Agreement, own: Mapping[Expr, Value], *, is_strict: bool) -> None:
        self._known, self._own, self._is_strict = known, own, is_strict
        self._runs: list[tuple[dict[Expr, _Move], dict[Expr, _Move]]] = []
        self._dtypes = known.all_dtypes()

    def judged(self, node: Expr, counterpart: Expr, *, forgivable: float) -> TensorError:
        """The error of one output, with whether it agrees. Past `forgivable` it does not."""
        theirs, ours = self._known.reference.value(counterpart), self._own[node]
        if (error := measure(theirs, ours)).agrees:
            return error
        agrees = self._known.tolerance.ruling(theirs, ours, self._dtypes)
        if agrees is None and error.absolute < math.inf and error.relative <= forgivable:
            pairs = zip(tensors_in(theirs), tensors_in(ours), strict=True)
            is_float = all(is_inexact(a) or not distance(a, b) for a, b in pairs)
            agrees = is_float and self._is_rounding(node, counterpart, ours, error)
        return replace(error, agrees=bool(agrees))

    def spread(self, node: Expr, counterpart: Expr) -> TensorError:
        """The most that the runs so far moved an output."""
        errors = [new[node].error for _, new in self._runs or [self._run(0)]]
        errors += [old[counterpart].error for old, _ in self._runs if old]
        finite = [error for error in errors if error.absolute < math.inf]
        relative = max((error.relative for error in finite), default=0.0)
        return TensorError(max((e.absolute for e in finite), default=0.0), relative, 0.0, False)

    def cause(self, node: Expr, counterpart: Expr, inputs: Mapping[Expr, Expr]) -> Why:
        """Why an output is out of its budget, going by the two graphs as one region each."""
        known, ours = self._known, self._own[node]
        whole = replace(known, agreed={}, claimed=set(), dtypes={node: self._dtypes})
        for own in inputs.keys() & known.agreed.keys():
            whole.agree(own, known.agreed[own])
        error = measure(known.reference.value(counterpart), ours)
        if not isinstance(known.reference, Run):
            return Why.OVERFLOW if error.absolute == math.inf else Why.ROUNDING
        return cause_of(whole, node, Link(counterpart), ours, error) or Why.ROUNDING

    def _is_rounding(self, node: Expr, counterpart: Expr, ours: Value, error: TensorError) -> bool:
        theirs = self._known.reference.value(counterpart)
        if error.relative <= 4 * unit(float_dtypes(theirs, ours)) <= SPOILT:
            return True
        if error.relative > SPOILT and not self._is_nothing(node, counterpart, error):
            return False
        gap = _distance(theirs, ours)
        for count in range(_MOST_RUNS):
            old, new = self._run(count)
            moved = new[node].distance
            if old:
                # Our side gets no more for being worse conditioned than the reference.
                usual = old[counterpart].distance
                moved = usual + min(moved, _WORSE_CONDITIONED * usual) * (not self._is_strict)
            if gap <= _MARGIN * moved:
                return True
            if gap > 100 * moved > 0:
                break
        return False

    def _is_nothing(self, node: Expr, counterpart: Expr, error: TensorError) -> bool:
        """Whether the output is all noise about zero, and so has no norm to be measured by."""
        reference = self._known.reference
        if not isinstance(reference, Run) and error.absolute <= 4 * APPROXIMATION:
            return True
        size = _size(reference.value(counterpart)) or error.absolute
        return self._exact_sizes[counterpart if isinstance(reference, Run) else node] <= size / 1e4

    @cached_property
    def _exact_sizes(self) -> dict[Expr, float]:
        """The norms in float64 of the reference's outputs, or of ours if it cannot run again."""
        known, reference = self._known, self._known.reference
        if isinstance(reference, Run):
            exact = exact_values(reference.stepper, reference.given, self._their_outputs)
        else:
            exact = exact_values(known.stepper, known.given, [*self._own])
        return {n: math.inf if isinstance(v, Failure) else _size(v) for n, v in exact.items()}

    @property
    def _their_outputs(self) -> list[Expr]:
        return [counterpart for _, counterpart in self._known.counterparts.outputs]

    def _run(self, sample: int) -> tuple[dict[Expr, _Move], dict[Expr, _Move]]:
        if sample == len(self._runs):
            known, reference, old = self._known, self._known.reference, {}
            if isinstance(reference, Run):
                rerun = Rerun(reference.stepper, None, Noise(2 * sample), unit(self._dtypes))
                clean = {output: reference.value(output) for output in self._their_outputs}
                old = _moves(rerun, reference.given, clean)
            rerun = Rerun(known.stepper, None, Noise(2 * sample + 7), self._least, not old)
            self._runs.append((old, _moves(rerun, known.given, self._own)))
        return self._runs[sample]

    @cached_property
    def _least(self) -> float:
        """Another runtime may have computed in a narrower type than the model says."""
        reference = self._known.reference
        if isinstance(reference, Run):
            return 0.0
        return unit(frozenset().union(*(float_dtypes(value) for _, value in reference.survey())))


def _moves(
    rerun: Rerun, given: Mapping[Expr, Value], clean: Mapping[Expr, Value]
) -> dict[Expr, _Move]:
    def stored(value: Value) -> Value:
        assert rerun.noise is not None
        return rerun.noise.added(value, max(rerun.least, unit(float_dtypes(value))))

    def compute(node: Expr, operands: Sequence[Value]) -> Value:
        value = rerun(node, operands)
        is_small = isinstance(node, Constant) and getattr(value, "size", 0) <= _SMALL_CONSTANT
        return (
            stored(value)
            if is_small and max(rerun.least, unit(float_dtypes(value))) > FLOAT32_UNIT
            else value
        )

    inputs = {node: stored(value) for node, value in given.items()}
    noisy = evaluate(rerun.stepper, [*clean], among(inputs), compute)
    return {
        node: _Move(_distance(before, after), measure(before, after))
        for (node, before), after in zip(clean.items(), noisy, strict=True)
    }


def _distance(left: Value, right: Value) -> float:
    """The norm of the difference. A run that noise broke says nothing."""
    apart = distance(left, right) if same_shapes(left, right) else math.inf
    return apart if apart < math.inf else 0.0


def _size(value: Value) -> float:
    return math.hypot(*map(norm, tensors_in(value)))
