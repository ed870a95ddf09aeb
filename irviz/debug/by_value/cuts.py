"""The reproducer: a cut of the export, with the tensors that the captured model gave."""

from collections.abc import Mapping

import numpy as np

from irviz.debug.agreement import Link
from irviz.debug.by_value.matches import ValueMatches
from irviz.debug.by_value.whole_runs import WholeRun
from irviz.debug.measures import gaps, is_inexact, same_shapes
from irviz.debug.nodes import tensor_name
from irviz.debug.reproducer import CapturedInputs, Reproducer, cut
from irviz.ir import Expr, Var
from irviz.ir.errors import SaveError
from irviz.runtime.value import Failure, Value


def smallest(matches: ValueMatches, link: Link, ours: Expr) -> Reproducer:
    """From the last tensors that agree to the pair that does not."""
    if matches.ours.capture:
        fed = {node: matches.theirs.values[node] for node in matches.settled[0]}
    else:
        links = {node: matches.of[node].link for node in matches.settled[1] if node in matches.of}
        fed = {
            n: each.as_ours(matches.theirs.values[each.counterpart]) for n, each in links.items()
        }
    return _reproducer(matches, link, ours, fed)


def whole(matches: ValueMatches, theirs: Expr, ours: Expr) -> Reproducer:
    """All that one output needs."""
    return _reproducer(matches, Link(theirs), ours, {})


def _reproducer(
    matches: ValueMatches, link: Link, ours: Expr, fed: Mapping[Expr, Value]
) -> Reproducer:
    theirs = matches.theirs.values[link.counterpart]
    run: WholeRun = matches.theirs if matches.ours.capture else matches.ours
    if run.capture:
        raise SaveError("both sides are captures, which run only where their models are")
    if run is matches.ours:
        node, expected = ours, link.as_ours(theirs, rounded=False)
    else:
        node, expected = link.counterpart, matches.ours.values[ours]
    inputs, known, value = CapturedInputs(run.given), {**fed, **run.given}, run.values[node]

    def feed(each: Expr) -> Var | None:
        return inputs.capture(each, tensor_name(each), known[each]) if each in known else None

    model, atol = cut(run.stepper, node, feed), 0.0
    if is_inexact(expected):
        atol = float(matches.allowance.absolute(link.counterpart).max(initial=0))
        if same_shapes(expected, value) and (gap := gaps(expected, value).max(initial=0)) < np.inf:
            atol = min(atol, float(gap) / 2)
    check = {"check": "agree", "rtol": 0.0, "atol": atol, "fails": isinstance(value, Failure)}
    return Reproducer({"model": model}, inputs.values, check, expected)
