"""Walks our graph beside the reference, and pairs each tensor with the one that it stands for.

Each node runs on the reference's values for those of its operands that agreed. So what differs was
made at that node or just before. A tensor that differs keeps its own value, and the difference
goes on until a later tensor agrees again.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from irviz.debug.agreement import Agreement, Difference, Link, Why
from irviz.debug.codes import is_quantised
from irviz.debug.engine import among, stream
from irviz.debug.judge import cause_of
from irviz.debug.linking import Linker
from irviz.debug.measures import INCOMPARABLE, TensorError, measure, same_bits
from irviz.debug.progress import Progress
from irviz.debug.repeats import needs_no_run, same_work
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.ir import Call, Constant, Expr, Op, Trait
from irviz.ir.errors import UnsupportedError
from irviz.ir.expr import traits_of
from irviz.runtime.limits import OutOfMemoryError
from irviz.runtime.places import Visit, Watcher
from irviz.runtime.value import Failure, Value, is_tensor

# Up to this relative error, a quantised tensor is still the one that it stands for.
_RECOGNISABLE = 0.4
# A difference that stands so many nodes on is judged again only now and then.
_FAR = 8


@dataclass(frozen=True)
class _Drift:
    """What a node gets from its operands that did not agree.

    `error` is the relative error of the nearest that differ, if any does. `depth` counts the nodes
    since the first of those, and `judged` is the depth at which they were last judged in vain.
    It `is_reworked` if a changed node since then may have made up for them.
    """

    is_quantised: bool = False
    error: float | None = None
    depth: int = 0
    judged: int = 0
    is_reworked: bool = False


class _Entered(Watcher):
    sees_nodes = False

    def __init__(self) -> None:
        self.bodies: set[Expr] = set()

    def enter(self, visit: Visit) -> None:
        self.bodies.add(visit.place.node)


class Walk:
    """Fills in `known`. `inputs` pairs our inputs with the reference's.

    `failures` has the nodes that irviz cannot compute, and `stand_ins` those that took the
    reference's value instead. `absorbed` has the nodes after which a tensor agreed again, and
    `entered` the results of the bodies that ran. The `repeats` did not run, since the reference
    does the same. If `is_own_run`, no value was replaced by another.
    """

    def __init__(
        self, known: Agreement, inputs: Mapping[Expr, Expr], progress: Progress | None = None
    ) -> None:
        self.known, self._inputs = known, inputs
        self.failures: dict[Expr, Failure] = {}
        self.stand_ins: set[Expr] = set()
        self.absorbed: set[Expr] = set()
        self.repeats: set[Expr] = set()
        self.is_own_run = True
        self._reference, self._counterparts = known.reference, known.counterparts
        self._drifts: dict[Expr, _Drift] = {}
        self._linker = Linker(known)
        self._watcher = _Entered()
        self.entered = self._watcher.bodies
        self.outputs = dict.fromkeys(node for node, _ in known.counterparts.outputs)
        values = stream(known.stepper, [known.stepper.result], among({}), self._visit)
        for done, (node, value) in enumerate(values, 1):
            if node in self.outputs:
                self.outputs[node] = value
            if progress is not None:
                progress(done, len(known.stepper.order))
        for node, counterpart in known.counterparts.outputs:
            self._hold_output(node, counterpart)

    def _visit(self, node: Expr, operands: Sequence[Value]) -> Value:
        known = self.known
        if node in known.given:
            return self._visit_input(node)
        if isinstance(node, Constant):
            return known.stepper.compute(node, [])
        drift = self._drift_into(node, operands)
        original = same_work(known, node)
        if original is not None and needs_no_run(known, node, original, operands):
            self.repeats.add(node)
            theirs = self._reference.value(original)
            return self._agree(node, Link(original, theirs.dtype), theirs)
        value = known.stepper.compute(node, operands, self._watcher)
        known.dtypes[node] |= float_dtypes(value)
        self._drifts[node] = drift
        if isinstance(value, Failure):
            return self._visit_failure(node, value)
        if is_tensor(value) or isinstance(value, list):
            return self._hold(node, value, original)
        return value

    def _visit_input(self, node: Expr) -> Value:
        value, counterpart = self.known.given[node], self._inputs.get(node)
        self.known.dtypes[node] = float_dtypes(value)
        if isinstance(value, Failure):
            self.failures[node] = value
        if counterpart is None or not (is_tensor(value) or isinstance(value, list)):
            return value
        if (found := self._linker.linked(node, value, counterpart)) is None:
            return value
        link, error = found
        if error.absolute < math.inf:
            return self._agree(node, link, value, error)
        if link.dtype != getattr(self._reference.value(counterpart), "dtype", None):
            self._differ(node, Difference(link, error, Why.OVERFLOW), _Drift())
        return value

    def _visit_failure(self, node: Expr, failure: Failure) -> Value:
        candidates = [c for c in self._counterparts.candidates(node) if self._has_tensor(c)]
        if not is_gap(failure):
            if candidates:
                difference = Difference(Link(candidates[0]), INCOMPARABLE, Why.LOGIC)
                self._differ(node, difference, self._drifts[node])
            return failure
        self.failures.setdefault(failure.node, failure)
        # Only its users can vouch for what a node that never ran stands for.
        if (role := self._counterparts.role.get(node)) not in candidates or role is None:
            return failure
        self.stand_ins.add(node)
        self.is_own_run = False
        self.known.agree(node, Link(role))
        return self.known.passed_on(node)

    def _hold(self, node: Expr, value: Value, original: Expr | None) -> Value:
        """Pair a value with the reference's. Returns what its users get."""
        drift, found = self._drifts[node], self._links(node, value, original)
        if not found:
            return value
        expected, causes = self._linker.expected(node), {}
        nearest = next((each for each in found if each[0].counterpart in expected), None)
        for link, error in found:
            is_nearest = (link, error) == nearest
            if not (error.agrees or self._is_worth_judging(node, link, error, is_nearest)):
                continue
            is_same_work = link.counterpart is original and link.layout is None
            own = cause_of(self.known, node, link, value, error, is_same_work=is_same_work)
            if own is None:
                return self._agree(node, link, value, error)
            if own is Why.QUANTISATION and error.relative < _RECOGNISABLE:
                self.known.differences[node] = Difference(link, error, own)
                return self._agree(node, link, value, error)
            causes[link] = own if drift.error is None else Why.INHERITED
            drift = replace(drift, judged=drift.depth)
        # A diff cannot follow a quantiser, so what it paired by mistake proves nothing.
        is_guess = drift.is_quantised and not self._is_unchanged(node)
        if nearest is not None and not (is_guess and nearest[1].absolute == math.inf):
            self._differ(node, Difference(*nearest, causes.get(nearest[0], Why.INHERITED)), drift)
        return value

    def _hold_output(self, node: Expr, counterpart: Expr) -> None:
        """An output answers to the reference's as it stands, whatever else it may resemble."""
        known, value = self.known, self.outputs[node]
        theirs, link = self._reference.value(counterpart), known.agreed.get(node)
        if isinstance(theirs, Failure) or isinstance(value, Failure):
            return
        if link is not None and link.is_plainly(counterpart):
            return
        earlier = known.differences.get(node)
        is_judged = earlier is not None and earlier.cause is not Why.INHERITED
        if earlier and is_judged and earlier.link.is_plainly(counterpart):
            return
        link, error = Link(counterpart, getattr(value, "dtype", None)), measure(theirs, value)
        cause = self._sure_cause(node, error) or cause_of(known, node, link, value, error)
        if cause is not None:
            known.agreed.pop(node, None)
            known.differences[node] = Difference(link, error, cause)
        elif node not in known.agreed and is_tensor(value):
            self._agree(node, link, value, error)
            known.differences.pop(node, None)

    def _sure_cause(self, node: Expr, error: TensorError) -> Why | None:
        """A fault that only unchanged nodes carry on is not judged again: that takes whole runs."""
        known, drift = self.known, self._drifts.get(node)
        if drift is None or drift.error is None or drift.is_reworked or known.tolerance.is_given:
            return None
        if not 4 * usual_error(known.dtypes[node]) < error.relative < math.inf:
            return None
        causes = {
            known.differences[n].cause
            for n in known.our_region(node).nodes
            if n in known.differences
        }
        return Why.LOGIC if Why.LOGIC in causes else None

    def _links(
        self, node: Expr, value: Value, original: Expr | None
    ) -> list[tuple[Link, TensorError]]:
        """What `value` may stand for, the nearest first."""
        expected = [original] if original else []
        found = self._linker.all_linked(node, value, expected + self._linker.expected(node))
        drift, usual = self._drifts[node], usual_error(self.known.dtypes[node])
        is_near = any(error.relative <= usual for _, error in found)
        is_heir = drift.error is not None and self._is_unchanged(node)
        if not (is_near or is_heir or original) and is_tensor(value):
            within = _RECOGNISABLE / 4 if drift.is_quantised else max(4 * usual, 1e-3 * bool(usual))
            for alike in self._linker.lookalikes(node, value, within):
                tried = {link.counterpart for link, _ in found}
                others = self._linker.all_linked(node, value, (o for o in alike if o not in tried))
                found += (near := [each for each in others if each[1].relative <= 2 * within])
                if near:
                    break
        return sorted(found, key=lambda each: each[1].relative)

    def _is_worth_judging(
        self, node: Expr, link: Link, error: TensorError, is_nearest: bool
    ) -> bool:
        """Past a fault everything differs, and judging it all would take quadratic time."""
        drift = self._drifts[node]
        theirs = self._reference.value(link.counterpart)
        is_near = error.relative <= usual_error(self.known.dtypes[node] | float_dtypes(theirs))
        if drift.error is None:
            return is_near or is_nearest or drift.is_quantised
        is_due, is_unchanged = drift.depth >= 2 * drift.judged, self._is_unchanged(node)
        if error.relative >= drift.error / 4:
            return is_near and is_due and not is_unchanged
        if drift.judged < _FAR or not is_unchanged:
            return True
        # Each residual connection thins an error out, and none of them makes up for it.
        return (is_due and drift.is_reworked) or error.relative < drift.error / 100

    def _is_unchanged(self, node: Expr) -> bool:
        original = self._counterparts.original(node)
        return original is not None and self._counterparts.does_the_same(node, original)

    def _has_tensor(self, counterpart: Expr) -> bool:
        return is_tensor(self._reference.value(counterpart))

    def _drift_into(self, node: Expr, operands: Sequence[Value]) -> _Drift:
        known, sources = self.known, read_operands(self.known, node)
        open_ = [source for source in sources if source not in known.agreed]
        known.dtypes[node] = float_dtypes(*operands).union(
            *(known.dtypes.get(o, ()) for o in open_)
        )
        drifts = [self._drifts[source] for source in open_ if source in self._drifts]
        is_changed = bool(drifts) and not (
            traits_of(node) & Trait.CASTS or self._is_unchanged(node)
        )
        differing = [drift for drift in drifts if drift.error is not None]
        return _Drift(
            is_quantised(node)
            or node in self._linker.codings
            or any(drift.is_quantised for drift in drifts),
            max((drift.error or 0.0 for drift in differing), default=None),
            max((drift.depth + 1 for drift in differing), default=0),
            max((drift.judged for drift in differing), default=0),
            any(drift.is_reworked for drift in differing) or (bool(differing) and is_changed),
        )

    def _differ(self, node: Expr, difference: Difference, drift: _Drift) -> None:
        self.known.differences[node] = difference
        self._drifts[node] = replace(drift, error=difference.error.relative)

    def _agree(
        self, node: Expr, link: Link, value: Value, error: TensorError | None = None
    ) -> Value:
        known = self.known
        if (drift := self._drifts.pop(node, None)) is not None and drift.error is not None:
            self.absorbed.update(each for each in known.our_region(node).nodes if each is not node)
        known.agree(node, link)
        self._linker.reach(link.counterpart)
        if error is None:
            return value
        if error.agrees:
            # A user that is not run gets the reference's result, which a zero's sign may decide.
            is_identical = is_tensor(value) and same_bits(known.passed_on(node), value)
            self.is_own_run &= is_identical
            return value
        self.is_own_run = False
        return known.passed_on(node)


def read_operands(known: Agreement, node: Expr) -> list[Expr]:
    """The operands of which `node` reads more than the shape."""
    op = node.op if isinstance(node, Call) else None
    skipped = op.shape_operands if isinstance(op, Op) else ()
    return [o for index, o in enumerate(known.stepper.operands(node)) if index not in skipped]


def is_gap(failure: Failure) -> bool:
    """Whether a node has no value through no fault of its own: it has no kernel, or no weights."""
    is_beyond_us = isinstance(failure.error, UnsupportedError | OutOfMemoryError | MemoryError)
    return is_beyond_us or isinstance(failure.node, Constant)
