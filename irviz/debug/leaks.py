"""Tells a change that the next nodes absorb from one that they only thin out.

A changed weight may move an output by less than a runtime could round it. But here the change is
known, so it can be taken back, and what it does can be held against the reference's true rounding.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from irviz.debug.agreement import Agreement, Why
from irviz.debug.engine import Run, among, evaluate
from irviz.debug.measures import measure, same_shapes
from irviz.debug.reruns import exact_values
from irviz.debug.rounding import float_dtypes, unit
from irviz.ir import Expr
from irviz.runtime.value import Value

# Two right runs end about 1.4 times as far apart as either is from the truth.
_BEYOND_ROUNDING = 4
_LEAST_ROUNDINGS = 6
_MOST_CHANGES = 4


class Leak(NamedTuple):
    """The node that was changed, and the output that it moves."""

    change: Expr
    output: Expr
    cause: Why


def first_leak(known: Agreement, changes: Sequence[Expr], own: Mapping[Expr, Value]) -> Leak | None:
    """The first of `changes` to which an output owes its error. `own` has the outputs' values."""
    reference = known.reference
    if not changes or not isinstance(reference, Run) or known.tolerance.is_given:
        return None
    counterparts = dict(known.counterparts.outputs)
    errors, exact = _beyond_rounding(reference, counterparts, own, unit(known.all_dtypes()))
    for change in changes[:_MOST_CHANGES] if errors else ():
        link = known.differences[change].link
        undone = link.as_ours(reference.value(link.counterpart))
        if not same_shapes(undone, known.our_region(change).value()):
            continue
        mended = evaluate(known.stepper, [*errors], among({**known.given, change: undone}))
        for (output, error), value in zip(errors.items(), mended, strict=True):
            other = counterparts[output]
            if measure(reference.value(other), value).relative < error / 2:
                ours = exact_values(known.stepper, known.given, [output])[output]
                stays = error / 2 < measure(exact[other], ours).relative < math.inf
                return Leak(change, output, Why.LOGIC if stays else Why.ROUNDING)
    return None


def _beyond_rounding(
    reference: Run, counterparts: Mapping[Expr, Expr], own: Mapping[Expr, Value], rounding: float
) -> tuple[dict[Expr, float], dict[Expr, Value]]:
    """The relative error of each output that is much further off than the reference's own is.

    With those come the reference's outputs in float64.
    """
    errors = {
        node: error
        for node, other in counterparts.items()
        if float_dtypes(theirs := reference.value(other))
        if _LEAST_ROUNDINGS * rounding < (error := measure(theirs, own[node]).relative) < math.inf
    }
    exact = exact_values(reference.stepper, reference.given, [counterparts[n] for n in errors])
    usual = {
        other: measure(value, reference.value(other)).relative for other, value in exact.items()
    }
    beyond = {n: e for n, e in errors.items() if e > _BEYOND_ROUNDING * usual[counterparts[n]]}
    return beyond, exact
