"""Which of the differences that a walk found is the first real one, and which node made it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from irviz.analysis.diffing.content import kind, same_tensor
from irviz.debug.agreement import Agreement, Difference, Why
from irviz.debug.engine import Run, among, evaluate
from irviz.debug.measures import is_inexact, measure, same_shapes, tensors_in
from irviz.debug.nodes import call_of
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.debug.strays import stray_before
from irviz.debug.walk import Walk, read_operands
from irviz.ir import Call, Constant, Expr, Trait, post_order
from irviz.ir.expr import traits_of
from irviz.runtime.value import Failure, Value, is_tensor

_MOST_EXPERIMENTS = 4


@dataclass(frozen=True)
class Fault:
    """The `difference` that shows at the node `shown_at`, and the `culprit` that made it.

    `suspects` are the nodes without a counterpart that lead up to it. `hidden_by` is the discrete
    step that keeps it from the outputs, if one does.
    """

    known: Agreement
    shown_at: Expr
    difference: Difference
    culprit: Expr
    suspects: Sequence[Expr] = ()
    hidden_by: Expr | None = None


class Blame:
    """`real` has the nodes whose difference reaches an output, or a discrete step that hides it."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self._known = walk, walk.known
        known = walk.known
        self._hidden = dict(self._hidden_operands())
        self._outputs = [
            n for n in walk.outputs if n in known.differences and n not in known.agreed
        ]
        # A body whose result has no counterpart is searched only once it is under suspicion.
        self._reaching = set(
            self._open_nodes(self._outputs if walk.outputs else [known.stepper.result])
        )
        self.real = self._reaching | set(self._open_nodes(list(self._hidden)))

    def first(self) -> Fault | None:
        """A fault of logic if there is one, since quantisation is meant. Else the earliest."""
        known = self._known
        origin = self._origin()
        if origin is not None and (fault := self._fault_at(origin)).difference.cause is Why.LOGIC:
            return fault
        lossy = (node for node in known.differences if node in known.agreed)
        found = {origin, next(lossy, None)}
        return next((self._fault_at(node) for node in known.stepper.order if node in found), None)

    def _open_nodes(self, roots: Sequence[Expr]) -> list[Expr]:
        known = self._known
        return post_order(roots, skip=known.agreed, children=known.stepper.operands)

    def _hidden_operands(self) -> Iterator[tuple[Expr, Expr]]:
        """The floats that differ, each with a discrete step that agrees all the same."""
        known = self._known
        for node, link in known.agreed.items():
            step, other = call_of(node), call_of(link.counterpart)
            differing = [
                operand
                for operand in read_operands(known, step)
                if operand in known.differences and operand not in known.agreed
                if known.differences[operand].cause is not Why.OVERFLOW
            ]
            for operand in differing if known.counterparts.does_the_same(step, other) else ():
                read = dict(known.counterparts.operand_pairs(step, other))[operand]
                theirs = known.reference.value(read)
                is_held = known.differences[operand].link.counterpart is read and is_inexact(theirs)
                if is_held and self._is_discrete(node, theirs) and self._was_read(node, operand):
                    yield operand, node

    def _was_read(self, node: Expr, operand: Expr) -> bool:
        """A dumped tensor that its own user does not follow from only shares a name."""
        known = self._known
        if isinstance(known.reference, Run):
            return True
        link = known.differences[operand].link
        taken = replace(known, agreed={**known.agreed, operand: link})
        return measure(known.passed_on(node), taken.our_region(node).value()).agrees

    def _is_discrete(self, node: Expr, operand: np.ndarray) -> bool:
        """Whether `node` gives whole numbers, whatever floats it is given."""
        value = self._known.passed_on(node)
        if not is_inexact(value):
            return is_tensor(value) and not traits_of(node) & Trait.QUANTISES
        if len(self._known.stepper.operands(node)) != 1 or not isinstance(node, Call):
            return False
        probe = np.linspace(0.3, 1.4, operand.size).reshape(operand.shape).astype(value.dtype)
        result = self._known.stepper.compute(node, [probe])
        return is_inexact(result) and probe.size > 1 and bool((result == np.rint(result)).all())

    def _origin(self) -> Expr | None:
        """The first real difference that is not merely on its way to being made up for."""
        known = self._known
        real = [
            node for node in known.stepper.order if node in self.real and node in known.differences
        ]
        origins = [node for node in real if not (self._is_heir(node) or self._is_prelude(node))]
        for node in islice(origins[:-1], _MOST_EXPERIMENTS):
            if node not in self._reaching or not self._is_harmless(node):
                return node
        return (
            origins[min(len(origins) - 1, _MOST_EXPERIMENTS)] if origins else next(iter(real), None)
        )

    def _is_heir(self, node: Expr) -> bool:
        """Whether `node` is as it was, and differs only because an operand does."""
        known, call = self._known, call_of(node)
        other = call_of(known.differences[node].link.counterpart)
        if not known.counterparts.does_the_same(call, other):
            return False
        is_inherited = known.differences[node].cause is Why.INHERITED
        return is_inherited or any(
            o in known.differences and o not in known.agreed for o in known.stepper.operands(call)
        )

    def _is_prelude(self, node: Expr) -> bool:
        """Whether `node` is new, and its users were changed to go with it."""
        known, counterparts = self._known, self._known.counterparts
        if known.differences[node].link.counterpart not in known.claimed or not self._is_new(node):
            return False
        users = [user for user in self._users[node] if user in known.differences]
        pairs = ((user, known.differences[user].link.counterpart) for user in users)
        return bool(users) and not any(
            self._is_new(user) or counterparts.does_the_same(user, other) for user, other in pairs
        )

    def _is_new(self, call: Expr) -> bool:
        others = self._known.counterparts.candidates(call)
        return not any(kind(o) == kind(call) and o not in self._known.claimed for o in others)

    @cached_property
    def _users(self) -> dict[Expr, list[Expr]]:
        found = defaultdict(list)
        for node in self._known.stepper.order:
            for operand in self._known.stepper.operands(node):
                found[operand].append(node)
        return found

    def _is_harmless(self, node: Expr) -> bool:
        """Whether the reference's outputs stay put when it is given our value for `node`."""
        known, link = self._known, self._known.differences[node].link
        reference, ours = known.reference, known.our_region(node).value()
        if isinstance(ours, Failure) or not self._outputs:
            return False
        theirs = reference.value(link.counterpart)
        is_plain = link.layout is None and link.coding is None and is_tensor(ours)
        if not (isinstance(reference, Run) and is_plain and same_shapes(theirs, ours)):
            return node in self._walk.absorbed
        outputs = [known.differences[output] for output in self._outputs]
        targets = [difference.link.counterpart for difference in outputs]
        with np.errstate(over="ignore"):
            given = {**reference.given, link.counterpart: ours.astype(theirs.dtype)}
        moved = evaluate(reference.stepper, targets, among(given))
        return all(
            measure(before := reference.value(target), after).relative
            <= min(usual_error(float_dtypes(before)), difference.error.relative / 10)
            for target, after, difference in zip(targets, moved, outputs, strict=True)
        )

    def _fault_at(self, node: Expr) -> Fault:
        known, difference = self._known, self._known.differences[node]
        if difference.cause is Why.INHERITED:
            causes = [known.differences[output].cause for output in self._outputs]
            cause = Why.LOGIC if Why.LOGIC in causes or not causes else causes[0]
            difference = Difference(difference.link, difference.error, cause)
        hidden_by = None
        if node in self.real and node not in self._reaching:
            hidden_by = next(s for o, s in self._hidden.items() if node in self._open_nodes([o]))
        if difference.cause is not Why.LOGIC:
            culprit = self._first_to_overflow(node) if difference.cause is Why.OVERFLOW else node
            return Fault(known, node, difference, culprit, (), hidden_by)
        if isinstance(known.reference, Run) and (stray := stray_before(known, node)) is not None:
            return Fault(known, node, difference, stray, (), hidden_by)
        suspects = self._suspects(node)
        culprit = self._culprit(node, suspects)
        if difference.link.counterpart not in known.claimed:
            suspects = [each for each in suspects if each is not call_of(node)]
        return Fault(known, node, difference, culprit, suspects, hidden_by)

    def _first_to_overflow(self, node: Expr) -> Expr:
        """The node since the last tensors that agreed that makes an Inf of finite operands."""
        region, found = self._known.our_region(node), []

        def compute(each: Expr, operands: Sequence[Value]) -> Value:
            value = region.stepper.compute(each, operands)
            if _is_finite(operands) and not _is_finite(value):
                found.append(each)
            return value

        return (
            node
            if _is_finite(region.value(compute)) or not found or found[0] is call_of(node)
            else found[0]
        )

    def _suspects(self, node: Expr) -> list[Expr]:
        """The new calls between the tensors that agreed and `node`, and `node` if it is new too."""
        known = self._known
        calls = known.our_region(node).calls
        if not isinstance(known.reference, Run):
            return [call for call in calls if call is not call_of(node)]

        new = [call for call in calls if self._is_new(call)]
        # What also went into a tensor that agreed, such as a mask that all layers share, is sound.
        read = [operand for each in known.agreed for operand in read_operands(known, each)]
        sound = set(self._open_nodes(read)) - known.differences.keys()
        theirs = known.their_region(
            known.our_region(node), known.differences[node].link.counterpart
        )
        kept = [each.tensor for each in theirs.nodes if isinstance(each, Constant)]

        def casts_a_kept_constant(call: Expr) -> bool:
            operand = known.stepper.operands(call)[0] if traits_of(call) & Trait.CASTS else None
            return isinstance(operand, Constant) and any(
                same_tensor(operand.tensor, t) for t in kept
            )

        return [call for call in new if call not in sound and not casts_a_kept_constant(call)]

    def _culprit(self, node: Expr, suspects: Sequence[Expr]) -> Expr:
        known, counterpart = self._known, self._known.differences[node].link.counterpart
        if not suspects or not isinstance(known.reference, Run):
            return node
        if call_of(node) not in suspects:
            is_innocent = known.counterparts.does_the_same(call_of(node), call_of(counterpart))
            return suspects[0] if is_innocent else node
        suspects = [call for call in suspects if call is node or call not in known.differences]
        if counterpart in known.claimed:
            return next((call for call in suspects if not self._is_constant(call)), node)
        # Several nodes stand for several. The first that should have had a counterpart has none.
        skipped = known.their_region(known.our_region(node), counterpart).calls[:-1]
        sizes = {getattr(known.reference.value(call), "size", None) for call in skipped}
        for call in suspects:
            is_plumbing = traits_of(call) & (Trait.ONLY_LAYOUT | Trait.CASTS) or self._is_constant(
                call
            )
            if not is_plumbing and getattr(known.our_region(call).value(), "size", 0) in sizes:
                return call
        for call in reversed(suspects):
            is_plumbing = bool(traits_of(call) & (Trait.ONLY_LAYOUT | Trait.CASTS))
            if call is call_of(node) and not is_plumbing:
                break
            if not is_plumbing and is_inexact(known.our_region(call).value()):
                return call
        return node

    def _is_constant(self, node: Expr) -> bool:
        region = self._known.our_region(node)
        return not any(map(region.is_end, region.nodes))


def _is_finite(value: Value) -> bool:
    return all(np.isfinite(tensor).all() for tensor in tensors_in(value) if is_inexact(tensor))
