"""The reproducer: a cut of one side, with the tensors that the other gave.

The side that is cut is the one that is no capture, or else the second.
"""

from collections.abc import Mapping

import numpy as np

from irviz.debug.agreement import Link
from irviz.debug.by_value.paired_runs import PairedRuns
from irviz.debug.by_value.whole_runs import WholeRun
from irviz.debug.measures import gaps, is_inexact, same_shapes
from irviz.debug.nodes import tensor_name
from irviz.debug.reproducer import CapturedInputs, Reproducer, cut
from irviz.ir import Expr, Var
from irviz.runtime.value import Failure, Value


def smallest(runs: PairedRuns, link: Link, ours: Expr) -> Reproducer:
    """From the last tensors that agree to the pair that does not."""
    settled, theirs = runs.matches.settled, runs.theirs.values
    if _cut_side(runs) is runs.theirs:
        fed = {node: theirs[node] for node in settled[0]}
    else:
        links = {node: runs.links[node].link for node in settled[1] & runs.links.keys()}
        fed = {node: each.as_ours(theirs[each.counterpart]) for node, each in links.items()}
    return _reproducer(runs, link, ours, fed)


def whole(runs: PairedRuns, theirs: Expr, ours: Expr) -> Reproducer:
    """All that one output needs."""
    return _reproducer(runs, Link(theirs), ours, {})


def _cut_side(runs: PairedRuns) -> WholeRun:
    return runs.ours if runs.theirs.capture else runs.theirs


def _reproducer(runs: PairedRuns, link: Link, ours: Expr, fed: Mapping[Expr, Value]) -> Reproducer:
    if (run := _cut_side(runs)) is runs.ours:
        node, expected = ours, link.as_ours(runs.theirs.values[link.counterpart], rounded=False)
    else:
        node, expected = link.counterpart, runs.ours.values[ours]
    inputs, known, value = CapturedInputs(run.given), {**fed, **run.given}, run.values[node]

    def feed(each: Expr) -> Var | None:
        return inputs.capture(each, tensor_name(each), known[each]) if each in known else None

    model, atol = cut(run.stepper, node, feed), 0.0
    if is_inexact(expected):
        atol = float(runs.matches.allowance.absolute(link.counterpart).max(initial=0))
    if same_shapes(expected, value) and (gap := gaps(expected, value).max(initial=0)) < np.inf:
        # Once it is mended, a quantised cut still has its own error.
        atol = float(gap) / 2 if node in run.quantised else min(atol, float(gap) / 2)
    check = {"check": "agree", "rtol": 0.0, "atol": atol, "fails": isinstance(value, Failure)}
    return Reproducer({"model": model}, inputs.values, check, expected)
