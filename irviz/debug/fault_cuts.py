"""Cuts the reproducer of a divergence out of the two sides."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from irviz.debug.agreement import Agreement, Link
from irviz.debug.blame import Fault
from irviz.debug.engine import Dump, Engine, Run
from irviz.debug.interface import Output
from irviz.debug.measures import gaps, is_inexact, is_text, same_shapes, tensors_in, widened
from irviz.debug.nodes import tensor_name
from irviz.debug.proof import Cuts
from irviz.debug.reproducer import CapturedInputs, Reproducer, cut
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.debug.runtimes import RuntimeDump
from irviz.debug.tolerance import Tolerance, mean_magnitude
from irviz.ir import Array, Expr, Tuple, Var
from irviz.ir.errors import SaveError
from irviz.runtime.value import Failure, Value, is_tensor


def widening(inner: Fault, outer: Fault) -> Cuts:
    """Ever wider cuts. `inner` is the fault inside the bodies of `outer`, or the same."""
    known, node, link = outer.known, outer.shown_at, outer.difference.link
    return [
        *([] if inner is outer else [partial(_smallest, inner, known)]),
        partial(_smallest, outer, known),
        lambda: _cut_at(_from_the_inputs(known), node, link, known),
        partial(whole_models, known),
    ]


def whole_output(known: Agreement, output: Output) -> Cuts:
    """All that one output needs, and then all that there is."""
    node = output.ours
    assert node is not None
    return [
        lambda: _cut_at(_from_the_inputs(known), node, Link(output.theirs), known),
        partial(whole_models, known),
    ]


def whole_models(known: Agreement) -> Reproducer:
    """Both models, with all their outputs."""
    result = known.reference.stepper.result
    whole = _cut_at(_from_the_inputs(known), known.stepper.result, Link(result), known)
    return replace(whole, check={**whole.check, "check": "interface"})


def _smallest(fault: Fault, whole: Agreement) -> Reproducer:
    """The nodes between the last tensors that agreed and the one that shows the fault."""
    known, node = fault.known, fault.shown_at
    if fault.culprit in known.agreed and fault.culprit is not node:
        known = _without(known, fault.culprit)
    return _cut_at(known, node, fault.difference.link, whole)


def _from_the_inputs(known: Agreement) -> Agreement:
    agreed = {node: link for node, link in known.agreed.items() if node in known.given}
    return replace(known, agreed=agreed, claimed={link.counterpart for link in agreed.values()})


def _without(known: Agreement, culprit: Expr) -> Agreement:
    """As if nothing had agreed from `culprit` on."""
    after = known.stepper.downstream(culprit)
    agreed = {node: link for node, link in known.agreed.items() if node not in after}
    return replace(known, agreed=agreed, claimed={link.counterpart for link in agreed.values()})


def _cut_at(known: Agreement, node: Expr, link: Link, whole: Agreement) -> Reproducer:
    """`whole` is of the two models, where `known` may be of two bodies in them."""
    reference, ours = known.reference, known.our_region(node)
    fed = whole.reference.given if isinstance(whole.reference, Run) else {}
    inputs = CapturedInputs({**fed, **whole.given})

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

    after, value = cut(known.stepper, node, our_input), ours.value()
    expected = link.as_ours(_value_in(reference, link.counterpart), rounded=False)
    check = _check(known, node, expected, value)
    if isinstance(reference, RuntimeDump):
        # A runtime would only agree with its own tensor.
        _require_value(value)
        check |= {"optimise": reference.is_optimised, "fails": isinstance(expected, Failure)}
        return Reproducer({"model": after}, inputs.values, check, value, reference.runtime.runner)
    _require_value(expected)
    check["fails"] = isinstance(value, Failure)
    if isinstance(reference, Run) and link.layout is None and link.coding is None:
        theirs = known.their_region(ours, link.counterpart)
        if not theirs.is_end(link.counterpart) or link.counterpart in reference.given:
            before = cut(
                reference.stepper,
                link.counterpart,
                lambda e: their_input(e) if theirs.is_end(e) else None,
            )
            return Reproducer({"before": before, "after": after}, inputs.values, check)
    return Reproducer({"model": after}, inputs.values, check, expected)


def _value_in(reference: Engine, node: Expr) -> Value:
    """A dump has the outputs, but not their tuple."""
    if not (isinstance(node, Tuple) and isinstance(reference, Dump)):
        return reference.value(node)
    values = tuple(map(reference.value, node.fields))
    return next((value for value in values if isinstance(value, Failure)), values)


def _require_value(value: Value) -> None:
    if isinstance(value, Failure):
        raise SaveError(f"there is no value to hold it to: {value.error}")


def _check(known: Agreement, node: Expr, expected: Value, value: Value) -> dict[str, object]:
    """The script's tolerance, with a number for each tensor if there are several."""
    dtypes = known.dtypes.get(node, frozenset()) | float_dtypes(expected, value)
    theirs = tensors_in(expected) or tensors_in(value)
    ours = tensors_in(value) if same_shapes(expected, value) else theirs
    # Of several tensors, most differ by rounding alone, and a mended model would too.
    ours = ours if len(ours) == 1 else theirs
    bounds = [_bounds(known.tolerance, a, b, dtypes) for a, b in zip(theirs, ours, strict=True)]
    rtol, atol = bounds[0] if len(bounds) == 1 else ([b[n] for b in bounds] for n in (0, 1))
    return {"check": "agree", "rtol": rtol, "atol": atol}


def _bounds(
    tolerance: Tolerance, expected: Array, value: Array, dtypes: frozenset[str]
) -> tuple[float, float]:
    """An rtol and an atol that the fault is well outside of, and that a mended model is inside."""
    if not is_inexact(expected) or is_text(value):
        return 0.0, 0.0
    given, whole = tolerance.bounds(expected, value, dtypes)
    if given is not None:
        return float(given), float(whole)
    rtol = usual_error(dtypes)
    atol = max(rtol * mean_magnitude(expected), float(whole))
    with np.errstate(all="ignore"):
        excess = gaps(expected, value) / (atol + rtol * np.abs(widened(expected)))
    worst = float(np.nan_to_num(excess, posinf=math.inf).max(initial=0))
    return (rtol * worst / 4, atol * worst / 4) if 0 < worst < 4 else (rtol, atol)
