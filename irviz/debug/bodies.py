"""Follows a fault into the branch, loop or function that a node runs, to the trip that makes it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from irviz.debug.agreement import Agreement
from irviz.debug.blame import Blame, Fault
from irviz.debug.engine import Run
from irviz.debug.measures import measure
from irviz.debug.nodes import call_of
from irviz.debug.pairing import Counterparts
from irviz.debug.regions import Region
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.debug.walk import Walk
from irviz.ir import Call, Expr, Function, GlobalVar, If, Op, Trait, Tuple, post_order
from irviz.ir.expr import traits_of
from irviz.runtime.places import Visit, Watcher
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Value, is_tensor

_MOST_DEPTH = 64


@dataclass
class _Visits(Watcher):
    """The runs of a node's own bodies, with their results. A call of itself is one more trip."""

    node: Expr
    runs: dict[Visit, Value] = field(default_factory=dict)
    sees_nodes = False

    def enter(self, visit: Visit) -> None:
        if visit.place.calls[-1] is self.node:
            self.runs[visit] = None

    def leave(self, visit: Visit, result: Value) -> None:
        if visit in self.runs:
            self.runs[visit] = result


def innermost(fault: Fault) -> Fault:
    """The fault inside the bodies that the culprit runs, or `fault` if none shows there."""
    for _ in range(_MOST_DEPTH):
        if (inner := _inside(fault)) is None:
            break
        fault = inner
    return fault


def _runs_bodies(node: Expr) -> bool:
    """Whether `node` is an If, a call of a function, or an op with a subgraph."""
    if isinstance(node, Call):
        return not isinstance(node.op, Op) or any(isinstance(arg, Function) for arg in node.args)
    return isinstance(node, If)


def _inside(fault: Fault) -> Fault | None:
    known, reference = fault.known, fault.known.reference
    ours, theirs = call_of(fault.shown_at), call_of(fault.difference.link.counterpart)
    if not (isinstance(reference, Run) and _runs_bodies(culprit := call_of(fault.culprit))):
        return None
    if culprit is not ours or not _runs_bodies(theirs):
        return _against_inlined(fault, culprit) if culprit in known.dtypes else None
    region = known.our_region(ours)
    new, old = _visits(region), _visits(known.their_region(region, theirs))
    trips = list(zip(new, old, strict=False))
    inputs = _paired_inputs(*trips[0], known.counterparts) if trips else {}
    errors = [measure(old[other], new[visit]).relative for visit, other in trips]
    if Trait.LOOPS in traits_of(ours):
        telling = _jumps(enumerate(errors))
    else:
        # A function that calls itself hands its faults down in arguments, and up in results.
        handed_down = (_input_error(*trip, inputs) for trip in trips[1:])
        telling = chain(_jumps(enumerate(handed_down)), _jumps(reversed([*enumerate(errors)])))
    return next(filter(None, (_fault_in(known, *trips[n], inputs) for n in telling)), None)


def _against_inlined(fault: Fault, call: Expr) -> Fault | None:
    """The fault in a body that runs once, where the reference has its nodes among the others."""
    outer = fault.known
    counterpart = fault.difference.link.counterpart if call is fault.shown_at else None
    visits = _visits(outer.our_region(call))
    if len(visits) != 1:
        return None
    (visit,), reference = visits, outer.reference
    agreeing = [other for _, other in outer.shared_ends(outer.our_region(call))]
    inputs = {
        node: other
        for node, value in visit.given.items()
        for other in agreeing
        if is_tensor(value) and measure(reference.value(other), value).agrees
    }
    stepper = outer.stepper.inside(visit)
    outputs = (
        []
        if counterpart is None or isinstance(stepper.result, Tuple)
        else [(stepper.result, counterpart)]
    )
    counterparts = Counterparts(reference.stepper, stepper, outer.counterparts.originals, outputs)
    known = Agreement(reference, stepper, visit.given, counterparts, outer.tolerance)
    if inner := Blame(Walk(known, inputs)).first():
        return inner
    unpaired = [] if stepper.result in known.agreed else known.our_region(stepper.result).calls
    return replace(fault, culprit=unpaired[0], suspects=unpaired) if unpaired else None


def _visits(region: Region) -> dict[Visit, Value]:
    stepper, watcher = region.stepper, _Visits(region.target)
    region.value(
        lambda n, operands: stepper.compute(n, operands, watcher if n is region.target else None)
    )
    return watcher.runs


def _jumps(errors: Iterable[tuple[int, float]]) -> Iterator[int]:
    """The trips on which the error jumps. Only a few can, however many there are."""
    worst = 0.0
    for trip, error in errors:
        if error > 4 * worst:
            worst = error
            yield trip


def _input_error(ours: Visit, theirs: Visit, inputs: dict[Expr, Expr]) -> float:
    errors = (measure(theirs.given[other], ours.given[node]) for node, other in inputs.items())
    return max((error.relative for error in errors), default=0.0)


def _paired_inputs(ours: Visit, theirs: Visit, counterparts: Counterparts) -> dict[Expr, Expr]:
    """A body's inputs pair by their first values, since its captures may be reordered."""
    paired, others = {}, list(theirs.given)
    for index, (node, value) in enumerate(ours.given.items()):
        original = counterparts.originals.get(node)
        likeliest = [*([original] if original in theirs.given else []), *others[index : index + 1]]
        for other in filter(None, (*likeliest, *others)):
            old = theirs.given[other]
            dtypes = float_dtypes(old, value)
            # What agreed outside has the reference's very value, so only a width can part them.
            if measure(old, value).relative <= usual_error(dtypes) * (len(dtypes) > 1):
                paired[node] = other
                break
    return paired


def _fault_in(
    outer: Agreement, ours: Visit, theirs: Visit, inputs: dict[Expr, Expr]
) -> Fault | None:
    stepper, reference = outer.stepper.inside(ours), outer.reference.stepper.inside(theirs)
    new, old = (
        each.result.fields if isinstance(each.result, Tuple) else (each.result,)
        for each in (stepper, reference)
    )
    if len(new) != len(old):
        return None
    outputs = zip(new, old, strict=True)
    counterparts = Counterparts(reference, stepper, outer.counterparts.originals, outputs)
    known = Agreement(
        Run(reference, theirs.given), stepper, ours.given, counterparts, outer.tolerance
    )
    return Blame(Walk(known, inputs)).first()


def bodies_in(stepper: Stepper) -> dict[Expr, Expr]:
    """The result of each branch and body that `main` may run, with the node that holds it."""
    found: dict[Expr, Expr] = {}
    module = stepper.module

    def reached(node: Expr) -> list[Expr]:
        if isinstance(node, If):
            found.update(dict.fromkeys((node.true_branch, node.false_branch), node))
        elif isinstance(node, Call) and isinstance(node.op, Op):
            found.update((arg.body, node) for arg in node.args if isinstance(arg, Function))
        name = node.name_hint if isinstance(node, GlobalVar) else None
        return [module[name]] if name is not None and name in module else list(node.children)

    post_order(stepper.result, children=reached)
    return found
