"""Cuts the reproducer of a divergence out of the two sides."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from irviz.debug.agreement import Agreement, Link
from irviz.debug.blame import Fault
from irviz.debug.engine import Dump, Run
from irviz.debug.interface import Output
from irviz.debug.measures import gaps, is_inexact, same_shapes, tensors_in, widened
from irviz.debug.nodes import tensor_name
from irviz.debug.reproducer import CapturedInputs, Reproducer, cut, runner_for
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.debug.tolerance import mean_magnitude
from irviz.ir import Expr, Var
from irviz.runtime.value import Value, is_tensor


def smallest_cut(fault: Fault) -> Reproducer:
    """The nodes between the last tensors that agreed and the one that shows the fault."""
    known, node = fault.known, fault.shown_at
    if fault.culprit in known.agreed and fault.culprit is not node:
        known = _without(known, fault.culprit)
    return _cut_at(known, node, fault.difference.link)


def whole_output(known: Agreement, output: Output) -> Reproducer:
    """All that one output needs."""
    assert output.ours is not None
    return _cut_at(_from_the_inputs(known), output.ours, Link(output.theirs))


def whole_models(known: Agreement) -> Reproducer:
    """Both models, with all their outputs."""
    result = known.reference.stepper.result
    return _cut_at(_from_the_inputs(known), known.stepper.result, Link(result))


def _from_the_inputs(known: Agreement) -> Agreement:
    agreed = {node: link for node, link in known.agreed.items() if node in known.given}
    return replace(known, agreed=agreed, claimed={link.counterpart for link in agreed.values()})


def _without(known: Agreement, culprit: Expr) -> Agreement:
    """As if nothing had agreed from `culprit` on."""
    after = {culprit}
    for node in known.stepper.order:
        if not after.isdisjoint(known.stepper.operands(node)):
            after.add(node)
    agreed = {node: link for node, link in known.agreed.items() if node not in after}
    return replace(known, agreed=agreed, claimed={link.counterpart for link in agreed.values()})


def _cut_at(known: Agreement, node: Expr, link: Link) -> Reproducer:
    reference, inputs, ours = known.reference, CapturedInputs(), known.our_region(node)

    def their_input(expr: Expr) -> Var | None:
        return inputs.capture(expr, tensor_name(expr), reference.value(expr))

    def our_input(expr: Expr) -> Var | None:
        if not ours.is_end(expr):
            return None
        value, end = known.passed_on(expr), known.agreed.get(expr)
        if end is not None and end == Link(
            end.counterpart, reference.value(end.counterpart).dtype if is_tensor(value) else None
        ):
            return their_input(end.counterpart)
        return inputs.capture((expr, "own"), tensor_name(expr), value)

    after = cut(known.stepper.module, node, our_input)
    expected, value = link.as_ours(reference.value(link.counterpart), rounded=False), ours.value()
    check = _check(known, node, expected, value)
    if isinstance(reference, Run) and link.layout is None and link.coding is None:
        theirs = known.their_region(ours, link.counterpart)
        before = cut(
            reference.module,
            link.counterpart,
            lambda e: their_input(e) if theirs.is_end(e) else None,
        )
        if theirs.is_end(link.counterpart) and link.counterpart not in reference.given:
            return Reproducer({"model": after}, inputs.arrays, check, expected)
        return Reproducer({"before": before, "after": after}, inputs.arrays, check)
    # A runtime would only agree with its own tensor.
    runner = runner_for(after)
    if (
        isinstance(reference, Dump)
        and runner
        and runner.name == reference.name
        and is_tensor(value)
    ):
        expected = value
    return Reproducer({"model": after}, inputs.arrays, check, expected)


def _check(known: Agreement, node: Expr, expected: Value, value: Value) -> dict[str, object]:
    """A tolerance that the fault is well outside of, and that a mended model is inside."""
    dtypes = known.dtypes.get(node, frozenset()) | float_dtypes(expected, value)
    floats = [tensor for tensor in tensors_in(expected) if is_inexact(tensor)]
    rtol = usual_error(dtypes) if floats else 0.0
    atol = rtol * max(map(mean_magnitude, floats), default=0.0)
    if floats and is_tensor(expected) and is_tensor(value) and same_shapes(expected, value):
        given, whole = known.tolerance.bounds(expected, value, dtypes)
        rtol, atol = (rtol, max(atol, whole)) if given is None else (given, whole)
        with np.errstate(all="ignore"):
            excess = gaps(expected, value) / (atol + rtol * np.abs(widened(expected)))
        worst = float(np.nan_to_num(excess, posinf=math.inf).max(initial=0))
        if given is None and 0 < worst < 4:
            rtol, atol = rtol * worst / 4, atol * worst / 4
    return {"check": "agree", "rtol": float(rtol), "atol": float(atol)}
