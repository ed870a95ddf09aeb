"""Finds the first real divergence, in one pass over the graph.

Each node runs on the reference's values for those of its operands that agreed with it. So rounding
noise never adds up, and what differs was made at that node or just before. A difference is real if
it reaches an output, or if nothing that was changed makes up for it. A convolution with a batch
norm folded in is neither: it differs from its old self, but equals the batch norm.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from irviz.debug.draws import is_same_draw
from irviz.debug.engine import Engine
from irviz.debug.nodes import outputs_of
from irviz.debug.pairing import Counterparts
from irviz.debug.progress import Progress
from irviz.debug.tolerance import (
    INCOMPARABLE,
    NO_ERROR,
    TensorError,
    Tolerance,
    float_dtypes,
    is_rounding_residue,
    measure,
    measure_all,
)
from irviz.ir import Call, Constant, Expr, IRModule, Op, Var
from irviz.ir.dtypes import dtype_name, is_float
from irviz.ir.errors import UnsupportedError
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, is_tensor

# A name alone pairs two tensors only if they are this alike, in cosine distance.
_SAME_NAME_DISTANCE = 0.1


@dataclass(frozen=True)
class Holding:
    """The reference's node that one of ours is held against, and how they differ."""

    counterpart: Expr
    error: TensorError


class Sweep:
    """The outcome of running `module` against `reference`.

    `agreed` maps each node that agreed to the reference's node, whose value it then took.
    `mismatches` has the nodes that did not, and `first` the earliest of them that is real.
    `draws` are the random nodes that took the reference's value without running.
    """

    def __init__(
        self,
        reference: Engine,
        module: IRModule,
        inputs: Mapping[Expr, Value],
        tolerance: Tolerance,
        progress: Progress,
    ) -> None:
        self.reference, self.module = reference, module
        self.inputs, self.tolerance = inputs, tolerance
        self.stepper = Stepper(module, inputs)
        self.pairing = Counterparts(reference, module, self.stepper)
        self.agreed: dict[Expr, Expr] = {}
        self.mismatches: dict[Expr, Holding] = {}
        self.draws: set[Expr] = set()
        self._own_values: dict[Expr, Value] = {}
        # The float dtypes that a node's value has been through since the last that agreed.
        self._rounded_to: dict[Expr, frozenset[str]] = {}
        self._claimed: set[Expr] = set()
        # For a node that did not agree, the one change that its difference comes from, if one.
        self._cause: dict[Expr, Expr | None] = {}
        self._absorbed: set[Expr] = set()
        self._made_up_for: set[Expr] = set()
        for done, node in enumerate(self.stepper.order, 1):
            self._visit(node)
            progress(done, len(self.stepper.order))
        self._check_outputs()
        self._drop_encodings()
        self._real = self._real_nodes()
        self.first = next((node for node in self.mismatches if node in self._real), None)

    def value(self, node: Expr) -> Value:
        """The value that the users of `node` were given."""
        if node in self._own_values:
            return self._own_values[node]
        return self.reference.tensor(self.agreed.get(node))

    def tolerance_at(self, node: Expr) -> Tolerance:
        """The tolerance for `node`, by the coarsest floats that went into it."""
        return replace(self.tolerance, rounded_to=self._rounded_to.get(node, frozenset()))

    def counterparts(self) -> dict[Expr, Expr]:
        """The reference's node for each of ours that means the same tensor, agreeing or not."""
        differing = {n: m.counterpart for n, m in self.mismatches.items() if n in self._real}
        return self.agreed | differing

    def failure(self) -> Failure | None:
        """Why an output has no value, if one has none."""
        values = map(self.value, outputs_of(self.module))
        return next((value for value in values if isinstance(value, Failure)), None)

    def _visit(self, node: Expr) -> None:
        if isinstance(node, Constant):
            is_fed = node in self.inputs
            self._own_values[node] = self.inputs[node] if is_fed else self.stepper.compute(node, [])
            return
        is_unchanged = self.pairing.is_unchanged(node, self.agreed)
        operands = self.stepper.operands(node)
        self._rounded_to[node] = frozenset().union(*map(self._rounding_of, operands))
        if self._needs_no_run(node, is_unchanged):
            match: Holding | None = Holding(self.pairing.originals[node], NO_ERROR)
        else:
            values = [self.value(operand) for operand in operands]
            value = self.inputs[node] if node in self.inputs else self.stepper.compute(node, values)
            self._own_values[node] = value
            match = self._best_match(node, value, values)
        if match is not None and match.error.agrees:
            self._agree(node, match.counterpart)
        elif match is not None:
            self.mismatches[node] = match
        self._follow_cause(node, is_unchanged)

    def _needs_no_run(self, node: Expr, is_unchanged: bool) -> bool:
        original = self.pairing.originals.get(node)
        if original is None or self.reference.tensor(original) is None:
            return False
        if self.pairing.outputs.get(node, original) is not original:
            return False
        if is_same_draw(node, original, self.reference, self.value, self.tolerance_at(node)):
            self.draws.add(node)
            return True
        if not (isinstance(node, Call) and isinstance(node.op, Op)):
            return False
        has_same_operands = all(
            isinstance(o, Constant) or (o in self.agreed and o not in self._own_values)
            for o in node.args
        )
        return is_unchanged and has_same_operands and not self.reference.is_foreign

    def _agree(self, node: Expr, counterpart: Expr) -> None:
        """Give the users of `node` the reference's value, in the dtype that they expect."""
        own, theirs = self._own_values.get(node), self.reference.value(counterpart)
        if own is None or not is_tensor(own) or own.dtype == theirs.dtype:
            self._own_values.pop(node, None)
        elif is_float(dtype_name(own.dtype)) == is_float(dtype_name(theirs.dtype)):
            self._own_values[node] = theirs.astype(own.dtype)
        else:
            return
        self.agreed[node] = counterpart
        self._claimed.add(counterpart)

    def _rounding_of(self, node: Expr) -> frozenset[str]:
        if node in self.agreed:
            return float_dtypes(self.value(node), self.reference.tensor(self.agreed[node]))
        return float_dtypes(self.value(node)) | self._rounded_to.get(node, frozenset())

    def _check_outputs(self) -> None:
        """Compare the outputs that no visit did: constants, tuples, sequences and repeats."""
        for node, counterpart in self.pairing.output_pairs:
            ours, theirs = self.value(node), self.reference.value(counterpart)
            is_checked = node in self.mismatches or self.pairing.outputs[node] is counterpart
            if is_checked and is_tensor(ours) and is_tensor(theirs) and type(node) is not Constant:
                continue
            if theirs is None or isinstance(ours, Failure):
                continue
            if not (error := measure_all(theirs, ours, self.tolerance_at(node))).agrees:
                self.mismatches[node], self._own_values[node] = Holding(counterpart, error), ours
                self.agreed.pop(node, None)

    def _best_match(self, node: Expr, value: Value, operands: list[Value]) -> Holding | None:
        # An output answers to the reference's output, whatever else it may resemble.
        output = self.pairing.outputs.get(node)
        expected = self.pairing.candidates(node) if output is None else [output]
        tensors = {e: t for e in expected if (t := self.reference.tensor(e)) is not None}
        if isinstance(value, Failure):
            is_our_gap = isinstance(value.error, UnsupportedError)
            error = NO_ERROR if is_our_gap and output is None else INCOMPARABLE
            usable = tensors and not (is_our_gap and output is not None)
            return Holding(next(iter(tensors)), error) if usable else None
        if not is_tensor(value):
            return None
        tolerance = self.tolerance_at(node)
        matches = [Holding(e, measure(t, value, tolerance)) for e, t in tensors.items()]
        if output is None and not any(match.error.agrees for match in matches):
            matches += self._matches_elsewhere(node, value)
        best = min(matches, key=lambda m: (not m.error.agrees, m.error.relative), default=None)
        if best is not None and not best.error.agrees:
            theirs = self.reference.tensor(best.counterpart)
            if theirs is not None and is_rounding_residue((theirs, value), operands):
                return None
        return best

    def _matches_elsewhere(self, node: Expr, value: Value) -> list[Holding]:
        same_name = self.pairing.same_name(node)
        found = []
        for other in (same_name, *self.reference.lookalikes(value)):
            tensor = None if other in self._claimed else self.reference.tensor(other)
            if other is not None and tensor is not None:
                error = measure(tensor, value, self.tolerance_at(node))
                if error.agrees:
                    return [Holding(other, error)]
                if other is same_name and error.cosine < _SAME_NAME_DISTANCE:
                    found.append(Holding(other, error))
        return found

    def _follow_cause(self, node: Expr, is_unchanged: bool) -> None:
        op = node.op if isinstance(node, Call) else None
        skipped = op.shape_operands if isinstance(op, Op) else ()
        operands = [o for i, o in enumerate(self.stepper.operands(node)) if i not in skipped]
        causes = {self._cause[operand] for operand in operands if operand in self._cause}
        if self.reference.is_foreign:
            is_unchanged = node not in self.mismatches or bool(causes)
        if node in self.agreed:
            is_unchanged &= self.agreed[node] is self.pairing.originals.get(node)
        sole = next(iter(causes)) if len(causes) == 1 and is_unchanged else None
        if sole is None:
            self._made_up_for.update(cause for cause in causes if cause is not None)
        if node not in self.agreed and (causes or not is_unchanged):
            self._cause[node] = sole if causes else node
        elif sole is not None and self._used_the_difference(node):
            self._absorbed.add(sole)

    def _used_the_difference(self, node: Expr) -> bool:
        """In a dump, a tensor that its own user does not follow from only shares a name."""
        if not self.reference.is_foreign:
            return True
        dumped = [(o, self.reference.tensor(o)) for o in self.stepper.operands(node)]
        value = self.stepper.compute(node, [_like(self.value(o), t) for o, t in dumped])
        expected = self.reference.tensor(node)
        return (
            is_tensor(value)
            and expected is not None
            and measure(expected, value, self.tolerance_at(node)).agrees
        )

    def _drop_encodings(self) -> None:
        """Quantised integers do not stand for a float tensor, if their decoded form does."""
        coded = {n for n, m in self.mismatches.items() if self.pairing.is_coded(n, m.counterpart)}
        plain = {match.counterpart for n, match in self.mismatches.items() if n not in coded}
        plain |= self._claimed
        for node in coded - self.pairing.outputs.keys():
            if self.mismatches[node].counterpart in plain:
                del self.mismatches[node]

    def _real_nodes(self) -> set[Expr]:
        """The nodes whose difference is absorbed unasked, or that nothing after them resolves."""
        unresolved = set(outputs_of(self.module)) - self.agreed.keys()
        unresolved -= {
            n
            for n in unresolved
            if n not in self.mismatches
            and self.reference.value(self.pairing.outputs.get(n)) is not None
        }
        for node in reversed(self.stepper.order):
            if node in unresolved:
                unresolved.update(o for o in self.stepper.operands(node) if o not in self.agreed)
        masked = self._absorbed - self._made_up_for
        real = unresolved | {node for node, cause in self._cause.items() if cause in masked}
        return {node for node in real if not isinstance(node, Var) or node in self.mismatches}


def _like(own: Value, dumped: Value) -> Value:
    """The dumped tensor in the dtype of our own, or our own where there is none."""
    if dumped is None:
        return own
    return dumped.astype(own.dtype, copy=False) if is_tensor(own) else dumped
