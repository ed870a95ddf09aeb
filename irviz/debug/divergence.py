"""Puts what a trial found into words, as a `Divergence`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from irviz import text
from irviz.analysis.diffing.content import kind
from irviz.debug import fault_cuts
from irviz.debug.agreement import Why
from irviz.debug.blame import Fault
from irviz.debug.bodies import innermost
from irviz.debug.end_to_end import SPOILT
from irviz.debug.engine import Run
from irviz.debug.findings import Finding
from irviz.debug.interface import Output
from irviz.debug.measures import INCOMPARABLE, TensorError, is_text, same_shapes, tensors_in
from irviz.debug.nodes import call_of, name_of, source_of, tensor_name
from irviz.debug.proof import Cuts
from irviz.debug.trial import Overrun, Trial
from irviz.ir import Call, Expr, IRModule, Op, TupleGetItem
from irviz.ir.wording import listed
from irviz.runtime.places import Place
from irviz.runtime.value import Failure, Value, type_of

Kind = Literal["logic", "precision", "interface", "unchecked"]


@dataclass(frozen=True, repr=False)
class Divergence(Finding):
    """The first node to differ. `reference_id` is its counterpart, and `error` what it made.

    `kind` is "logic" if the two compute different functions, "precision" if a narrower type spoils
    the same one, "interface" if the outputs would break a caller, and "unchecked" if one of them
    could not be checked. `inserted` has the IDs of the nodes here that have no counterpart. In a
    trace, `step` names the pass that caused it and `step_index` counts it from 0.
    """

    reference_id: int
    error: TensorError
    step: str | None = None
    step_index: int | None = None
    inserted: tuple[int, ...] = ()
    kind: Kind = "logic"
    reference_place: Place | None = None

    def _remark(self) -> str:
        return f", after the pass {self.step}" if self.step else ""


def divergence_of(trial: Trial) -> Divergence | None:
    """What comes first: a broken interface, then a fault, then an output that was not checked."""
    if trial.breaks:
        output, reason = trial.breaks[0]
        cuts = [partial(fault_cuts.whole_models, trial.known)]
        return at_output(trial, output, "interface", reason, cuts)
    if trial.fault is not None:
        return _of_fault(trial, trial.fault)
    for output, check in zip(trial.setting.interface.outputs, trial.outputs, strict=True):
        if check.error is None:
            return at_output(trial, output, "unchecked", check.problem)
    return None


def at_output(
    trial: Trial,
    output: Output,
    kind: Kind,
    reason: str,
    cuts: Cuts = (),
) -> Divergence:
    """A divergence that is about an output, not about the node that computes it."""
    module = trial.known.stepper.module
    node = output.ours or module["main"].body
    return Divergence(
        _number(node, module)[1],
        output.name,
        reason,
        f"the output {output.name!r}",
        cuts,
        _number(output.theirs, trial.known.reference.module)[1],
        INCOMPARABLE,
        kind=kind,
    )


def _of_fault(trial: Trial, outer: Fault) -> Divergence:
    fault = innermost(outer)
    known, module = fault.known, fault.known.stepper.module
    value = known.our_region(fault.shown_at).value()
    culprit = (
        value.node
        if isinstance(value, Failure) and fault.culprit is fault.shown_at
        else fault.culprit
    )
    function, number = _number(culprit, module)
    counterpart = fault.difference.link.counterpart
    reason = _reason(fault, value)
    if trial.overrun is not None:
        reason = _overrun_reason(trial.overrun, outer)
    if outer.hidden_by is not None:
        reason += f"; on these inputs {_mention(outer.hidden_by, module)} hides that"
    cuts = fault_cuts.widening(fault, outer)
    if trial.overrun is not None:
        cuts = fault_cuts.whole_output(trial.known, trial.overrun.output)
    is_in_graph = isinstance(known.reference, Run)
    return Divergence(
        number,
        name_of(culprit, number),
        reason,
        _place(culprit, module),
        cuts,
        _number(counterpart, known.reference.module)[1] if is_in_graph else number,
        fault.difference.error,
        inserted=tuple(id_ for _, id_ in _numbers(fault.suspects, module) if is_in_graph),
        kind="logic" if fault.difference.cause is Why.LOGIC else "precision",
        trips=known.stepper.place(culprit).trips,
        function=function,
        source=source_of(culprit, counterpart),
        calls=known.stepper.place(culprit).calls,
        reference_place=known.reference.stepper.place(counterpart)
        if is_in_graph and culprit is fault.shown_at
        else None,
    )


def _reason(fault: Fault, value: Value) -> str:
    known, difference, module = fault.known, fault.difference, fault.known.stepper.module
    subject = "it" if fault.culprit is fault.shown_at else _mention(fault.shown_at, module)
    if isinstance(value, Failure):
        reason = f"{subject} cannot be computed: {value.error}"
    else:
        theirs = known.reference.value(difference.link.counterpart)
        shown = difference.link.side_by_side(theirs, value)
        reason = _how(subject, *shown, difference.error, difference.cause)
    if fault.culprit is not fault.shown_at:
        what = (
            "has no counterpart"
            if fault.culprit in fault.suspects
            else "gives another tensor than it did"
        )
        what = "overflows" if difference.cause is Why.OVERFLOW else what
        reason = f"it {what}, and after it {reason}"
    elif fault.culprit in fault.suspects and difference.link.counterpart in known.claimed:
        reason = f"it is new, and {reason}"
    if others := [each for each in fault.suspects if each not in (fault.culprit, fault.shown_at)]:
        numbered = zip(others, _numbers(others, module), strict=True)
        names = listed(f"%{id_} {kind(each)}" for each, (_, id_) in numbered)
        reason += f"; the fault may also be in {names}, which nothing was paired with"
    if name := tensor_name(difference.link.counterpart):
        is_unnamed = difference.link.counterpart in getattr(known.reference, "unnamed", ())
        reason += f"; the dump calls it {name!r}" if is_unnamed else ""
    return reason


def _how(subject: str, theirs: Value, ours: Value, error: TensorError, cause: Why) -> str:
    if not same_shapes(theirs, ours):
        return f"{subject} is {type_of(ours)}, against {type_of(theirs)}"
    if any(map(is_text, tensors_in((theirs, ours)))):
        return f"{subject} differs"
    if error.absolute == math.inf:
        sides = [[t for t in tensors_in(v) if not np.isfinite(t).all()] for v in (ours, theirs)]
        holder = subject if sides[0] else "the reference"
        if cause is Why.OVERFLOW and (spoilt := sides[0] or sides[1]):
            return f"{holder} has a NaN or Inf in {spoilt[0].dtype.name}, which is too narrow"
        return f"{holder} has a NaN or Inf that the other side lacks"
    if cause is Why.OVERFLOW:
        return f"{subject} overflows in {min(theirs, ours, key=lambda t: t.itemsize).dtype.name}"
    if cause is Why.QUANTISATION:
        return f"quantisation puts {subject} off by {error}"
    beyond = ": that is rounding, but beyond the tolerance given" if cause is Why.ROUNDING else ""
    return f"{subject} is off by {error}{beyond}"


def _overrun_reason(overrun: Overrun, fault: Fault) -> str:
    error, cause = overrun.error, fault.difference.cause
    ends = (
        f"ends off by {error}"
        if error.absolute < math.inf
        else "ends with a NaN or Inf on one side"
    )
    if overrun.spread is None:
        return (
            "it was changed, which the nodes after it undo only in a wider type: "
            f"the output {overrun.output.name!r} {ends}, well beyond the reference's own rounding"
        )
    module = fault.known.stepper.module
    where = (
        "here"
        if fault.culprit is fault.shown_at
        else f"at {_mention(fault.shown_at, module)}, after this"
    )
    what = "small differences add up" if cause is Why.LOGIC else "rounding adds up"
    reason = (
        f"{what}, and the output {overrun.output.name!r} {ends}; "
        f"most is made {where}: relative {fault.difference.error.relative:.3g}"
    )
    if overrun.spread.relative > SPOILT:
        reason += (
            f"; rounding-sized noise moves that output by {overrun.spread.relative:.2g} of "
            "its norm, so the model is ill-conditioned on these inputs"
        )
    return reason


def _number(node: Expr, module: IRModule) -> tuple[str, int]:
    """The function that holds `node`, and its ID there."""
    return _numbers([node], module)[0]


def _numbers(nodes: Sequence[Expr], module: IRModule) -> list[tuple[str, int]]:
    found: dict[Expr, tuple[str, int]] = {}
    for name in sorted(dict(module.items()), key=lambda name: name != "main"):
        if not found.keys() >= set(nodes):
            ids = text.number(module, name).ids
            found = {node: (name, ids[node]) for node in nodes if node in ids} | found
    return [found[node] for node in nodes]


def _mention(node: Expr, module: IRModule) -> str:
    return f"%{_number(node, module)[1]} {kind(call_of(node))}"


def _place(node: Expr, module: IRModule) -> str:
    """Where `node` is. `%1 = %0.0` alone would not say which op is at fault."""
    source = node.tuple_value if isinstance(node, TupleGetItem) else None
    op = source.op if isinstance(source, Call) else None
    return text.locate(node, module) + (f", an output of {op.name}" if isinstance(op, Op) else "")
