"""Holds the outputs that the two sides give, each running on its own, against each other."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
from irviz.debug.reruns import APPROXIMATION, Rerun
from irviz.debug.rounding import FLOAT32_UNIT, Noise, float_dtypes, unit
from irviz.ir import Constant, Expr
from irviz.runtime.stepper import Stepper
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


class Budget:
    """How far rounding may move the `outputs`, which pair our nodes with the reference's.

    It is the spread of a few whole runs with noise where they round, made only when needed.
    It `is_strict` after a change that was taken to be absorbed: then only the reference's count.
    """

    def __init__(
        self, known: Agreement, outputs: Sequence[tuple[Expr, Expr]], *, is_strict: bool
    ) -> None:
        self._known, self._outputs, self._is_strict = known, outputs, is_strict
        self._runs: list[tuple[dict[Expr, Value], dict[Expr, Value]]] = []
        self._dtypes = frozenset().union(*known.dtypes.values())

    def judged(self, node: Expr, counterpart: Expr, ours: Value, *, may_run: bool) -> TensorError:
        """The error of one output, with whether it agrees."""
        theirs = self._known.reference.value(counterpart)
        if (error := measure(theirs, ours)).agrees:
            return error
        agrees = self._known.tolerance.ruling(theirs, ours, self._dtypes)
        if agrees is None and error.absolute < math.inf and may_run:
            pairs = zip(tensors_in(theirs), tensors_in(ours), strict=True)
            is_float = all(is_inexact(a) or not distance(a, b) for a, b in pairs)
            agrees = is_float and self._is_rounding(node, counterpart, ours, error)
        return replace(error, agrees=bool(agrees))

    def spread(self, node: Expr, counterpart: Expr, ours: Value) -> TensorError:
        """The most that the runs so far moved an output."""
        theirs = self._known.reference.value(counterpart)
        errors = [measure(ours, new[node]) for _, new in self._runs or [self._run(0)]]
        errors += [measure(theirs, old[counterpart]) for old, _ in self._runs if old]
        finite = [error for error in errors if error.absolute < math.inf]
        relative = max((error.relative for error in finite), default=0.0)
        return TensorError(max((e.absolute for e in finite), default=0.0), relative, 0.0, False)

    def cause(self, node: Expr, counterpart: Expr, ours: Value, inputs: Mapping[Expr, Expr]) -> Why:
        """Why an output is out of its budget, going by the two graphs as one region each."""
        known = self._known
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
            moved = _distance(ours, new[node])
            if old:
                # Our side gets no more for being worse conditioned than the reference.
                usual = _distance(theirs, old[counterpart])
                moved = usual + min(moved, _WORSE_CONDITIONED * usual) * (not self._is_strict)
            if gap <= _MARGIN * moved:
                return True
            if gap > 100 * moved > 0:
                break
        return False

    def _is_nothing(self, node: Expr, counterpart: Expr, error: TensorError) -> bool:
        """Whether the output is all noise about zero, and so has no norm to be measured by."""
        known, reference = self._known, self._known.reference
        if isinstance(reference, Run):
            stepper, given, target = reference.stepper, reference.given, counterpart
        elif error.absolute <= 4 * APPROXIMATION:
            return True
        else:
            stepper, given, target = known.stepper, known.given, node
        rerun = Rerun(stepper, "float64")
        exact = evaluate(stepper, [target], among(given), rerun)[0]
        if isinstance(exact, Failure):
            return False
        size = _size(reference.value(counterpart)) or error.absolute
        return _size(exact) <= size / 1e4

    def _run(self, sample: int) -> tuple[dict[Expr, Value], dict[Expr, Value]]:
        if sample == len(self._runs):
            known, reference = self._known, self._known.reference
            ours, theirs = zip(*self._outputs, strict=True)
            old = {}
            if isinstance(reference, Run):
                old = _noisy(
                    Rerun(reference.stepper, None, Noise(2 * sample), unit(self._dtypes)),
                    reference.given,
                    theirs,
                )
            rerun = Rerun(known.stepper, None, Noise(2 * sample + 7), self._least, not old)
            self._runs.append((old, _noisy(rerun, known.given, ours)))
        return self._runs[sample]

    @cached_property
    def _least(self) -> float:
        """Another runtime may have computed in a narrower type than the model says."""
        reference = self._known.reference
        if isinstance(reference, Run):
            return 0.0
        return unit(frozenset().union(*(float_dtypes(value) for _, value in reference.survey())))


def _noisy(rerun: Rerun, given: Mapping[Expr, Value], outputs: Sequence[Expr]) -> dict[Expr, Value]:
    stepper: Stepper = rerun.stepper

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
    return dict(zip(outputs, evaluate(stepper, outputs, among(inputs), compute), strict=True))


def _distance(left: Value, right: Value) -> float:
    """The norm of the difference. A run that noise broke says nothing."""
    apart = distance(left, right) if same_shapes(left, right) else math.inf
    return apart if apart < math.inf else 0.0


def _size(value: Value) -> float:
    return math.hypot(*map(norm, tensors_in(value)))
